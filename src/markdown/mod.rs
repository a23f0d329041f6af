//! Reads task files and decision logs the way their owners mean them, and computes minimal edits.
//!
//! Everything here is a function of text, and knows no file system, clock or store. Each module
//! uses only those above it in this list:
//!
//! - `syntax` classifies a file's lines, and finds the checkboxes, dates and ids in them.
//! - `tasks` turns the checkboxes of a task file into tasks.
//! - `records` reads decision logs, archives and the text between a task file's tasks.
//! - `parse` combines the two to read a whole task file.
//! - `edit` works out which bytes of a task file to change.
//!
//! The comments call a checkbox a "box", and the character inside it its "marker". A table row, a
//! heading or a file that is a task is treated as a box whose marker is a word.

mod edit;
mod parse;
mod records;
mod syntax;
mod tasks;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use edit::Splice;
pub use edit::append::separate_tasks;
pub use edit::merge::Versions;
pub use parse::parse_tasks;
pub use records::archive::{Archive, parse_archive};
pub use records::decisions::parse_decisions;
pub use records::{paged, records_of};
pub use syntax::checkbox::parse_task_line;
pub use syntax::dates::without_dates;
pub use syntax::document::MAX_FILE_BYTES;
pub use tasks::TaskFile;
pub use tasks::context::subject_of;
pub use tasks::headings::names_a_topic;

use crate::model::Status;

/// What the user's settings say about reading task files.
#[derive(Clone, Debug, PartialEq)]
pub struct Syntax {
    /// Words that keep a task from being dispatched. A word with a capital letter is matched
    /// case-sensitively.
    pub hold_words: Vec<String>,
    /// The meanings of markers. They override a file's dialect and its legend.
    pub markers: BTreeMap<char, Status>,
    /// The meanings of status words, in tables, headings and front matter.
    pub statuses: BTreeMap<String, Status>,
    /// If this is given, only the tasks with this tag are work. It has no `#`.
    pub only_tag: Option<String>,
    /// If any are given, only boxes under a heading that contains one of these phrases are work.
    pub sections: Vec<String>,
    /// Boxes under a heading that contains one of these phrases are not work.
    pub skip_sections: Vec<String>,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            hold_words: ["no-autopilot", "HOLD", "자율-dispatch-제외"]
                .map(String::from)
                .into(),
            markers: BTreeMap::new(),
            statuses: BTreeMap::new(),
            only_tag: None,
            sections: Vec::new(),
            skip_sections: Vec::new(),
        }
    }
}
