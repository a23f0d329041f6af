//! Derives a run's outcome from what was observed. A worker's claim can lower it, never raise it.

use serde::Deserialize;
use serde_json::Value;

use super::outputs;
use crate::model::{
    Exit, Failure, FailureCode, Outcome, Remains, Report, RunEnd, RunKind,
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

pub fn interpret(kind: RunKind, remains: Remains) -> RunEnd {
    let claim = remains.result.filter(|_| kind != RunKind::Check).and_then(|text| match text {
        Ok(text) if text.trim().is_empty() => None,
        Ok(text) => Some(serde_json::from_str::<Claim>(&text).map_err(|error| error.to_string())),
        Err(cause) => Some(Err(cause)),
    });
    let (claimed, report) = match claim {
        None => (Ok(None), Report::default()),
        Some(Err(cause)) => (Err(cause), Report::default()),
        Some(Ok(Claim { outcome, summary, cost_usd, outputs, decisions })) => {
            let summary = excerpt(&redact(&summary.unwrap_or_default()), LONGEST_SUMMARY);
            let (outputs, cost_usd) = (outputs::claimed(&outputs, &decisions), cost_usd.filter(|&cost| cost >= 0.0));
            (Ok(outcome), Report { summary, outputs, cost_usd, ..Report::default() })
        }
    };
    let output_tail = redact(&remains.output_tail).into_owned();
    let last_words = last_line(&output_tail).unwrap_or_default();
    let detail = excerpt(if report.summary.is_empty() { last_words } else { &report.summary }, 200);
    let outcome = outcome(kind, &remains.exit, claimed, &detail);
    let exit_code = if let Exit::Code(code) = remains.exit { Some(code) } else { None };
    let output_tail = if matches!(outcome, Outcome::Failed(_)) { output_tail } else { String::new() };
    RunEnd { at: remains.at, outcome, exit_code, report, output_tail }
}

/// Whether the result file names an outcome.
pub(super) fn claims_an_outcome(remains: &Remains) -> bool {
    let text = remains.result.as_ref().and_then(|result| result.as_deref().ok()).unwrap_or_default();
    serde_json::from_str::<Claim>(text).is_ok_and(|claim| claim.outcome.is_some())
}

fn outcome(kind: RunKind, exit: &Exit, claimed: Result<Option<Claimed>, String>, detail: &str) -> Outcome {
    let failed = |code, message: String| Outcome::Failed(Failure { code, message });
    let detailed = |cause: String| if detail.is_empty() { cause } else { format!("{cause}: {detail}") };
    let subject = if kind == RunKind::Check { "the check" } else { "the worker" };
    match (exit, claimed) {
        (Exit::NeverStarted, _) => Outcome::NeverStarted,
        (Exit::Cancelled, _) => Outcome::Cancelled,
        (Exit::StartFailed(cause), _) => failed(FailureCode::StartFailed, cause.clone()),
        (Exit::TimedOut, _) => failed(FailureCode::DeadlineExceeded, format!("{subject} passed its deadline")),
        (Exit::Lost, _) => failed(FailureCode::Lost, format!("{subject} vanished without an exit status")),
        (Exit::Interrupted, _) => {
            failed(FailureCode::Lost, format!("{subject} was interrupted by a signal, as in a shutdown"))
        }
        (Exit::Code(code @ 1..), _) if kind == RunKind::Check => {
            failed(FailureCode::VerificationFailed, detailed(format!("the check exited {code}")))
        }
        (Exit::Code(_), Ok(Some(Claimed::NeedsInput))) => Outcome::NeedsInput,
        (Exit::Code(0), Ok(None | Some(Claimed::Done))) => Outcome::Done,
        (Exit::Code(0), Ok(Some(Claimed::AlreadyDone))) => Outcome::AlreadyDone,
        (Exit::Code(0), Ok(Some(Claimed::PremiseFalse))) => Outcome::PremiseFalse,
        (Exit::Code(0), Ok(Some(Claimed::Failed))) => {
            failed(FailureCode::WorkerFailed, detailed("the worker gave up".into()))
        }
        (Exit::Code(0), Err(cause)) => {
            failed(FailureCode::BadResult, format!("the result file can't be read: {}", excerpt(&redact(&cause), 200)))
        }
        (Exit::Code(code), _) => failed(FailureCode::WorkerFailed, detailed(format!("the worker exited {code}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended(kind: RunKind, code: i32, result: Option<&str>) -> Outcome {
        let result = result.map(|text| Ok(text.to_owned()));
        let remains =
            Remains { at: Default::default(), exit: Exit::Code(code), result, output_tail: "boom\n\n".into() };
        interpret(kind, remains).outcome
    }

    fn failure(code: FailureCode, message: &str) -> Outcome {
        Outcome::Failed(Failure { code, message: message.into() })
    }

    #[test]
    fn exit_zero_is_done_unless_the_worker_says_otherwise() {
        assert_eq!(ended(RunKind::Work, 0, None), Outcome::Done);
        assert_eq!(ended(RunKind::Work, 0, Some(r#"{"outcome":"already_done","more":1}"#)), Outcome::AlreadyDone);
        assert_eq!(
            ended(RunKind::Work, 0, Some(r#"{"outcome":"failed","summary":"no SDK"}"#)),
            failure(FailureCode::WorkerFailed, "the worker gave up: no SDK")
        );
    }

    #[test]
    fn a_claim_of_success_does_not_outweigh_a_failed_exit() {
        let claim = Some(r#"{"outcome":"done"}"#);
        assert_eq!(ended(RunKind::Work, 3, claim), failure(FailureCode::WorkerFailed, "the worker exited 3: boom"));
        assert_eq!(
            ended(RunKind::Check, 1, claim),
            failure(FailureCode::VerificationFailed, "the check exited 1: boom")
        );
    }

    #[test]
    fn a_result_that_cannot_be_understood_is_not_success() {
        for text in ["done", r#"{"outcome":"finished"}"#, "[]"] {
            let outcome = ended(RunKind::Work, 0, Some(text));
            assert!(matches!(outcome, Outcome::Failed(Failure { code: FailureCode::BadResult, .. })), "{text}");
        }
    }
}
