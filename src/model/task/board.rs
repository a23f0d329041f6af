//! Every task in the workspace, with its identity and its relations.

use std::sync::Arc;

use chrono::NaiveDate;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::model::{
    Digest, Evidence, NumberedRecord, RecordNumber, Task, TaskIx, Time, secrets::redact,
    text::excerpt,
};

/// The store's own key for a task, which follows it through moves and edits.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct TaskKey(pub i64);

/// A task on the board.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub key: TaskKey,
    pub task: Arc<Task>,
    /// Where its file's tasks begin on the board.
    pub file_start: usize,
    /// It is in an archive, not in a task file.
    pub archived: bool,
    pub opened: Option<NaiveDate>,
    /// When its text last changed, or `None` if it needs no time to settle.
    pub edited_at: Option<Time>,
    /// When its text or its marker last changed.
    pub untouched_since: Time,
    /// When it was closed, if it has been reopened with the same text.
    pub was_closed: Option<Time>,
    /// It has been seen with another text.
    pub was_reworded: bool,
    /// The newest record that existed before the task did.
    pub records_before: RecordNumber,
    /// The digest of its headings, parents and project, if they have changed since it was first
    /// seen.
    pub new_context: Option<Digest>,
}

impl Entry {
    /// Returns the digest of the task's text and of the context that gives it its meaning. A
    /// verdict or an approval applies to exactly this.
    pub fn revision_in_context(&self) -> Digest {
        match self.new_context {
            Some(context) => Digest::of([self.task.revision, context].map(Digest::to_bytes)),
            None => self.task.revision,
        }
    }

    /// Returns its parent's index on the board.
    pub fn parent(&self) -> Option<TaskIx> {
        self.task.parent.map(|place| self.task_in_file(place))
    }

    /// Converts an index among the tasks of this task's file to an index on the board.
    pub fn task_in_file(&self, place: usize) -> TaskIx {
        TaskIx(self.file_start + place)
    }

    /// The reverse of [`Self::task_in_file`].
    pub fn place_in_file(&self, index: TaskIx) -> usize {
        index.0 - self.file_start
    }

    /// Whether a record is known to be older than this task: by their dates, or else by the order
    /// in which they came.
    pub fn is_newer_than(&self, numbered: &NumberedRecord) -> bool {
        let record = &numbered.record;
        let is_dated_later = record
            .date
            .or(record.earliest)
            .zip(self.opened)
            .is_some_and(|(date, opened)| date > opened);
        record.predates(self.opened)
            || (numbered.first_number <= self.records_before
                && !is_dated_later
                && !record.kind.rules().is_current_state)
    }

    /// Cites this task's own line.
    pub fn evidence(&self) -> Evidence {
        let Task {
            id,
            file,
            line,
            title,
            revision,
            ..
        } = &*self.task;
        Evidence {
            record: id.clone(),
            file: file.clone(),
            line: *line,
            quote: excerpt(title, 200),
            revision: *revision,
            commit: None,
        }
    }
}

/// Tasks in file order. Other modules refer to one by its [`TaskIx`].
#[derive(Debug, Default)]
pub struct Board {
    entries: Vec<Entry>,
    by_key: HashMap<TaskKey, TaskIx>,
    /// For each id in lower case, the first task that has it.
    by_id: HashMap<String, TaskIx>,
    /// For each task, the first task that has its id.
    first_with_id: Vec<TaskIx>,
    /// For each id that several tasks have, under the first of them.
    shared_ids: HashMap<TaskIx, SharedId>,
    /// For each task, its subtasks in other files.
    subtasks_elsewhere: HashMap<TaskKey, Vec<TaskIx>>,
    /// Those of [`Self::missing_dependencies`] that were done when last seen.
    pub finished_and_deleted: HashSet<String>,
}

/// The tasks that have one id, in the board's order.
#[derive(Debug, Default)]
struct SharedId {
    all: Vec<TaskIx>,
    by_file: HashMap<Arc<str>, Vec<TaskIx>>,
}

impl SharedId {
    fn add(&mut self, index: TaskIx, entry: &Entry) {
        self.all.push(index);
        self.by_file
            .entry(entry.task.file.clone())
            .or_default()
            .push(index);
    }
}

impl Board {
    /// Replaces the entries with a new reading of the files. Most readings change only markers, and
    /// then the indexes are kept.
    pub fn replace(&mut self, entries: Vec<Entry>) {
        let is_in_place = |(old, new): (&Entry, &Entry)| {
            old.key == new.key
                && (Arc::ptr_eq(&old.task, &new.task)
                    || (&old.task.id, &old.task.file) == (&new.task.id, &new.task.file))
        };
        let is_same_layout = entries.len() == self.entries.len()
            && self.entries.iter().zip(&entries).all(is_in_place);
        if !is_same_layout {
            self.by_key = entries
                .iter()
                .enumerate()
                .map(|(index, entry)| (entry.key, TaskIx(index)))
                .collect();
            self.index_ids(&entries);
        }
        self.entries = entries;
        let mut subtasks = HashMap::<_, Vec<_>>::default();
        for (index, entry) in self.iter() {
            if let Some(id) = &entry.task.attributes.parent_id
                && let &[parent] = self.named(id)
                && self[parent].task.file != entry.task.file
            {
                subtasks.entry(self[parent].key).or_default().push(index);
            }
        }
        self.subtasks_elsewhere = subtasks;
    }

