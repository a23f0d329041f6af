//! What a person can do about something that waits for them.

use serde::{Deserialize, Serialize};

/// A command that settles an inbox item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InboxCommand {
    Answer,
    Approve,
    Close,
    Keep,
    Merge,
    Recover,
    Reject,
    Retry,
}

impl InboxCommand {
    /// The command's name in the terminal, in the API's addresses and in JSON.
    pub fn name(self) -> String {
        super::text::word(self)
    }
}

/// One way to settle an item, as `review`, the console and Telegram all offer it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub command: InboxCommand,
    /// What it does to this kind of item, in the words of a button.
    pub label: &'static str,
    /// The key that takes it in `review`.
    pub key: char,
    /// What to ask the person, if the command needs their words.
    pub question: Option<&'static str>,
    /// A command that works but is easily mistaken for a better one is not offered.
    pub is_offered: bool,
}

impl Choice {
    pub const fn new(command: InboxCommand, key: char, label: &'static str) -> Self {
        Self {
            command,
            label,
            key,
            question: None,
            is_offered: true,
        }
    }

    pub const fn asking(self, question: &'static str) -> Self {
        Self {
            question: Some(question),
            ..self
        }
    }

    pub const fn not_offered(self) -> Self {
        Self {
            is_offered: false,
            ..self
        }
    }
}

/// Those of the choices that a person is shown.
pub fn offered(choices: &[Choice]) -> impl Iterator<Item = &Choice> {
    choices.iter().filter(|choice| choice.is_offered)
}
