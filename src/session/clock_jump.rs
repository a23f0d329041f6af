//! Notices that the clock has been set back. Left alone, every wait would last for as long as the
//! jump.

use std::time::Duration;

use chrono::TimeDelta;

use super::{Result, Session, Tx};
use crate::{
    clock::{self, delta},
    model::{Event, EventKind},
    node::Folder,
    store::{ClockSeen, setting},
};

/// Runs `work` at the present time, with no stored wait counted from the future.
/// Also gives how far it found the clock set back.
pub(super) fn with_clock_check<T>(
    tx: &mut Tx,
    work: impl FnOnce(&mut Tx) -> Result<T>,
) -> Result<(T, TimeDelta)> {
    let ClockSeen { latest, set_back } = tx.store().get(setting::CLOCK)?;
    let changes_before = tx.store().changes();
    // Another process may have made up for a jump since our last transaction.
    let latest = if set_back == tx.clock_set_back() {
        latest.max(tx.now())
    } else {
        latest
    };
    tx.session.now = clock::now();
    let jump = (latest - tx.now()).to_std().unwrap_or_default();
    tx.session.set_back = set_back + jump;
    if !jump.is_zero() {
        tx.store().rewind(delta(jump))?;
    }
    if jump.as_secs() > 0 {
        let jump = humantime::format_duration(Duration::from_secs(jump.as_secs()));
        tx.log(Event::new(
            tx.now(),
            EventKind::Daemon,
            format!("the clock has been set back by {jump}"),
        ))?;
    }
    let value = work(tx)?;
    // A transaction that only reads must not cost a write to the disk.
    if tx.store().changes() != changes_before {
        tx.store().set(
            setting::CLOCK,
            &ClockSeen {
                latest: tx.now(),
                set_back: tx.clock_set_back(),
            },
        )?;
    }
    Ok((value, delta(jump)))
}

/// Leases are files, so they are moved only once the jump is committed. One that can't be moved
/// lasts longer.
pub(super) fn rewind_leases(session: &Session, jump: TimeDelta) {
    let jobs = session.store().live_jobs().unwrap_or_default();
    for run in jobs.values().flat_map(|job| job.live_runs()) {
        let folder = Folder::of(&session.paths().runs(), run.id);
        if let Some(until) = folder.lease() {
            let _ = folder.extend_lease(until - jump);
        }
    }
}
