//! Flows: the steps that a job goes through, what a run's artifacts mean, and what comes next.
//!
//! It does not know where a step runs, or whether its task is still alive.

mod attribution;
mod catalog;
mod charge;
mod check_result;
mod contract;
mod contract_check;
mod counts;
mod exports;
mod facts;
mod flaky;
mod graph;
mod history;
mod named_paths;
mod outcome;
mod outputs;
mod progress;
mod prompt;
mod proposals;
mod recovery;
mod retry;
mod structure;
#[cfg(test)]
mod tests;
mod trouble;
mod validate;

pub use attribution::{attribute_failure, excuse_deadline};
pub use catalog::Catalog;
pub use charge::charge;
pub use check_result::check_result;
pub use contract::{Contract, REPORT, StepKind, TASK};
pub use contract_check::ContractCheck;
pub use exports::{exports, is_exported};
pub use facts::{RunContext, RunFacts, SetupFailure};
pub use flaky::{flaky_check, latest_flaky_check};
pub use graph::{Flow, Step, VerifyCommand};
pub use history::RunHistory;
pub use named_paths::named_paths;
pub use outcome::interpret;
pub use progress::{JobProgress, NextRun, progress};
pub use prompt::rework::ReworkPrompt;
pub use prompt::step::StepPrompt;
pub use prompt::task::TaskPrompt;
pub use proposals::proposals;
pub use recovery::Remedy;
pub use retry::Retry;
pub use validate::{DeclaredFlow, Subflow, SubflowCounts, ValidationError, validate};
