//! Open tasks that ask for the same work. The older one goes on, and the newer is held.

use foldhash::HashMap;

use super::{Policy, is_watched, verdict};
use crate::model::{Entry, Finding, Snapshot, Source, TaskIx, Verdict};

/// From each held twin to the one that goes on, as places on the board.
pub(super) type Twins = HashMap<TaskIx, TaskIx>;

pub(super) fn find(snapshot: &Snapshot, policy: &Policy) -> Twins {
    let board = &snapshot.board;
    let mut twins = Twins::default();
    let mut pair = |one: TaskIx, other: TaskIx| {
        // Work that has begun is never the one to give way, even while it waits for a merge or an answer.
        let has_begun = |at: TaskIx| snapshot.jobs.contains_key(&board[at].key) || snapshot.awaits_reply(&board[at]);
        let seniority = |at: TaskIx| (!has_begun(at), board[at].opened, board[at].key);
        let (older, newer) = if seniority(one) < seniority(other) { (one, other) } else { (other, one) };
        let related = board.ancestors(&board[older.max(newer)]).any(|at| at == older.min(newer));
        let is_kept_beside = |at: TaskIx, twin: TaskIx| snapshot.is_overruled(&board[at], board[twin].task.revision);
        let overruled = is_kept_beside(newer, older) || is_kept_beside(older, newer);
        if older != newer && !related && !overruled && !has_begun(newer) {
            twins.entry(newer).or_insert(older);
        }
    };
    let mut first_with_words = HashMap::default();
    for (index, entry) in board.iter().filter(|(_, entry)| is_watched(snapshot, entry)) {
        if !entry.task.id_is_written {
            let words = (entry.file_start, entry.task.revision, entry.task.parent, &entry.task.section);
            let first = *first_with_words.entry(words).or_insert(index);
            if first != index {
                pair(first, index);
            }
        }
        for twin in verdict::memory(snapshot, policy, entry).iter().flat_map(|memory| memory.twins.iter().flatten()) {
            let unchanged =
                |&at: &TaskIx| board[at].revision_in_context() == twin.revision && is_watched(snapshot, &board[at]);
            if let Some(other) = board.index_of(twin.task).filter(unchanged) {
                pair(index, other);
            }
        }
    }
    twins
}

pub(super) fn finding(older: &Entry) -> Finding {
    let reason = format!("{} at line {} asks for the same work", older.task.id, older.task.line);
    Finding::new(Verdict::Duplicate, Source::Rule, reason).citing(older.evidence())
}
