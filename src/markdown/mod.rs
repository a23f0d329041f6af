//! Reads task files and decision logs as their owners do, and computes minimal edits to them.
//!
//! Everything here is a function of text: it knows no file system, clock or store. `syntax` classifies a file's lines
//! and finds the boxes, dates and ids in them. `tasks` reads a task file with that, and `records` reads decision logs,
//! archives and the rest of a task file's text. `edit` works out what to change in a file.

mod edit;
mod records;
mod syntax;
mod tasks;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use edit::Splice;
pub use edit::merge::Versions;
pub use records::archive::{Archive, parse_archive};
pub use records::decisions::parse_decisions;
pub use records::{paged, records_of};
pub use syntax::checkbox::parse_task_line;
pub use syntax::dates::removed_from as without_dates;
pub use syntax::document::MAX_FILE_BYTES;
pub use tasks::context::subject_of;
pub use tasks::not_work::headings::names_a_topic;
pub use tasks::{TaskFile, parse_tasks};

use crate::model::Status;

/// What the user's settings say about reading task files.
#[derive(Clone, Debug, PartialEq)]
pub struct Syntax {
    /// Words that keep a task from being dispatched. One with a capital letter must match in case.
    pub hold_words: Vec<String>,
    /// Meanings that overrule a file's dialect and its legend.
    pub markers: BTreeMap<char, Status>,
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
            sections: Vec::new(),
            skip_sections: Vec::new(),
        }
    }
}
