//! A task as it is written in a file.

pub mod board;
pub mod edit;
pub mod waiters;

use std::sync::Arc;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Digest;

/// A checkbox item, or a heading, table row or file that is a task. All text is in Unicode NFC with `\n` line ends, whatever the file uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    /// The label that people use, as written or else derived from the title. It need not be unique,
    /// and is not the task's identity.
    pub id: String,
    pub id_is_written: bool,
    pub file: Arc<str>,
    pub line: u32,
    /// The headings above it, outermost first.
    pub section: Arc<[String]>,
    pub status: Status,
    /// The first line, without bullet, marker, id or our note.
    pub title: String,
    /// The lines below it, with its acceptance criteria but without its subtasks.
    pub notes: String,
    /// The digest of its id, title and notes. It leaves out markers (also those of its criteria),
    /// our note, indentation and position.
    pub revision: Digest,
    /// The task that it is nested under, as an index into its file's tasks. Parents come first.
    pub parent: Option<usize>,
    /// The plain bullets that it stands under within its parent, outermost first.
    pub subsection: Vec<String>,
    /// The tasks in its file that must finish first, by the numbers or by the dialect.
    pub follows: Vec<usize>,
    /// For a heading that is one job, the boxes in its file that are ticked along with it.
    pub steps: Vec<usize>,
    /// When it was opened, if its text or its id says so.
    pub opened: Option<NaiveDate>,
    /// When it was finished or dropped, if its text says so.
    pub closed: Option<NaiveDate>,
    /// These are shared between tasks, since most tasks have none.
    pub attributes: Arc<Attributes>,
    /// The whole title is struck out.
    pub struck_out: bool,
    /// Why this box is not work, as a phrase for the user: "an acceptance criterion of T001".
    pub not_work: Option<String>,
    /// It is a step or a criterion of another task.
    pub is_part: bool,
    /// It is not work for us only because it lacks the tag in `only_tag`.
    pub lacks_tag: bool,
    pub our_note: Option<Note>,
}

impl Task {
    /// Whether someone is meant to do it, if not always we. Only then can others wait for it.
    pub fn is_work_for_someone(&self) -> bool {
        self.not_work.is_none() || self.lacks_tag
    }

    /// Whether it is such work, and its marker says that it is unfinished.
    pub fn is_to_be_done(&self) -> bool {
        self.is_work_for_someone() && self.status.is_unfinished()
    }

    /// The written id, the title and the notes: all that the author said.
    pub fn text(&self) -> String {
        let id = if self.id_is_written {
            self.id.as_str()
        } else {
            ""
        };
        let gap = if id.is_empty() { "" } else { " " };
        let line_end = if self.notes.is_empty() { "" } else { "\n" };
        [id, gap, &self.title, line_end, &self.notes].concat()
    }
}

/// What a marker means in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Open,
    InProgress,
    Done,
    Cancelled,
    /// Needs a person: `[?]`, or blocked.
    Waiting,
    /// The task is being observed until its `until:` date.
    Observing,
    /// The task continues elsewhere, so it is neither work nor evidence.
    Moved,
    /// The marker's meaning is unknown, so the task is neither work nor evidence.
    Unclear,
}

impl Status {
    /// Whether a task with this marker passes through the gate.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Open | Self::InProgress)
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }

    pub fn is_unfinished(self) -> bool {
        !self.is_closed() && self != Self::Moved
    }
}

/// What a task's optional words, such as `after:T-1`, say. A task inherits the restrictions of its
/// parent and its section.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub after: Vec<String>,
    /// Ids that its prose puts first and that its own file lacks. They count if another file has
    /// them.
    pub after_if_listed: Vec<String>,
    /// The id of a task in another file that it is a subtask of, which waits for it.
    pub parent_id: Option<String>,
    /// It says `after:none`, so neither its file's numbers nor a judge make it wait.
    pub ignores_order: bool,
    /// In this task's dialect finished tasks are deleted, so an `after` id that names nothing is
    /// satisfied.
    pub missing_dependency_is_done: bool,
    pub supersedes: Vec<String>,
    pub closes: Vec<String>,
    pub premises: Vec<Premise>,
    /// A node must have all of these as its name or among its tags.
    pub nodes: Vec<String>,
    /// The emoji before its id. In some lists it names a node, and in others it is decoration.
    pub badge: Option<String>,
    pub project: Option<String>,
    pub target: Option<String>,
    pub flow: Option<String>,
    pub not_before: Option<NaiveDate>,
    pub until: Option<NaiveDate>,
    /// 0 is the most urgent, 3 the least. A task without one counts as 2.
    pub priority: Option<u8>,
    pub owner: Option<String>,
    /// The hold word that it carries.
    pub hold: Option<String>,
    pub private: bool,
    /// It carries the tag in `only_tag`.
    pub has_tag: bool,
    /// Why a restriction such as `not-before:01/02/2027` could not be read. This holds the task.
    pub unreadable: Option<String>,
}

/// `premise:NAME` expects the probe to say yes, `premise:!NAME` no.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Premise {
    pub probe: String,
    pub expected: bool,
}

/// The one remark that autopilot keeps on a task's line. A new one replaces the last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub kind: NoteKind,
    pub date: NaiveDate,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    /// The task was closed as stale; the text names the evidence.
    Closed,
    /// The task waits for a person; the text gives the cause.
    NeedsYou,
    /// A dispatcher that shares the list has taken the task; the text is its name.
    Claimed,
}

/// How a task's line should read after an edit. With no note, any note of ours is removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub status: Status,
    pub note: Option<Note>,
    /// When a task with steps is reopened, these stay closed. Each is a position among its steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub closed_steps: Vec<usize>,
}

impl Change {
    pub fn new(status: Status, note: Option<Note>) -> Self {
        Self {
            status,
            note,
            closed_steps: Vec::new(),
        }
    }
}
