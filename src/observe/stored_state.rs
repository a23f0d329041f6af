//! Reads the store's part of a snapshot: the large tables through a cache, the small ones whole.

use super::{Result, record_numbers::Numbers, tasks::SeenTasks};
use crate::{
    clock,
    config::Config,
    model::{Snapshot, Time},
    probe,
    store::{Store, Transaction, setting},
};

/// Our copies of the store's large tables.
pub(super) struct StoreCache {
    /// The copies are valid for as long as the store has this generation.
    pub generation: u64,
    pub seen_tasks: SeenTasks,
    pub numbers: Numbers,
    /// The snapshot has the rows of these tables up to these versions.
    task_states_version: i64,
    verdict_caches_version: i64,
    rule_notes_version: i64,
}

impl StoreCache {
    pub fn load(store: &Store, generation: u64) -> Result<Self> {
        Ok(Self {
            generation,
            seen_tasks: SeenTasks::load(store)?,
            numbers: Numbers::load(store)?,
            task_states_version: 0,
            verdict_caches_version: 0,
            rule_notes_version: 0,
        })
    }

    /// Reads the task states, verdict caches and rule notes that were written since the last call.
    /// It says whether there were any task states among them.
    pub fn refresh_task_tables(&mut self, store: &Store, snapshot: &mut Snapshot) -> Result<bool> {
        let version_before = self.task_states_version;
        store.refresh_task_states(&mut snapshot.task_states, &mut self.task_states_version)?;
        store.refresh_verdict_caches(
            &mut snapshot.verdict_caches,
            &mut self.verdict_caches_version,
        )?;
        store.refresh_rule_notes(&mut snapshot.rule_notes, &mut self.rule_notes_version)?;
        Ok(self.task_states_version != version_before)
    }

    /// Has the next refresh read every row, since those of a departed task were left out.
    pub fn forget_task_tables(&mut self) {
        self.task_states_version = 0;
        self.verdict_caches_version = 0;
    }

    /// Tells other processes that their copies are out of date.
    pub fn advance_generation(&mut self, store: &Transaction) -> Result<()> {
        self.generation += 1;
        Ok(store.set(setting::GENERATION, &self.generation)?)
    }
}

/// Reads what is small enough to be read afresh in every observation.
pub(super) fn read_small_tables(
    store: &Store,
    config: &Config,
    snapshot: &mut Snapshot,
    now: Time,
) -> Result<()> {
    snapshot.probe_answers = store.get(setting::PROBE_ANSWERS)?;
    // An answer counts only while the config has the very probe that gave it.
    snapshot.probe_answers.retain(|name, answer| {
        config
            .probes()
            .any(|probe| probe.name == *name && probe::digest(probe) == answer.probe)
    });
    snapshot.jobs = store.live_jobs()?;
    snapshot.queues = store.get(setting::MERGE_QUEUES)?;
    snapshot.proposals = store.waiting_proposals()?;
    snapshot.edits = store.edits()?;
    snapshot.judge_backoffs = store.get(setting::JUDGE_BACKOFFS)?;
    snapshot.paused = store.get(setting::PAUSED)?;
    snapshot.health = store.get(setting::NODE_HEALTH)?;
    snapshot.spent.clear();
    if config.has_budgets() {
        snapshot.spent = store.spent(clock::last_midnight(now)..clock::next_midnight(now))?;
    }
    Ok(())
}
