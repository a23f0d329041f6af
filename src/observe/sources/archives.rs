//! The entries of the archives that are not checkboxes, as a source of records.
//!
//! An archive's ticked boxes are on the board, so they are records as closed tasks.

use std::{ops::Range, sync::Arc};

use super::source::{RecordSource, SourceInput, replace_records};
use crate::{
    markdown::Archive,
    observe::{Result, found_record::FoundRecord},
};

#[derive(Default)]
pub(super) struct ArchiveSource {
    records: Vec<FoundRecord>,
    /// Each archive, with the part of `records` that was made from it.
    archives: Vec<(Arc<Archive>, Range<usize>)>,
}

impl RecordSource for ArchiveSource {
    fn refresh(&mut self, input: &SourceInput) -> Result<bool> {
        if !input.changes.files {
            return Ok(false);
        }
        let earlier = std::mem::take(&mut self.archives);
        let mut records = Vec::with_capacity(self.records.len());
        for (index, archive) in input.contents.archives.iter().enumerate() {
            let start = records.len();
            match earlier.get(index) {
                Some((known, part)) if Arc::ptr_eq(known, archive) => {
                    records.extend_from_slice(&self.records[part.clone()]);
                }
                _ => records.extend(archive.entries.iter().cloned().map(FoundRecord::archived)),
            }
            self.archives.push((archive.clone(), start..records.len()));
        }
        Ok(replace_records(&mut self.records, records))
    }

    fn records(&self) -> &[FoundRecord] {
        &self.records
    }
}
