//! Recognises the tasks in the files, and saves what has changed about them.

use super::{Result, commits::Commits, contexts::Context};
use crate::{
    model::{
        Entry, Status, TaskIx, TaskKey, Time,
        identity::{CurrentTask, SeenTask, identify},
    },
    plan::Policy,
    store::{Store, Transaction, setting},
    workspace::Contents,
};

/// A copy of the store's seen tasks, in order of key. Departed tasks stay in the store alone, so
/// memory stays flat.
pub(super) struct SeenTasks(Vec<SeenTask>);

/// What one update of the seen tasks found.
pub(super) struct TaskScan {
    pub entries: Vec<Entry>,
    pub user_edits: UserEdits,
    pub has_changed: bool,
    /// A departed task is back.
    pub has_returned: bool,
}

/// The changes to known tasks that this process is the first to see.
#[derive(Default)]
pub struct UserEdits {
    pub ticks: Vec<Tick>,
    /// The places on the board of those whose words have changed.
    pub edited: Vec<TaskIx>,
}

/// A task that has just been seen to turn `[x]`.
pub struct Tick {
    pub task: TaskIx,
    pub was: Status,
}

impl SeenTasks {
    pub fn load(store: &Store) -> Result<Self> {
        Ok(Self(store.seen_tasks()?))
    }

    /// Matches the tasks in the files with those last seen, and saves the differences.
    pub fn update(
        &mut self,
        store: &Transaction,
        contents: &Contents,
        history: &mut Commits,
        policy: &Policy,
        now: Time,
    ) -> Result<TaskScan> {
        let current: Vec<_> = contents
            .task_files()
            .flat_map(|(file, _)| CurrentTask::all(&file.tasks))
            .collect();
        let contexts: Vec<_> = contents
            .task_files()
            .flat_map(|(file, _)| Context::of_file(file, &policy.projects))
            .collect();
        let present_count = self.0.len();
        let matches = self.identify(store, &current)?;
        let has_returned = matches.iter().any(|&index| index >= Some(present_count));

        let mut update = Update {
            present_count,
            known_count: self.0.len(),
            known: &mut self.0,
            current: &current,
            places: Vec::with_capacity(current.len()),
            changed: Vec::new(),
            last_key: store.get(setting::LAST_TASK_KEY)?,
        };
        let user_edits = update.apply_matches(store, &matches, policy, now)?;
        update.note_first_contexts(&contexts);
        update.note_departures(now);
        update.add_opening_dates(history, contents);
        update.save(store)?;
        let has_changed = !update.changed.is_empty();
        let places = update.places;

        let entries = self.entries(contents, &places, &contexts);
        self.0.retain(|seen_task| seen_task.gone.is_none());
        if has_returned {
            self.0.sort_by_key(|seen_task| seen_task.key);
        }
        Ok(TaskScan {
            entries,
            user_edits,
            has_changed,
            has_returned,
        })
    }

    /// For each task, the index of its earlier version. Departed tasks that may be among them are
    /// loaded from the store.
    fn identify(&mut self, store: &Store, current: &[CurrentTask]) -> Result<Vec<Option<usize>>> {
        let matches = identify(&self.0, current);
        let new_or_moved: Vec<_> = current
            .iter()
            .zip(&matches)
            .filter(|(task, index)| !index.is_some_and(|index| task.is_where(&self.0[index])))
            .map(|(current, _)| current.task)
            .collect();
        let departed = store.departed_like(&new_or_moved)?;
        if departed.is_empty() {
            return Ok(matches);
        }
        self.0.extend(departed);
        Ok(identify(&self.0, current))
    }

    /// `places` has the index of each task's last seen version, and `contexts` its context.
    fn entries(&self, contents: &Contents, places: &[usize], contexts: &[Context]) -> Vec<Entry> {
        let mut entries = Vec::with_capacity(places.len());
        for (file, archived) in contents.task_files() {
            let file_start = entries.len();
            let facts = places[file_start..].iter().zip(&contexts[file_start..]);
            for (task, (&place, context)) in file.tasks.iter().zip(facts) {
                let seen = &self.0[place];
                let is_new_context = seen.first_context != Some(context.digest);
                entries.push(Entry {
                    key: seen.key,
                    task: task.clone(),
                    file_start,
                    archived,
                    opened: seen.opened,
                    edited_at: seen.edited_at,
                    untouched_since: seen.untouched_since,
                    was_closed: seen.was_closed,
                    was_reworded: !seen.former_revisions.is_empty(),
                    records_before: seen.records_before,
                    new_context: is_new_context.then_some(context.digest),
                });
            }
        }
        entries
    }
}

