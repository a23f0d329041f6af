//! Notifications as a user meets them: the summary, the check, the test message and the buttons.

use futures_util::future::join_all;

use super::{CheckStatus, Checkup, Done};
use crate::{
    alerts::{Channel, Press, Summary, approval_id},
    clock,
    model::{Digest, Notice, Time, Topic, text::counted},
    session::{Error, PlannerState, Result, Session},
};

pub fn summary(session: &mut Session, since: Time) -> Result<Summary> {
    session.observe_and_write(|tx| {
        Ok(Summary::of(
            tx.store(),
            tx.snapshot(),
            &tx.plan(&PlannerState::default()),
            since,
        )?)
    })
}

fn channels(session: &Session) -> impl Iterator<Item = Channel> {
    session
        .config()
        .channels()
        .map(|config| Channel::new(config, &session.paths().root))
}

fn checkup(channel: &Channel, health: CheckStatus, message: String) -> Checkup {
    Checkup {
        subject: format!("notify {}", channel.name()),
        health,
        message,
    }
}

/// Checks each channel without sending anything.
pub(super) fn checkups(session: &Session) -> Result<Vec<Checkup>> {
    let check = |channel: Channel| {
        let waiting = session.store().outbox_length(channel.name())? as usize;
        let kept = format!("{} waiting", counted(waiting, "notice"));
        let (health, message) = match (
            channel.preflight(),
            session.store().channel_state(channel.name())?.problem,
        ) {
            (Err(problem), _) => (CheckStatus::Problem, format!("{problem}; {kept}")),
            (_, Some(problem)) if waiting > 0 => (
                CheckStatus::Problem,
                format!("when last tried, {problem}; {kept}"),
            ),
            _ => (
                CheckStatus::Ok,
                format!("set up, {kept}; `autopilot notify` sends a test message"),
            ),
        };
        Ok(checkup(&channel, health, message))
    };
    channels(session).map(check).collect()
}

/// Sends a test message by the channel of this name, or by each.
pub async fn test_channels(session: &Session, name: Option<&str>) -> Result<Vec<Checkup>> {
    let is_named =
        |channel: &Channel| name.is_none_or(|name| channel.name().eq_ignore_ascii_case(name));
    let chosen: Vec<_> = channels(session).filter(is_named).collect();
    if chosen.is_empty() {
        let named = name
            .map(|name| format!(" named `{name}`"))
            .unwrap_or_default();
        return Err(Error::Refused(format!(
            "the config has no [[notify]]{named}; add one"
        )));
    }
    let (at, subject) = (clock::now(), "notifications work".to_owned());
    let notice = Notice {
        id: Digest::of([at.to_rfc3339()]),
        at,
        topic: Topic::Test,
        task: None,
        subject,
        lines: Vec::new(),
    };
    let test = async |channel| match Channel::send_alone(channel, notice.clone()).await {
        Ok(()) => checkup(channel, CheckStatus::Ok, "delivered".into()),
        Err(problem) => checkup(channel, CheckStatus::Problem, problem.to_string()),
    };
    Ok(join_all(chosen.iter().map(test)).await)
}

/// Approves or rejects what a notice showed, if exactly that is still waiting.
pub fn press(session: &mut Session, press: Press) -> Result<Done> {
    let item = session.observe_and_write(|tx| {
        let rows = tx.plan(&PlannerState::default()).rows;
        let row = rows
            .iter()
            .find(|row| approval_id(tx.snapshot(), tx.policy(), row) == Some(press.notice));
        Ok(row
            .map(|row| super::query::inbox::item(tx, row))
            .transpose()?
            .flatten())
    })?;
    // Work that has come to be doubted is no longer offered for approval.
    let item = item.filter(|item| item.commands.contains(&"approve"));
    let item = item.ok_or_else(|| {
        Error::Refused("That has changed or has been settled, so nothing was done.".into())
    })?;
    // The token is checked again in the transaction that acts.
    let (place, seen) = (
        format!("{}:{}", item.file, item.line),
        item.token.to_string(),
    );
    match press.approves {
        true => super::approve(session, &place, Some(&seen)),
        false => super::reject(session, &place, None, Some(&seen)),
    }
}
