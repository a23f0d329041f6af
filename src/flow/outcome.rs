//! Derives a run's outcome from what was observed. What a worker states can turn a success into a
//! failure, but never the reverse.

use serde::Deserialize;
use serde_json::Value;

use super::outputs;
use crate::model::{
    Exit, Failure, FailureCode, RunArtifacts, RunEnd, RunKind, RunOutcome, RunReport,
    error_line::error_line,
    secrets::redact,
    text::{excerpt, excerpt_of_lines},
};

const LONGEST_SUMMARY: usize = 2_000;

/// The file in which a worker says how its run went.
#[derive(Deserialize)]
// Users see this text in the message about a file that is not a JSON object.
#[serde(expecting = "struct Claim")]
struct ResultFile {
    outcome: Option<StatedOutcome>,
    summary: Option<String>,
    cost_usd: Option<f64>,
    #[serde(default)]
    outputs: Value,
    #[serde(default)]
    decisions: Value,
    #[serde(default)]
    follow_ups: Value,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StatedOutcome {
    Done,
    AlreadyDone,
    PremiseFalse,
    NeedsInput,
    Failed,
}

impl ResultFile {
    fn report(&self) -> RunReport {
        let summary = redact(self.summary.as_deref().unwrap_or_default());
        // A question often lists its options, one to a line.
        let summary = match self.outcome {
            Some(StatedOutcome::NeedsInput) => excerpt_of_lines(&summary, LONGEST_SUMMARY),
            _ => excerpt(&summary, LONGEST_SUMMARY),
        };
        RunReport {
            summary,
            outputs: outputs::stated(&self.outputs, &self.decisions, &self.follow_ups),
            cost_usd: self.cost_usd.filter(|&cost| cost >= 0.0),
            ..RunReport::default()
        }
    }
}

/// Gives nothing if the run left no result file, or an empty one.
fn read_result(artifacts: &RunArtifacts) -> Result<Option<ResultFile>, String> {
    match &artifacts.result {
        None => Ok(None),
        Some(Ok(text)) if text.trim().is_empty() => Ok(None),
        Some(Ok(text)) => serde_json::from_str(text)
            .map(Some)
            .map_err(|error| error.to_string()),
        Some(Err(cause)) => Err(cause.clone()),
    }
}

/// How a run ended, by its exit status and its result file alone.
pub fn interpret(kind: RunKind, artifacts: RunArtifacts) -> RunEnd {
    // A check's result file is read later, against its contract.
    let result = if kind == RunKind::Check {
        Ok(None)
    } else {
        read_result(&artifacts)
    };
    let report = match &result {
        Ok(Some(file)) => file.report(),
        Ok(None) | Err(_) => RunReport::default(),
    };
    let stated = result.map(|file| file?.outcome);
    let mut output_tail = redact(&artifacts.output_tail).into_owned();
    let detail = if !report.summary.is_empty() {
        report.summary.clone()
    } else if artifacts.exit == Exit::Code(0) && !matches!(stated, Ok(Some(StatedOutcome::Failed)))
    {
        String::new()
    } else {
        error_line(&output_tail).unwrap_or_default()
    };
    let outcome = outcome(kind, &artifacts.exit, stated, &excerpt(&detail, 200));
    let exit_code = match artifacts.exit {
        Exit::Code(code) => Some(code),
        _ => None,
    };
    // The output is stored only to explain a failure.
    if !matches!(outcome, RunOutcome::Failed(_)) {
        output_tail.clear();
    }
    RunEnd {
        at: artifacts.at,
        outcome,
        exit_code,
        report,
        output_tail,
    }
}

/// Whether the result file names an outcome.
pub(super) fn states_an_outcome(artifacts: &RunArtifacts) -> bool {
    matches!(read_result(artifacts), Ok(Some(file)) if file.outcome.is_some())
}

fn outcome(
    kind: RunKind,
    exit: &Exit,
    stated: Result<Option<StatedOutcome>, String>,
    detail: &str,
) -> RunOutcome {
    let failed = |code, message: String| RunOutcome::Failed(Failure { code, message });
    let detailed = |cause: String| {
        if detail.is_empty() {
            cause
        } else {
            format!("{cause}: {detail}")
        }
    };
    let subject = if kind == RunKind::Check {
        "the check"
    } else {
        "the worker"
    };
    match (exit, stated) {
        (Exit::NeverStarted, _) => RunOutcome::NeverStarted,
        (Exit::Cancelled, _) => RunOutcome::Cancelled,
        (Exit::StartFailed(cause), _) => failed(FailureCode::StartFailed, cause.clone()),
        (Exit::TimedOut, _) => failed(
            FailureCode::DeadlineExceeded,
            format!("{subject} passed its deadline"),
        ),
        (Exit::Lost, _) => failed(
            FailureCode::Lost,
            format!("{subject} vanished without an exit status"),
        ),
        (Exit::Interrupted, _) => failed(
            FailureCode::Lost,
            format!("{subject} was interrupted by a signal, as in a shutdown"),
        ),
        (Exit::Code(code @ 1..), _) if kind == RunKind::Check => failed(
            FailureCode::VerificationFailed,
            detailed(format!("the check exited {code}")),
        ),
        (Exit::Code(_), Ok(Some(StatedOutcome::NeedsInput))) => RunOutcome::NeedsInput,
        (Exit::Code(0), Ok(None | Some(StatedOutcome::Done))) => RunOutcome::Done,
        (Exit::Code(0), Ok(Some(StatedOutcome::AlreadyDone))) => RunOutcome::AlreadyDone,
        (Exit::Code(0), Ok(Some(StatedOutcome::PremiseFalse))) => RunOutcome::PremiseFalse,
        (Exit::Code(0), Ok(Some(StatedOutcome::Failed))) => failed(
            FailureCode::WorkerFailed,
            detailed("the worker gave up".into()),
        ),
        (Exit::Code(0), Err(cause)) => failed(
            FailureCode::BadResult,
            format!(
                "the result file can't be read: {}",
                excerpt(&redact(&cause), 200)
            ),
        ),
        (Exit::Code(code), _) => failed(
            FailureCode::WorkerFailed,
            detailed(format!("the worker exited {code}")),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended(kind: RunKind, code: i32, result: Option<&str>) -> RunOutcome {
        let result = result.map(|text| Ok(text.to_owned()));
        let artifacts = RunArtifacts {
            at: Default::default(),
            exit: Exit::Code(code),
            result,
            output_tail: "boom\n\n".into(),
        };
        interpret(kind, artifacts).outcome
    }

    fn failure(code: FailureCode, message: &str) -> RunOutcome {
        RunOutcome::Failed(Failure {
            code,
            message: message.into(),
        })
    }

    #[test]
    fn exit_zero_is_done_unless_the_worker_says_otherwise() {
        assert_eq!(ended(RunKind::Work, 0, None), RunOutcome::Done);
        assert_eq!(
            ended(
                RunKind::Work,
                0,
                Some(r#"{"outcome":"already_done","more":1}"#)
            ),
            RunOutcome::AlreadyDone
        );
        assert_eq!(
            ended(
                RunKind::Work,
                0,
                Some(r#"{"outcome":"failed","summary":"no SDK"}"#)
            ),
            failure(FailureCode::WorkerFailed, "the worker gave up: no SDK")
        );
    }

    #[test]
    fn a_stated_success_does_not_outweigh_a_failed_exit() {
        let stated = Some(r#"{"outcome":"done"}"#);
        assert_eq!(
            ended(RunKind::Work, 3, stated),
            failure(FailureCode::WorkerFailed, "the worker exited 3: boom")
        );
        assert_eq!(
            ended(RunKind::Check, 1, stated),
            failure(FailureCode::VerificationFailed, "the check exited 1: boom")
        );
    }

    #[test]
    fn a_result_that_cannot_be_understood_is_not_success() {
        for text in ["done", r#"{"outcome":"finished"}"#, "[]"] {
            let outcome = ended(RunKind::Work, 0, Some(text));
            assert!(
                matches!(
                    outcome,
                    RunOutcome::Failed(Failure {
                        code: FailureCode::BadResult,
                        ..
                    })
                ),
                "{text}"
            );
        }
    }
}
