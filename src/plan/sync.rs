//! Keeps a dispatcher from acting on a shared list that has changed elsewhere, or on another
//! dispatcher's task.

use chrono::TimeDelta;

use super::{Forecast, Plan, Planner, RowAction, hold, wait};
use crate::model::{Entry, Snapshot, Status, TaskKey, Time, owned_by};

/// How long a sync round with the upstream is good for acting on.
const SYNC_LIFETIME: TimeDelta = TimeDelta::seconds(5);

/// How many tasks a dispatcher claims ahead, when it has the list to itself.
const MOST_CLAIMED_AHEAD: usize = 25;

impl Plan {
    /// The tasks that are likely to start later: those in line, and those that come after others.
    pub fn tasks_to_come(&self, snapshot: &Snapshot) -> Vec<TaskKey> {
        let board = &snapshot.board;
        let Forecast { first, then, .. } = Forecast::of(self, snapshot);
        let tasks = first.into_iter().chain(then.iter().map(|freed| freed.task));
        let entries = tasks.map(|task| &board[task]);
        let open = entries.filter(|entry| snapshot.status(entry) == Status::Open);
        open.map(|it| it.key).take(MOST_CLAIMED_AHEAD).collect()
    }

    /// Whether a job is under way, or may start as soon as this plan has been carried out. A blocker
    /// counts, since even our own pull is one for a moment.
    pub fn is_busy(&self, snapshot: &Snapshot) -> bool {
        let awaits_stack = self.queues.iter().any(|queue| {
            let stored = snapshot.queue(&queue.request.queue);
            let can_build = stored.is_none_or(|stored| stored.build_problem.is_none());
            !queue.is_current && can_build
        });
        !snapshot.jobs.is_empty()
            || !self.effects.is_empty()
            || !snapshot.blockers.is_empty()
            || self.awaits_merge_check
            || awaits_stack
    }
}

impl Planner<'_> {
    /// Whether the upstream, if there is one, has been fetched just now, and not before `since`.
    pub(super) fn is_synced_since(&self, since: Option<Time>) -> bool {
        let Some(sync_state) = &self.snapshot.sync_state else {
            return true;
        };
        sync_state.last_sync.as_ref().is_some_and(|last_sync| {
            Some(last_sync.began) >= since && (self.now - last_sync.ended).abs() < SYNC_LIFETIME
        })
    }

    /// A job takes ownership of its task when it begins, and again if it has lost that, as a job
    /// that is recovered has.
    pub(super) fn must_take_ownership(&self, entry: &Entry) -> bool {
        let Some(name) = self.snapshot.owner_name() else {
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

    /// Ownership does not lapse, since the owner may be at work and out of reach. So a task that
    /// another dispatcher has owned for long needs a person.
    pub(super) fn owned_elsewhere(&mut self, entry: &Entry) -> Option<RowAction> {
        let reason = owned_by(self.snapshot.other_owner(entry)?);
        let abandoned_at = entry.untouched_since + self.policy.steal_after;
        if abandoned_at <= self.now {
            return Some(hold(reason));
        }
        self.wake_at(abandoned_at);
        Some(wait(reason))
    }

    pub(super) fn has_won_ownership(&self, entry: &Entry) -> bool {
        self.ownership_reply(entry) == Some(&Ok(()))
    }

    pub(super) fn refused_ownership(&self, entry: &Entry) -> Option<RowAction> {
        self.ownership_reply(entry)?.clone().err().map(hold)
    }

    pub(super) fn is_owned_by_us(&self, entry: &Entry) -> bool {
        let owner = entry.task.owner();
        owner.is_some() && owner == self.snapshot.owner_name()
    }

    /// How the last sync round fared in taking ownership of the task, if it tried to.
    fn ownership_reply(&self, entry: &Entry) -> Option<&Result<(), String>> {
        let last_sync = self.snapshot.sync_state.as_ref()?.last_sync.as_ref()?;
        last_sync.ownership.get(&entry.key)
    }
}
