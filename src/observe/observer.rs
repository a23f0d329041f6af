//! Reads the files and the store into a snapshot, redoing only what has changed since the last time.

use std::{path::PathBuf, sync::Arc};

use super::{
    Result,
    commits::{Activity, History, WorkTree},
    record_numbers::Numbers,
    records::Gathered,
    tasks::{Sighted, Sightings, Touches},
    trust::{FileGuard, Reading},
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
    pub history: History,
    pub guard: FileGuard,
    contents: Option<Arc<Contents>>,
    /// Absent until the store has been read, and after a transaction has failed.
    copies: Option<Copies>,
    supposed: Vec<Entry>,
    /// Task files that the config names and that are not there.
    missing: Vec<Diagnostic>,
}

/// Our copies of the store's large tables.
struct Copies {
    generation: u64,
    sightings: Sightings,
    gathered: Gathered,
    numbers: Numbers,
    standings_version: i64,
    memories_version: i64,
}

impl Observer {
    pub fn new(layout: Layout) -> Self {
        Self {
            reader: Reader::new(layout),
            history: History::default(),
            guard: FileGuard::default(),
            contents: None,
            copies: None,
            supposed: Vec::new(),
            missing: Vec::new(),
        }
    }

    pub fn layout(&self) -> &Layout {
        self.reader.layout()
    }

    /// The task files, in the order in which their tasks stand on the board.
    pub fn lists(&self) -> &[Arc<List>] {
        self.contents.as_ref().map_or(&[], |contents| &contents.lists)
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        let files = self.contents.iter().flat_map(|contents| contents.task_files());
        let passed_over = self.contents.iter().flat_map(|contents| &contents.passed_over);
        self.missing.iter().chain(passed_over).chain(files.flat_map(|(file, _)| &file.diagnostics))
    }

    /// The files besides the layout's whose change shows that git has done something.
    pub fn signs_of_git(&self) -> impl Iterator<Item = PathBuf> {
        let of_workspace = self.history.workspace().map(|(it, summary)| it.signs_of_change(&summary.branches));
        let lock = self.history.activity().and_then(Activity::lock_path);
        of_workspace.into_iter().flatten().chain(self.history.signs_of_projects()).chain(lock)
    }

    pub fn is_waiting_for_git(&self) -> bool {
        self.guard.is_waiting_for_git() || self.history.is_waiting_for_git()
    }

    pub fn forget(&mut self) {
        self.copies = None;
        self.history.forget_saving();
    }

    /// Waits for git to read what is new, which is best done before the write lock is taken.
    pub fn await_history(&mut self, store: &Store, config: &Config) -> Result<()> {
        if self.history.is_behind(store, config, self.reader.layout())? {
            let contents = self.reader.read();
            self.history.follow(store, config, self.reader.layout(), &contents, std::time::Duration::MAX)?;
        }
        Ok(())
    }

    pub fn suppose(&mut self, task: Task) -> TaskKey {
        // Real keys are positive. The same words get the same key, so that their verdict is remembered.
        let key = TaskKey(task.revision.0 as i64 | i64::MIN);
        self.supposed.push(Entry { key, opened: task.opened, task: task.into(), ..Entry::default() });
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
            self.history.catch_up(store, config, self.reader.layout(), &contents)?;
            let has_new_text = self.contents.as_ref().is_none_or(|last| !Arc::ptr_eq(last, &contents));
            let Some(work_tree) = &mut self.history.work_tree else { return Ok(contents) };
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
    ) -> Result<Touches> {
        let generation = store.get(setting::GENERATION)?;
        let current =
            self.copies.take().filter(|copies| copies.generation == generation && !self.guard.has_open_questions());
        let is_reloaded = current.is_none();
        self.history.work_tree = WorkTree::before_reading(&self.reader.layout().root, &config.git);
        let (contents, mut copies) = match current {
            Some(copies) => (self.reader.read(), copies),
            // With a long list these two take most of a command's time, and neither needs the other.
            None => std::thread::scope(|scope| {
                let reading = scope.spawn(|| self.reader.read());
                *snapshot = Snapshot::default();
                let (sightings, numbers) = (Sightings::load(store)?, Numbers::load(store)?);
                let (gathered, standings_version, memories_version) = Default::default();
                let copies = Copies { generation, sightings, gathered, numbers, standings_version, memories_version };
                Result::Ok((reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), copies))
            })?,
        };
        let contents = self.pair_with_history(store, config, contents)?;
        let has_new_history = self.history.save(store, config)?;
        let layout = self.reader.layout();
        self.guard.begin(
            &Reading { store, config, history: &self.history, layout, contents: &contents },
            self.history.patience(),
        )?;
        let board_is_stale = is_reloaded
            || self.history.undated.is_awaited()
            || self.contents.as_ref().is_none_or(|last| !Arc::ptr_eq(last, &contents));

