//! The inbox items for proposals.

use foldhash::HashMap;

use super::item::{InboxItem, InboxKind};
use crate::{
    model::{ProposalId, ProposalKind},
    ops::TaskView,
    plan::choices_for_proposal,
    session::Session,
};

pub(crate) fn proposal_items(session: &Session) -> Vec<InboxItem> {
    let snapshot = session.snapshot();
    if snapshot.proposals.is_empty() {
        return Vec::new();
    }
    let mut holds = HashMap::<ProposalId, Vec<_>>::default();
    for row in &session.plan_for_views().rows {
        if let Some(id) = row.holding_proposal(snapshot) {
            let task = TaskView::of(&snapshot.board, row.clone());
            holds.entry(id).or_default().push(task);
        }
    }
    let items = snapshot.proposals.iter().map(|(id, proposal)| InboxItem {
        id: id.to_string(),
        title: proposal.text.clone(),
        kind: match proposal.kind {
            ProposalKind::Task => InboxKind::ProposedTask,
            ProposalKind::Decision => InboxKind::ProposedDecision,
        },
        message: proposal.description(),
        revision: proposal.digest(),
        token: proposal.digest(),
        choices: choices_for_proposal(proposal.kind),
        run: proposal.run(),
        holds: holds.remove(id).unwrap_or_default(),
        ..InboxItem::default()
    });
    items.collect()
}
