//! Keeps a dispatcher from acting on a shared list that has changed elsewhere, or on another dispatcher's task.

use chrono::TimeDelta;

use super::{Planner, RowAction, hold, wait};
use crate::model::{Entry, Time, owned_by};

/// How long a sync round with the upstream is good for acting on.
const CONTACT_LIFETIME: TimeDelta = TimeDelta::seconds(5);

impl Planner<'_> {
    /// Whether the upstream has been asked just now, and not before `since`. If not, the plan calls for that.
    pub(super) fn has_fresh_sync(&mut self, since: Option<Time>) -> bool {
        let Some(sync_state) = &self.snapshot.sync_state else {
            return true;
        };
        let is_synced = sync_state.last_sync.as_ref().is_some_and(|last_sync| {
            Some(last_sync.began) >= since && (self.now - last_sync.ended).abs() < CONTACT_LIFETIME
        });
        self.plan.wants_sync |= !is_synced;
        is_synced
    }

    /// Whether a task that was offered a slot at `offered` may start, as far as the upstream goes.
    pub(super) fn is_ours_to_start(&mut self, entry: &Entry, offered: Time) -> bool {
        let is_synced = self.has_fresh_sync(Some(offered));
        if self.must_claim(entry) && !(is_synced && self.claim_on(entry) == Some(&Ok(()))) {
            self.plan.ownership.push(entry.key);
            self.plan.wants_sync = true;
            return false;
        }
        is_synced
    }

    /// A job claims its task when it begins, and again if it has lost the claim, as one that is recovered has.
    fn must_claim(&self, entry: &Entry) -> bool {
        let Some(name) = self.owner() else {
            return false;
        };
        let (status, note) = match self.snapshot.edit(entry) {
            Some(edit) => (edit.change.status, &edit.change.note),
            None => (entry.task.status, &entry.task.our_note),
        };
        let has_lost_it =
            status.is_open() && note.as_ref().and_then(|note| note.owner(status)) != Some(name);
        has_lost_it || !self.snapshot.jobs.contains_key(&entry.key)
    }

    /// A claim does not lapse: its owner may be at work and out of reach. So an old one needs a person.
    pub(super) fn owned_elsewhere(&mut self, entry: &Entry) -> Option<RowAction> {
        let reason = owned_by(self.snapshot.other_owner(entry)?);
        Some(
            if self.is_ahead(entry.untouched_since + self.policy.steal_after) {
                wait(reason)
            } else {
                hold(reason)
            },
        )
    }

    pub(super) fn refused_ownership(&self, entry: &Entry) -> Option<RowAction> {
        self.claim_on(entry)?.clone().err().map(hold)
    }

    pub(super) fn is_owned_by_us(&self, entry: &Entry) -> bool {
        entry
            .task
            .owner()
            .is_some_and(|name| Some(name) == self.owner())
    }

    fn owner(&self) -> Option<&str> {
        self.snapshot.sync_state.as_ref()?.owner.as_deref()
    }

    fn claim_on(&self, entry: &Entry) -> Option<&Result<(), String>> {
        self.snapshot
            .sync_state
            .as_ref()?
            .last_sync
            .as_ref()?
            .ownership
            .get(&entry.key)
    }
}
