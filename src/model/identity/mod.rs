//! Recognises tasks from one reading of the files to the next.

mod pairing;
#[cfg(test)]
mod tests;
mod titles;

use std::sync::Arc;

use chrono::{NaiveDate, TimeDelta};
use foldhash::HashMap;
pub use pairing::identify;
pub use titles::{differs_by_a_typo_at_most, is_respelling, is_same_work, may_be_same_work, words};

use super::{Digest, RecordNumber, Status, Task, TaskKey, Time};

/// How many bytes of a title are kept for recognising it after an edit.
const KEPT_TITLE_BYTES: usize = 200;
/// How many of a task's earlier wordings are kept for recognising it in an old buffer.
const KEPT_REVISIONS: usize = 64;

/// A task as it was last seen.
#[derive(Clone, Debug, PartialEq)]
pub struct SeenTask {
    pub key: TaskKey,
    pub file: Arc<str>,
    /// Its written id, or an empty string.
    pub id: String,
    pub title: String,
    pub revision: Digest,
    /// The digest of its section and parent, which tell apart tasks with the same text.
    pub place: Digest,
    pub copy: CopyNumber,
    pub status: Status,
    pub opened: Option<NaiveDate>,
    /// When its text last changed, or `None` if it needs no time to settle.
    pub edited_at: Option<Time>,
    /// When its text or its marker last changed.
    pub untouched_since: Time,
    /// The revisions that it had before this one, oldest first.
    pub former_revisions: Vec<Digest>,
    /// When it was closed, if it has been reopened with the same text.
    pub was_closed: Option<Time>,
    /// When it disappeared from the files.
    pub gone: Option<Time>,
    /// The newest record that existed before the task did.
    pub records_before: RecordNumber,
    /// The digest of the headings, parents and project that it had when it was first seen.
    pub first_context: Option<Digest>,
}

/// How many identical tasks in the same place come before this one, and how many after. Only their
/// order tells such tasks apart.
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
        let mut all: Vec<Self> = Vec::with_capacity(tasks.len());
        let mut copies: HashMap<_, u32> =
            HashMap::with_capacity_and_hasher(tasks.len(), Default::default());
        for task in tasks {
            // Neighbours usually share their place, which saves hashing it again.
            let place = match all.last() {
                Some(previous)
                    if previous.task.parent == task.parent
                        && previous.task.section == task.section =>
                {
                    previous.place
                }
                _ => {
                    let parent_title = task.parent.map(|parent| &tasks[parent].title);
                    Digest::of(task.section.iter().chain(parent_title))
                }
            };
            let count = copies.entry((task.revision, place)).or_default();
            all.push(Self {
                task,
                place,
                copy: (*count, 0),
            });
            *count += 1;
        }
        let has_copies = copies.len() < all.len();
        if has_copies {
            for current in &mut all {
                let (before, _) = current.copy;
                let count = copies[&(current.task.revision, current.place)];
                current.copy = (before, count - before - 1);
            }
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
        &self.task.title[..self.task.title.floor_char_boundary(KEPT_TITLE_BYTES)]
    }

    /// Returns what is remembered of a task that is seen for the first time.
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
            former_revisions: Vec::new(),
            was_closed: None,
            gone: None,
            records_before,
            first_context: None,
        }
    }

    /// Whether this has the text and the place of a task that never left the file, which is the
    /// surest match.
    pub fn is_where(&self, old: &SeenTask) -> bool {
        (old.revision, old.place, old.copy) == (self.task.revision, self.place, self.copy)
            && old.gone.is_none()
            && old.file == self.task.file
    }

    /// Returns the version that replaces `old`, or `None` if nothing has changed. A tick that is
    /// undone within `settle` was a mistake, and is forgotten.
    pub fn after(&self, old: &SeenTask, now: Time, settle: TimeDelta) -> Option<SeenTask> {
        let task = self.task;
        let same_text = old.revision == task.revision;
        let untouched = same_text && old.status == task.status;
        let opened = task.opened.or(old.opened);
        if untouched && self.is_where(old) && old.opened == opened {
            return None;
        }
        let was_closed = if task.status.is_closed() {
            None
        } else if old.status.is_closed() {
            let has_settled = now - old.untouched_since >= settle;
            has_settled.then_some(old.untouched_since)
        } else if same_text {
            old.was_closed
        } else {
            None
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
            former_revisions: self.former_revisions(old, now, settle),
            was_closed,
            first_context: old.first_context,
            ..self.first(old.key, old.records_before, now)
        })
    }

    /// The earlier revisions of the version that replaces `old`. Words that were still being typed
    /// are left out, since the next task may begin with them too.
    fn former_revisions(&self, old: &SeenTask, now: Time, settle: TimeDelta) -> Vec<Digest> {
        let stays_open = old.status == Status::Open && self.task.status == Status::Open;
        let was_being_typed = stays_open && old.edited_at.is_some_and(|at| now - at < settle);
        let mut revisions = old.former_revisions.clone();
        if !was_being_typed || old.was_closed.is_some() {
            revisions.push(old.revision);
        }
        revisions.retain(|&revision| revision != self.task.revision);
        let excess = revisions.len().saturating_sub(KEPT_REVISIONS);
        revisions.split_off(excess)
    }

    /// Whether this can be the task that `old` was. An open task that only resembles a closed one
    /// is new.
    fn continues(&self, old: &SeenTask) -> bool {
        !old.status.is_closed()
            || self.task.status.is_closed()
            || self.task.our_note.is_some()
            || old.revision == self.task.revision
            || old.former_revisions.contains(&self.task.revision)
            || differs_by_a_typo_at_most(&old.title, self.title())
            || self.has_id_and_work_of(old)
    }

    /// Whether this has the id of `old` and may be the same work. With the same id the titles may
    /// differ more, but an id that is reused for other work names a new task.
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
