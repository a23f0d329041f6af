//! Derives what a check of one commit has shown, from how its run ended.

use super::{
    attribution::{RunContext, attribute_failure},
    facts::RunFacts,
    outcome::interpret,
};
use crate::model::{CheckResult, Exit, FailureCode, RunArtifacts, RunKind, RunOutcome};

/// Only what the commit itself causes is a failure. Any other trouble shows nothing about it.
pub fn check_result(artifacts: &RunArtifacts, facts: RunFacts) -> CheckResult {
    let not_run = |cause: String| CheckResult::NotRun { cause };
    if facts.has_waited && artifacts.exit == Exit::TimedOut {
        return not_run("it spent its time waiting for another check to end".into());
    }
    let context = RunContext {
        kind: RunKind::Check,
        session_summary: None,
        facts,
        limit_patterns: &[],
        earlier: &[],
        now: artifacts.at.fixed_offset(),
    };
    let mut end = interpret(RunKind::Check, artifacts.clone());
    attribute_failure(&mut end, artifacts, &context);
    match end.outcome {
        RunOutcome::Done | RunOutcome::AlreadyDone => CheckResult::Passed,
        RunOutcome::Failed(failure) if failure.code == FailureCode::Lost => {
            not_run(failure.message)
        }
        RunOutcome::Failed(failure) => CheckResult::Failed {
            error: without_exit_status(&failure.message).into(),
            output: end.output_tail,
        },
        RunOutcome::Interrupted(trouble) => not_run(trouble.message),
        RunOutcome::NeedsInput | RunOutcome::PremiseFalse => not_run(end.report.summary),
        RunOutcome::Cancelled | RunOutcome::NeverStarted => not_run("it was stopped".into()),
    }
}

/// The error line alone, since whoever quotes it says already that the check failed.
fn without_exit_status(message: &str) -> &str {
    match message.strip_prefix("the check exited ") {
        Some(rest) => rest.split_once(": ").map_or("", |(_, error)| error),
        None => message,
    }
}
