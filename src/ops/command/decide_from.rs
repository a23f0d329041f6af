//! Proposes the decisions that a person made in a conversation.

use std::io::{ErrorKind, Read};

use serde::Serialize;

use super::decide::{gate_new_records, is_unchecked};
use crate::{
    execute,
    gate::conversation::{FoundDecision, Page, PersonMessage, person_messages},
    inquiry,
    model::{
        Diagnostic, Proposal, ProposalId, ProposalKind, ProposalSource, Usage, estimate_tokens,
    },
    ops::{InboxItem, Invalid, Refused, ScanProgress, query::inbox::proposal_items},
    session::{Error, Result, Session, Tx, wake_daemon},
};

/// An agent's transcript of a long day is a few tens of megabytes, most of it tools' output.
const LARGEST_CONVERSATION_MIB: u64 = 256;

#[derive(Debug, Default, Serialize)]
pub struct ProposedDecisions {
    /// Each has the tasks that it `holds`.
    pub proposals: Vec<InboxItem>,
    /// How many messages from people the conversation has, and how many were not read before.
    pub messages: usize,
    pub new_messages: usize,
    /// How many decisions the judge named that were left out, since no person said their quote.
    pub unquoted: usize,
    /// How many open tasks no judge has compared with the new proposals.
    pub unchecked: usize,
    pub judge: Usage,
}

/// `name` says where the conversation comes from. Each page's result is stored as it comes, so a
/// failure loses nothing that was paid for.
pub async fn decide_from(
    session: &mut Session,
    name: &str,
    conversation: impl Read,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<ProposedDecisions> {
    let all = read_messages(name, conversation)?;
    let mut result = ProposedDecisions {
        messages: all.len(),
        ..ProposedDecisions::default()
    };
    let mut unread = Vec::new();
    for message in all {
        if !session.store().has_read_message(message.digest())? {
            unread.push(message);
        }
    }
    result.new_messages = unread.len();
    let new = ask_judge(session, name, &unread, &mut result, progress).await?;
    if !new.is_empty() {
        result.judge += gate_new_records(session, progress).await?.judge;
        result.unchecked = session
            .plan_for_views()
            .rows
            .iter()
            .filter(|row| is_unchecked(row))
            .count();
        result.proposals = session.observe_and_read(|session| Ok(proposal_items(session)))?;
        let is_new = |item: &InboxItem| item.id.parse().is_ok_and(|id| new.contains(&id));
        result.proposals.retain(is_new);
    }
    Ok(result)
}

fn read_messages(name: &str, conversation: impl Read) -> Result<Vec<PersonMessage>> {
    let most_mib = LARGEST_CONVERSATION_MIB;
    let mut limited = conversation.take((most_mib << 20) + 1);
    let text = std::io::read_to_string(&mut limited);
    if limited.limit() == 0 {
        let name = name.into();
        return Err(Invalid::ConversationTooLarge { name, most_mib }.into());
    }
    let text = text.map_err(|error| match error.kind() {
        ErrorKind::InvalidData => {
            Diagnostic::about(&name.into(), "is not UTF-8 text; save it as UTF-8").into()
        }
        _ => Error::io(name)(error),
    });
    let messages = person_messages(&text?);
    Ok(messages.ok_or_else(|| Invalid::NoMessages { name: name.into() })?)
}

/// The pages are read in order, since a later one may take back what an earlier one decided.
async fn ask_judge(
    session: &mut Session,
    name: &str,
    mut unread: &[PersonMessage],
    result: &mut ProposedDecisions,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<Vec<ProposalId>> {
    let not_read = |cause| Refused::ConversationNotRead {
        name: name.into(),
        cause,
    };
    session.observe_and_write(|_| Ok(()))?;
    let panel = session.panel().spec();
    let panel = panel.ok_or_else(|| not_read("no judge is configured; add a [[judge]]".into()))?;
    let estimated_tokens = unread.iter().map(|it| estimate_tokens(&it.text)).sum();
    let mut new = Vec::new();
    while !unread.is_empty() {
        progress(ScanProgress {
            asked: result.new_messages,
            answered: result.new_messages - unread.len(),
            estimated_tokens,
            used: result.judge,
            code_tokens: 0,
        });
        let waiting = session.store().waiting_proposals()?;
        let page = Page::first_of(unread, &waiting, panel.context_tokens);
        let findings = inquiry::read_conversation(session, &page, &mut result.judge).await?;
        let findings = findings.map_err(not_read)?;
        result.unquoted += findings.unquoted;
        session.write(|tx| {
            for decision in findings.decisions {
                new.extend(propose(tx, name, decision)?);
            }
            for message in page.messages {
                tx.store().save_read_message(message.digest(), tx.now())?;
            }
            Ok(())
        })?;
        wake_daemon(session.paths());
        unread = &unread[page.messages.len()..];
    }
    Ok(new)
}

fn propose(tx: &Tx, name: &str, decision: FoundDecision) -> Result<Option<ProposalId>> {
    let proposal = Proposal {
        kind: ProposalKind::Decision,
        text: decision.text,
        source: ProposalSource::Conversation {
            name: name.into(),
            quote: decision.quote,
        },
        at: tx.now(),
    };
    let id = execute::propose(tx, &proposal)?;
    for replaced in decision.replaces.into_iter().filter(|_| id.is_some()) {
        tx.store().settle_proposal(replaced, tx.now())?;
    }
    Ok(id)
}
