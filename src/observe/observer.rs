//! Reads the files and the store into a snapshot, redoing only what has changed since last time.

use std::{path::PathBuf, sync::Arc};

use super::{
    Result, archived_privacy,
    commits::{Commits, WorkTree},
    sources::{Changes, RecordSource, SourceInput, Sources},
    stored_state::{StoreCache, read_small_tables},
    tasks::UserEdits,
    trust::{FileGuard, FilesRead},
};
use crate::{
    clock::delta,
    config::Config,
    model::{Blocker, Diagnostic, Entry, Snapshot, Task, TaskKey, Time},
    plan::Policy,
    store::{Store, Transaction, setting},
    workspace::{Contents, Layout, List, Reader, is_glob},
};

const NO_SUCH_TASK_FILE: &str = "there is no such task file; run `autopilot init`, \
    name the workspace with -C, or set `tasks` under [files]";

/// Observes one workspace again and again. The table in [`super`] lists what it keeps in between.
pub struct Observer {
    reader: Reader,
    sources: Sources,
    pub guard: FileGuard,
    /// What the files said in the last observation.
    contents: Option<Arc<Contents>>,
    /// Absent until the store has been read, and after a transaction has failed.
    store_cache: Option<StoreCache>,
    /// Tasks that are put on the board although they are in no file.
    hypothetical: Vec<Entry>,
    /// A warning for each glob of task files that matches nothing.
    unmatched_globs: Vec<Diagnostic>,
}

/// What the steps of one observation share.
struct Observation<'a> {
    store: &'a Transaction<'a>,
    config: &'a Config,
    policy: &'a Policy,
    now: Time,
    contents: Arc<Contents>,
    cache: StoreCache,
    changes: Changes,
    /// A step has saved tasks or records, of which other processes keep copies.
    has_saved: bool,
}

impl Observation<'_> {
    fn files_read<'a>(&'a self, sources: &'a Sources, reader: &'a Reader) -> FilesRead<'a> {
        FilesRead {
            store: self.store,
            config: self.config,
            history: &sources.commits.history,
            layout: reader.layout(),
            contents: &self.contents,
        }
    }
}

impl Observer {
    pub fn new(layout: Layout) -> Self {
        Self {
            reader: Reader::new(layout),
            sources: Sources::new(),
            guard: FileGuard::default(),
            contents: None,
            store_cache: None,
            hypothetical: Vec::new(),
            unmatched_globs: Vec::new(),
        }
    }

    /// Starts afresh for a new config. What git has said is kept, since it is slow to ask again.
    pub fn reconfigure(&mut self, layout: Layout) {
        let old = std::mem::replace(self, Self::new(layout));
        self.sources.commits = old.sources.commits;
    }

    pub fn layout(&self) -> &Layout {
        self.reader.layout()
    }

    /// The repositories of the workspace and of its projects.
    pub fn history(&self) -> &Commits {
        &self.sources.commits.history
    }

    /// The task files, in the order in which their tasks stand on the board.
    pub fn lists(&self) -> &[Arc<List>] {
        self.contents
            .as_ref()
            .map_or(&[], |contents| &contents.lists)
    }

