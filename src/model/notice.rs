//! What a person is told while they are away.

use serde::{Deserialize, Serialize};

use super::{Digest, Time};

/// What a notice is about, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// Something keeps every task from starting.
    Blocked,
    NodeLost,
    Starved,
    Approval,
    /// A job has ended with a question for a person, or what it left waiting has come to be doubted.
    Question,
    Failed,
    Closed,
    Done,
    Digest,
    #[serde(skip_deserializing)]
    Test,
}

impl Topic {
    pub fn label(self) -> &'static str {
        match self {
            Self::Blocked => "Dispatch is blocked",
            Self::NodeLost => "Node lost",
            Self::Starved => "Work is waiting",
            Self::Approval => "Needs approval",
            Self::Question => "Needs you",
            Self::Failed => "Failed for good",
            Self::Closed => "Closed as stale",
            Self::Done => "Done",
            Self::Digest => "Digest",
            Self::Test => "Test",
        }
    }
}

/// The news of one alert: something that became true, and stays so for a while.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// Names the alert. For an approval it also names exactly what is to be approved.
    pub id: Digest,
    pub at: Time,
    pub topic: Topic,
    /// The id of the task that it is about.
    pub task: Option<String>,
    /// One line.
    pub subject: String,
    pub lines: Vec<String>,
}

/// What is remembered of an alert, so that it is told once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SentState {
    /// It began then, and may yet pass by itself.
    Awaited(Time),
    /// It has been told. Once it is over, it is remembered for this many seconds.
    Told(i64),
    /// It is over, but if it comes back before then it is the same alert.
    Over(Time),
}

/// What is remembered of one place that notices go to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChannelState {
    /// The service, or its stated limits, allow no message before this.
    pub not_before: Time,
    /// When the allowance for a burst of messages is whole again.
    #[serde(rename = "rested_at")]
    pub refilled_at: Time,
    /// Why the last try failed.
    pub problem: Option<String>,
    /// Where the next digest begins.
    pub digested: Option<Time>,
}
