//! Decides when to start what the plan wants of each merge queue. A queue has at most one call to
//! git and one check in flight, so that new work is merged into its stack while an older one is
//! being checked.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::{
    model::{Digest, QueueId, Time},
    plan::{CheckRequest, QueuePlan, QueueUpdate},
};

/// A call that has failed is repeated after this long. So is a build, since no wake-up tells of a
/// commit that a person adds to a job's branch.
const INTERVAL: TimeDelta = TimeDelta::minutes(1);

#[derive(Default)]
pub(super) struct QueueSchedule(BTreeMap<QueueId, Activity>);

#[derive(Default)]
struct Activity {
    /// The digest of the request that was last built, and when.
    last_build: Option<(Digest, Time)>,
    last_update: Option<(QueueUpdate, Time)>,
    is_in_git: bool,
    is_checking: bool,
}

/// What to start now for one queue.
#[derive(Default)]
pub(super) struct DueWork {
    pub build: bool,
    pub update: Option<QueueUpdate>,
    pub check: Option<CheckRequest>,
}

impl QueueSchedule {
    /// What is due, which then counts as in flight.
    pub fn take_due(&mut self, plan: &QueuePlan, now: Time) -> DueWork {
        let activity = self.0.entry(plan.request.queue.clone()).or_default();
        let is_recent = |time: &Time| (now - *time).abs() < INTERVAL;
        let mut due = DueWork::default();
        if activity.is_in_git {
            return due;
        }

        let request = plan.request.digest();
        let last_build = activity.last_build.as_ref();
        let is_built = last_build.is_some_and(|(last, time)| *last == request && is_recent(time));
        let is_idle = plan.is_current && plan.request.items.is_empty();
        if !is_built && !is_idle {
            activity.last_build = Some((request, now));
            activity.is_in_git = true;
            due.build = true;
            return due;
        }

        let last_update = activity.last_update.as_ref();
        let has_failed = |update: &&QueueUpdate| {
            last_update.is_some_and(|(last, time)| last == *update && is_recent(time))
        };
        due.update = plan
            .update
            .iter()
            .find(|update| !has_failed(update))
            .cloned();
        if let Some(update) = &due.update {
            activity.last_update = Some((update.clone(), now));
            activity.is_in_git = true;
        }
        if !activity.is_checking {
            due.check = plan.check.clone();
            activity.is_checking = due.check.is_some();
        }
        due
    }

    pub fn note_built(&mut self, queue: &QueueId) {
        let activity = self.0.entry(queue.clone()).or_default();
        activity.is_in_git = false;
        // The branch that was in the way of an update may be what has changed.
        activity.last_update = None;
    }

    pub fn note_updated(&mut self, queue: &QueueId, has_succeeded: bool) {
        let activity = self.0.entry(queue.clone()).or_default();
        activity.is_in_git = false;
        if has_succeeded {
            activity.last_update = None;
        }
    }

    pub fn note_checked(&mut self, queue: &QueueId) {
        self.0.entry(queue.clone()).or_default().is_checking = false;
    }

    pub fn is_busy(&self) -> bool {
        let mut activities = self.0.values();
        activities.any(|activity| activity.is_in_git || activity.is_checking)
    }
}
