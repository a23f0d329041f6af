//! The closes that we made, and that a person can still undo.

use std::cmp::Reverse;

use chrono::TimeDelta;

use super::Snapshot;
use crate::model::{CloseInfo, DecidedBy, TaskIx, Time};

/// For this long a close is shown to a person, who may have been away.
const REVIEWED_FOR: TimeDelta = TimeDelta::days(7);

impl Snapshot {
    /// The close of a task, if we made it and it can be undone.
    pub fn undoable_close(&self, index: TaskIx) -> Option<&CloseInfo> {
        let entry = &self.board[index];
        let close_info = self.task_state(entry.key).close_info()?;
        let can_be_undone = !entry.archived && self.status(entry).is_closed();
        can_be_undone.then_some(close_info)
    }

    /// Whether the gate has lately closed a task, and no person has looked at that yet.
    pub fn is_unreviewed_close(&self, index: TaskIx, now: Time) -> bool {
        self.undoable_close(index).is_some_and(|close| {
            let is_by_gate = close.finding.source != DecidedBy::Person;
            is_by_gate && !close.is_accepted && now - close.at < REVIEWED_FOR
        })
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
