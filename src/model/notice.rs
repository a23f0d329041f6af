//! The notices that are sent to a person who is away, and what is remembered about sending them.

use serde::{Deserialize, Serialize};

use super::{Choice, Digest, InboxCommand, Time, offered};

/// What a notice is about, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// Something keeps every task from starting.
    Blocked,
    NodeLost,
    Starved,
    Approval,
    /// A job has ended with a question for a person, or the gate now doubts the work that it left
    /// waiting.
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
            Self::Approval => "Waiting for you",
            Self::Question => "Needs you",
            Self::Failed => "Failed for good",
            Self::Closed => "Closed as stale",
            Self::Done => "Done",
            Self::Digest => "Digest",
            Self::Test => "Test",
        }
    }
}

/// The message about one alert, which is a condition that became true and stays so for a while.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// Identifies the alert. For an approval it also identifies exactly what is to be approved.
    pub id: Digest,
    pub at: Time,
    pub topic: Topic,
    /// The id of the task that it is about.
    pub task: Option<String>,
    /// A summary of one line.
    pub subject: String,
    pub lines: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub buttons: Option<NoticeButtons>,
}

/// The buttons under a notice about something that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoticeButtons {
    /// Identifies what waits, exactly as the notice shows it.
    pub item: Digest,
    /// Each command, with its label.
    pub choices: Vec<(InboxCommand, String)>,
}

impl NoticeButtons {
    pub fn new(item: Digest, choices: &[Choice]) -> Self {
        let choices = offered(choices).map(|choice| (choice.command, choice.label.into()));
        Self {
            item,
            choices: choices.collect(),
        }
    }
}

/// What is remembered of an alert, so that it is sent only once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SentState {
    /// It began at this time, and is not sent yet because it may end by itself.
    Awaited(Time),
    /// It has been sent. Once it is over, it is remembered for this many seconds.
    Told(i64),
    /// It is over, but if it comes back before this time it is the same alert.
    Over(Time),
}

/// What is remembered of one channel that notices are sent to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChannelState {
    /// The provider, or its documented rate limit, allows no message before this time.
    pub not_before: Time,
    /// When the allowance for a burst of messages is full again.
    #[serde(rename = "rested_at")]
    pub refilled_at: Time,
    /// Why the last try failed.
    pub problem: Option<String>,
    /// Where the next digest begins.
    pub digested: Option<Time>,
    /// The last of Telegram's updates that has been acted on.
    pub last_update: Option<i64>,
}
