//! The text in the task files that belongs to no task, as a source of records.

use super::source::{RecordSource, SourceInput, replace_shared_records};
use crate::observe::{Result, found_record::FoundRecord};

#[derive(Default)]
pub(super) struct NoteSource {
    records: Vec<FoundRecord>,
}

impl RecordSource for NoteSource {
    fn refresh(&mut self, input: &SourceInput) -> Result<bool> {
        if !input.changes.files {
            return Ok(false);
        }
        let lists = input.contents.lists.iter();
        let notes = lists.flat_map(|list| &list.parsed.notes);
        Ok(replace_shared_records(&mut self.records, notes))
    }

    fn records(&self) -> &[FoundRecord] {
        &self.records
    }
}
