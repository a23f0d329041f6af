//! Notifications: which episodes are open, when each is told, and how it reaches a person.
//!
//! `episodes`, `telling`, `message`, `service` and `pace` are pure. `channel` and `courier` do the I/O, and `digest`
//! reads the store. Nothing here acts on a task: a press of a button is only passed on.

mod buttons;
mod channel;
mod courier;
mod digest;
mod episodes;
mod message;
mod pace;
mod service;
mod telling;
#[cfg(test)]
mod tests;

pub use buttons::{Buttons, Press};
pub use channel::{Channel, Undelivered};
pub use courier::{Courier, Shift};
pub use digest::{Group, Listed, Summary};
pub use episodes::{Episode, Scene, approval_id};
pub use message::tidy;
pub use telling::{Changes, Watch, reconcile};
