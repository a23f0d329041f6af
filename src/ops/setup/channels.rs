//! Checks the notification channels, and sends test messages by them.

use futures_util::future::join_all;

use super::checkup::{CheckStatus, Checkup};
use crate::{
    alerts::Channel,
    clock,
    model::{Digest, Notice, Topic, text::counted},
    ops::Refused,
    session::{Result, Session},
};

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
        let refusal = match name {
            Some(name) => Refused::UnknownChannel { name: name.into() },
            None => Refused::NoChannel,
        };
        return Err(refusal.into());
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
