//! Empties one channel's outbox. A notice leaves the outbox only once the service has confirmed it.

use std::time::Duration;

use tokio::sync::watch;

use super::{Channel, SendError, compose::Content, rate_limit};
use crate::{
    clock,
    model::{ChannelState, Event, EventKind, Notice, Time},
    store::{self, Store},
};

/// How many notices are considered for one message.
const BATCH: u32 = 1_000;
/// Timers stop while a machine sleeps, so a long wait is checked against the wall clock this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// How long a sender keeps running. Sending a mode on its watch channel, even the same one again,
/// also makes the sender look at its outbox.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SenderMode {
    /// Keep running, and deliver notices as they come.
    Open,
    /// Deliver what can be delivered by then, and end.
    Until(Time),
}

pub struct Sender {
    channel: Channel,
    /// The sender's own connection, so that the daemon's loop never waits for it.
    store: Store,
    /// How many tries have failed in a row. A restart forgets them, since it may have mended their
    /// cause.
    failures: u32,
    retry_at: Time,
    /// After the service has refused a message, the next one leaves out the user's text.
    next_content: Content,
}

impl Sender {
    pub fn new(channel: Channel, store: Store) -> Self {
        Self {
            channel,
            store,
            failures: 0,
            retry_at: Time::MIN_UTC,
            next_content: Content::Full,
        }
    }

    /// Delivers notices until the mode says to end, or its sending half is dropped.
    pub async fn run(mut self, mut mode: watch::Receiver<SenderMode>) {
        loop {
            let current = *mode.borrow_and_update();
            let next = match self.step().await {
                Ok(next) => next,
                Err(error) => {
                    tracing::error!("notify {}: {error}", self.channel.name());
                    self.back_off();
                    Some(self.retry_at)
                }
            };
            if let SenderMode::Until(end) = current {
                let is_done = next.is_none_or(|next| next > end);
                let is_backing_off = self.retry_at > clock::now();
                if is_done || is_backing_off {
                    return;
                }
            }
            let wait = next.map(|next| {
                (next - clock::now())
                    .to_std()
                    .unwrap_or_default()
                    .min(LONGEST_SLEEP)
            });
            tokio::select! {
                changed = mode.changed() => if changed.is_err() { return },
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        }
    }

    /// Sends a message if one is due. Returns when to look again, or `None` if the outbox is empty.
    async fn step(&mut self) -> store::Result<Option<Time>> {
        let waiting = self.store.outbox(self.channel.name(), BATCH)?;
        let channel_state = self.store.channel_state(self.channel.name())?;
        if waiting.is_empty() {
            return Ok(None);
        }
        let due = channel_state.not_before.max(self.retry_at);
        if due > clock::now() {
            return Ok(Some(due));
        }
        // The try is counted first, so that a daemon that keeps crashing keeps to the limits too.
        let refill = self.channel.provider.refill;
        self.update_channel_state(|state| rate_limit::spend(state, refill, clock::now()))?;
        self.send(&waiting).await?;
        Ok(Some(self.retry_at.max(clock::now())))
    }

    /// Sends one message made from the waiting notices, and stores how that went.
    async fn send(&mut self, waiting: &[(i64, Notice)]) -> store::Result<()> {
        let content = std::mem::replace(&mut self.next_content, Content::Full);
        let message = self.channel.compose(waiting, content);
        let can_send_less = content == Content::Full && !self.channel.provider.shows_all();
        match self.channel.send(&message).await {
            Ok(()) => {
                self.store
                    .write(|tx| tx.delete_from_outbox(&message.covers))?;
                self.failures = 0;
                self.record_success()
            }
            Err(SendError::Throttled(wait)) => self.update_channel_state(|state| {
                state.not_before = state.not_before.max(clock::now() + wait);
            }),
            // One message that a service will never take must not hold up all those behind it.
            Err(SendError::Refused(_)) if can_send_less => {
                self.next_content = Content::TopicsOnly;
                Ok(())
            }
            Err(error) => {
                self.back_off();
                self.record_failure(&error)
            }
        }
    }

    /// Clears the channel's problem. If it had one, the end of the outage is logged.
    fn record_success(&mut self) -> store::Result<()> {
        let earlier_problem = self.replace_problem(None)?;
        if earlier_problem.is_some() {
            let message = format!("notify {}: delivering again", self.channel.name());
            self.log(EventKind::Daemon, message)?;
        }
        Ok(())
    }

    /// Stores the channel's problem. An outage is logged once, however many tries it takes.
    fn record_failure(&mut self, error: &SendError) -> store::Result<()> {
        let earlier_problem = self.replace_problem(Some(error.to_string()))?;
        let name = self.channel.name();
        let message =
            format!("notify {name}: {error}; its notices are kept until they can be delivered");
        if self.failures == 1 {
            tracing::warn!("{message}");
        }
        if earlier_problem.is_none() {
            self.log(EventKind::Trouble, message)?;
        }
        Ok(())
    }

    /// Stores the channel's problem, and returns the one that it had before.
    fn replace_problem(&mut self, mut problem: Option<String>) -> store::Result<Option<String>> {
        self.update_channel_state(|state| std::mem::swap(&mut state.problem, &mut problem))?;
        Ok(problem)
    }

    fn update_channel_state(
        &mut self,
        change: impl FnOnce(&mut ChannelState),
    ) -> store::Result<()> {
        let name = self.channel.name();
        self.store.write(|tx| tx.update_channel_state(name, change))
    }

    fn log(&mut self, kind: EventKind, message: String) -> store::Result<()> {
        self.store
            .write(|tx| tx.insert_event(&Event::new(clock::now(), kind, message)))
    }

    fn back_off(&mut self) {
        self.failures += 1;
        self.retry_at = clock::now() + rate_limit::backoff(self.failures);
    }
}
