//! Recognises a check that fails and then passes on the same files.

use crate::model::{FailureCode, Run, RunEnd, RunOutcome};

/// Describes the flakiness that the `end` of this run shows, if it does. `runs` are its job's.
pub fn flaky_check(runs: &[Run], run: &Run, end: &RunEnd) -> Option<String> {
    let tree = end.report.checked_tree.as_ref()?;
    if !end.outcome.is_success() {
        return None;
    }
    let is_same_check =
        |other: &&Run| other.step == run.step && other.params.contract == run.params.contract;
    let (earlier, earlier_end) = runs
        .iter()
        .filter(is_same_check)
        .filter_map(|other| Some((other.id, other.end.as_ref()?)))
        .rfind(|(_, end)| end.report.checked_tree.as_ref() == Some(tree) && gave_an_answer(end))?;
    let RunOutcome::Failed(failure) = &earlier_end.outcome else {
        return None;
    };
    Some(format!(
        "the check is flaky: on the same files it passed in {} after it failed in {earlier} ({})",
        run.id, failure.message
    ))
}

/// A run that was lost or stopped says nothing about the check.
fn gave_an_answer(end: &RunEnd) -> bool {
    match &end.outcome {
        RunOutcome::Failed(failure) => matches!(
            failure.code,
            FailureCode::VerificationFailed | FailureCode::DeadlineExceeded
        ),
        outcome => outcome.is_success(),
    }
}

/// The latest report of flakiness among a job's runs.
pub fn latest_flaky_check(runs: &[Run]) -> Option<String> {
    let mut ends = runs.iter().rev().filter_map(|run| run.end.as_ref());
    ends.find_map(|end| end.report.flaky.clone())
}
