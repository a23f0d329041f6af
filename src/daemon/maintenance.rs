//! Keeps a daemon sound over months: it prunes the state, and follows a clock that is set back.

use std::time::Duration;

use super::{Daemon, notifiers::Notifiers, stall::StallLog};
use crate::{
    clock::delta,
    session::{Result, prune},
};

/// However rarely the gate's schedule comes round, the state is pruned after this many runs.
const RUNS_BETWEEN_PRUNINGS: i64 = 200;

pub(super) struct Maintenance {
    /// The number of the newest run that was live at the last pruning.
    newest_run_at_pruning: i64,
    /// How far the clock had been set back in all, when the timers were last started.
    set_back: Duration,
}

impl Maintenance {
    pub fn new(set_back: Duration) -> Self {
        Self {
            newest_run_at_pruning: 0,
            set_back,
        }
    }
}

impl Daemon<'_> {
    pub(super) fn prune_if_due(&mut self, is_catch_up_due: bool) -> Result<()> {
        let last_pruned = self.maintenance.newest_run_at_pruning;
        let jobs = self.session.snapshot().jobs.values();
        let run_numbers = jobs.flat_map(|job| &job.runs).map(|run| run.id.0);
        let newest_run = run_numbers.max().unwrap_or(last_pruned);

        // The first catch-up comes straight after the start, which has just pruned.
        let is_scheduled = is_catch_up_due && self.driver.has_begun_catching_up();
        if is_scheduled || newest_run >= last_pruned + RUNS_BETWEEN_PRUNINGS {
            prune(self.session)?;
            self.maintenance.newest_run_at_pruning = newest_run;
        }
        Ok(())
    }

    /// Whether the clock has been set back since the timers were started.
    pub(super) fn is_clock_set_back(&self) -> bool {
        self.session.clock_set_back() != self.maintenance.set_back
    }

    /// Starts every timer afresh, since each would otherwise last for as long as the clock's jump.
    pub(super) fn restart_timers(&mut self) {
        let now = self.session.now();
        let jump = delta(self.session.clock_set_back()) - delta(self.maintenance.set_back);
        self.maintenance.set_back = self.session.clock_set_back();
        self.heartbeat.info.started -= jump;
        self.next_catch_up = Some(now);
        self.stall_log = StallLog::default();
        self.notifiers = Notifiers::default();
        self.driver.restart_timers(now);
        self.session.panel().end_cooldowns();
    }
}
