//! Keeps a courier at work for each channel, beside the loop and never in its way.

use std::time::Duration;

use tokio::{sync::watch, task::JoinSet};

use super::Purpose;
use crate::{
    alerts::{Buttons, Channel, Courier, Press, Shift},
    clock,
    config::{Notify, Paths},
    ops,
    session::{Result, Session},
    store::Store,
};

pub(super) struct Couriers {
    channels: Vec<Notify>,
    shift: watch::Sender<Shift>,
    couriers: JoinSet<()>,
    listeners: JoinSet<()>,
}

impl Default for Couriers {
    fn default() -> Self {
        let shift = watch::Sender::new(Shift::Open);
        Self { channels: Vec::new(), shift, couriers: JoinSet::new(), listeners: JoinSet::new() }
    }
}

impl Couriers {
    /// Follows the config, and has each courier look at its outbox.
    pub fn tend(&mut self, session: &Session, purpose: Purpose) -> Result<()> {
        if !purpose.dry_run && !session.config().channels().eq(&self.channels) {
            *self = Self::default();
            for config in session.config().channels() {
                let channel = || Channel::new(config, &session.paths().root);
                let courier = Courier::new(channel(), Store::open(&session.paths().state)?);
                self.couriers.spawn(courier.run(self.shift.subscribe()));
                if let Some(buttons) = Buttons::of(channel()).filter(|_| !purpose.once) {
                    let paths = session.paths().clone();
                    self.listeners.spawn(buttons.listen(move |press| answer(paths.clone(), press)));
                }
                self.channels.push(config.clone());
            }
        }
        self.shift.send_replace(Shift::Open);
        Ok(())
    }

    /// Delivers what can be delivered within `patience`. The rest stays in the outbox.
    pub async fn finish(&mut self, patience: Duration) {
        self.shift.send_replace(Shift::Until(clock::now() + patience));
        let _ = tokio::time::timeout(patience, std::mem::take(&mut self.couriers).join_all()).await;
    }
}

/// A press is a command like any other, so it gets a session and a thread of its own.
async fn answer(paths: Paths, press: Press) -> String {
    let command = move || match Session::beside_daemon(paths).and_then(|mut session| ops::press(&mut session, press)) {
        Ok(done) => done.message,
        Err(error) => error.to_string(),
    };
    tokio::task::spawn_blocking(command).await.unwrap_or_else(|error| error.to_string())
}
