//! Checks the notification channels, and sends test messages by them.

use futures_util::future::join_all;

use super::checkup::{Checkup, Checkups};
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

fn subject(channel: &Channel) -> String {
    format!("notify {}", channel.name())
}

/// Checks each channel without sending anything.
pub(super) fn check(session: &Session, all: &mut Checkups) -> Result<()> {
    for channel in channels(session) {
        let subject = subject(&channel);
        let unsent = session.store().outbox_length(channel.name())? as usize;
        let waiting = format!("{} waiting", counted(unsent, "notice"));
        let last_problem = session.store().channel_state(channel.name())?.problem;
        if let Err(problem) = channel.preflight() {
            all.problem(&subject, format!("{problem}; {waiting}"));
        } else if let Some(problem) = last_problem
            && unsent > 0
        {
            all.problem(&subject, format!("when last tried, {problem}; {waiting}"));
        } else {
            let message = format!("set up, {waiting}; `autopilot notify` sends a test message");
            all.ok(&subject, message);
        }
    }
    Ok(())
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
    let at = clock::now();
    let notice = Notice {
        buttons: None,
        id: Digest::of([at.to_rfc3339()]),
        at,
        topic: Topic::Test,
        task: None,
        subject: "notifications work".into(),
        lines: Vec::new(),
    };
    let sends = chosen
        .iter()
        .map(|channel| channel.send_alone(notice.clone()));
    let results = join_all(sends).await;
    let mut all = Checkups::default();
    for (channel, result) in chosen.iter().zip(results) {
        all.result(&subject(channel), result.map(|()| "delivered"));
    }
    Ok(all.into_vec())
}
