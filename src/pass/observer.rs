//! Reads the files and the store into a snapshot, redoing only what has changed since the last time.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{Result, history::History, opening, policy::delta, records::Numbers};
use crate::{
    config::Config,
    gate,
    markdown::TaskFile,
    model::{
        Board, Diagnostic, Entry, Snapshot, Status, Task, TaskKey, Time,
        identity::{Seen, Sighting, identify},
    },
    probe,
    store::{Store, setting},
    workspace::{Contents, Layout, List, Reader, is_glob},
};

pub(super) struct Observer {
    reader: Reader,
    pub history: History,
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
    sightings: Vec<Sighting>,
    numbers: Numbers,
    standings_version: i64,
    memories_version: i64,
}

impl Observer {
    pub fn new(layout: Layout) -> Self {
        Self {
            reader: Reader::new(layout),
            history: History::default(),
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
        let files = self.contents.iter().flat_map(|contents| task_files(contents));
        self.missing.iter().chain(files.flat_map(|(file, _)| &file.diagnostics))
    }

    pub fn has_seen_tasks_in(&self, file: &str) -> bool {
        self.copies.iter().flat_map(|copies| &copies.sightings).any(|known| *known.file == *file)
    }

    pub fn forget(&mut self) {
        self.copies = None;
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

    pub fn observe(
        &mut self,
        store: &Store,
        config: &Config,
        policy: &gate::Policy,
        snapshot: &mut Snapshot,
        now: Time,
    ) -> Result<()> {
        let generation = store.get(setting::GENERATION)?;
        let current = self.copies.take().filter(|copies| copies.generation == generation);
        let is_reloaded = current.is_none();
        let (contents, mut copies) = match current {
            Some(copies) => (self.reader.read(), copies),
            // With a long list these two take most of a command's time, and neither needs the other.
            None => std::thread::scope(|scope| {
                let reading = scope.spawn(|| self.reader.read());
                *snapshot = Snapshot::default();
                let (sightings, numbers) = (store.sightings()?, Numbers::load(store)?);
                let copies = Copies { generation, sightings, numbers, standings_version: 0, memories_version: 0 };
                Result::Ok((reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), copies))
            })?,
        };
        let has_new_history = self.history.observe(store, config, self.reader.layout(), &contents)?;
        let board_is_stale = is_reloaded || self.contents.as_ref().is_none_or(|last| !Arc::ptr_eq(last, &contents));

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

        let mut has_written = false;
        if board_is_stale {
            let (mut entries, sighted) =
                sight(store, &contents, &self.history, &mut copies.sightings, policy.settle, now)?;
            entries.extend(self.supposed.clone());
            let finished = copies.sightings.iter().filter(|known| known.gone.is_some() && known.status == Status::Done);
            snapshot.board = Board::new(entries, finished.map(|known| known.id.as_str()));
            has_written |= sighted;
        }
        if board_is_stale || has_new_history || !same_answers || standings_version != copies.standings_version {
            let records = super::records::gather(snapshot, &contents, &self.history, &policy.probes);
            let (log, numbered) = copies.numbers.assign(store, records, now, delta(config.gate.settle))?;
            snapshot.log = log;
            has_written |= numbered;
        }
        if has_written {
            copies.advance(store)?;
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
            .chain(store.get(setting::UNWRITABLE)?)
            .collect();
        (self.copies, self.contents) = (Some(copies), Some(contents));
        Ok(())
    }

    /// Called when judges are about to pass over the numbers of absent records. One that returns must then be new.
    pub fn release_absent_numbers(&mut self, store: &Store) -> Result<()> {
        if let Some(copies) = &mut self.copies
            && copies.numbers.release_absent(store)?
        {
            copies.advance(store)?;
        }
        Ok(())
    }
}

const MISSING: &str =
    "there is no such task file; run `autopilot init`, name the workspace with -C, or set `tasks` under [files]";

impl Copies {
    /// Tells other processes that their copies are out of date.
    fn advance(&mut self, store: &Store) -> Result<()> {
        self.generation += 1;
        Ok(store.set(setting::GENERATION, &self.generation)?)
    }
}

/// Each list, then each archive, with whether it is one.
fn task_files(contents: &Contents) -> impl Iterator<Item = (&TaskFile, bool)> + Clone {
    let lists = contents.lists.iter().map(|list| (&list.parsed, false));
    lists.chain(contents.archives.iter().map(|archive| (&archive.list, true)))
}

/// Recognises the tasks in the files, and saves what has changed about them. Also says whether anything has.
fn sight(
    store: &Store,
    contents: &Contents,
    history: &History,
    known: &mut Vec<Sighting>,
    settle: TimeDelta,
    now: Time,
) -> Result<(Vec<Entry>, bool)> {
    let seen: Vec<_> = task_files(contents).flat_map(|(file, _)| Seen::all(&file.tasks)).collect();
    let found = identify(known, &seen);
    let (vouched, mut last_key) = (store.vouched()?, store.get(setting::LAST_TASK_KEY)?);
    let records_before = store.get(setting::LAST_RECORD_NUMBER)?;
    let (mut is_present, mut changed, mut places) =
        (vec![false; known.len()], Vec::new(), Vec::with_capacity(seen.len()));
    for (seen, found) in seen.iter().zip(found) {
        let place = found.unwrap_or(known.len());
        places.push(place);
        match found {
            Some(at) => {
                is_present[at] = true;
                let Some(sighting) = seen.after(&known[at], now, settle) else { continue };
                known[at] = sighting;
            }
            None => {
                last_key += 1;
                known.push(seen.first(TaskKey(last_key), records_before, now));
            }
        }
        known[place].typed.take_if(|_| vouched.contains(&seen.task.revision));
        changed.push(place);
    }
    for at in (0..is_present.len()).filter(|&at| !is_present[at]) {
        if known[at].gone.is_none() {
            known[at].gone = Some(now);
            changed.push(at);
        }
    }
    // A task that appears while `HEAD` stays where it was is in no commit.
    let is_undated = |&(seen, &at): &(&Seen, &usize)| {
        history.has_moved() && at >= is_present.len() && known[at].opened.is_none() && !seen.task.status.is_closed()
    };
    let (undated, at): (Vec<_>, Vec<_>) =
        seen.iter().zip(&places).filter(is_undated).map(|(seen, &at)| (seen.task, at)).unzip();
    for (at, opened) in at.into_iter().zip(opening::dates(history, contents, &undated)) {
        known[at].opened = opened;
    }
    if !changed.is_empty() || last_key == 0 {
        store.save_sightings(changed.iter().map(|&at| &known[at]))?;
        store.set(setting::LAST_TASK_KEY, &last_key)?;
    }

    let mut entries = Vec::with_capacity(seen.len());
    for (file, archived) in task_files(contents) {
        let file_start = entries.len();
        entries.extend(file.tasks.iter().zip(&places[file_start..]).map(|(task, &at)| {
            let Sighting { key, opened, typed, untouched_since, was_closed, records_before, .. } = known[at];
            Entry {
                key,
                task: task.clone(),
                file_start,
                archived,
                opened,
                typed,
                untouched_since,
                was_closed,
                records_before,
            }
        }));
    }
    Ok((entries, !changed.is_empty()))
}
