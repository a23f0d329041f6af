//! Recognises tasks from one reading of the files to the next.

mod pairing;
#[cfg(test)]
mod tests;
mod titles;

use std::sync::Arc;

use chrono::{NaiveDate, TimeDelta};
use foldhash::HashMap;
pub use pairing::identify;
use titles::differs_by_a_typo_at_most;
pub use titles::{is_respelling, is_same_work, may_be_same_work, words};

use super::{Digest, RecordNumber, Status, Task, TaskKey, Time};

/// How many characters of a title are kept for recognising it after an edit.
const TITLE_KEPT: usize = 200;

/// A task as it was last seen.
#[derive(Clone, Debug, PartialEq)]
pub struct SeenTask {
    pub key: TaskKey,
    pub file: Arc<str>,
    /// Its written id, or nothing.
    pub id: String,
    pub title: String,
    pub revision: Digest,
    /// Names its section and parent, which tell apart tasks with the same words.
    pub place: Digest,
    pub copy: CopyNumber,
    pub status: Status,
    pub opened: Option<NaiveDate>,
    /// Since when its text has lain unchanged. Absent if it needs no time to settle.
    pub edited_at: Option<Time>,
    pub untouched_since: Time,
    /// While it is closed: the revision that it had when last open, if that was another.
    pub open_revision: Option<Digest>,
    pub was_closed: Option<Time>,
    /// Since when it has been in no file.
    pub gone: Option<Time>,
    /// The newest record that was there before it was.
    pub records_before: RecordNumber,
    /// Names the headings, parents and project that it had when it was first seen.
    pub first_context: Option<Digest>,
}

/// Among identical tasks in one place: how many stand before this one, and how many after. Only order tells them apart.
pub type CopyNumber = (u32, u32);

/// A task in the current reading.
pub struct CurrentTask<'a> {
    pub task: &'a Task,
    place: Digest,
    copy: CopyNumber,
}

impl<'a> CurrentTask<'a> {
    /// The tasks of one file.
    pub fn all(tasks: &'a [Arc<Task>]) -> impl Iterator<Item = Self> {
        let mut last: Option<(&Task, Digest)> = None;
        let mut copies = HashMap::with_capacity_and_hasher(tasks.len(), Default::default());
        let numbered = tasks.iter().map(|task| {
            let place = match last {
                Some((neighbour, place))
                    if neighbour.parent == task.parent && neighbour.section == task.section =>
                {
                    place
                }
                _ => Digest::of(
                    task.section
                        .iter()
                        .chain(task.parent.map(|parent| &tasks[parent].title)),
                ),
            };
            last = Some((task, place));
            let before = *copies
                .entry((task.revision, place))
                .and_modify(|count| *count += 1)
                .or_insert(0);
            Self {
                task,
                place,
                copy: (before, 0),
            }
        });
        let mut all: Vec<_> = numbered.collect();
        if copies.len() < all.len() {
            all.iter_mut().for_each(|seen| {
                seen.copy.1 = copies[&(seen.task.revision, seen.place)] - seen.copy.0
            });
        }
        all.into_iter()
    }

    fn id(&self) -> &'a str {
        if self.task.id_is_written {
            &self.task.id
        } else {
            ""
        }
    }

    fn title(&self) -> &'a str {
        &self.task.title[..self.task.title.floor_char_boundary(TITLE_KEPT)]
    }

    /// The last seen version of a task that is new.
    pub fn first(&self, key: TaskKey, records_before: RecordNumber, now: Time) -> SeenTask {
        SeenTask {
            key,
            file: self.task.file.clone(),
            id: self.id().to_owned(),
            title: self.title().to_owned(),
            revision: self.task.revision,
            place: self.place,
            copy: self.copy,
            status: self.task.status,
            opened: self.task.opened,
            edited_at: Some(now),
            untouched_since: now,
            open_revision: None,
            was_closed: None,
            gone: None,
            records_before,
            first_context: None,
        }
    }

    /// Whether it has the words and the place of a task that never left, which is the surest sign.
    pub fn is_where(&self, old: &SeenTask) -> bool {
        (old.revision, old.place, old.copy) == (self.task.revision, self.place, self.copy)
            && old.gone.is_none()
            && old.file == self.task.file
    }

    /// The version that replaces `old`, unless nothing has changed. A tick undone within `settle` was a slip.
    pub fn after(&self, old: &SeenTask, now: Time, settle: TimeDelta) -> Option<SeenTask> {
        let task = self.task;
        let same_text = old.revision == task.revision;
        let untouched = same_text && old.status == task.status;
        let opened = task.opened.or(old.opened);
        if untouched && self.is_where(old) && old.opened == opened {
            return None;
        }
        let was_closed = match (old.status.is_closed(), task.status.is_closed()) {
            (_, true) => None,
            (true, false) => Some(old.untouched_since).filter(|&closed| now - closed >= settle),
            (false, false) => old.was_closed.filter(|_| same_text),
        };
        let last_open = if old.status.is_closed() {
            old.open_revision
        } else {
            Some(old.revision)
        };
        Some(SeenTask {
            opened,
            // A heading that is being typed changes what the words under it mean.
            edited_at: if same_text && old.place == self.place {
                old.edited_at
            } else {
                Some(now)
            },
            untouched_since: if untouched { old.untouched_since } else { now },
            open_revision: last_open
                .filter(|&revision| task.status.is_closed() && revision != task.revision),
            was_closed,
            first_context: old.first_context,
            ..self.first(old.key, old.records_before, now)
        })
    }

    /// Whether this can be the task that `old` was. An open task that only resembles a closed one is new.
    fn continues(&self, old: &SeenTask) -> bool {
        !old.status.is_closed()
            || self.task.status.is_closed()
            || self.task.our_note.is_some()
            || old.revision == self.task.revision
            || old.open_revision == Some(self.task.revision)
            || differs_by_a_typo_at_most(&old.title, self.title())
            || self.has_id_and_work_of(old)
    }

    /// An id is a strong sign, so the words may differ more. On other work it still names a new task.
    fn has_id_and_work_of(&self, old: &SeenTask) -> bool {
        // It may have lost a closing remark.
        let has_no_new_words = || {
            let mut old_words = words(&old.title);
            words(self.title()).all(|word| old_words.any(|old| old.eq_ignore_ascii_case(word)))
        };
        let has_same_id = !old.id.is_empty() && old.id.eq_ignore_ascii_case(self.id());
        has_same_id && (has_no_new_words() || may_be_same_work(&old.title, self.title()))
    }
}
