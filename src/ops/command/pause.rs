//! Stops all new starts, and allows them again.
//!
//! Neither command reads a task file, so that nothing wrong with one can stand in their way.

use super::Done;
use crate::{
    execute,
    model::{Event, EventKind},
    session::{Result, Session, wake_daemon},
    store::setting,
};

pub fn pause(session: &mut Session) -> Result<Done> {
    session.write(|tx| {
        if tx.store().get(setting::PAUSED)?.is_none() {
            tx.store().set(setting::PAUSED, &Some(tx.now()))?;
            tx.log(Event::new(tx.now(), EventKind::Command, "paused"))?;
        }
        Ok(())
    })?;
    wake_daemon(session.paths());
    let message = "paused: nothing starts until `autopilot resume`; what is running goes on";
    Ok(Done::without_tasks(message))
}

/// Lifts a pause, ends every node's cooldown, and has a red main branch checked again.
pub fn resume(session: &mut Session) -> Result<Done> {
    session.write(|tx| {
        execute::end_cooldowns(tx, |_| true)?;
        execute::forget_failures(tx)?;
        if tx.store().get(setting::PAUSED)?.is_some() {
            tx.store().set(setting::PAUSED, &None)?;
            tx.log(Event::new(tx.now(), EventKind::Command, "resumed"))?;
        }
        Ok(())
    })?;
    wake_daemon(session.paths());
    Ok(Done::without_tasks("resumed"))
}
