//! Puts what a person should hear of into the outbox, in the transaction that observed it.

use chrono::TimeDelta;

use super::{Result, Session, policy::delta};
use crate::{
    alerts::{self, Scene, Watch},
    clock,
    config::Notify,
    model::{Time, Topic},
    plan::Plan,
    store::setting,
};

impl Session {
    /// Says when the passing of time will next make something due.
    ///
    /// `began` is when the daemon did. With a `last_chance`, no trouble is waited out.
    pub fn raise_alerts(&self, plan: &Plan, began: Time, last_chance: bool) -> Result<Option<Time>> {
        if self.config.channels().next().is_none() {
            return Ok(None);
        }
        let since = self.store.get(setting::NOTIFYING_SINCE)?.unwrap_or(self.now);
        self.store.set(setting::NOTIFYING_SINCE, &Some(since))?;
        let (snapshot, policy, now) = (&self.snapshot, &self.policy, clock::local(self.now).fixed_offset());
        let (mut trouble, longest_stall) = (self.node_trouble(), delta(self.config.dispatch.alert_after));
        for node in self.config.nodes().filter(|node| self.is_making_contact(node)) {
            trouble.remove(&node.name);
        }
        let node_trouble = &trouble;
        let mut open = Scene { snapshot, plan, policy, node_trouble, longest_stall, since, now }.episodes();
        open.retain(|episode| self.audience(episode.notice.topic).next().is_some());
        for episode in open.iter_mut().filter(|episode| last_chance && episode.notice.topic != Topic::Starved) {
            episode.patience = TimeDelta::zero();
        }

        let watch = Watch { now: self.now, began, sees_all: snapshot.blockers.is_empty() };
        let changes = alerts::reconcile(self.store.tellings()?, open, watch);
        changes.remember.into_iter().try_for_each(|(episode, telling)| self.store.save_telling(episode, telling))?;
        for notice in changes.tell.into_iter().map(alerts::tidy) {
            self.audience(notice.topic).try_for_each(|channel| self.store.add_to_outbox(channel.name(), &notice))?;
        }
        let digests = self.audience(Topic::Digest).map(|channel| self.digest_if_due(channel, plan));
        Ok(digests.collect::<Result<Vec<_>>>()?.into_iter().chain([changes.wake_at]).flatten().min())
    }

    fn audience(&self, topic: Topic) -> impl Iterator<Item = &Notify> {
        self.config.channels().filter(move |channel| channel.on.contains(&topic))
    }

    /// However many were missed while the machine slept, one is sent, and it covers them all. Says when the next is due.
    fn digest_if_due(&self, channel: &Notify, plan: &Plan) -> Result<Option<Time>> {
        let after = |time| channel.digest.next_after(&clock::local(time)).map(|due| due.to_utc());
        match self.store.route(channel.name())?.digested {
            Some(last) if after(last).is_none_or(|due| due > self.now) => return Ok(after(last)),
            Some(last) => {
                let notice = self.summary(last, plan)?.notice(self.now);
                self.store.add_to_outbox(channel.name(), &alerts::tidy(notice))?;
            }
            None => {}
        }
        self.store.update_route(channel.name(), |route| route.digested = Some(self.now))?;
        Ok(after(self.now))
    }
}
