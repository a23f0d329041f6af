//! Puts what a person should hear of into the outbox, in the transaction that observed it.

use chrono::TimeDelta;

use crate::{
    alerts::{self, Scene, Summary, Watch},
    clock::{self, delta},
    config::Notify,
    model::{Time, Topic},
    plan::Plan,
    session::{Observed, Result, Session, node_trouble},
    store::setting,
};

/// Says when the passing of time will next make something due.
///
/// `began` is when the daemon did. With a `last_chance`, no trouble is waited out.
pub fn raise_alerts(tx: &Observed, plan: &Plan, began: Time, last_chance: bool) -> Result<Option<Time>> {
    if tx.config().channels().next().is_none() {
        return Ok(None);
    }
    let since = tx.store().get(setting::NOTIFYING_SINCE)?.unwrap_or(tx.now());
    tx.store().set(setting::NOTIFYING_SINCE, &Some(since))?;
    let (snapshot, policy, now) = (tx.snapshot(), tx.policy(), clock::local(tx.now()).fixed_offset());
    let (mut trouble, longest_stall) = (node_trouble(tx), delta(tx.config().dispatch.alert_after));
    for node in tx.config().nodes().filter(|node| tx.contacts().is_making_contact(node)) {
        trouble.remove(&node.name);
    }
    let node_trouble = &trouble;
    let mut open = Scene { snapshot, plan, policy, node_trouble, longest_stall, since, now }.episodes();
    open.retain(|episode| audience(tx, episode.notice.topic).next().is_some());
    for episode in open.iter_mut().filter(|episode| last_chance && episode.notice.topic != Topic::Starved) {
        episode.patience = TimeDelta::zero();
    }

    let watch = Watch { now: tx.now(), began, sees_all: snapshot.blockers.is_empty() };
    let changes = alerts::reconcile(tx.store().tellings()?, open, watch);
    changes.remember.into_iter().try_for_each(|(episode, telling)| tx.store().save_telling(episode, telling))?;
    for notice in changes.tell.into_iter().map(alerts::tidy) {
        audience(tx, notice.topic).try_for_each(|channel| tx.store().add_to_outbox(channel.name(), &notice))?;
    }
    let digests = audience(tx, Topic::Digest).map(|channel| digest_if_due(tx, channel, plan));
    Ok(digests.collect::<Result<Vec<_>>>()?.into_iter().chain([changes.wake_at]).flatten().min())
}

fn audience(session: &Session, topic: Topic) -> impl Iterator<Item = &Notify> {
    session.config().channels().filter(move |channel| channel.on.contains(&topic))
}

/// However many were missed while the machine slept, one is sent, and it covers them all. Says when the next is due.
fn digest_if_due(tx: &Observed, channel: &Notify, plan: &Plan) -> Result<Option<Time>> {
    let after = |time| channel.digest.next_after(&clock::local(time)).map(|due| due.to_utc());
    match tx.store().route(channel.name())?.digested {
        Some(last) if after(last).is_none_or(|due| due > tx.now()) => return Ok(after(last)),
        Some(last) => {
            let notice = Summary::of(tx.store(), tx.snapshot(), plan, last)?.notice(tx.now());
            tx.store().add_to_outbox(channel.name(), &alerts::tidy(notice))?;
        }
        None => {}
    }
    tx.store().update_route(channel.name(), |route| route.digested = Some(tx.now()))?;
    Ok(after(tx.now()))
}
