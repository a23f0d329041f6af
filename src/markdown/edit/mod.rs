//! Computes the smallest edits that change a marker or our note.

pub mod append;
mod line_merge;
mod markers;
pub mod merge;

use std::ops::Range;

use super::{
    syntax::{checkbox::Form, note},
    tasks::TaskFile,
};
use crate::model::{Change, Diagnostic, Note};

/// Replaces a range of bytes in the file as it is saved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    /// Returns `text` with all `splices` applied, or `None` if they overlap, split a character or
    /// reach past its end.
    pub fn apply_all(splices: &[Self], text: &str) -> Option<String> {
        let mut splices: Vec<_> = splices.iter().collect();
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let mut changed = String::with_capacity(text.len());
        let mut copied = 0;
        for splice in splices {
            // This rejects a range that is reversed, out of bounds or inside a character.
            text.get(splice.range.clone())?;
            changed.extend([text.get(copied..splice.range.start)?, &splice.text]);
            copied = splice.range.end;
        }
        Some(changed + &text[copied..])
    }
}

impl TaskFile {
    /// Returns `text`, the text that was parsed, with the tasks at these indexes changed. Fails if
    /// an index is given twice.
    pub fn with_changes(
        &self,
        text: &str,
        changes: &[(usize, Change)],
    ) -> Result<String, Diagnostic> {
        self.with_marks(text, changes, |index, change| {
            self.mark(text, index, change)
        })
    }

    /// Applies each change's note, and the edits that `mark` gives for its status.
    fn with_marks(
        &self,
        text: &str,
        changes: &[(usize, Change)],
        mark: impl Fn(usize, &Change) -> Vec<Splice>,
    ) -> Result<String, Diagnostic> {
        let mut splices = Vec::new();
        for (index, change) in changes {
            splices.extend(mark(*index, change));
            splices.extend(self.annotate(text, *index, change.note.as_ref()));
        }
        Splice::apply_all(&splices, text).ok_or_else(|| {
            Diagnostic::about(
                &self.file,
                "two edits to it overlap; please report this as a bug",
            )
        })
    }

    /// Returns the edit that adds, replaces or removes our note on `tasks[index]`, or `None` if the
    /// line would not change.
    pub fn annotate(&self, text: &str, index: usize, note: Option<&Note>) -> Option<Splice> {
        let ranges = self.box_ranges.get(index)?;
        let rest = ranges.rest.clone();
        let line = text.get(rest.clone())?;
        let old = note::find(line);
        // In front matter the note is a comment, whose `#` comes and goes with it.
        let has_other_text =
            || !matches!(note::without(line, 0..line.len(), &old).trim(), "" | "#");
        if ranges.form == Form::File && !has_other_text() {
            return annotate_as_comment(rest, line, note);
        }
        let range = match (old.first(), old.last()) {
            (Some((first, _)), Some((last, _))) => first.start..last.end,
            _ => {
                let at = note::insertion_point(line);
                at..at
            }
        };
        let mut new = note.map(note::render).unwrap_or_default();
        // The user may have typed between two notes, and that text is kept.
        new.push_str(&note::without(line, range.clone(), &old));
        (line[range.clone()] != new).then(|| Splice {
            range: rest.start + range.start..rest.start + range.end,
            text: new,
        })
    }
}

/// `old` is the text in `range`, which holds nothing but spaces and our comment.
fn annotate_as_comment(range: Range<usize>, old: &str, note: Option<&Note>) -> Option<Splice> {
    let comment = old.trim_end();
    let text = note.map_or_else(String::new, |note| format!(" #{}", note::render(note)));
    (comment != text).then(|| Splice {
        range: range.start..range.start + comment.len(),
        text,
    })
}
