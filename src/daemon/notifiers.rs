//! Keeps a sender at work for each channel, beside the loop and never in its way.

use std::time::Duration;

use tokio::{sync::watch, task::JoinSet};

use super::LoopOptions;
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
    notifiers: JoinSet<()>,
    listeners: JoinSet<()>,
}

impl Default for Notifiers {
    fn default() -> Self {
        let mode = watch::Sender::new(SenderMode::Open);
        Self {
            channels: Vec::new(),
            mode,
            notifiers: JoinSet::new(),
            listeners: JoinSet::new(),
        }
    }
}

impl Notifiers {
    /// Follows the config, and has each sender look at its outbox.
    pub fn reconcile(&mut self, session: &Session, options: LoopOptions) -> Result<()> {
        if !options.dry_run && !session.config().channels().eq(&self.channels) {
            *self = Self::default();
            for config in session.config().channels() {
                let channel = || Channel::new(config, &session.paths().root);
                let sender = Sender::new(channel(), Store::open(&session.paths().state)?);
                self.notifiers.spawn(sender.run(self.mode.subscribe()));
                if let Some(buttons) = Buttons::of(channel()).filter(|_| !options.once) {
                    let paths = session.paths().clone();
                    self.listeners
                        .spawn(buttons.listen(move |press| answer(paths.clone(), press)));
                }
                self.channels.push(config.clone());
            }
        }
        self.mode.send_replace(SenderMode::Open);
        Ok(())
    }

    /// Delivers what can be delivered within `timeout`. The rest stays in the outbox.
    pub async fn finish(&mut self, timeout: Duration) {
        self.mode
            .send_replace(SenderMode::Until(clock::now() + timeout));
        let _ = tokio::time::timeout(timeout, std::mem::take(&mut self.notifiers).join_all()).await;
    }
}

/// A press is a command like any other, so it gets a session and a thread of its own.
async fn answer(paths: Paths, press: Press) -> String {
    let command = move || match Session::beside_daemon(paths)
        .and_then(|mut session| ops::press(&mut session, press))
    {
        Ok(done) => done.message,
        Err(error) => error.to_string(),
    };
    tokio::task::spawn_blocking(command)
        .await
        .unwrap_or_else(|error| error.to_string())
}
