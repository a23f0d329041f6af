//! Notifications: which alerts are open, when each is sent, and how it reaches a person.
//!
//! On each pass, `conditions` finds the open alerts and `dedupe` picks those that go into the
//! outbox. For each channel, a `sender` has `compose` merge them into a message, and posts it
//! through the `channel`. Nothing here acts on a task: `bot` only passes a request on.

mod bot;
mod channel;
mod chat;
mod compose;
mod conditions;
mod dedupe;
mod digest;
mod endpoint;
mod ids;
mod keyboard;
mod message;
mod provider;
mod rate_limit;
mod secrets;
mod send_error;
mod sender;
mod task_alerts;
#[cfg(test)]
mod tests;

pub use bot::Bot;
pub use channel::Channel;
pub use chat::{ChatReply, ChatRequest};
pub use compose::MOST_NOTICES_SHOWN;
pub use conditions::{Alert, AlertInputs};
pub use dedupe::{AlertChanges, DedupeContext, reconcile};
pub use digest::{Group, Listed, Summary};
pub use ids::{approval_id, waiting_id};
pub use keyboard::Press;
pub use message::tidy;
pub use send_error::SendError;
pub use sender::{Sender, SenderMode};
