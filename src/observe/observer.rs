//! Reads the files and the store into a snapshot, redoing only what has changed since the last time.

use std::{path::PathBuf, sync::Arc};

use super::{
    Result,
    commits::{Commits, GitActivity, WorkTree},
    record_numbers::Numbers,
    records::RecordCache,
    tasks::{SeenTasks, TaskScan, UserEdits},
    trust::{FileGuard, FilesRead},
};
use crate::{
    clock::delta,
    config::Config,
    model::{Diagnostic, Entry, Snapshot, Task, TaskKey, Time},
    plan, probe,
    store::{Store, Transaction, setting},
    workspace::{Contents, Layout, List, Reader, is_glob},
};

pub struct Observer {
    reader: Reader,
    pub history: Commits,
    pub guard: FileGuard,
    contents: Option<Arc<Contents>>,
    /// Absent until the store has been read, and after a transaction has failed.
    store_cache: Option<StoreCache>,
    hypothetical: Vec<Entry>,
    /// Task files that the config names and that are not there.
    missing: Vec<Diagnostic>,
}

/// Our copies of the store's large tables.
struct StoreCache {
    generation: u64,
    seen_tasks: SeenTasks,
    record_cache: RecordCache,
    numbers: Numbers,
    task_states_version: i64,
    verdict_caches_version: i64,
}

impl Observer {
    pub fn new(layout: Layout) -> Self {
        Self {
            reader: Reader::new(layout),
            history: Commits::default(),
            guard: FileGuard::default(),
            contents: None,
            store_cache: None,
            hypothetical: Vec::new(),
            missing: Vec::new(),
        }
    }

    pub fn layout(&self) -> &Layout {
        self.reader.layout()
    }

    /// The task files, in the order in which their tasks stand on the board.
    pub fn lists(&self) -> &[Arc<List>] {
        self.contents
            .as_ref()
            .map_or(&[], |contents| &contents.lists)
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        let files = self
            .contents
            .iter()
            .flat_map(|contents| contents.task_files());
        let passed_over = self
            .contents
            .iter()
            .flat_map(|contents| &contents.passed_over);
        self.missing
            .iter()
            .chain(passed_over)
            .chain(files.flat_map(|(file, _)| &file.diagnostics))
    }

    /// The files besides the layout's whose change shows that git has done something.
    pub fn signs_of_git(&self) -> impl Iterator<Item = PathBuf> {
        let of_workspace = self
            .history
            .workspace()
            .map(|(it, summary)| it.signs_of_change(&summary.branches));
        let lock = self.history.activity().and_then(GitActivity::lock_path);
        of_workspace
            .into_iter()
            .flatten()
            .chain(self.history.signs_of_projects())
            .chain(lock)
    }

    pub fn is_waiting_for_git(&self) -> bool {
        self.guard.is_waiting_for_git() || self.history.is_waiting_for_git()
    }

    pub fn forget(&mut self) {
        self.store_cache = None;
        self.history.forget_saving();
    }

    /// Waits for git to read what is new, which is best done before the write lock is taken.
    pub fn await_history(&mut self, store: &Store, config: &Config) -> Result<()> {
        if self
            .history
            .is_behind(store, config, self.reader.layout())?
        {
            let contents = self.reader.read();
            self.history.follow(
                store,
                config,
                self.reader.layout(),
                &contents,
                std::time::Duration::MAX,
            )?;
        }
        Ok(())
    }

    pub fn add_hypothetical(&mut self, task: Task) -> TaskKey {
        // Real keys are positive. The same words get the same key, so that their verdict is remembered.
        let key = TaskKey(task.revision.0 as i64 | i64::MIN);
        self.hypothetical.push(Entry {
            key,
            opened: task.opened,
            task: task.into(),
            ..Entry::default()
        });
        self.contents = None;
        key
    }

    /// Reads the refs that go with `contents`. If git changed anything meanwhile, both are read again.
    fn pair_with_history(
        &mut self,
        store: &Store,
        config: &Config,
        mut contents: Arc<Contents>,
    ) -> Result<Arc<Contents>> {
        loop {
            self.history
                .catch_up(store, config, self.reader.layout(), &contents)?;
            let has_new_text = self
                .contents
                .as_ref()
                .is_none_or(|last| !Arc::ptr_eq(last, &contents));
            let Some(work_tree) = &mut self.history.work_tree else {
                return Ok(contents);
            };
            if !work_tree.must_read_again(has_new_text) {
                return Ok(contents);
            }
            contents = self.reader.read();
        }
    }