    fn index_ids(&mut self, entries: &[Entry]) {
        self.by_id = HashMap::with_capacity_and_hasher(entries.len(), Default::default());
        self.first_with_id.clear();
        self.shared_ids.clear();
        for (index, entry) in (0..).map(TaskIx).zip(entries) {
            let first = *self
                .by_id
                .entry(entry.task.id.to_lowercase())
                .or_insert(index);
            self.first_with_id.push(first);
            if first != index {
                let shared = self.shared_ids.entry(first).or_default();
                if shared.all.is_empty() {
                    shared.add(first, &entries[first.0]);
                }
                shared.add(index, entry);
            }
        }
    }

    /// Returns the ids that some task depends on and no task has.
    pub fn missing_dependencies(&self) -> HashSet<String> {
        let ids = self
            .entries
            .iter()
            .flat_map(|entry| &entry.task.attributes.after);
        ids.filter(|id| self.named(id).is_empty())
            .cloned()
            .collect()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Returns every task's index, in file order.
    pub fn indices(&self) -> impl Iterator<Item = TaskIx> + use<> {
        (0..self.entries.len()).map(TaskIx)
    }

    /// Returns every task with its index, in file order.
    pub fn iter(&self) -> impl Iterator<Item = (TaskIx, &Entry)> {
        self.indices().zip(&self.entries)
    }

    pub fn index_of(&self, key: TaskKey) -> Option<TaskIx> {
        self.by_key.get(&key).copied()
    }

    pub fn get(&self, key: TaskKey) -> Option<&Entry> {
        self.index_of(key).map(|index| &self.entries[index.0])
    }

    /// Returns the indexes of the tasks under this one, at any depth.
    pub fn descendants(&self, index: TaskIx) -> impl Iterator<Item = TaskIx> {
        (index.0 + 1..self.entries.len())
            .map(TaskIx)
            .take_while(move |&at| self[at].parent() >= Some(index))
    }

    pub fn children(&self, index: TaskIx) -> impl Iterator<Item = TaskIx> {
        self.descendants(index)
            .filter(move |&at| self[at].parent() == Some(index))
    }

    /// A task's parent, then that one's, and so on.
    pub fn ancestors(&self, entry: &Entry) -> impl Iterator<Item = TaskIx> + Clone {
        std::iter::successors(entry.parent(), |&at| self[at].parent())
    }

    /// The headings above a task, and then its parents' titles and the bullets between them,
    /// outermost first.
    pub fn outline_above(&self, entry: &Entry) -> Arc<[String]> {
        if entry.parent().is_none() {
            return entry.task.section.clone();
        }
        let mut inner: Vec<_> = entry.task.subsection.iter().rev().collect();
        for parent in self.ancestors(entry).map(|at| &self[at].task) {
            inner.push(&parent.title);
            inner.extend(parent.subsection.iter().rev());
        }
        let titles = inner.iter().rev().map(|text| excerpt(&redact(text), 120));
        entry.task.section.iter().cloned().chain(titles).collect()
    }

    /// A task, then its ancestors.
    pub fn lineage<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Entry> + Clone {
        [entry]
            .into_iter()
            .chain(self.ancestors(entry).map(|at| &self[at]))
    }

    /// The tasks with this id, in any letter case.
    pub fn named(&self, id: &str) -> &[TaskIx] {
        self.by_id
            .get(&id.to_lowercase())
            .map_or(&[], |&first| self.with_same_id(first))
    }

    /// The tasks that have this one's id, itself included.
    pub fn with_same_id(&self, index: TaskIx) -> &[TaskIx] {
        let first = &self.first_with_id[index.0];
        self.shared_ids
            .get(first)
            .map_or(std::slice::from_ref(first), |shared| &shared.all)
    }

    /// The tasks that this one comes after: by their ids, by its place in an ordered list, or as
    /// its subtasks in other files. An id
    /// that several tasks have names none of them, and holds this one until a person has said which
    /// is meant.
    pub fn prerequisites<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = TaskIx> {
        let attributes = &entry.task.attributes;
        let ids = attributes.after.iter().chain(&attributes.after_if_listed);
        let named = ids.filter_map(|id| match self.resolve(id, &entry.task.file) {
            &[only] => Some(only),
            _ => None,
        });
        let follows = entry.task.follows.iter();
        let subtasks = self
            .subtasks_elsewhere
            .get(&entry.key)
            .into_iter()
            .flatten();
        named
            .chain(follows.map(|&place| entry.task_in_file(place)))
            .chain(subtasks.copied())
    }

    /// Returns the tasks that `id` means when it is written in `file`. Ids may restart in each
    /// file, so that file's own tasks take precedence.
    pub fn resolve(&self, id: &str, file: &str) -> &[TaskIx] {
        let all = self.named(id);
        let near = all
            .first()
            .and_then(|first| self.shared_ids.get(first)?.by_file.get(file));
        near.map_or(all, Vec::as_slice)
    }
}

impl std::ops::Index<TaskIx> for Board {
    type Output = Entry;

    fn index(&self, index: TaskIx) -> &Entry {
        &self.entries[index.0]
    }
}
