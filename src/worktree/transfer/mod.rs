//! Copies commits between the repository on this machine and those on other nodes, over the link
//! that runs use.
//!
//! The repository here has the job's branch. A node has a copy, which is brought up to date before
//! each run and fetched after it.

mod fetch;
mod finished;
mod named_files;
mod pack;
mod run;
mod send;
mod side;

pub use finished::{fetch_branch, remove_copy};
pub use run::{adopt, start};
pub use side::Error;
