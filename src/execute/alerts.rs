//! Puts what a person should hear of into the outbox, in the transaction that observed it.

use chrono::TimeDelta;

use crate::{
    alerts::{self, AlertInputs, DedupeContext, Summary},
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
pub fn raise_alerts(
    tx: &Observed,
    plan: &Plan,
    began: Time,
    last_chance: bool,
) -> Result<Option<Time>> {
    if tx.config().channels().next().is_none() {
        return Ok(None);
    }
    let since = tx
        .store()
        .get(setting::NOTIFYING_SINCE)?
        .unwrap_or(tx.now());
    tx.store().set(setting::NOTIFYING_SINCE, &Some(since))?;
    let (snapshot, policy, now) = (
        tx.snapshot(),
        tx.policy(),
        clock::local(tx.now()).fixed_offset(),
    );
    let (mut trouble, longest_stall) = (node_trouble(tx), delta(tx.config().dispatch.alert_after));
    for node in tx
        .config()
        .nodes()
        .filter(|node| tx.contacts().is_making_contact(node))
    {
        trouble.remove(&node.name);
    }
    let node_trouble = &trouble;
    let mut open = AlertInputs {
        snapshot,
        plan,
        policy,
        node_trouble,
        longest_stall,
        since,
        now,
    }
    .alerts();
    open.retain(|alert| audience(tx, alert.notice.topic).next().is_some());
    for alert in open
        .iter_mut()
        .filter(|alert| last_chance && alert.notice.topic != Topic::Starved)
    {
        alert.min_duration = TimeDelta::zero();
    }

    let watch = DedupeContext {
        now: tx.now(),
        began,
        sees_all: snapshot.blockers.is_empty(),
    };
    let changes = alerts::reconcile(tx.store().sent_states()?, open, watch);
    changes
        .remember
        .into_iter()
        .try_for_each(|(alert, sent_state)| tx.store().save_sent_state(alert, sent_state))?;
    for notice in changes.to_send.into_iter().map(alerts::tidy) {
        audience(tx, notice.topic)
            .try_for_each(|channel| tx.store().add_to_outbox(channel.name(), &notice))?;
    }
    let digests = audience(tx, Topic::Digest).map(|channel| digest_if_due(tx, channel, plan));
    Ok(digests
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .chain([changes.wake_at])
        .flatten()
        .min())
}

fn audience(session: &Session, topic: Topic) -> impl Iterator<Item = &Notify> {
    session
        .config()
        .channels()
        .filter(move |channel| channel.on.contains(&topic))
}

/// However many were missed while the machine slept, one is sent, and it covers them all. Says when the next is due.
fn digest_if_due(tx: &Observed, channel: &Notify, plan: &Plan) -> Result<Option<Time>> {
    let after = |time| {
        channel
            .digest
            .next_after(&clock::local(time))
            .map(|due| due.to_utc())
    };
    match tx.store().channel_state(channel.name())?.digested {
        Some(last) if after(last).is_none_or(|due| due > tx.now()) => return Ok(after(last)),
        Some(last) => {
            let notice = Summary::of(tx.store(), tx.snapshot(), plan, last)?.notice(tx.now());
            tx.store()
                .add_to_outbox(channel.name(), &alerts::tidy(notice))?;
        }
        None => {}
    }
    tx.store()
        .update_channel_state(channel.name(), |route| route.digested = Some(tx.now()))?;
    Ok(after(tx.now()))
}
