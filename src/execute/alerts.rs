//! Puts what a person should hear of into the outbox, in the transaction that observed it.

use chrono::TimeDelta;
use foldhash::HashMap;

use crate::{
    alerts::{self, AlertInputs, DedupeContext, Summary},
    clock::{self, delta},
    config::Notify,
    model::{Notice, Time, Topic},
    plan::Plan,
    session::{Observed, Result, Session, node_trouble},
    store::setting,
};

/// Queues the alerts and digests that are due. Returns when the passing of time will next make one
/// due.
///
/// `began` is when the daemon started. With `last_chance` it is about to exit, so trouble is
/// reported without waiting to see whether it lasts.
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
    let mut trouble = node_trouble(tx);
    for node in tx.config().nodes() {
        if tx.contacts().is_making_contact(node) {
            trouble.remove(&node.name);
        }
    }
    let mut open = alert_inputs(tx, plan, &trouble, since).alerts();
    open.retain(|alert| channels_for(tx, alert.notice.topic).next().is_some());
    for alert in &mut open {
        if last_chance && alert.notice.topic != Topic::Starved {
            alert.min_duration = TimeDelta::zero();
        }
    }

    let context = DedupeContext {
        now: tx.now(),
        began,
        sees_all: tx.snapshot().blockers.is_empty(),
    };
    let changes = alerts::reconcile(tx.store().sent_states()?, open, context);
    for (alert, sent_state) in changes.remember {
        tx.store().save_sent_state(alert, sent_state)?;
    }
    for notice in changes.to_send.into_iter().map(alerts::tidy) {
        for channel in channels_for(tx, notice.topic) {
            tx.store().add_to_outbox(channel.name(), &notice)?;
        }
    }

    let mut due_times = Vec::from_iter(changes.wake_at);
    for channel in channels_for(tx, Topic::Digest) {
        due_times.extend(digest_if_due(tx, channel, plan)?);
    }
    Ok(due_times.into_iter().min())
}

/// The notices for all that waits for a person, whether or not they have been sent before.
pub fn waiting_notices(session: &Session, plan: &Plan) -> Vec<Notice> {
    let no_trouble = HashMap::default();
    let inputs = alert_inputs(session, plan, &no_trouble, session.now());
    let notices = inputs.needs().map(|alert| alerts::tidy(alert.notice));
    notices.collect()
}

fn alert_inputs<'a>(
    session: &'a Session,
    plan: &'a Plan,
    node_trouble: &'a HashMap<String, String>,
    since: Time,
) -> AlertInputs<'a> {
    AlertInputs {
        snapshot: session.snapshot(),
        plan,
        policy: session.policy(),
        node_trouble,
        longest_stall: delta(session.config().dispatch.alert_after),
        since,
        now: clock::local(session.now()).fixed_offset(),
    }
}

fn channels_for(session: &Session, topic: Topic) -> impl Iterator<Item = &Notify> {
    session
        .config()
        .channels()
        .filter(move |channel| channel.on.contains(&topic))
}

/// Queues a channel's digest if it is due, and says when the next is. However many were missed
/// while the machine slept, one is sent, and it covers them all.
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
        .update_channel_state(channel.name(), |state| state.digested = Some(tx.now()))?;
    Ok(after(tx.now()))
}
