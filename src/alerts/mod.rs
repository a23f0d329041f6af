//! Notifications: which alerts are open, when each is sent, and how it reaches a person.
//!
//! On each pass, `conditions` finds the open alerts and `dedupe` picks those that go into the
//! outbox. For each channel, a `sender` has `compose` merge them into a message, and posts it
//! through the `channel`. Nothing here acts on a task: `buttons` only passes a press on.

mod buttons;
mod channel;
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

pub use buttons::Buttons;
pub use channel::Channel;
pub use conditions::{Alert, AlertInputs};
pub use dedupe::{AlertChanges, DedupeContext, reconcile};
pub use digest::{Group, Listed, Summary};
pub use ids::approval_id;
pub use keyboard::Press;
pub use message::tidy;
pub use send_error::SendError;
pub use sender::{Sender, SenderMode};
