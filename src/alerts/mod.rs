//! Notifications: which alerts are open, when each is told, and how it reaches a person.
//!
//! `conditions`, `dedupe`, `message`, `provider` and `rate_limit` are pure. `channel` and `sender` do the I/O. Nothing
//! here acts on a task: a press of a button is only passed on.

mod buttons;
mod channel;
mod conditions;
mod dedupe;
mod digest;
mod message;
mod provider;
mod rate_limit;
mod sender;
#[cfg(test)]
mod tests;

pub use buttons::{Buttons, Press};
pub use channel::{Channel, Undelivered};
pub use conditions::{Alert, AlertInputs, approval_id};
pub use dedupe::{AlertChanges, DedupeContext, reconcile};
pub use digest::{Group, Listed, Summary};
pub use message::tidy;
pub use sender::{Sender, SenderMode};
