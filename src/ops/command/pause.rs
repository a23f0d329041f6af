//! Stops all new starts, and allows them again.

use super::Done;
use crate::{
    execute,
    model::{Event, EventKind},
    session::{Result, Session, wake_daemon},
    store::setting,
};

pub fn pause(session: &mut Session) -> Result<Done> {
    set_paused(
        session,
        true,
        "paused: nothing starts until `autopilot resume`; what is running goes on",
    )
}

pub fn resume(session: &mut Session) -> Result<Done> {
    set_paused(session, false, "resumed")
}

/// This reads no task file, so that nothing wrong with one can stand in the way of a pause.
fn set_paused(session: &mut Session, paused: bool, message: &str) -> Result<Done> {
    session.write(|tx| {
        if !paused {
            execute::end_cooldowns(tx, |_| true)?;
        }
        if tx.store().get(setting::PAUSED)?.is_some() != paused {
            tx.store()
                .set(setting::PAUSED, &paused.then_some(tx.now()))?;
            tx.log(Event::new(
                tx.now(),
                EventKind::Command,
                if paused { "paused" } else { "resumed" },
            ))?;
        }
        Ok(())
    })?;
    wake_daemon(session.paths());
    Ok(Done {
        message: message.into(),
        tasks: Vec::new(),
        keys: Vec::new(),
        written: true,
    })
}
