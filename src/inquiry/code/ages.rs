//! Asks git when tasks were written, and whether the lines that a judge has quoted are newer.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{NaiveTime, TimeDelta};

use crate::{
    clock,
    gate::code::{Findings, ListChange, ListHistory},
    git::{self, Patch, Repository},
    model::{Entry, Task, TaskKey, Time},
    session::Session,
};

/// What is known of some tasks' ages without asking git.
pub(super) struct TaskAges {
    tasks: BTreeMap<TaskKey, TaskAge>,
    /// The task files that they are in, by the name that their tasks give.
    lists: BTreeMap<Arc<str>, List>,
    /// The repository that the task files are in, and the commit to compare them with.
    repository: Option<Repository>,
    commit: String,
}

struct List {
    /// What git calls it, if it is in the repository.
    name_in_git: Option<String>,
    text: String,
}

struct TaskAge {
    task: Arc<Task>,
    /// When its present words were first seen.
    seen_at: Time,
    /// It was seen to change or to be written again, so any earlier date is that of other work.
    is_known_to_be_new: bool,
    was_closed: Option<Time>,
}

impl TaskAges {
    pub fn of<'a>(session: &Session, entries: impl Iterator<Item = &'a Entry>) -> Self {
        let observer = session.observer();
        let workspace = observer.history().workspace();
        let repository = workspace.map(|(repository, _)| repository);
        let mut tasks = BTreeMap::new();
        let mut lists = BTreeMap::new();
        for entry in entries {
            let file = &entry.task.file;
            let mut all_lists = observer.lists().iter();
            let list = all_lists.find(|list| list.parsed.file == *file);
            if let Some(list) = list {
                lists.entry(file.clone()).or_insert_with(|| List {
                    name_in_git: repository.and_then(|repository| repository.name_of(&list.path)),
                    text: list.text.to_string(),
                });
            }
            let age = TaskAge {
                task: entry.task.clone(),
                seen_at: match list {
                    Some(_) => entry.edited_at.unwrap_or(entry.untouched_since),
                    None => session.now(),
                },
                is_known_to_be_new: entry.was_reworded || repeats_archived_task(session, entry),
                was_closed: entry.was_closed,
            };
            tasks.insert(entry.key, age);
        }
        Self {
            tasks,
            lists,
            repository: repository.cloned(),
            commit: session.lists_commit().to_owned(),
        }
    }

    /// Returns, for each of these tasks, the time after which code must have been written to close it.
    ///
    /// If git can't tell the history of a list, the time is only later than it need be.
    pub async fn written_times(&self, tasks: &[TaskKey]) -> Vec<Time> {
        let ages: Vec<_> = tasks.iter().filter_map(|key| self.tasks.get(key)).collect();
        let mut in_git = BTreeMap::new();
        for (file, list) in &self.lists {
            if ages.iter().any(|age| age.task.file == *file) {
                let found = self.read_from_git(list).await;
                in_git.insert(file, (list, found.unwrap_or_default()));
            }
        }
        let mut histories = BTreeMap::new();
        for (&file, (list, (committed, patches))) in &in_git {
            let history = ListHistory {
                present: &list.text,
                committed,
                changes: patches.iter().map(change_of).collect(),
            };
            histories.insert(file, history);
        }
        let written = |age: &TaskAge| age.written(histories.get(&age.task.file));
        ages.into_iter().map(written).collect()
    }

    /// A list's committed text, and what commits have done to it.
    async fn read_from_git(&self, list: &List) -> Option<(String, Vec<Patch>)> {
        let repository = self.repository.as_ref()?;
        let name = list.name_in_git.as_ref()?;
        let committed = repository.stored(&self.commit, name).await.ok()?;
        let patches = repository.patches_of_file(name).await.ok()?;
        Some((committed.unwrap_or_default(), patches))
    }
}

impl TaskAge {
    fn written(&self, history: Option<&ListHistory>) -> Time {
        let mut written = self.seen_at;
        if !self.is_known_to_be_new {
            written = self.dates(history).fold(written, Time::min);
        }
        self.was_closed.map_or(written, |time| time.max(written))
    }

    /// The end of the day that the task states, and the time of its commit.
    fn dates(&self, history: Option<&ListHistory>) -> impl Iterator<Item = Time> {
        let task = &self.task;
        let mut stated_day = task.opened;
        let mut committed = None;
        if let Some(history) = history
            && let Some(line) = history.present.lines().nth(task.line as usize - 1)
        {
            committed = history.last_written(line);
            if task.id_is_written && history.was_rewritten(line, &task.id) {
                stated_day = None;
            }
        }
        let end_of_stated_day = stated_day.map(|day| {
            let noon = day.and_time(NaiveTime::MIN).and_utc() + TimeDelta::hours(12);
            clock::next_midnight(noon)
        });
        end_of_stated_day.into_iter().chain(committed)
    }
}

/// Whether a task with the same title was seen before this one, and is in an archive now. To git,
/// the new line may look like the old one that has not moved.
fn repeats_archived_task(session: &Session, entry: &Entry) -> bool {
    let mut others = session.snapshot().board.entries().iter();
    others.any(|other| {
        other.archived
            && other.key < entry.key
            && other.task.title == entry.task.title
            && (!entry.task.id_is_written || other.task.id == entry.task.id)
    })
}

fn change_of(patch: &Patch) -> ListChange<'_> {
    let removed = patch.hunks.iter().flat_map(|hunk| &hunk.removed);
    let added = patch.hunks.iter().flat_map(|hunk| &hunk.added);
    ListChange {
        at: patch.written,
        removed: removed.map(String::as_str).collect(),
        added: added.map(String::as_str).collect(),
    }
}

/// Finds a quote that is newer than the task in each vote to close it, if there is one.
pub(super) async fn date_quotes(
    findings: &mut Findings,
    task_written: Time,
    repository: &Repository,
    commit: &str,
) -> git::Result<()> {
    let votes = findings.votes.iter_mut();
    for vote in votes.filter(|vote| vote.verdict.is_stale()) {
        for quote in &mut vote.quotes {
            let lines = quote.first_line..=quote.last_line;
            quote.is_newer_than_task = repository
                .has_new_line(commit, &quote.path, lines, task_written)
                .await?;
            if quote.is_newer_than_task {
                break;
            }
        }
    }
    Ok(())
}
