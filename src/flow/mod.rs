//! Flows: the steps that a job goes through, what a run's remains mean, and what comes next.
//!
//! It does not know where a step runs, or whether its task is still alive.

mod assignment;
mod blame;
mod briefing;
mod catalog;
mod contract;
mod exports;
mod facts;
mod graph;
mod guard;
mod history;
mod measure;
mod named_paths;
mod outcome;
mod outputs;
mod progress;
mod recovery;
#[cfg(test)]
mod tests;

pub use assignment::Assignment;
pub use blame::{Circumstances, weigh};
pub use briefing::Briefing;
pub use catalog::Catalog;
use chrono::TimeDelta;
pub use contract::{Contract, Kind, REPORT, TASK};
pub use exports::{exports, is_exported};
pub use facts::Facts;
pub use graph::{Check, Flow, Step};
pub use guard::{Outline, Refusal, Subflow, Tally, guard};
pub use history::History;
pub use measure::Inspection;
pub use named_paths::named_paths;
pub use outcome::interpret;
pub use progress::{Next, Progress, progress};
pub use recovery::Remedy;

/// One budget for a job, whatever makes it try again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retry {
    pub attempts: u32,
    /// The wait after the first failure. It doubles after each, up to `max_backoff`.
    pub backoff: TimeDelta,
    pub max_backoff: TimeDelta,
}
