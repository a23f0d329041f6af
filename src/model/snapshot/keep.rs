//! Which evidence a person has overruled for a task, as the task reads now.

use super::Snapshot;
use crate::model::{Digest, Entry, Keep, NumberedRecord};

impl Snapshot {
    /// The keep that is in force for a task.
    pub fn keep(&self, entry: &Entry) -> Option<&Keep> {
        self.task_state(entry.key)
            .keep()
            .filter(|keep| keep.is_for(&self.board, entry))
    }

    /// Whether a person has overruled, for this task, the evidence with this revision.
    pub fn is_overruled(&self, entry: &Entry, revision: Digest) -> bool {
        self.keep(entry).is_some_and(|keep| {
            keep.grounds
                .iter()
                .any(|evidence| evidence.revision == revision)
        })
    }

    pub fn is_record_overruled(&self, entry: &Entry, numbered: &NumberedRecord) -> bool {
        self.keep(entry)
            .is_some_and(|keep| keep.overrules_record(entry, numbered, &self.records))
    }
}
