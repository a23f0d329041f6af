//! Tests of which closed tasks, reports and commits are records, and of what each kind may close.

use super::fixture::{Fixture, phases};
use crate::{
    gate::evidence::{CommitFilter, is_closed_work, records_of_task},
    model::{Record, RecordKind, TaskIx, Verdict},
};

fn read(text: &str) -> Fixture {
    let mut fixture = Fixture::default();
    for mut phase in phases(text) {
        fixture.read_files(&phase);
        for statement in &mut phase.statements {
            fixture.read_statement(statement);
        }
    }
    fixture
}

/// The records that a fixture's tasks give.
fn records(text: &str) -> Vec<Record> {
    let snapshot = read(text).snapshot;
    let entries = snapshot.board.entries().iter();
    entries
        .filter(|entry| is_closed_work(&snapshot, entry))
        .flat_map(|entry| records_of_task(&snapshot, entry))
        .collect()
}

fn kinds(text: &str) -> Vec<RecordKind> {
    records(text).iter().map(|record| record.kind).collect()
}

fn is_commit_evidence(text: &str, id: &str, message: &str) -> bool {
    let commit = Record {
        id: id.into(),
        kind: RecordKind::Commit,
        text: message.into(),
        ..Record::default()
    };
    CommitFilter::new(&read(text).snapshot).is_evidence(&commit)
}

#[test]
fn what_a_person_closed_is_a_record_and_an_open_task_is_not() {
    let fixture = "
        - [x] T-1 Paint the shed
        - [-] T-2 Paint the fence
        - [ ] T-3 Paint the door
    ";
    assert_eq!(kinds(fixture), [RecordKind::Done, RecordKind::Cancelled]);
}

#[test]
fn what_the_gate_closed_is_no_record() {
    let fixture = "
        - [-] T-1 Paint the shed
        - [-] T-2 Paint the fence (autopilot 2026-03-01 closed: it was dropped)
        closed T-1
    ";
    assert_eq!(kinds(fixture), []);
}

#[test]
fn a_finished_job_is_one_record_with_its_commits_and_its_worker_gives_another() {
    let fixture = "
        - [x] T-1 Paint the shed
        ended T-1 as=done: two coats
        branch T-1
    ";
    assert_eq!(kinds(fixture), [RecordKind::Job, RecordKind::Report]);
    let records = records(fixture);
    assert!(records[0].text.ends_with("\nCommit abc1234: Do the work"));
    assert!(
        records[1]
            .text
            .ends_with("\nIts worker finished it: two coats")
    );
    assert!(!is_commit_evidence(fixture, "abc12", "Do the work"));
    assert!(is_commit_evidence(fixture, "abd12", "Do other work"));
}

#[test]
fn a_job_whose_work_a_person_dropped_finishes_nothing() {
    let fixture = "
        - [-] T-1 Paint the shed
        ended T-1 as=done: two coats
        branch T-1
    ";
    assert_eq!(kinds(fixture), [RecordKind::Cancelled]);
    assert!(is_commit_evidence(fixture, "abc12", "Do the work"));
}

#[test]
fn a_task_that_was_rewritten_after_its_job_is_a_persons_word_again() {
    let fixture = "
        - [x] T-1 Paint the shed
        ended T-1 as=done: two coats
        ---
        - [x] T-1 Paint the shed and the fence
    ";
    assert_eq!(kinds(fixture), [RecordKind::Done]);
}

#[test]
fn text_that_changed_during_a_job_is_only_a_report_and_loses_its_links() {
    let mut fixture = read("- [x] T-1 Paint the shed closes:T-2\nended T-1 as=done: two coats");
    let entry = fixture.task("T-1");
    let mut job = fixture.new_job(&entry, "work");
    job.revision = Default::default();
    let past = fixture.snapshot.task_state(entry.key).last_job().cloned();
    assert_eq!(
        records_of_task(&fixture.snapshot, &entry)[0].closes,
        ["T-2"]
    );

    fixture.end_job(&job, past.unwrap().outcome);
    let record = &records_of_task(&fixture.snapshot, &entry)[0];
    assert_eq!(record.kind, RecordKind::Report);
    assert!(record.closes.is_empty());
}

#[test]
fn the_commits_of_a_private_task_and_their_copies_are_no_records() {
    let fixture = "
        - [ ] T-1 Paint the shed #private
        branch T-1
    ";
    assert!(!is_commit_evidence(fixture, "abc12", "Reworded"));
    assert!(!is_commit_evidence(fixture, "fff00", "Do the work"));
    assert!(is_commit_evidence(fixture, "fff00", "Mend the gate"));
}

/// A report's rules do not mention closing, so it has what every new kind starts with.
#[test]
fn a_kind_closes_nothing_unless_its_rules_say_so() {
    let verdict = |kind: &str| {
        let text = format!("- [ ] T-1 Paint the shed\n{kind} R-1 closes=T-1: It is painted");
        read(&text).gate().assess(TaskIx(0), 0).finding.verdict
    };
    assert_eq!(verdict("decision"), Verdict::Done);
    assert_eq!(verdict("report"), Verdict::Unsure);
}
