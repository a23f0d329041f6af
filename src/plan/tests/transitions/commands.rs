//! Which tasks `keep`, `reject` and `recover` apply to, and what they choose to do.

use super::super::{Fixture, plan_until_done};
use crate::{
    flow::Remedy,
    gate::tests::fixture::phases,
    model::TaskIx,
    plan::{KeepError, PendingApproval, Rejection},
};

const FIRST: TaskIx = TaskIx(0);

fn planned(text: &str) -> Fixture {
    let mut fixture = Fixture::default();
    for phase in phases(text) {
        fixture.read(phase);
        plan_until_done(&mut fixture);
    }
    fixture
}

/// One task, whose first run ends with this statement.
fn after_run(end: &str) -> Fixture {
    planned(&format!("tasks 1\njudged all\n---\n{end}"))
}

/// Whether `keep` reopens the first task.
fn keep(fixture: &Fixture) -> Result<bool, KeepError> {
    let gate = fixture.base.gate();
    let finding = gate.assess(FIRST, 0).finding;
    let outcome = fixture
        .lifecycle()
        .keep_by_command(&gate, FIRST, &finding)?;
    Ok(outcome.is_reopened)
}

fn reject(fixture: &Fixture, pending: PendingApproval, reason: Option<&str>) -> Option<Rejection> {
    let gate = fixture.base.gate();
    let (rejection, _) = fixture.lifecycle().reject(&gate, FIRST, pending, reason)?;
    Some(rejection)
}

#[test]
fn keep_refuses_a_persons_tick_and_undoubted_work_on_a_branch() {
    let ticked = planned("- [x] T-1 Paint the hall");
    assert_eq!(keep(&ticked), Err(KeepError::NotClosedByGate));

    let unmerged = after_run("end r1 commits");
    assert_eq!(keep(&unmerged), Err(KeepError::NothingToOverrule));
}

#[test]
fn keep_reopens_only_a_task_that_has_ended() {
    assert_eq!(keep(&planned("tasks 1\njudged all\npause")), Ok(false));
    assert_eq!(
        keep(&after_run("end r1 says=needs_input: Which blue?")),
        Ok(true)
    );
}

#[test]
fn a_batch_has_the_closes_of_the_gate_and_not_those_of_a_person() {
    let fixture = planned(
        "
        tasks 2
        decision D-1 supersedes=T-1: The hall stays as it is
        judged all
        pause
        close T-2
        ",
    );
    assert_eq!(fixture.base.snapshot.undoable_closes().len(), 2);
    assert_eq!(fixture.lifecycle().latest_batch_of_closes(), [FIRST]);
}

#[test]
fn rejecting_a_start_closes_the_task_and_rejecting_a_close_keeps_it() {
    let fixture = planned("tasks 1\njudged all\npause");
    assert_eq!(
        reject(&fixture, PendingApproval::Start, None),
        Some(Rejection::Closed)
    );
    assert_eq!(
        reject(&fixture, PendingApproval::Close, None),
        Some(Rejection::Kept)
    );
}

#[test]
fn finished_work_is_sent_back_only_with_a_reason() {
    let fixture = after_run("end r1 commits");
    let reject_work = |reason| reject(&fixture, PendingApproval::Work, reason);
    assert_eq!(reject_work(None), None);
    assert_eq!(reject_work(Some(" ")), None);
    assert_eq!(reject_work(Some("Use blue")), Some(Rejection::SentBack));
}

#[test]
fn a_job_that_asked_or_was_stopped_can_go_on_but_a_finished_one_cannot() {
    let remedy = |end| after_run(end).lifecycle().remedy(FIRST);
    assert_eq!(
        remedy("end r1 says=needs_input: Which blue?"),
        Some(Remedy::AskPerson)
    );
    assert_eq!(remedy("end r1 exit=1\ncancel T-1"), Some(Remedy::Rerun));
    assert_eq!(remedy("end r1 commits"), None);
}
