//! Carries files between steps. A step is given the declared outputs of its declared inputs, and nothing else.

use std::{io::Read, path::Path};

use crate::{
    flow::{Contract, REPORT, StepPrompt},
    model::{
        Failure, FailureCode, Measurement, Run, RunEnd, RunId, RunOutcome, RunReport, StepFinding,
        Time,
    },
    node::{Folder, RUN_DIR},
};

pub(super) fn environment(assignment: StepPrompt, round: u32) -> Vec<(String, String)> {
    vec![
        (
            "AUTOPILOT_STEP".into(),
            assignment.step.contract.name.clone(),
        ),
        ("AUTOPILOT_ROUND".into(), round.to_string()),
        ("AUTOPILOT_INPUTS".into(), format!("{RUN_DIR}/inputs")),
    ]
}

/// The files of a run, or the run of an input whose outputs are gone.
pub(super) fn inputs<'a>(
    runs: &Path,
    assignment: StepPrompt<'a>,
) -> Result<Vec<(String, Vec<u8>)>, &'a Run> {
    let mut files = Vec::new();
    for (step, run) in assignment.sources().filter(|_| assignment.flow.is_declared) {
        let place = |name: &str| format!("inputs/{}/{name}", step.contract.name);
        // Work can do without its own last round.
        let is_needed = step != assignment.step;
        if is_needed && !missing_outputs(runs, run.id, &step.contract).is_empty() {
            return Err(run);
        }
        files.push((
            place(REPORT),
            assignment.report_of(run).to_string().into_bytes(),
        ));
        let folder = Folder::of(runs, run.id);
        for name in folder.outputs().files {
            if step
                .contract
                .outputs
                .iter()
                .any(|declared| Path::new(&name).starts_with(declared))
            {
                let mut bytes = Vec::new();
                folder
                    .output_file(&name)
                    .and_then(|mut file| file.read_to_end(&mut bytes))
                    .map_err(|_| run)?;
                files.push((place(&name), bytes));
            }
        }
    }
    Ok(files)
}

/// The declared outputs that a run has not left. One may be a folder, if that holds a file.
pub(super) fn missing_outputs<'a>(runs: &Path, run: RunId, contract: &'a Contract) -> Vec<&'a str> {
    if contract.outputs.is_empty() {
        return Vec::new();
    }
    let left = Folder::of(runs, run).outputs();
    let declared = contract.outputs.iter().map(String::as_str);
    declared
        .filter(|declared| !left.has_whole(declared))
        .collect()
}

/// The end of a run that could not be given an input. It has that input made again.
pub(super) fn end_without(input: &Run, at: Time) -> RunEnd {
    let message = format!("the outputs of {} are gone", input.id);
    let finding = StepFinding {
        id: "outputs-gone".into(),
        text: message.clone(),
        owner: input.step.clone(),
    };
    RunEnd {
        at,
        outcome: RunOutcome::Failed(Failure {
            code: FailureCode::StaleContext,
            message,
        }),
        exit_code: None,
        report: RunReport {
            measured: Measurement {
                findings: vec![finding],
                ..Default::default()
            },
            ..Default::default()
        },
        output_tail: String::new(),
    }
}
