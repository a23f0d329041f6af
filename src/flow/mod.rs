//! Flows: the steps that a job goes through, what a run's remains mean, and what comes next.
//!
//! It does not know where a step runs, or whether its task is still alive.

mod briefing;
mod outcome;
mod outputs;
mod progress;

use std::time::Duration;

pub use briefing::Briefing;
use chrono::TimeDelta;
pub use outcome::interpret;
pub use progress::{Next, Progress, progress};

/// Steps in order. The first does the work, and a failed check returns to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Flow {
    pub name: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub name: String,
    /// The command of a check. A step without one is done by the node's worker.
    pub check: Option<Check>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub command: Vec<String>,
    pub timeout: Duration,
}

impl Flow {
    /// Work, followed by a check if there is one.
    pub fn standard(check: Option<Check>) -> Self {
        let name = if check.is_some() { "verify" } else { "work" };
        let work = Step { name: "work".into(), check: None };
        let verify = check.map(|check| Step { name: "verify".into(), check: Some(check) });
        Self { name: name.into(), steps: [work].into_iter().chain(verify).collect() }
    }
}

/// One budget for a job, whatever makes it try again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retry {
    pub attempts: u32,
    /// The wait after the first failure. It doubles after each, up to `max_backoff`.
    pub backoff: TimeDelta,
    pub max_backoff: TimeDelta,
}