    pub fn observe(
        &mut self,
        store: &Transaction,
        config: &Config,
        policy: &plan::Policy,
        snapshot: &mut Snapshot,
        now: Time,
    ) -> Result<UserEdits> {
        let generation = store.get(setting::GENERATION)?;
        let current = self.store_cache.take().filter(|store_cache| {
            store_cache.generation == generation && !self.guard.has_open_questions()
        });
        let is_reloaded = current.is_none();
        self.history.work_tree = WorkTree::before_reading(&self.reader.layout().root, &config.git);
        let (contents, mut store_cache) = match current {
            Some(store_cache) => (self.reader.read(), store_cache),
            // With a long list these two take most of a command's time, and neither needs the other.
            None => std::thread::scope(|scope| {
                let reading = scope.spawn(|| self.reader.read());
                *snapshot = Snapshot::default();
                let (seen_tasks, numbers) = (SeenTasks::load(store)?, Numbers::load(store)?);
                let (record_cache, task_states_version, verdict_caches_version) =
                    Default::default();
                let store_cache = StoreCache {
                    generation,
                    seen_tasks,
                    record_cache,
                    numbers,
                    task_states_version,
                    verdict_caches_version,
                };
                Result::Ok((
                    reading
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                    store_cache,
                ))
            })?,
        };
        let contents = self.pair_with_history(store, config, contents)?;
        let has_new_history = self.history.save(store, config)?;
        let layout = self.reader.layout();
        self.guard.begin(
            &FilesRead {
                store,
                config,
                history: &self.history,
                layout,
                contents: &contents,
            },
            self.history.time_left(),
        )?;
        let board_is_stale = is_reloaded
            || self.history.undated.is_awaited()
            || self
                .contents
                .as_ref()
                .is_none_or(|last| !Arc::ptr_eq(last, &contents));

        let (mut has_written, mut new_user_edits) = (false, UserEdits::default());
        if board_is_stale {
            let TaskScan {
                mut entries,
                user_edits,
                has_changed,
                has_returned,
            } = store_cache
                .seen_tasks
                .update(store, &contents, &mut self.history, policy, now)?;
            super::archived_privacy::carry_over(store, &mut entries)?;
            self.guard.review_tasks(
                &FilesRead {
                    store,
                    config,
                    history: &self.history,
                    layout,
                    contents: &contents,
                },
                &mut entries,
                now,
            )?;
            entries.extend(self.hypothetical.clone());
            snapshot.board.replace(entries);
            snapshot.board.finished_and_deleted =
                store.finished_and_departed(snapshot.board.missing_dependencies())?;
            (has_written, new_user_edits) = (has_changed, user_edits);
            if has_returned {
                (
                    store_cache.task_states_version,
                    store_cache.verdict_caches_version,
                ) = (0, 0);
            }
        }
        let task_states_version = store_cache.task_states_version;
        store.refresh_task_states(
            &mut snapshot.task_states,
            &mut store_cache.task_states_version,
        )?;
        store.refresh_verdict_caches(
            &mut snapshot.verdict_caches,
            &mut store_cache.verdict_caches_version,
        )?;
        let mut probe_answers = store.get(setting::PROBE_ANSWERS)?;
        probe_answers.retain(|name, reading| {
            config
                .probes()
                .any(|probe| probe.name == *name && probe::digest(probe) == reading.probe)
        });
        let same_answers = probe_answers
            .values()
            .map(|reading| reading.since)
            .eq(snapshot.probe_answers.values().map(|reading| reading.since));
        (snapshot.probe_answers, snapshot.jobs, snapshot.edits) =
            (probe_answers, store.live_jobs()?, store.edits()?);
        (snapshot.judge_backoffs, snapshot.paused) = (
            store.get(setting::JUDGE_BACKOFFS)?,
            store.get(setting::PAUSED)?,
        );

        snapshot.health = store.get(setting::NODE_HEALTH)?;
        let today = || crate::clock::last_midnight(now)..crate::clock::next_midnight(now);
        snapshot.spent = if config.has_budgets() {
            store.spent(today())?
        } else {
            [].into()
        };

        let reading = FilesRead {
            store,
            config,
            history: &self.history,
            layout,
            contents: &contents,
        };
        if board_is_stale {
            self.guard.review_obstacles(&reading, snapshot)?;
        }
        if board_is_stale
            || has_new_history
            || !same_answers
            || task_states_version != store_cache.task_states_version
        {
            let commits = (is_reloaded || has_new_history)
                .then(|| self.history.records(store))
                .transpose()?;
            if let Some(records) =
                store_cache
                    .record_cache
                    .update(snapshot, &contents, commits, &policy.gate.probes)
            {
                let records = self
                    .guard
                    .review_records(&reading, &snapshot.board, records)?;
                let (all_records, numbered) =
                    store_cache
                        .numbers
                        .assign(store, &records, now, delta(config.gate.settle))?;
                snapshot.records = all_records;
                has_written |= numbered;
            }
        }
        self.guard.end(&reading)?;
        if has_written {
            // This tells other processes that their copies are out of date.
            store_cache.generation += 1;
            store.set(setting::GENERATION, &store_cache.generation)?;
        }
        // A list that a glob no longer finds was removed. One that is named and missing may only be being saved.
        let missing = |name: &String| Diagnostic::about(&name.as_str().into(), MISSING);
        let (globs, names): (Vec<_>, Vec<_>) =
            contents.missing.iter().partition(|name| is_glob(name));
        self.missing = globs.into_iter().map(missing).collect();
        snapshot.blockers = contents
            .unreadable
            .iter()
            .cloned()
            .chain(names.into_iter().map(missing))
            .chain(self.history.blockers())
            .chain(self.guard.blocker())
            .chain(store.get(setting::UNWRITABLE)?)
            .collect();
        (self.store_cache, self.contents) = (Some(store_cache), Some(contents));
        Ok(new_user_edits)
    }
}

const MISSING: &str = "there is no such task file; run `autopilot init`, name the workspace with -C, or set `tasks` under [files]";
