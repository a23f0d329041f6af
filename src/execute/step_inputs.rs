//! Carries files between steps. A step is given the declared outputs of its declared inputs, and
//! nothing else.

use std::{io::Read, path::Path};

use crate::{
    flow::{Contract, REPORT, StepPrompt},
    model::{
        Failure, FailureCode, Measurement, Run, RunEnd, RunId, RunOutcome, RunReport, StepFinding,
        Time,
    },
    node::{Folder, RUN_DIR},
};

/// The variables that tell a run which step it is, and where its inputs are.
pub(super) fn environment(prompt: StepPrompt, round: u32) -> Vec<(String, String)> {
    vec![
        ("AUTOPILOT_STEP".into(), prompt.step.contract.name.clone()),
        ("AUTOPILOT_ROUND".into(), round.to_string()),
        ("AUTOPILOT_INPUTS".into(), format!("{RUN_DIR}/inputs")),
    ]
}

/// The input files for a run of a step. The error is the earlier run whose outputs are gone.
pub(super) fn inputs<'a>(
    runs: &Path,
    prompt: StepPrompt<'a>,
) -> Result<Vec<(String, Vec<u8>)>, &'a Run> {
    let mut files = Vec::new();
    if !prompt.flow.is_declared {
        return Ok(files);
    }
    for (step, run) in prompt.sources() {
        let place = |name: &str| format!("inputs/{}/{name}", step.contract.name);
        // A work step is also given the outputs of its own last round, but can run without them.
        let is_needed = step != prompt.step;
        if is_needed && !missing_outputs(runs, run.id, &step.contract).is_empty() {
            return Err(run);
        }
        files.push((
            place(REPORT),
            prompt.report_of(run).to_string().into_bytes(),
        ));
        let folder = Folder::of(runs, run.id);
        for name in folder.outputs().files {
            let mut declared = step.contract.outputs.iter();
            if declared.any(|output| Path::new(&name).starts_with(output)) {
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

/// The end of a run that could not be given an input. Its finding makes the step of that input run
/// again.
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
