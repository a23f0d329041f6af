//! Finds the tasks of which the main branch can tell nothing, because they build on work that it
//! may lack or may hold only in part.

use foldhash::{HashMap, HashSet};

use crate::{
    gate::Order,
    model::{Snapshot, Stage, TaskIx},
};

/// The tasks that have a live job or unmerged work, their parents, and all that come after those.
pub(super) fn resting_on_unmerged_work(snapshot: &Snapshot, order: Order) -> HashSet<TaskIx> {
    let board = &snapshot.board;
    let unmerged = snapshot
        .task_states
        .iter()
        .filter(|(_, state)| matches!(state.stage(), Stage::Unmerged { .. }))
        .map(|(key, _)| key);
    let mut to_visit: Vec<_> = unmerged
        .chain(snapshot.jobs.keys())
        .filter_map(|&key| board.index_of(key))
        .collect();
    if to_visit.is_empty() {
        return HashSet::default();
    }

    let mut successors = HashMap::<TaskIx, Vec<TaskIx>>::default();
    for index in board.indices() {
        for earlier in order.prerequisites(index) {
            successors.entry(earlier).or_default().push(index);
        }
    }
    let mut found = HashSet::default();
    while let Some(index) = to_visit.pop() {
        let is_new = found.insert(index);
        if !is_new {
            continue;
        }
        to_visit.extend(board[index].parent());
        for &later in successors.get(&index).into_iter().flatten() {
            to_visit.push(later);
            to_visit.extend(board.descendants(later));
        }
    }
    found
}
