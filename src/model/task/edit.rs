//! A change to a task's line that is on its way from the store to the file.

use serde::{Deserialize, Serialize};

use crate::model::{Change, Digest, Status};

/// A change to a task's line that is committed but not yet in the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub change: Change,
    /// The status that the task had when this was decided.
    pub from: Status,
    /// For a close: the revision that was judged, or that its line had when it went missing.
    pub only_revision: Option<Digest>,
}

impl Edit {
    /// Whether the edit still applies to a task that now has this status and revision. A person's
    /// later close or rewrite wins over ours.
    pub fn applies_to(&self, status: Status, revision: Digest) -> bool {
        let expected = status.is_open() || status == self.from || status == self.change.status;
        let rewritten =
            status.is_open() && self.only_revision.is_some_and(|judged| judged != revision);
        // Where a list has no marker for cancelled, a close is written as done.
        let half_applied =
            status == Status::Done && self.only_revision.is_some_and(|judged| judged == revision);
        (expected && !rewritten) || half_applied
    }
}
