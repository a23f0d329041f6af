//! What is to be done about each kind of failure.

use serde::Serialize;

use crate::model::FailureCode;

/// While a job has attempts left, the daemon does each of these but `AskPerson` by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Gate the task on fresh evidence, and have the work made again.
    Refresh,
    /// Send the findings to their owner, and check again.
    Repair,
    /// Run the step again once what it lacked is there.
    AwaitSource,
    /// Run the step again as it was.
    Rerun,
    AskPerson,
}

impl Remedy {
    pub fn of(code: FailureCode) -> Self {
        match code {
            FailureCode::StaleContext => Self::Refresh,
            FailureCode::VerificationFailed => Self::Repair,
            FailureCode::MissingSource => Self::AwaitSource,
            FailureCode::ManualReview => Self::AskPerson,
            _ => Self::Rerun,
        }
    }

    /// Whether the job can go on without a person's answer.
    pub fn is_recovery(self) -> bool {
        self != Self::AskPerson
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Refresh => "refreshes the evidence and has the work made again",
            Self::Repair => "has the findings repaired, and checks again",
            Self::AwaitSource => "waits for the source and tries again",
            Self::Rerun => "runs the step that did not finish",
            Self::AskPerson => "passes your answer to the step that asked",
        }
    }
}
