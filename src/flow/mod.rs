//! Flows: the steps that a job goes through, what a run's artifacts mean, and what comes next.
//!
//! It does not know where a step runs, or whether its task is still alive.

mod attribution;
mod catalog;
mod contract;
mod contract_check;
mod exports;
mod facts;
mod graph;
mod history;
mod named_paths;
mod outcome;
mod outputs;
mod progress;
mod prompt;
mod recovery;
#[cfg(test)]
mod tests;
mod validate;

pub use attribution::{RunContext, attribute_failure};
pub use catalog::Catalog;
use chrono::TimeDelta;

use crate::model::Backoff;
pub use contract::{Contract, REPORT, StepKind, TASK};
pub use contract_check::ContractCheck;
pub use exports::{exports, is_exported};
pub use facts::RunFacts;
pub use graph::{Flow, Step, VerifyCommand};
pub use history::RunHistory;
pub use named_paths::named_paths;
pub use outcome::interpret;
pub use progress::{JobProgress, NextRun, progress};
pub use prompt::step::StepPrompt;
pub use prompt::task::TaskPrompt;
pub use recovery::Remedy;
pub use validate::{DeclaredFlow, Refusal, Subflow, SubflowCounts, validate};

/// One budget for a job, whatever makes it try again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retry {
    pub attempts: u32,
    /// The wait after the first failure. It doubles after each, up to `max_backoff`.
    pub backoff: TimeDelta,
    pub max_backoff: TimeDelta,
}

impl Retry {
    /// How long a job waits after this attempt has failed. Attempts are numbered from 1.
    fn delay_after(&self, attempt: u32) -> TimeDelta {
        const MOST_DOUBLINGS: u32 = 20;
        let earlier_failures = attempt.saturating_sub(1).min(MOST_DOUBLINGS);
        Backoff::doubling(self.backoff, self.max_backoff).delay(earlier_failures)
    }
}
