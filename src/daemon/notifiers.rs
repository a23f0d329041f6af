//! Keeps a sender running for each channel, in tasks of their own so that no pass waits for them.

use std::time::Duration;

use tokio::{sync::watch, task::JoinSet};

use super::options::LoopOptions;
use crate::{
    alerts::{Buttons, Channel, Press, Sender, SenderMode},
    clock,
    config::{Notify, Paths},
    ops,
    session::{Result, Session},
    store::Store,
};

pub(super) struct Notifiers {
    channels: Vec<Notify>,
    mode: watch::Sender<SenderMode>,
    senders: JoinSet<()>,
    /// One task for each channel whose messages have buttons, which waits for presses.
    button_listeners: JoinSet<()>,
}

impl Default for Notifiers {
    fn default() -> Self {
        let mode = watch::Sender::new(SenderMode::Open);
        Self {
            channels: Vec::new(),
            mode,
            senders: JoinSet::new(),
            button_listeners: JoinSet::new(),
        }
    }
}

impl Notifiers {
    /// Follows the config, and has each sender look at its outbox.
    pub fn reconcile(&mut self, session: &Session, options: LoopOptions) -> Result<()> {
        if !options.dry_run && !session.config().channels().eq(&self.channels) {
            self.restart(session, options)?;
        }
        self.mode.send_replace(SenderMode::Open);
        Ok(())
    }

    fn restart(&mut self, session: &Session, options: LoopOptions) -> Result<()> {
        *self = Self::default();
        for config in session.config().channels() {
            let channel = || Channel::new(config, &session.paths().root);
            let sender = Sender::new(channel(), Store::open(&session.paths().state)?);
            self.senders.spawn(sender.run(self.mode.subscribe()));
            if !options.once
                && let Some(buttons) = Buttons::of(channel())
            {
                let paths = session.paths().clone();
                let on_press = move |press| answer_press(paths.clone(), press);
                self.button_listeners.spawn(buttons.listen(on_press));
            }
            self.channels.push(config.clone());
        }
        Ok(())
    }

    /// Sends what can be sent within `timeout`. The rest stays in the outbox.
    pub async fn finish(&mut self, timeout: Duration) {
        self.mode
            .send_replace(SenderMode::Until(clock::now() + timeout));
        let senders = std::mem::take(&mut self.senders);
        let _ = tokio::time::timeout(timeout, senders.join_all()).await;
    }
}

/// A press is a command like any other, so it gets a session and a thread of its own.
async fn answer_press(paths: Paths, press: Press) -> String {
    let command = move || {
        let mut session = match Session::beside_daemon(paths) {
            Ok(session) => session,
            Err(error) => return error.to_string(),
        };
        match ops::press(&mut session, press) {
            Ok(done) => done.message,
            Err(error) => error.to_string(),
        }
    };
    tokio::task::spawn_blocking(command)
        .await
        .unwrap_or_else(|error| error.to_string())
}
