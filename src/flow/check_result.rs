//! Derives what a check of one commit has shown, from how its run ended.

use super::{
    attribution::attribute_failure,
    facts::{RunContext, RunFacts},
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::facts::SetupFailure;

    fn result(exit: Exit, output: &str, facts: RunFacts) -> CheckResult {
        let artifacts = RunArtifacts {
            at: Default::default(),
            exit,
            result: None,
            output_tail: output.into(),
        };
        check_result(&artifacts, facts)
    }

    fn failed(error: &str, output: &str) -> CheckResult {
        CheckResult::Failed {
            error: error.into(),
            output: output.into(),
        }
    }

    #[test]
    fn a_bad_status_a_timeout_and_a_failing_setup_are_the_commits() {
        let none = RunFacts::default;
        assert_eq!(result(Exit::Code(0), "", none()), CheckResult::Passed);
        assert_eq!(
            result(Exit::Code(1), "Error: token=abc123xyz\nbye\n", none()),
            failed("Error: token=[redacted]", "Error: token=[redacted]\nbye\n")
        );
        assert_eq!(
            result(Exit::TimedOut, "", none()),
            failed("the check passed its deadline", "")
        );
        let setup_failure = Some(SetupFailure {
            message: "the setup exited 1".into(),
            is_blameless: false,
        });
        assert_eq!(
            result(
                Exit::Code(1),
                "no lock",
                RunFacts {
                    setup_failure,
                    ..none()
                }
            ),
            failed("the setup exited 1: no lock", "no lock")
        );
    }

    #[test]
    fn any_other_trouble_shows_nothing_about_the_commit() {
        let cases = [
            (Exit::Code(127), "sh: 1: exec: npm: not found\n", false),
            (Exit::StartFailed("no folder".into()), "", false),
            (Exit::Lost, "", false),
            (Exit::Interrupted, "", false),
            (Exit::Cancelled, "", false),
            (Exit::TimedOut, "", true),
        ];
        for (exit, output, has_waited) in cases {
            let result = result(
                exit,
                output,
                RunFacts {
                    has_waited,
                    ..RunFacts::default()
                },
            );
            assert!(matches!(result, CheckResult::NotRun { .. }), "{result:?}");
        }
    }
}
