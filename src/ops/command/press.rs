//! Acts on the press of a button in a notification.

use super::{
    Done,
    approve::{approve, reject},
};
use crate::{
    alerts::{Press, approval_id},
    ops::{InboxCommand, InboxItem, Refused, query::inbox},
    session::{PlannerState, Result, Session},
};

/// Approves or rejects what a notice showed, if exactly that is still waiting.
pub fn press(session: &mut Session, press: Press) -> Result<Done> {
    let item = session.observe_and_write(|tx| item_of_notice(tx, &press))?;
    // Work that the gate has since doubted is no longer offered for approval.
    let item = item
        .filter(|item| item.commands.contains(&InboxCommand::Approve))
        .ok_or(Refused::StaleNotice)?;
    let place = format!("{}:{}", item.file, item.line);
    // The token is checked again in the transaction that acts.
    let token = item.token.to_string();
    if press.approves {
        approve(session, &place, Some(&token))
    } else {
        reject(session, &place, None, Some(&token))
    }
}

fn item_of_notice(session: &Session, press: &Press) -> Result<Option<InboxItem>> {
    for row in &session.plan(&PlannerState::default()).rows {
        if approval_id(session.snapshot(), session.policy(), row) == Some(press.notice) {
            return inbox::item(session, row);
        }
    }
    Ok(None)
}
