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
    /// The `text` with all `splices` made, unless they overlap, split a character or reach past its end.
    pub fn apply_all(splices: &[Self], text: &str) -> Option<String> {
        let mut splices: Vec<_> = splices.iter().collect();
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let (mut changed, mut copied) = (String::with_capacity(text.len()), 0);
        for splice in splices {
            text.get(splice.range.clone())?;
            changed.extend([text.get(copied..splice.range.start)?, &splice.text]);
            copied = splice.range.end;
        }
        Some(changed + &text[copied..])
    }
}

impl TaskFile {
    /// The `text` that was parsed, with the tasks at these indexes changed. Fails if an index is given twice.
    pub fn with_changes(
        &self,
        text: &str,
        changes: &[(usize, Change)],
    ) -> Result<String, Diagnostic> {
        let splices = changes.iter().flat_map(|(index, change)| {
            [
                self.mark(text, *index, change.status),
                self.annotate(text, *index, change.note.as_ref()),
            ]
        });
        Splice::apply_all(&splices.flatten().collect::<Vec<_>>(), text).ok_or_else(|| {
            Diagnostic::about(
                &self.file,
                "two edits to it overlap; please report this as a bug",
            )
        })
    }

    /// Gives `tasks[index]` the marker that means `status` in this file, unless it has it. Where no marker is known to
    /// mean cancelled, that is written as done. `text` is the text that was parsed.
    ///
    /// One byte replaces one, unless the old marker is not ASCII.
    pub fn mark(&self, text: &str, index: usize, status: Status) -> Option<Splice> {
        let (task, range) = (self.tasks.get(index)?, self.places[index].marker.clone());
        let (old, _) = checkbox::split(text.get(range.start - 1..)?)?;
        let reads_so = |marker: char, status| {
            self.markers
                .read(marker, &task.title, task.our_note.as_ref())
                == status
        };
        let fallback = (status == Status::Cancelled).then_some(Status::Done);
        let (marker, status) = std::iter::once(status).chain(fallback).find_map(|status| {
            let mut markers = std::iter::once(old).chain(self.markers.meaning_of(status));
            markers
                .find(|&marker| reads_so(marker, status))
                .map(|marker| (marker, status))
        })?;
        (!reads_so(old, status)).then(|| Splice {
            range,
            text: marker.into(),
        })
    }

    /// Adds, replaces or removes our note on `tasks[index]`, unless it already reads so.
    pub fn annotate(&self, text: &str, index: usize, note: Option<&Note>) -> Option<Splice> {
        let rest = self.places.get(index)?.rest.clone();
        let line = text.get(rest.clone())?;
        let old = note::find(line);
        let range = match (old.first(), old.last()) {
            (Some((first, _)), Some((last, _))) => first.start..last.end,
            _ => note::place(line)..note::place(line),
        };
        let new =
            note.map(note::render).unwrap_or_default() + &note::without(line, range.clone(), &old);
        (line[range.clone()] != new).then(|| Splice {
            range: rest.start + range.start..rest.start + range.end,
            text: new,
        })
    }
}
