//! Tasks and decisions that reach the user's files only if a person accepts them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Digest, RunId, TaskKey, Time};

/// Shown as `proposal-12`, since a shorter name could be a task's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProposalId(pub i64);

const PREFIX: &str = "proposal-";

impl fmt::Display for ProposalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", self.0)
    }
}

impl FromStr for ProposalId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let text = text.trim().to_ascii_lowercase();
        let number = text.strip_prefix(PREFIX).ok_or(())?;
        number.parse().map(Self).map_err(drop)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub kind: ProposalKind,
    /// One line, which is written as it stands.
    pub text: String,
    pub source: ProposalSource,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProposalKind {
    Task,
    Decision,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProposalSource {
    Worker {
        task: TaskKey,
        task_id: String,
        run: i64,
    },
    /// A judge found it in what a person said, and code found the `quote` there.
    Conversation { name: String, quote: String },
}

impl Proposal {
    /// The most characters that a proposal has.
    pub const LONGEST_TEXT: usize = 500;

    /// The same for the same words, so that a retry does not propose them again. A person who says
    /// a thing anew may mean it this time, so their words count too.
    pub fn digest(&self) -> Digest {
        let task = self.task().map(|task| task.0);
        let source = format!("{:?} {task:?} {:?}", self.kind, self.quote());
        Digest::of([source, self.text.to_lowercase()])
    }

    /// The task whose worker proposed it.
    pub fn task(&self) -> Option<TaskKey> {
        match self.source {
            ProposalSource::Worker { task, .. } => Some(task),
            ProposalSource::Conversation { .. } => None,
        }
    }

    pub fn run(&self) -> Option<RunId> {
        match self.source {
            ProposalSource::Worker { run, .. } => Some(RunId(run)),
            ProposalSource::Conversation { .. } => None,
        }
    }

    /// The person's own words, for a decision from a conversation.
    pub fn quote(&self) -> Option<&str> {
        match &self.source {
            ProposalSource::Worker { .. } => None,
            ProposalSource::Conversation { quote, .. } => Some(quote),
        }
    }

    /// Says where it comes from.
    pub fn description(&self) -> String {
        match (&self.source, self.kind) {
            (ProposalSource::Worker { task_id, .. }, ProposalKind::Task) => {
                format!("the worker of {task_id} suggests this task")
            }
            (ProposalSource::Worker { task_id, .. }, ProposalKind::Decision) => {
                format!("the worker of {task_id} suggests this decision")
            }
            (ProposalSource::Conversation { name, quote }, _) => {
                format!("you seem to have decided this in {name}: \"{quote}\"")
            }
        }
    }
}
