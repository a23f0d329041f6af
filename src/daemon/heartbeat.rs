//! Tells other processes that this daemon is alive, and which config it is using.

use chrono::TimeDelta;

use crate::{
    session::{Result, Session, Tx},
    store::{DaemonInfo, setting},
};

/// A busy daemon writes its heartbeat no more often than this.
const INTERVAL: TimeDelta = TimeDelta::seconds(30);

pub(super) struct Heartbeat {
    pub info: DaemonInfo,
}

impl Heartbeat {
    pub fn new(session: &Session) -> Self {
        let info = DaemonInfo {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            started: session.now(),
            config: session.config().source.name.to_string(),
            config_problem: None,
            last_pass: session.now(),
        };
        Self { info }
    }

    pub fn write(&mut self, tx: &Tx) -> Result<()> {
        self.info.last_pass = tx.now();
        tx.store()
            .set(setting::DAEMON_CONFIG, &tx.config().source.text)?;
        tx.store().set(setting::DAEMON, &Some(self.info.clone()))?;
        Ok(())
    }

    pub fn write_if_due(&mut self, tx: &Tx) -> Result<()> {
        if (tx.now() - self.info.last_pass).abs() >= INTERVAL {
            self.write(tx)?;
        }
        Ok(())
    }
}
