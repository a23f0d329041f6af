//! Computes the smallest edits that change a marker or our note.

pub mod append;
mod line_merge;
pub mod merge;

use std::ops::Range;

use super::{
    syntax::{checkbox, note},
    tasks::TaskFile,
};
use crate::model::{Change, Diagnostic, Note, Status};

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
        let mut splices = Vec::new();
        for (index, change) in changes {
            splices.extend(self.mark(text, *index, change.status));
            splices.extend(self.annotate(text, *index, change.note.as_ref()));
        }
        Splice::apply_all(&splices, text).ok_or_else(|| {
            Diagnostic::about(
                &self.file,
                "two edits to it overlap; please report this as a bug",
            )
        })
    }

    /// Returns the edit that gives `tasks[index]` the marker for `status` in this file, or `None`
    /// if it has that marker. `text` is the text that was parsed. If the file has no marker for
    /// cancelled, the marker for done is written.
    ///
    /// One byte replaces one, unless the old marker is not ASCII.
    pub fn mark(&self, text: &str, index: usize, status: Status) -> Option<Splice> {
        let task = self.tasks.get(index)?;
        let range = self.box_ranges[index].marker.clone();
        let (old, _) = checkbox::split(text.get(range.start - 1..)?)?;
        let means = |marker: char, status| {
            self.markers
                .read(marker, &task.title, task.our_note.as_ref())
                == status
        };
        // The old marker is tried first, so that `[X]` is not rewritten as `[x]`.
        let marker_for = |status| {
            std::iter::once(old)
                .chain(self.markers.markers_for(status))
                .find(|&marker| means(marker, status))
        };
        let new = match marker_for(status) {
            None if status == Status::Cancelled => marker_for(Status::Done)?,
            marker => marker?,
        };
        (new != old).then(|| Splice {
            range,
            text: new.into(),
        })
    }

    /// Returns the edit that adds, replaces or removes our note on `tasks[index]`, or `None` if the
    /// line would not change.
    pub fn annotate(&self, text: &str, index: usize, note: Option<&Note>) -> Option<Splice> {
        let rest = self.box_ranges.get(index)?.rest.clone();
        let line = text.get(rest.clone())?;
        let old = note::find(line);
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
