//! Open tasks that ask for the same work. The older one goes on, and the newer is held.

use foldhash::HashMap;

use super::{Policy, is_watched, verdict};
use crate::model::{DecidedBy, Entry, Finding, Snapshot, TaskIx, Verdict};

/// From each held duplicate to the one that goes on, as places on the board.
pub(super) type Duplicates = HashMap<TaskIx, TaskIx>;

pub(super) fn find(snapshot: &Snapshot, policy: &Policy) -> Duplicates {
    let board = &snapshot.board;
    let mut duplicates = Duplicates::default();
    let mut pair = |one: TaskIx, other: TaskIx| {
        // Work that has begun is never the one to give way, even while it waits for a merge or an answer.
        let has_begun = |at: TaskIx| {
            snapshot.jobs.contains_key(&board[at].key) || snapshot.awaits_reply(&board[at])
        };
        let seniority = |at: TaskIx| (!has_begun(at), board[at].opened, board[at].key);
        let (older, newer) = if seniority(one) < seniority(other) {
            (one, other)
        } else {
            (other, one)
        };
        let related = board
            .ancestors(&board[older.max(newer)])
            .any(|at| at == older.min(newer));
        let is_kept_beside = |at: TaskIx, duplicate: TaskIx| {
            snapshot.is_overruled(&board[at], board[duplicate].task.revision)
        };
        let overruled = is_kept_beside(newer, older) || is_kept_beside(older, newer);
        if older != newer && !related && !overruled && !has_begun(newer) {
            duplicates.entry(newer).or_insert(older);
        }
    };
    let mut first_with_words = HashMap::default();
    for (index, entry) in board
        .iter()
        .filter(|(_, entry)| is_watched(snapshot, entry))
    {
        if !entry.task.id_is_written {
            let words = (
                entry.file_start,
                entry.task.revision,
                entry.task.parent,
                &entry.task.section,
            );
            let first = *first_with_words.entry(words).or_insert(index);
            if first != index {
                pair(first, index);
            }
        }
        for duplicate in verdict::verdict_cache(snapshot, policy, entry)
            .iter()
            .flat_map(|verdict_cache| verdict_cache.duplicates.iter().flatten())
        {
            let unchanged = |&at: &TaskIx| {
                board[at].revision_in_context() == duplicate.revision
                    && is_watched(snapshot, &board[at])
            };
            if let Some(other) = board.index_of(duplicate.task).filter(unchanged) {
                pair(index, other);
            }
        }
    }
    duplicates
}

pub(super) fn finding(older: &Entry) -> Finding {
    let reason = format!(
        "{} at line {} asks for the same work",
        older.task.id, older.task.line
    );
    Finding::new(Verdict::Duplicate, DecidedBy::Rule, reason).citing(older.evidence())
}
