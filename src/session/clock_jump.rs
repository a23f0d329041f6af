//! Notices that the clock has been set back. Left alone, every wait would last for as long as the jump.

use std::time::Duration;

use chrono::TimeDelta;

use super::{Result, Session};
use crate::{
    clock,
    model::{Event, EventKind},
    node::Folder,
    store::{ClockSeen, setting},
};

impl Session {
    /// Runs `work` at the present time, with no stored wait counted from the future. It must be called in a
    /// transaction. Also gives how far it found the clock set back.
    pub(super) fn at_present<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, TimeDelta)> {
        let (ClockSeen { latest, set_back }, changes) = (self.store.get(setting::CLOCK)?, self.store.changes());
        // Another process may have made up for a jump since our last transaction.
        let latest = if set_back == self.set_back { latest.max(self.now) } else { latest };
        self.now = clock::now();
        let jump = (latest - self.now).to_std().unwrap_or_default();
        self.set_back = set_back + jump;
        if !jump.is_zero() {
            self.store.rewind(super::policy::delta(jump))?;
        }
        if jump.as_secs() > 0 {
            let jump = humantime::format_duration(Duration::from_secs(jump.as_secs()));
            self.log(Event::new(self.now, EventKind::Daemon, format!("the clock has been set back by {jump}")))?;
        }
        let value = work(self)?;
        // A transaction that only reads must not cost a write to the disk.
        if self.store.changes() != changes {
            self.store.set(setting::CLOCK, &ClockSeen { latest: self.now, set_back: self.set_back })?;
        }
        Ok((value, super::policy::delta(jump)))
    }

    /// Leases are files, so they are moved only once the jump is committed. One that can't be moved lasts longer.
    pub(super) fn rewind_leases(&self, jump: TimeDelta) {
        for run in self.store.live_jobs().iter().flat_map(|jobs| jobs.values()).flat_map(|job| job.live_runs()) {
            let folder = Folder::of(&self.paths.runs(), run.id);
            let _ = folder.lease().map(|until| folder.extend_lease(until - jump));
        }
    }
}
