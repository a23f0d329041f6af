//! Asks git when tasks were written, and whether the lines that a judge has quoted are newer.

use std::{collections::BTreeMap, path::PathBuf};

use chrono::{NaiveTime, TimeDelta};

use crate::{
    clock,
    gate::code::{Findings, ListChange, last_written},
    git::{Patch, Repository},
    model::{Entry, Time},
    session::Session,
};

/// What is known of a task's age without asking git.
pub(super) struct TaskAge {
    /// Its task file and its line there, unless it is in no file.
    place: Option<(PathBuf, String)>,
    /// It was written by then at the latest.
    written_by: Time,
    was_closed: Option<Time>,
}

impl TaskAge {
    pub fn of(session: &Session, entry: &Entry) -> Self {
        let task = &entry.task;
        let mut lists = session.observer().lists().iter();
        let list = lists.find(|list| list.parsed.file == task.file);
        let place = list.and_then(|list| {
            let line = list.text.lines().nth(task.line as usize - 1)?;
            Some((list.path.clone(), line.to_owned()))
        });
        let seen_at = match place {
            Some(_) => entry.edited_at.unwrap_or(entry.untouched_since),
            None => session.now(),
        };
        let end_of_stated_day = task.opened.map(|day| {
            let noon = day.and_time(NaiveTime::MIN).and_utc() + TimeDelta::hours(12);
            clock::next_midnight(noon)
        });
        Self {
            place,
            written_by: end_of_stated_day.map_or(seen_at, |end| end.min(seen_at)),
            was_closed: entry.was_closed,
        }
    }
}

/// Returns, for each task, the time after which code must have been written to close it.
///
/// If git can't tell the history of a list, the time is only later than it need be.
pub(super) async fn written_times(ages: &[TaskAge], lists: Option<&Repository>) -> Vec<Time> {
    let mut histories = BTreeMap::<&PathBuf, Vec<Patch>>::new();
    for (file, _) in ages.iter().filter_map(|age| age.place.as_ref()) {
        if !histories.contains_key(file)
            && let Some(repository) = lists
            && let Some(name) = repository.name_of(file)
        {
            let patches = repository.patches_of_file(&name).await;
            histories.insert(file, patches.unwrap_or_default());
        }
    }
    let histories: BTreeMap<_, Vec<_>> = histories
        .iter()
        .map(|(&file, patches)| (file, patches.iter().map(change_of).collect()))
        .collect();
    let written = |age: &TaskAge| {
        let place = age.place.as_ref();
        let committed = place.and_then(|(file, line)| last_written(line, histories.get(file)?));
        let written = committed.map_or(age.written_by, |time| time.min(age.written_by));
        age.was_closed.map_or(written, |time| time.max(written))
    };
    ages.iter().map(written).collect()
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

/// Finds a quote that is newer than the task in each vote to close it, if there is one. Lines whose
/// age git can't tell count as old, so they hold the task.
pub(super) async fn date_quotes(
    findings: &mut Findings,
    task_written: Time,
    repository: &Repository,
    commit: &str,
) {
    let votes = findings.votes.iter_mut();
    for vote in votes.filter(|vote| vote.verdict.is_stale()) {
        for quote in &mut vote.quotes {
            let lines = quote.first_line..=quote.last_line;
            let written = repository.lines_written(commit, &quote.path, lines).await;
            quote.is_newer_than_task = written.ok().flatten() > Some(task_written);
            if quote.is_newer_than_task {
                break;
            }
        }
    }
}
