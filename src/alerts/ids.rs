//! Builds the ids of alerts about tasks. An id stays the same for as long as one alert lasts, and
//! differs when the same thing happens to the task again.

use crate::{
    flow::StepPrompt,
    model::{Digest, Entry, Snapshot, Time},
    plan::{PendingApproval, Policy, Row},
};

/// Identifies what a row waits for approval of: this task, in these words, on this evidence, this
/// time. A button or a token that carries an older id approves nothing.
pub fn approval_id(snapshot: &Snapshot, policy: &Policy, row: &Row) -> Option<Digest> {
    let entry = &snapshot.board[row.task];
    let subject = row.subject(snapshot)?;
    // An approval that has lapsed is asked for again, in a new alert.
    let grant = snapshot
        .task_state(entry.key)
        .approved()
        .iter()
        .find(|grant| grant.subject == subject);
    let lapsed = grant.map_or(0, |grant| stable_timestamp(snapshot, grant.until));
    let mut parts = vec![
        task_generation(snapshot, entry),
        format!("{subject} {lapsed}"),
    ];
    // The subject of work is only its commit.
    if row.pending_approval == Some(PendingApproval::Work) {
        parts.push(entry.revision_in_context().to_string());
    }
    // Each run of a step is approved by itself, though its subject stays the same.
    if let Some(StepPrompt { step, history, .. }) = row.step_to_approve(snapshot, policy) {
        let earlier = history
            .0
            .iter()
            .filter(|run| run.step == step.contract.name);
        parts.extend(earlier.map(|run| run.id.to_string()));
    }
    Some(Digest::of(parts))
}

/// Identifies whatever a row needs a person for, exactly as a notice shows it.
pub fn waiting_id(snapshot: &Snapshot, policy: &Policy, row: &Row) -> Digest {
    approval_id(snapshot, policy, row).unwrap_or_else(|| {
        let entry = &snapshot.board[row.task];
        let revision = entry.revision_in_context().to_string();
        Digest::of([&task_generation(snapshot, entry), &revision, &*row.reason])
    })
}

/// A text that changes when the task has been run or reopened, so that what then happens to it is a
/// new alert.
pub(super) fn task_generation(snapshot: &Snapshot, entry: &Entry) -> String {
    let state = snapshot.task_state(entry.key);
    let job = state
        .last_job()
        .map(|job| Digest::of([job.began_with.to_string(), job.records_before.to_string()]));
    let released = state
        .released()
        .map_or(0, |time| stable_timestamp(snapshot, time));
    format!("{} {released} {}", entry.key.0, job.unwrap_or_default())
}

/// A stored time as a number that stays the same after the clock has been set back, although that
/// moves the stored times.
pub(super) fn stable_timestamp(snapshot: &Snapshot, time: Time) -> i64 {
    (time + snapshot.set_back).timestamp_micros()
}
