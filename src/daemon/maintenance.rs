//! What keeps a daemon that runs for months sound: a bounded state, and timers that follow the clock.

use std::time::Duration;

use chrono::TimeDelta;

use super::Daemon;
use crate::{
    model::RunId,
    session::{Result, prune},
};

/// However rare the scheduled pass, no more than this many runs pile up beyond what is kept.
const RUNS_BETWEEN_PRUNINGS: i64 = 200;

pub(super) struct Maintenance {
    /// The newest run that was live at the last pruning.
    pruned_at: i64,
    /// How far the clock had been set back in all, when the timers were last set.
    set_back: Duration,
}

impl Maintenance {
    pub fn new(set_back: Duration) -> Self {
        Self {
            pruned_at: 0,
            set_back,
        }
    }
}

impl Daemon<'_> {
    pub(super) fn prune_if_due(&mut self, is_scheduled: bool) -> Result<()> {
        let runs = self
            .session
            .snapshot()
            .jobs
            .values()
            .flat_map(|job| &job.runs);
        let RunId(newest) = runs
            .map(|run| run.id)
            .max()
            .unwrap_or(RunId(self.maintenance.pruned_at));
        if (is_scheduled && self.catch_up.is_some())
            || newest >= self.maintenance.pruned_at + RUNS_BETWEEN_PRUNINGS
        {
            prune(self.session)?;
            self.maintenance.pruned_at = newest;
        }
        Ok(())
    }

    /// Starts every timer afresh if the clock has been set back, and says whether it has.
    pub(super) fn follow_the_clock(&mut self) -> bool {
        let (set_back, now) = (self.session.set_back(), self.session.now());
        let before = std::mem::replace(&mut self.maintenance.set_back, set_back);
        if set_back == before {
            return false;
        }
        let delta = |duration| TimeDelta::from_std(duration).unwrap_or_default();
        self.info.started -= delta(set_back) - delta(before);
        (self.began, self.next_scheduled) = (now, Some(now));
        (self.stall, self.notifiers) = Default::default();
        self.planner_state.reservations.clear();
        self.sync_scheduler.last_due = None;
        self.session.panel().end_cooldowns();
        true
    }
}
