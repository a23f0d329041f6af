//! The shell scripts that look after jobs' branches and worktrees on any node, and what is said to them.

pub mod merge_check;
mod scripts;

pub use merge_check::{Checkout, MergeQuery, MergeReport};
pub use scripts::WRAPPER;
