//! Records, which are everything that can make a task stale.

pub mod evidence;
pub mod kind;
pub mod known;
pub mod records;
pub mod rule;

use std::{borrow::Cow, sync::Arc};

use chrono::NaiveDate;

pub use self::kind::RecordKind;
use super::Digest;

/// One piece of evidence. All text is in Unicode NFC with `\n` line ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// What people call it: a task's id, a decision's path, a commit's short hash, a probe's name.
    pub id: String,
    pub kind: RecordKind,
    /// The file that it is in, or an empty string if it is in none.
    pub file: Arc<str>,
    pub line: u32,
    /// The headings above it, outermost first. They often name the project.
    pub section: Arc<[String]>,
    /// When it was decided, finished or committed, if that is certain.
    pub date: Option<NaiveDate>,
    /// For an undated closed task, the day it was opened: it cannot have been closed before.
    pub earliest: Option<NaiveDate>,
    /// A decision's stated status, or that of its folder. It is a hint for the judge, and never
    /// hides the record.
    pub status: Option<String>,
    /// All that it says, beginning with its title.
    pub text: String,
    /// The files that a commit changed, in words. They are no part of its digest, and no evidence.
    pub changed_files: String,
    /// Ids that it cancels with `supersedes:`.
    pub supersedes: Vec<String>,
    /// Ids that it finishes with `closes:`.
    pub closes: Vec<String>,
    /// It is marked `#private`, so no judge or worker may see it.
    pub private: bool,
}

impl Record {
    /// Returns the digest of what the record says. Its location is left out, so that it is
    /// recognised after a move.
    pub fn digest(&self) -> Digest {
        let private = if self.private { "private" } else { "" };
        let id = self
            .kind
            .rules()
            .is_identified_by_id
            .then_some(self.id.as_str());
        let status = self.status.as_deref().unwrap_or("");
        let parts = [self.kind.label(), status, private, &self.text];
        Digest::of(parts.into_iter().chain(id))
    }

    /// Its text, followed by the files that it changed.
    pub fn text_with_files(&self) -> Cow<'_, str> {
        if self.changed_files.is_empty() {
            return self.text.as_str().into();
        }
        format!("{}\nChanged: {}", self.text, self.changed_files).into()
    }

    /// Whether it is known to be older than a task opened on `opened`. An unknown date rules out
    /// nothing.
    pub fn predates(&self, opened: Option<NaiveDate>) -> bool {
        self.date
            .zip(opened)
            .is_some_and(|(date, opened)| date < opened)
    }

    /// Whether it tells of work that was done before a task was `opened`.
    pub fn is_history_before(&self, opened: Option<NaiveDate>) -> bool {
        self.kind.rules().is_history && self.predates(opened)
    }
}
