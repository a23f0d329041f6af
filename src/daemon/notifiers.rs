//! Keeps a sender running for each channel, in tasks of their own so that no pass waits for them.

use std::time::Duration;

use tokio::{sync::watch, task::JoinSet};

use super::options::LoopOptions;
use crate::{
    alerts::{Bot, Channel, ChatReply, ChatRequest, Sender, SenderMode},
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
    /// One task for each channel that takes commands, which waits for them.
    bots: JoinSet<()>,
}

impl Default for Notifiers {
    fn default() -> Self {
        let mode = watch::Sender::new(SenderMode::Open);
        Self {
            channels: Vec::new(),
            mode,
            senders: JoinSet::new(),
            bots: JoinSet::new(),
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
                && let Some(user) = config.user
            {
                let paths = session.paths().clone();
                let bot = Bot::new(channel(), user, Store::open(&paths.state)?);
                let act = move |request| answer_chat(paths.clone(), request);
                self.bots.spawn(bot.listen(act));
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

/// A request is a command like any other, so it gets a session and a thread of its own.
async fn answer_chat(paths: Paths, request: ChatRequest) -> ChatReply {
    let command = async move |session: &mut Session| ops::answer_chat(session, request).await;
    let reply = Session::on_own_thread(paths, Session::beside_daemon, command);
    match reply.await {
        Ok(Ok(reply)) => reply,
        Ok(Err(error)) => ChatReply::Text(error.to_string()),
        Err(_) => ChatReply::Text("That could not be run; the daemon's output may say why.".into()),
    }
}
