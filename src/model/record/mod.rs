//! Records: everything that can kill a task.

pub mod known;
pub mod records;

use std::sync::Arc;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Digest;

/// One piece of evidence. All text is in Unicode NFC with `\n` line ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// What people call it: a task's id, a decision's path, a commit's short hash, a probe's name.
    pub id: String,
    pub kind: RecordKind,
    /// Empty where it is in no file.
    pub file: Arc<str>,
    pub line: u32,
    /// The headings above it, outermost first. They often name the project.
    pub section: Arc<[String]>,
    /// When it was decided, finished or committed. Absent unless that is certain.
    pub date: Option<NaiveDate>,
    /// For an undated closed task, the day it was opened: it cannot have been closed before.
    pub earliest: Option<NaiveDate>,
    /// A decision's stated status, or its folder's. A hint for the judge, never a filter.
    pub status: Option<String>,
    /// All that it says, beginning with its title.
    pub text: String,
    /// Ids that it cancels with `supersedes:`.
    pub supersedes: Vec<String>,
    /// Ids that it finishes with `closes:`.
    pub closes: Vec<String>,
    /// Marked `#private`: no judge or worker may see it.
    pub private: bool,
}

impl Record {
    /// Names what the record says. It leaves out where it stands, so that it is recognised after a move.
    pub fn digest(&self) -> Digest {
        let private = if self.private { "private" } else { "" };
        // Two commits with one message are two events.
        let commit = (self.kind == RecordKind::Commit).then_some(self.id.as_str());
        Digest::of(
            [
                self.kind.label(),
                self.status.as_deref().unwrap_or(""),
                private,
                &self.text,
            ]
            .into_iter()
            .chain(commit),
        )
    }

    /// Whether it is known to be older than a task opened on `opened`. An unknown date rules out nothing.
    pub fn predates(&self, opened: Option<NaiveDate>) -> bool {
        self.date
            .zip(opened)
            .is_some_and(|(date, opened)| date < opened)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordKind {
    /// An entry in the decision log.
    #[default]
    Decision,
    /// Text in a task file that belongs to no task, or a README, index or template beside the decisions.
    Note,
    /// A task that a person ticked, or an entry in an archive.
    Done,
    /// A task that a person cancelled.
    Cancelled,
    /// A task that one of our jobs finished.
    Job,
    /// What a worker said. It can hold other tasks but not close them.
    Report,
    Commit,
    Probe,
}

impl RecordKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Decision => "decision",
            Self::Note => "note",
            Self::Done => "done",
            Self::Cancelled => "cancelled",
            Self::Job => "job",
            Self::Report => "report",
            Self::Commit => "commit",
            Self::Probe => "probe",
        }
    }

    /// Whether a person wrote it. Such a record must settle, and is then compared with every open task at once.
    pub fn is_human_written(self) -> bool {
        matches!(
            self,
            Self::Decision | Self::Note | Self::Done | Self::Cancelled
        )
    }

    /// Whether it is a person's prose, which can decide anything and reverse any other record.
    pub fn is_statement(self) -> bool {
        matches!(self, Self::Decision | Self::Note)
    }

    /// Whether it tells of work that was done, which says nothing of a task that was opened later.
    pub fn is_history(self) -> bool {
        matches!(self, Self::Commit | Self::Job | Self::Report)
    }
}
