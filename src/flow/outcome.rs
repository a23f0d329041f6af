//! Derives a run's outcome from what was observed. A worker's claim can lower it, never raise it.

use serde::Deserialize;
use serde_json::Value;

use super::outputs;
use crate::model::{
    Exit, Failure, FailureCode, RunArtifacts, RunEnd, RunKind, RunOutcome, RunReport,
    secrets::redact,
    text::{excerpt, last_line},
};

const LONGEST_SUMMARY: usize = 2_000;

/// The result file.
#[derive(Deserialize)]
struct Claim {
    outcome: Option<Claimed>,
    summary: Option<String>,
    cost_usd: Option<f64>,
    #[serde(default)]
    outputs: Value,
    #[serde(default)]
    decisions: Value,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Claimed {
    Done,
    AlreadyDone,
    PremiseFalse,
    NeedsInput,
    Failed,
}

pub fn interpret(kind: RunKind, artifacts: RunArtifacts) -> RunEnd {
    let stated_result = artifacts
        .result
        .filter(|_| kind != RunKind::Check)
        .and_then(|text| match text {
            Ok(text) if text.trim().is_empty() => None,
            Ok(text) => {
                Some(serde_json::from_str::<Claim>(&text).map_err(|error| error.to_string()))
            }
            Err(cause) => Some(Err(cause)),
        });
    let (stated, report) = match stated_result {
        None => (Ok(None), RunReport::default()),
        Some(Err(cause)) => (Err(cause), RunReport::default()),
        Some(Ok(Claim {
            outcome,
            summary,
            cost_usd,
            outputs,
            decisions,
        })) => {
            let summary = excerpt(&redact(&summary.unwrap_or_default()), LONGEST_SUMMARY);
            let (outputs, cost_usd) = (
                outputs::stated(&outputs, &decisions),
                cost_usd.filter(|&cost| cost >= 0.0),
            );
            (
                Ok(outcome),
                RunReport {
                    summary,
                    outputs,
                    cost_usd,
                    ..RunReport::default()
                },
            )
        }
    };
    let output_tail = redact(&artifacts.output_tail).into_owned();
    let last_words = last_line(&output_tail).unwrap_or_default();
    let detail = excerpt(
        if report.summary.is_empty() {
            last_words
        } else {
            &report.summary
        },
        200,
    );
    let outcome = outcome(kind, &artifacts.exit, stated, &detail);
    let exit_code = if let Exit::Code(code) = artifacts.exit {
        Some(code)
    } else {
        None
    };
    let output_tail = if matches!(outcome, RunOutcome::Failed(_)) {
        output_tail
    } else {
        String::new()
    };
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
    let text = artifacts
        .result
        .as_ref()
        .and_then(|result| result.as_deref().ok())
        .unwrap_or_default();
    serde_json::from_str::<Claim>(text).is_ok_and(|stated| stated.outcome.is_some())
}

fn outcome(
    kind: RunKind,
    exit: &Exit,
    stated: Result<Option<Claimed>, String>,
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
        (Exit::Code(_), Ok(Some(Claimed::NeedsInput))) => RunOutcome::NeedsInput,
        (Exit::Code(0), Ok(None | Some(Claimed::Done))) => RunOutcome::Done,
        (Exit::Code(0), Ok(Some(Claimed::AlreadyDone))) => RunOutcome::AlreadyDone,
        (Exit::Code(0), Ok(Some(Claimed::PremiseFalse))) => RunOutcome::PremiseFalse,
        (Exit::Code(0), Ok(Some(Claimed::Failed))) => failed(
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
    fn a_claim_of_success_does_not_outweigh_a_failed_exit() {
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
