//! The entries of the decision logs, as a source of records.

use super::source::{RecordSource, SourceInput, replace_shared_records};
use crate::{
    model::Diagnostic,
    observe::{Result, found_record::FoundRecord},
};

#[derive(Default)]
pub(super) struct DecisionSource {
    records: Vec<FoundRecord>,
    /// Names the files among the decisions that are of no kind which is read.
    passed_over: Option<Diagnostic>,
}

impl RecordSource for DecisionSource {
    fn refresh(&mut self, input: &SourceInput) -> Result<bool> {
        if !input.changes.files {
            return Ok(false);
        }
        self.passed_over.clone_from(&input.contents.passed_over);
        let decisions = input.contents.decisions.iter();
        Ok(replace_shared_records(&mut self.records, decisions))
    }

    fn records(&self) -> &[FoundRecord] {
        &self.records
    }

    fn warnings(&self) -> &[Diagnostic] {
        self.passed_over.as_slice()
    }
}
