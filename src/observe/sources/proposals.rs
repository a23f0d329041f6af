//! The decisions that were found in conversations and wait for a person, as a source of records.
//!
//! What a worker proposes is no record, since a worker could then hold up the whole list.

use super::source::{RecordSource, SourceInput, replace_records};
use crate::{
    clock,
    model::{Proposal, ProposalId, Record, RecordKind},
    observe::{Result, found_record::FoundRecord},
};

#[derive(Default)]
pub(super) struct ProposalSource {
    records: Vec<FoundRecord>,
}

impl RecordSource for ProposalSource {
    fn refresh(&mut self, input: &SourceInput) -> Result<bool> {
        let proposals = input.snapshot.proposals.iter();
        let records = proposals.filter_map(|(id, proposal)| proposal_record(*id, proposal));
        let found = records.map(FoundRecord::new).collect();
        Ok(replace_records(&mut self.records, found))
    }

    fn records(&self) -> &[FoundRecord] {
        &self.records
    }
}

pub fn proposal_record(id: ProposalId, proposal: &Proposal) -> Option<Record> {
    proposal.quote()?;
    Some(Record {
        id: id.to_string(),
        kind: RecordKind::Proposal,
        date: Some(clock::day(proposal.at)),
        text: proposal.text.clone(),
        ..Record::default()
    })
}
