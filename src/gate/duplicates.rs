//! Finds open tasks that ask for the same work. The older one proceeds, and the newer one is held.

use foldhash::HashMap;

use super::{GatePolicy, classes::is_no_task, is_watched, verdict};
use crate::model::{DecidedBy, Entry, Finding, Snapshot, TaskIx, Verdict};

/// Maps each held duplicate to the task that proceeds.
pub(super) type Duplicates = HashMap<TaskIx, TaskIx>;

pub(super) fn find(snapshot: &Snapshot, policy: &GatePolicy) -> Duplicates {
    let board = &snapshot.board;
    let mut duplicates = Duplicates::default();
    let mut add_pair = |one: TaskIx, other: TaskIx| {
        // A summary must not hold the task that it sums up.
        let is_task = |at: TaskIx| !is_no_task(snapshot, policy, &board[at]);
        if let Some(pair) =
            Pair::of(snapshot, one, other).filter(|_| is_task(one) && is_task(other))
        {
            duplicates.entry(pair.held).or_insert(pair.proceeds);
        }
    };
    let mut first_with_text = HashMap::default();
    for (index, entry) in board.iter() {
        if !is_watched(snapshot, entry) {
            continue;
        }
        // The same text in the same place is a duplicate without any judge, unless ids tell the
        // tasks apart.
        if !entry.task.id_is_written {
            let text_and_place = (
                entry.file_start,
                entry.task.revision,
                entry.task.parent,
                &entry.task.section,
            );
            let first = *first_with_text.entry(text_and_place).or_insert(index);
            if first != index {
                add_pair(first, index);
            }
        }
        let Some(verdict_cache) = verdict::verdict_cache(snapshot, policy, entry) else {
            continue;
        };
        for duplicate in verdict_cache.duplicates.iter().flatten() {
            if let Some(other) = board.index_of(duplicate.task)
                && board[other].revision_in_context() == duplicate.revision
                && is_watched(snapshot, &board[other])
            {
                add_pair(index, other);
            }
        }
    }
    duplicates
}

struct Pair {
    proceeds: TaskIx,
    held: TaskIx,
}

impl Pair {
    /// Decides which of two equal tasks is held. Neither is if one is a subtask of the other, if a
    /// person has kept both, or if both have begun.
    fn of(snapshot: &Snapshot, one: TaskIx, other: TaskIx) -> Option<Self> {
        let board = &snapshot.board;
        // Work that has begun is never held, even while it waits for a merge or an answer.
        let has_begun = |at: TaskIx| {
            snapshot.jobs.contains_key(&board[at].key) || snapshot.awaits_reply(&board[at])
        };
        let seniority = |at: TaskIx| (!has_begun(at), board[at].opened, board[at].key);
        let (proceeds, held) = if seniority(one) < seniority(other) {
            (one, other)
        } else {
            (other, one)
        };
        let is_subtask = board
            .ancestors(&board[one.max(other)])
            .any(|at| at == one.min(other));
        let is_kept_beside = |at: TaskIx, duplicate: TaskIx| {
            snapshot.is_overruled(&board[at], board[duplicate].task.revision)
        };
        let is_kept = is_kept_beside(held, proceeds) || is_kept_beside(proceeds, held);
        if one == other || is_subtask || is_kept || has_begun(held) {
            return None;
        }
        Some(Self { proceeds, held })
    }
}

/// Returns the finding for a task that duplicates `older`.
pub(super) fn finding(older: &Entry) -> Finding {
    let reason = format!(
        "{} at line {} asks for the same work",
        older.task.id, older.task.line
    );
    Finding::new(Verdict::Duplicate, DecidedBy::Rule, reason).citing(older.evidence())
}
