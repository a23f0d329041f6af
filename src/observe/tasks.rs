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

/// A copy of the store's seen tasks, in order of key. Departed tasks stay in the store alone, so memory stays flat.
pub(super) struct SeenTasks(Vec<SeenTask>);

pub(super) struct TaskScan {
    pub entries: Vec<Entry>,
    pub user_edits: UserEdits,
    pub has_changed: bool,
    /// A departed task is back.
    pub has_returned: bool,
}

/// What no process has seen before, in tasks that were known.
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

    pub fn update(
        &mut self,
        store: &Transaction,
        contents: &Contents,
        history: &mut Commits,
        policy: &Policy,
        now: Time,
    ) -> Result<TaskScan> {
        let seen: Vec<_> = contents
            .task_files()
            .flat_map(|(file, _)| CurrentTask::all(&file.tasks))
            .collect();
        let present = self.0.len();
        let found = self.identify(store, &seen)?;
        let has_returned = found.iter().any(|&at| at >= Some(present));

        let (known, mut last_key) = (&mut self.0, store.get(setting::LAST_TASK_KEY)?);
        let (exempt_from_settling, records_before) = (
            store.exempt_from_settling()?,
            store.get(setting::LAST_RECORD_NUMBER)?,
        );
        let (mut is_present, mut changed) = (vec![false; known.len()], Vec::new());
        let (mut places, mut user_edits) = (Vec::with_capacity(seen.len()), UserEdits::default());
        for (task, (seen, found)) in seen.iter().zip(found).enumerate() {
            let place = found.unwrap_or(known.len());
            places.push(place);
            match found {
                Some(at) => {
                    is_present[at] = true;
                    let Some(seen_task) = seen.after(&known[at], now, policy.gate.settle) else {
                        continue;
                    };
                    let SeenTask {
                        status: was,
                        revision,
                        ..
                    } = std::mem::replace(&mut known[at], seen_task);
                    user_edits
                        .edited
                        .extend((revision != seen.task.revision).then_some(TaskIx(task)));
                    if at < present && was != Status::Done && seen.task.status == Status::Done {
                        user_edits.ticks.push(Tick {
                            task: TaskIx(task),
                            was,
                        });
                    }
                }
                None => {
                    last_key += 1;
                    known.push(seen.first(TaskKey(last_key), records_before, now));
                }
            }
            known[place]
                .edited_at
                .take_if(|_| exempt_from_settling.contains(&seen.task.revision));
            changed.push(place);
        }
        let contexts: Vec<_> = contents
            .task_files()
            .flat_map(|(file, _)| Context::of_file(file, &policy.projects))
            .collect();
        for (&at, &context) in places.iter().zip(&contexts) {
            if known[at]
                .first_context
                .is_none_or(|first| context.completes(first))
            {
                known[at].first_context = Some(context.digest);
                changed.push(at);
            }
        }
        for at in (0..present).filter(|&at| !is_present[at]) {
            known[at].gone = Some(now);
            changed.push(at);
        }
        let unfinished = || {
            seen.iter()
                .zip(&places)
                .filter(|(seen, _)| !seen.task.status.is_closed())
        };
        let new = unfinished()
            .filter(|&(seen, &at)| at >= is_present.len() && seen.task.opened.is_none());
        if let Some(dates) =
            history.opening_dates(contents, new.map(|(seen, _)| seen.task.revision))
        {
            for (seen, &at) in unfinished() {
                if let (None, Some(&date)) = (known[at].opened, dates.get(&seen.task.revision)) {
                    known[at].opened = Some(date);
                    changed.push(at);
                }
            }
        }
        if !changed.is_empty() || last_key == 0 {
            changed.sort_unstable();
            changed.dedup();
            store.save_seen_tasks(changed.iter().map(|&at| &known[at]))?;
            store.set(setting::LAST_TASK_KEY, &last_key)?;
        }

        let entries = self.entries(contents, &places, &contexts);
        self.0.retain(|seen_task| seen_task.gone.is_none());
        if has_returned {
            self.0.sort_by_key(|seen_task| seen_task.key);
        }
        Ok(TaskScan {
            entries,
            user_edits,
            has_changed: !changed.is_empty(),
            has_returned,
        })
    }

    /// For each task, the index of its earlier version. It takes in the departed tasks that come into question.
    fn identify(&mut self, store: &Store, seen: &[CurrentTask]) -> Result<Vec<Option<usize>>> {
        let found = identify(&self.0, seen);
        let strangers = seen
            .iter()
            .zip(&found)
            .filter(|(seen, at)| !at.is_some_and(|at| seen.is_where(&self.0[at])));
        let departed =
            store.departed_like(&strangers.map(|(seen, _)| seen.task).collect::<Vec<_>>())?;
        if departed.is_empty() {
            return Ok(found);
        }
        self.0.extend(departed);
        Ok(identify(&self.0, seen))
    }

    /// `places` has the index of each task's last seen version, and `contexts` its context.
    fn entries(&self, contents: &Contents, places: &[usize], contexts: &[Context]) -> Vec<Entry> {
        let mut entries = Vec::with_capacity(places.len());
        for (file, archived) in contents.task_files() {
            let file_start = entries.len();
            let facts = places[file_start..].iter().zip(&contexts[file_start..]);
            entries.extend(file.tasks.iter().zip(facts).map(|(task, (&at, &context))| {
                let SeenTask {
                    key,
                    opened,
                    edited_at,
                    untouched_since,
                    was_closed,
                    records_before,
                    ..
                } = self.0[at];
                let task = task.clone();
                let new_context =
                    (self.0[at].first_context != Some(context.digest)).then_some(context.digest);
                Entry {
                    key,
                    task,
                    file_start,
                    archived,
                    opened,
                    edited_at,
                    untouched_since,
                    was_closed,
                    records_before,
                    new_context,
                }
            }));
        }
        entries
    }
}
