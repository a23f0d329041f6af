//! Empties one channel's outbox. A notice leaves it only on the service's receipt.

use std::time::Duration;

use tokio::sync::watch;

use super::{Channel, Undelivered, rate_limit};
use crate::{
    clock,
    model::{Event, EventKind, Notice, Time},
    store::{self, Store},
};

/// How many notices are considered for one message.
const BATCH: u32 = 1_000;
/// Timers stop while a machine sleeps, so a long wait is checked against the wall clock this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// How long a sender stays. Sending it anew, changed or not, has the sender look at its outbox.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SenderMode {
    Open,
    /// Deliver what can be delivered by then, and end.
    Until(Time),
}

pub struct Sender {
    channel: Channel,
    /// Its own connection, so that the loop never waits for it.
    store: Store,
    /// Tries that have failed in a row. A restart forgets them, since it may have mended their cause.
    failures: u32,
    retry_at: Time,
    /// The service has refused the last message, so the next has none of the user's text.
    is_bare: bool,
}

impl Sender {
    pub fn new(channel: Channel, store: Store) -> Self {
        Self {
            channel,
            store,
            failures: 0,
            retry_at: Time::MIN_UTC,
            is_bare: false,
        }
    }

    pub async fn run(mut self, mut mode: watch::Receiver<SenderMode>) {
        loop {
            let current = *mode.borrow_and_update();
            let next = self.step().await.unwrap_or_else(|error| {
                tracing::error!("notify {}: {error}", self.channel.name());
                self.back_off();
                Some(self.retry_at)
            });
            if let SenderMode::Until(end) = current
                && (next.is_none_or(|next| next > end) || self.retry_at > clock::now())
            {
                return;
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

    /// Sends a message if one is due, and says when to look again.
    async fn step(&mut self) -> store::Result<Option<Time>> {
        let name = self.channel.name().to_owned();
        let waiting = self.store.outbox(&name, BATCH)?;
        let due = self
            .store
            .channel_state(&name)?
            .not_before
            .max(self.retry_at);
        if waiting.is_empty() || due > clock::now() {
            return Ok((!waiting.is_empty()).then_some(due));
        }
        // The try is counted first, so that a daemon that keeps crashing keeps to the limits too.
        let refill = self.channel.provider.refill;
        self.store.write(|tx| {
            tx.update_channel_state(&name, |channel_state| {
                rate_limit::spend(channel_state, refill, clock::now())
            })
        })?;
        self.deliver(&name, &waiting).await?;
        Ok(Some(self.retry_at.max(clock::now())))
    }

    async fn deliver(&mut self, name: &str, waiting: &[(i64, Notice)]) -> store::Result<()> {
        let was_bare = std::mem::take(&mut self.is_bare);
        let message = self.channel.compose(waiting, was_bare);
        let problem = match self.channel.send(&message).await {
            Ok(()) => {
                self.store
                    .write(|tx| tx.delete_from_outbox(&message.covers))?;
                self.failures = 0;
                None
            }
            Err(Undelivered::Throttled(wait)) => {
                return self.store.write(|tx| {
                    tx.update_channel_state(name, |channel_state| {
                        channel_state.not_before = channel_state.not_before.max(clock::now() + wait)
                    })
                });
            }
            // One message that a service will never take must not hold up all those behind it.
            Err(Undelivered::Refused(_)) if !was_bare && !self.channel.provider.shows_all() => {
                self.is_bare = true;
                return Ok(());
            }
            Err(undelivered) => {
                self.back_off();
                Some(undelivered.to_string())
            }
        };
        let mut before = None;
        self.store.write(|tx| {
            tx.update_channel_state(name, |channel_state| {
                before = std::mem::replace(&mut channel_state.problem, problem.clone())
            })
        })?;
        // An outage is logged when it begins and when it ends, however many tries it takes.
        let (kind, message) = match (before, problem) {
            (before, Some(problem)) => {
                let message = format!(
                    "notify {name}: {problem}; its notices are kept until they can be delivered"
                );
                if self.failures == 1 {
                    tracing::warn!("{message}");
                }
                if before.is_some() {
                    return Ok(());
                }
                (EventKind::Trouble, message)
            }
            (Some(_), None) => (
                EventKind::Daemon,
                format!("notify {name}: delivering again"),
            ),
            (None, None) => return Ok(()),
        };
        self.store
            .write(|tx| tx.insert_event(&Event::new(clock::now(), kind, message)))
    }

    fn back_off(&mut self) {
        self.failures += 1;
        self.retry_at = clock::now() + rate_limit::backoff(self.failures);
    }
}
