//! Reads task files and decision logs as their owners do, and computes minimal edits to them.
//!
//! Everything here is a function of text: it knows no file system, clock or store. A file is read in stages:
//! `document` classifies its lines, `checkbox` finds the boxes, `dialect`, `legend` and `markers` settle what they mean,
//! `outline` places them under headings and one another, and `reading` puts the result together. `work` says which boxes
//! are not work, from the `roles` of their headings, their `titles`, `conditions` and `summaries`.
//!
//! `decisions` and `archive` divide their files into `sections`, whose `entries` become records. So do a task file's `notes`.

mod addition;
mod archive;
mod checkbox;
mod companions;
mod conditions;
mod context;
mod dates;
mod decisions;
mod dialect;
mod document;
mod edit;
mod entries;
mod fields;
mod ids;
mod inheritance;
mod inline;
mod legend;
mod lifetime;
mod line_merge;
mod markers;
mod merge;
mod note;
mod notes;
mod order;
mod outline;
mod privacy;
mod reading;
mod records;
mod roles;
mod scope;
mod sections;
mod strays;
mod summaries;
mod tasks;
mod titles;
mod words;
mod work;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use archive::{Archive, parse_archive};
pub use context::subject_of;
pub use dates::removed_from as without_dates;
pub use decisions::parse_decisions;
pub use document::MAX_FILE_BYTES;
pub use edit::Splice;
pub use merge::Versions;
pub use records::{paged, records_of};
pub use roles::names_a_topic;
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
            hold_words: ["no-autopilot", "HOLD", "자율-dispatch-제외"].map(String::from).into(),
            markers: BTreeMap::new(),
            sections: Vec::new(),
            skip_sections: Vec::new(),
        }
    }
}