        let (mut has_written, mut new_touches) = (false, Touches::default());
        if board_is_stale {
            let Sighted { mut entries, touches, has_changed, has_returned } =
                copies.sightings.update(store, &contents, &mut self.history, policy, now)?;
            super::archived_privacy::carry_over(store, &mut entries)?;
            self.guard.review_tasks(
                &Reading { store, config, history: &self.history, layout, contents: &contents },
                &mut entries,
                now,
            )?;
            entries.extend(self.supposed.clone());
            snapshot.board.replace(entries);
            snapshot.board.finished_and_deleted = store.finished_and_departed(snapshot.board.missing_dependencies())?;
            (has_written, new_touches) = (has_changed, touches);
            if has_returned {
                (copies.standings_version, copies.memories_version) = (0, 0);
            }
        }
        let standings_version = copies.standings_version;
        store.refresh_standings(&mut snapshot.standings, &mut copies.standings_version)?;
        store.refresh_memories(&mut snapshot.memories, &mut copies.memories_version)?;
        let mut readings = store.get(setting::READINGS)?;
        readings.retain(|name, reading| {
            config.probes().any(|probe| probe.name == *name && probe::digest(probe) == reading.probe)
        });
        let same_answers =
            readings.values().map(|reading| reading.since).eq(snapshot.readings.values().map(|reading| reading.since));
        (snapshot.readings, snapshot.jobs, snapshot.edits) = (readings, store.live_jobs()?, store.edits()?);
        (snapshot.setbacks, snapshot.paused) = (store.get(setting::SETBACKS)?, store.get(setting::PAUSED)?);

        snapshot.health = store.get(setting::HEALTH)?;
        let today = || crate::clock::last_midnight(now)..crate::clock::next_midnight(now);
        snapshot.spent = if config.has_budgets() { store.spent(today())? } else { [].into() };

        let reading = Reading { store, config, history: &self.history, layout, contents: &contents };
        if board_is_stale {
            self.guard.review_obstacles(&reading, snapshot)?;
        }
        if board_is_stale || has_new_history || !same_answers || standings_version != copies.standings_version {
            let commits = (is_reloaded || has_new_history).then(|| self.history.records(store)).transpose()?;
            if let Some(records) = copies.gathered.update(snapshot, &contents, commits, &policy.gate.probes) {
                let records = self.guard.review_records(&reading, &snapshot.board, records)?;
                let (log, numbered) = copies.numbers.assign(store, &records, now, delta(config.gate.settle))?;
                snapshot.log = log;
                has_written |= numbered;
            }
        }
        self.guard.end(&reading)?;
        if has_written {
            // This tells other processes that their copies are out of date.
            copies.generation += 1;
            store.set(setting::GENERATION, &copies.generation)?;
        }
        // A list that a glob no longer finds was removed. One that is named and missing may only be being saved.
        let missing = |name: &String| Diagnostic::about(&name.as_str().into(), MISSING);
        let (globs, names): (Vec<_>, Vec<_>) = contents.missing.iter().partition(|name| is_glob(name));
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
        (self.copies, self.contents) = (Some(copies), Some(contents));
        Ok(new_touches)
    }
}

const MISSING: &str =
    "there is no such task file; run `autopilot init`, name the workspace with -C, or set `tasks` under [files]";