/// The steps of [`SeenTasks::update`], with what they share.
struct Update<'a> {
    /// The tasks that were present last time, then the departed ones that were loaded, then those
    /// that are new.
    known: &'a mut Vec<SeenTask>,
    /// Where the first of these three parts ends.
    present_count: usize,
    /// Where the second ends.
    known_count: usize,
    /// The tasks in the files.
    current: &'a [CurrentTask<'a>],
    /// For each of those, its index in `known`.
    places: Vec<usize>,
    /// The indexes in `known` of the tasks that must be saved.
    changed: Vec<usize>,
    last_key: i64,
}

impl Update<'_> {
    /// Brings each matched task up to date, and gives each other one a key.
    fn apply_matches(
        &mut self,
        store: &Store,
        matches: &[Option<usize>],
        policy: &Policy,
        now: Time,
    ) -> Result<UserEdits> {
        let exempt_from_settling = store.exempt_from_settling()?;
        let records_before = store.get(setting::LAST_RECORD_NUMBER)?;
        let mut user_edits = UserEdits::default();
        for (index, (current, matched)) in self.current.iter().zip(matches).enumerate() {
            let place = matched.unwrap_or(self.known.len());
            self.places.push(place);
            if matched.is_some() {
                let Some(updated) = current.after(&self.known[place], now, policy.gate.settle)
                else {
                    continue;
                };
                let old = std::mem::replace(&mut self.known[place], updated);
                if old.revision != current.task.revision {
                    user_edits.edited.push(TaskIx(index));
                }
                let is_ticked = old.status != Status::Done && current.task.status == Status::Done;
                if is_ticked && place < self.present_count {
                    user_edits.ticks.push(Tick {
                        task: TaskIx(index),
                        was: old.status,
                    });
                }
            } else {
                self.last_key += 1;
                self.known
                    .push(current.first(TaskKey(self.last_key), records_before, now));
            }
            if exempt_from_settling.contains(&current.task.revision) {
                self.known[place].edited_at = None;
            }
            self.changed.push(place);
        }
        Ok(user_edits)
    }

    fn note_first_contexts(&mut self, contexts: &[Context]) {
        for (&place, context) in self.places.iter().zip(contexts) {
            let first_context = &mut self.known[place].first_context;
            if first_context.is_none_or(|first| context.completes(first)) {
                *first_context = Some(context.digest);
                self.changed.push(place);
            }
        }
    }

    fn note_departures(&mut self, now: Time) {
        let mut is_in_files = vec![false; self.known.len()];
        for &place in &self.places {
            is_in_files[place] = true;
        }
        for place in (0..self.present_count).filter(|&place| !is_in_files[place]) {
            self.known[place].gone = Some(now);
            self.changed.push(place);
        }
    }

    /// Asks git when the new tasks were written, and takes any answer that has come.
    fn add_opening_dates(&mut self, history: &mut Commits, contents: &Contents) {
        let tasks = self.current.iter().map(|current| current.task);
        let unfinished = tasks
            .zip(&self.places)
            .filter(|(task, _)| !task.status.is_closed());
        let new_and_undated = unfinished
            .clone()
            .filter(|&(task, &place)| place >= self.known_count && task.opened.is_none())
            .map(|(task, _)| task.revision);
        let Some(dates) = history.opening_dates(contents, new_and_undated) else {
            return;
        };
        for (task, &place) in unfinished {
            if let Some(&date) = dates.get(&task.revision)
                && self.known[place].opened.is_none()
            {
                self.known[place].opened = Some(date);
                self.changed.push(place);
            }
        }
    }

    fn save(&mut self, store: &Transaction) -> Result<()> {
        if self.changed.is_empty() && self.last_key != 0 {
            return Ok(());
        }
        self.changed.sort_unstable();
        self.changed.dedup();
        store.save_seen_tasks(self.changed.iter().map(|&place| &self.known[place]))?;
        Ok(store.set(setting::LAST_TASK_KEY, &self.last_key)?)
    }
}
