//! One function for each thing that a user can do. It runs in the caller's process, commits, and
//! wakes the daemon.
//!
//! It returns data, and knows nothing of terminals. It never starts or stops work itself.

mod command;
mod error;
mod find;
mod merge_draft;
mod query;
mod rows;
mod setup;
mod token;

pub use self::{
    command::*,
    error::{Invalid, NotFound, Refused},
    merge_draft::{MergeTarget, Skipped},
    query::*,
    setup::*,
};
