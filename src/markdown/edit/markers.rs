//! Computes the edits that give a task another status: in its box, in its status word, or in the
//! boxes of its steps.

use super::Splice;
use crate::{
    markdown::{
        syntax::checkbox::{Form, Marker},
        tasks::{TaskFile, forms::status_words::Style},
    },
    model::{Change, Note, Status},
};

/// How many tasks above and below a task are looked at for the file's own spelling of a status.
const NEIGHBOURS: usize = 200;

impl TaskFile {
    /// Returns the edits that give `tasks[index]` and its steps the status of `change`, or none if
    /// they have it. `text` is the text that was parsed. If the file has no marker for cancelled,
    /// the marker for done is written.
    ///
    /// In a box one byte replaces one, unless the old marker is not ASCII.
    pub fn mark(&self, text: &str, index: usize, change: &Change) -> Vec<Splice> {
        let Some(task) = self.tasks.get(index) else {
            return Vec::new();
        };
        let note = task.our_note.as_ref();
        let (steps, status) = self.steps_to_mark(index, change);
        let steps = steps
            .into_iter()
            .filter_map(|step| self.mark_with(text, step, status, note));
        steps
            .chain(self.mark_alone(text, index, change.status))
            .collect()
    }

    /// As [`Self::mark`], but leaves the task's steps as they are.
    pub(super) fn mark_alone(&self, text: &str, index: usize, status: Status) -> Option<Splice> {
        self.mark_with(text, index, status, self.tasks[index].our_note.as_ref())
    }

    /// Says which steps get which status.
    fn steps_to_mark(&self, index: usize, change: &Change) -> (Vec<usize>, Status) {
        let task = &self.tasks[index];
        if task.status == change.status {
            return (Vec::new(), change.status);
        }
        let status_of = |step: usize| self.tasks[step].status;
        let with = |wanted: &dyn Fn(Status) -> bool| -> Vec<usize> {
            let steps = task.steps.iter().copied();
            steps.filter(|&step| wanted(status_of(step))).collect()
        };
        let mut steps = with(&Status::is_unfinished);
        let is_reopened = steps.is_empty() && !change.status.is_closed();
        if steps.is_empty() {
            // Where some steps are cancelled, our note is enough to cancel the task.
            let cancelled = with(&|status| status == Status::Cancelled);
            if change.status == Status::Cancelled && !cancelled.is_empty() {
                return (Vec::new(), change.status);
            }
            steps = with(&|status| status == task.status);
            let was_closed_before = |step: &usize| {
                let position = task.steps.binary_search(step);
                position.is_ok_and(|position| change.closed_steps.contains(&position))
            };
            if !steps.iter().all(was_closed_before) {
                steps.retain(|step| !was_closed_before(step));
            }
        }

        let has_own_marker = self.box_ranges[index].kind != Marker::Steps;
        if has_own_marker && !is_reopened && !change.status.is_closed() {
            return (Vec::new(), change.status);
        }
        let status = if has_own_marker && is_reopened {
            Status::Open
        } else {
            change.status
        };
        (steps, status)
    }

    /// `note` is the one that the marker is read with, which for a step is its task's.
    fn mark_with(
        &self,
        text: &str,
        index: usize,
        status: Status,
        note: Option<&Note>,
    ) -> Option<Splice> {
        let range = self.box_ranges[index].marker.clone();
        let old = text.get(range.clone())?;
        let new = match self.box_ranges[index].kind {
            Marker::Character(old) => {
                let new = self.character_for(index, old, status, note)?;
                (new != old).then(|| new.to_string())
            }
            // A cell that was empty may have no space left before its bar.
            Marker::Word(meaning) if old.is_empty() && text[range.end..].starts_with('|') => self
                .word_for(text, index, meaning, status)
                .map(|word| word + " "),
            Marker::Word(meaning) => self.word_for(text, index, meaning, status),
            Marker::Steps => None,
        };
        new.filter(|new| new != old)
            .map(|text| Splice { range, text })
    }

    fn character_for(
        &self,
        index: usize,
        old: char,
        status: Status,
        note: Option<&Note>,
    ) -> Option<char> {
        let title = &self.tasks[index].title;
        let means =
            |marker, status| self.markers.read(Marker::Character(marker), title, note) == status;
        // The old marker is tried first, so that `[X]` is not rewritten as `[x]`.
        let marker_for = |status| {
            std::iter::once(old)
                .chain(self.markers.markers_for(status))
                .find(|&marker| means(marker, status))
        };
        match marker_for(status) {
            None if status == Status::Cancelled => marker_for(Status::Done),
            marker => marker,
        }
    }

    /// Returns the word to write in place of one that has this `meaning`, or `None` if that will do.
    fn word_for(
        &self,
        text: &str,
        index: usize,
        meaning: Status,
        status: Status,
    ) -> Option<String> {
        let ranges = &self.box_ranges[index];
        let style = Style::of(&text[ranges.marker.clone()]);
        let configured = |status| {
            let mut words = self.statuses.iter();
            let found = words.find(|&(word, &it)| it == status && Style::of(word) == style);
            found.map(|(word, _)| word.clone())
        };
        let wanted = match status {
            _ if meaning == status => return None,
            // Our note says that the task waits.
            Status::Waiting => Status::InProgress,
            // Backlog.md knows only the statuses that its own config lists.
            Status::Cancelled if ranges.form == Form::File && configured(status).is_none() => {
                Status::Done
            }
            _ => status,
        };
        let near = index.saturating_sub(NEIGHBOURS)..self.tasks.len().min(index + NEIGHBOURS);
        let in_file = self.box_ranges[near]
            .iter()
            .filter(|other| other.kind == Marker::Word(wanted) && other.form == ranges.form)
            .map(|other| &text[other.marker.clone()])
            .find(|word| word.contains(|c| c != '-') && Style::of(word) == style);
        let word = in_file.map(String::from).or_else(|| configured(wanted));
        word.or_else(|| style.spell(wanted))
            .filter(|_| meaning != wanted)
    }
}
