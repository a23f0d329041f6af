//! Keeps a dispatcher from acting on a shared list that has changed elsewhere, or on another dispatcher's task.

use chrono::TimeDelta;

use super::{Decision, Planner, hold, wait};
use crate::model::{Entry, Time, claimed_by};

/// How long an exchange with the upstream is good for acting on.
const CONTACT_LIFETIME: TimeDelta = TimeDelta::seconds(5);

impl Planner<'_> {
    /// Whether the upstream has been asked just now, and not before `since`. If not, the plan calls for that.
    pub(super) fn has_heard_from_upstream(&mut self, since: Option<Time>) -> bool {
        let Some(sharing) = &self.snapshot.sharing else { return true };
        let has_heard = sharing
            .contact
            .as_ref()
            .is_some_and(|contact| Some(contact.began) >= since && (self.now - contact.ended).abs() < CONTACT_LIFETIME);
        self.plan.wants_exchange |= !has_heard;
        has_heard
    }

    /// Whether a task that was offered a slot at `offered` may start, as far as the upstream goes.
    pub(super) fn is_ours_to_start(&mut self, entry: &Entry, offered: Time) -> bool {
        let has_heard = self.has_heard_from_upstream(Some(offered));
        if self.must_claim(entry) && !(has_heard && self.claim_on(entry) == Some(&Ok(()))) {
            self.plan.claims.push(entry.key);
            self.plan.wants_exchange = true;
            return false;
        }
        has_heard
    }

    /// A job claims its task when it begins, and again if it has lost the claim, as one that is recovered has.
    fn must_claim(&self, entry: &Entry) -> bool {
        let Some(name) = self.claimant() else { return false };
        let (status, note) = match self.snapshot.edit(entry) {
            Some(edit) => (edit.change.status, &edit.change.note),
            None => (entry.task.status, &entry.task.our_note),
        };
        let has_lost_it = status.is_open() && note.as_ref().and_then(|note| note.claimant(status)) != Some(name);
        has_lost_it || !self.snapshot.jobs.contains_key(&entry.key)
    }

    /// A claim does not lapse: its owner may be at work and out of reach. So an old one needs a person.
    pub(super) fn claimed_elsewhere(&mut self, entry: &Entry) -> Option<Decision> {
        let reason = claimed_by(self.snapshot.rival(entry)?);
        Some(if self.is_ahead(entry.untouched_since + self.policy.steal_after) { wait(reason) } else { hold(reason) })
    }

    pub(super) fn refused_claim(&self, entry: &Entry) -> Option<Decision> {
        self.claim_on(entry)?.clone().err().map(hold)
    }

    pub(super) fn is_our_claim(&self, entry: &Entry) -> bool {
        entry.task.claimant().is_some_and(|name| Some(name) == self.claimant())
    }

    fn claimant(&self) -> Option<&str> {
        self.snapshot.sharing.as_ref()?.claimant.as_deref()
    }

    fn claim_on(&self, entry: &Entry) -> Option<&Result<(), String>> {
        self.snapshot.sharing.as_ref()?.contact.as_ref()?.claims.get(&entry.key)
    }
}
