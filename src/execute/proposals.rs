//! Puts proposals in the inbox.

use crate::{
    model::{Event, EventKind, Proposal, ProposalId, ProposalSource},
    observe::proposal_record,
    session::{Result, Tx},
};

/// Returns `None` if the same has been proposed before.
pub fn propose(tx: &Tx, proposal: &Proposal) -> Result<Option<ProposalId>> {
    let Some(id) = tx.store().insert_proposal(proposal)? else {
        return Ok(None);
    };
    if let Some(record) = proposal_record(id, proposal) {
        tx.store().skip_settling(record.digest(), tx.now())?;
    }
    let message = format!("{id} waits in the inbox: {}", proposal.text);
    let mut event = Event::new(tx.now(), EventKind::NeedsYou, message);
    if let ProposalSource::Worker { task, task_id, .. } = &proposal.source {
        event = event.about(*task, task_id);
    }
    tx.log(event)?;
    Ok(Some(id))
}