    /// What is wrong in the files and the sources, but holds nothing up.
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        let task_files = self
            .contents
            .iter()
            .flat_map(|contents| contents.task_files());
        self.unmatched_globs
            .iter()
            .chain(self.sources.iter().flat_map(RecordSource::warnings))
            .chain(task_files.flat_map(|(file, _)| &file.diagnostics))
    }

    /// The files besides the layout's whose change should cause another observation.
    pub fn watched_files(&self) -> impl Iterator<Item = PathBuf> {
        self.sources.iter().flat_map(RecordSource::watched_files)
    }

    /// Whether a slow answer is on its way, so that another observation should soon look for it.
    pub fn is_reading(&self) -> bool {
        self.guard.is_waiting_for_git() || self.sources.iter().any(RecordSource::is_reading)
    }

    /// When a source wants to be looked at again, even if nothing else has happened.
    pub fn next_refresh(&self) -> Option<Time> {
        self.sources
            .iter()
            .filter_map(RecordSource::next_refresh)
            .min()
    }

    /// Drops the copies of the store, so that the next observation reads it afresh.
    pub fn forget(&mut self) {
        self.store_cache = None;
        self.sources.commits.history.forget_saving();
    }

    /// Waits for the slow sources, which is best done before the write lock is taken.
    pub fn read_ahead(&mut self, store: &Store, config: &Config) -> Result<()> {
        for source in self.sources.iter_mut() {
            source.read_ahead(store, config, &mut self.reader)?;
        }
        Ok(())
    }

    pub fn add_hypothetical(&mut self, task: Task) -> TaskKey {
        // Real keys are positive. The same words get the same key, so their verdict is remembered.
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

    /// Brings the snapshot up to date, and gives the edits to tasks that no process had seen yet.
    pub fn observe(
        &mut self,
        store: &Transaction,
        config: &Config,
        policy: &Policy,
        snapshot: &mut Snapshot,
        now: Time,
    ) -> Result<UserEdits> {
        let mut observation = self.begin(store, config, policy, snapshot, now)?;
        let mut user_edits = UserEdits::default();
        if observation.changes.files {
            user_edits = self.update_board(&mut observation, snapshot)?;
        }
        observation.changes.task_states = observation.cache.refresh_task_tables(store, snapshot)?;
        read_small_tables(store, config, snapshot, now)?;
        if observation.changes.files {
            let files = observation.files_read(&self.sources, &self.reader);
            self.guard.review_obstacles(&files, snapshot)?;
        }
        self.update_records(&mut observation, snapshot)?;
        self.finish(observation, snapshot)?;
        Ok(user_edits)
    }

    /// Reads the files and git's refs, and works out what has changed since the last observation.
    fn begin<'a>(
        &mut self,
        store: &'a Transaction<'a>,
        config: &'a Config,
        policy: &'a Policy,
        snapshot: &mut Snapshot,
        now: Time,
    ) -> Result<Observation<'a>> {
        let generation = store.get(setting::GENERATION)?;
        let valid_cache = self
            .store_cache
            .take()
            .filter(|cache| cache.generation == generation && !self.guard.has_open_questions());
        let is_reloading = valid_cache.is_none();

        self.sources.commits.history.work_tree =
            WorkTree::before_reading(&self.reader.layout().root, &config.git);
        let (contents, cache) = match valid_cache {
            Some(cache) => (self.reader.read(), cache),
            None => self.read_files_and_store(store, generation, snapshot)?,
        };
        let contents = self.read_matching_refs(store, config, contents)?;
        self.sources.commits.history.save(store, config)?;

        let awaits_task_dates = self.history().undated.is_awaited();
        let changes = Changes {
            store: is_reloading,
            files: is_reloading || awaits_task_dates || self.is_new(&contents),
            task_states: false,
        };
        let observation = Observation {
            store,
            config,
            policy,
            now,
            contents,
            cache,
            changes,
            has_saved: false,
        };
        let timeout = self.history().time_left();
        self.guard.begin(
            &observation.files_read(&self.sources, &self.reader),
            timeout,
        )?;
        Ok(observation)
    }

    /// Empties the snapshot, and reads the files while the store's large tables are loaded. With a
    /// long list these two take most of a command's time, and neither needs the other.
    fn read_files_and_store(
        &mut self,
        store: &Store,
        generation: u64,
        snapshot: &mut Snapshot,
    ) -> Result<(Arc<Contents>, StoreCache)> {
        let reader = &mut self.reader;
        std::thread::scope(|scope| {
            let reading = scope.spawn(|| reader.read());
            *snapshot = Snapshot::default();
            let cache = StoreCache::load(store, generation)?;
            let contents = reading
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok((contents, cache))
        })
    }

    /// Reads the refs that go with `contents`. If git changed anything meanwhile, both are read
    /// again.
    fn read_matching_refs(
        &mut self,
        store: &Store,
        config: &Config,
        mut contents: Arc<Contents>,
    ) -> Result<Arc<Contents>> {
        loop {
            let has_new_text = self.is_new(&contents);
            let history = &mut self.sources.commits.history;
            history.catch_up(store, config, self.reader.layout(), &contents)?;
            let Some(work_tree) = &mut history.work_tree else {
                return Ok(contents);
            };
            let must_read_again = work_tree.must_read_again(has_new_text);
            if !must_read_again {
                return Ok(contents);
            }
            contents = self.reader.read();
        }
    }

    fn is_new(&self, contents: &Arc<Contents>) -> bool {
        self.contents
            .as_ref()
            .is_none_or(|last| !Arc::ptr_eq(last, contents))
    }

    /// Recognises the tasks in the files, and puts them on the board.
    fn update_board(
        &mut self,
        observation: &mut Observation,
        snapshot: &mut Snapshot,
    ) -> Result<UserEdits> {
        let store = observation.store;
        let scan = observation.cache.seen_tasks.update(
            store,
            &observation.contents,
            &mut self.sources.commits.history,
            observation.policy,
            observation.now,
        )?;
        observation.has_saved |= scan.has_changed;
        if scan.has_returned {
            observation.cache.forget_task_tables();
        }

        let mut entries = scan.entries;
        archived_privacy::carry_over(store, &mut entries)?;
        let files = observation.files_read(&self.sources, &self.reader);
        self.guard
            .review_tasks(&files, &mut entries, observation.now)?;
        entries.extend(self.hypothetical.clone());
        snapshot.board.replace(entries);
        snapshot.board.finished_and_deleted =
            store.finished_and_departed(snapshot.board.missing_dependencies())?;
        Ok(scan.user_edits)
    }

    /// Refreshes every source, and numbers the records again if any have changed.
    fn update_records(
        &mut self,
        observation: &mut Observation,
        snapshot: &mut Snapshot,
    ) -> Result<()> {
        let has_changed = self.sources.refresh(&SourceInput {
            store: observation.store,
            config: observation.config,
            contents: &observation.contents,
            snapshot,
            changes: observation.changes,
        })?;
        if !has_changed && !observation.changes.store {
            return Ok(());
        }
        let found = self.sources.records();
        let files = observation.files_read(&self.sources, &self.reader);
        let reviewed = self.guard.review_records(&files, &snapshot.board, &found)?;
        let settle = delta(observation.config.gate.settle);
        let numbers = &mut observation.cache.numbers;
        let (records, has_saved) =
            numbers.assign(observation.store, &reviewed, observation.now, settle)?;
        snapshot.records = records;
        observation.has_saved |= has_saved;
        Ok(())
    }

    /// Lists the blockers, and keeps what the next observation can reuse.
    fn finish(&mut self, mut observation: Observation, snapshot: &mut Snapshot) -> Result<()> {
        let store = observation.store;
        self.guard
            .end(&observation.files_read(&self.sources, &self.reader))?;
        if observation.has_saved {
            observation.cache.advance_generation(store)?;
        }

        let contents = observation.contents;
        let unreadable = contents.unreadable.iter().cloned();
        let mut blockers: Vec<_> = unreadable.map(Blocker::workspace).collect();
        self.unmatched_globs.clear();
        for name in &contents.missing {
            let problem = Diagnostic::about(&name.as_str().into(), NO_SUCH_TASK_FILE);
            // A list that a glob no longer finds was removed. One that is named and missing may
            // only be being saved.
            if is_glob(name) {
                self.unmatched_globs.push(problem);
            } else {
                blockers.push(Blocker::workspace(problem));
            }
        }
        blockers.extend(self.sources.iter().flat_map(RecordSource::blockers));
        blockers.extend(self.guard.blocker().map(Blocker::workspace));
        blockers.extend(store.get(setting::UNWRITABLE)?.map(Blocker::workspace));
        snapshot.blockers = blockers;
        snapshot.main_tips = self
            .history()
            .readable_tips(observation.config, &self.layout().root);

        self.store_cache = Some(observation.cache);
        self.contents = Some(contents);
        Ok(())
    }
}
