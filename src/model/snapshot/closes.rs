//! The closes that we made, and that a person can still undo.

use std::cmp::Reverse;

use super::Snapshot;
use crate::model::{CloseInfo, TaskIx};

impl Snapshot {
    /// The close of a task, if we made it and it can be undone.
    pub fn undoable_close(&self, index: TaskIx) -> Option<&CloseInfo> {
        let entry = &self.board[index];
        let close_info = self.task_state(entry.key).close_info()?;
        let can_be_undone = !entry.archived && self.status(entry).is_closed();
        can_be_undone.then_some(close_info)
    }

    /// The closes that can be undone, each with its task, the latest first.
    pub fn undoable_closes(&self) -> Vec<(TaskIx, &CloseInfo)> {
        let mut closes: Vec<_> = self
            .board
            .indices()
            .filter_map(|index| Some((index, self.undoable_close(index)?)))
            .collect();
        closes.sort_by_key(|(_, close_info)| Reverse(close_info.at));
        closes
    }
}
