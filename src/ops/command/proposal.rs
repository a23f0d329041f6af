//! Accepts or dismisses a proposal.

use super::{Done, add::append_task, decide::record_decision, run_command};
use crate::{
    model::{Event, EventKind, Proposal, ProposalId, ProposalKind, Status, text::counted},
    ops::{NotFound, token},
    session::{Observed, Result, Session, project_of},
};

/// Writes the task or the decision, as `add` or `decide` would.
pub(super) fn accept(session: &mut Session, id: ProposalId, seen: Option<&str>) -> Result<Done> {
    run_command(session, |tx| {
        let proposal = settle(tx, id, seen, "accepted")?;
        let text = with_context(tx, &proposal);
        let message = match proposal.kind {
            ProposalKind::Task => format!("added as {}", append_task(tx, &text)?.0),
            ProposalKind::Decision => {
                let held = tasks_held_by(tx, id);
                let (file, _) = record_decision(tx, &text)?;
                match held {
                    0 => format!("recorded in {file}"),
                    _ => format!(
                        "recorded in {file}; the gate closes what it kills, of the {} that it held",
                        counted(held, "task")
                    ),
                }
            }
        };
        Ok((message, Vec::new()))
    })
}

pub(super) fn dismiss(session: &mut Session, id: ProposalId, seen: Option<&str>) -> Result<Done> {
    run_command(session, |tx| {
        settle(tx, id, seen, "dismissed")?;
        let message = match tasks_held_by(tx, id) {
            0 => format!("{id} is dismissed"),
            held => format!(
                "{id} is dismissed, and no longer holds {}",
                counted(held, "task")
            ),
        };
        Ok((message, Vec::new()))
    })
}

fn settle(tx: &Observed, id: ProposalId, seen: Option<&str>, how: &str) -> Result<Proposal> {
    let mut waiting = tx.snapshot().proposals.iter();
    let Some((_, proposal)) = waiting.find(|(other, _)| *other == id) else {
        return Err(NotFound::Proposal { id: id.to_string() }.into());
    };
    if let Some(seen) = seen {
        token::require_same(&id.to_string(), proposal.digest(), seen)?;
    }
    tx.store().settle_proposal(id, tx.now())?;
    let message = format!("{how} {id}: {}", proposal.text);
    tx.log(Event::new(tx.now(), EventKind::Command, message))?;
    Ok(proposal.clone())
}

fn tasks_held_by(session: &Session, id: ProposalId) -> usize {
    let plan = session.plan_for_views();
    let holders = plan
        .rows
        .iter()
        .map(|row| row.holding_proposal(session.snapshot()));
    holders.filter(|&holder| holder == Some(id)).count()
}

/// A worker's proposal is as private as its task. A follow-up also belongs to that task's project,
/// and waits for its work.
fn with_context(session: &Session, proposal: &Proposal) -> String {
    let snapshot = session.snapshot();
    let mut text = proposal.text.clone();
    let Some(entry) = proposal.task().and_then(|task| snapshot.board.get(task)) else {
        return text;
    };
    if proposal.kind == ProposalKind::Task {
        let project = project_of(session, entry).map(|project| &project.name);
        if let Some(name) = project.filter(|name| !name.contains(' ')) {
            text += &format!(" project:{name}");
        }
        let status = snapshot.status(entry);
        if entry.task.id_is_written && !status.is_closed() && status != Status::Moved {
            text += &format!(" after:{}", entry.task.id);
        }
    }
    if entry.task.attributes.private {
        text += " #private";
    }
    text
}
