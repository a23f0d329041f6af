//! Decides which tasks are due for a sweep, and which for a confirmation.

use foldhash::{HashMap, HashSet};

use super::{Gate, PanelSpec, is_judged, sweep::MOST_SWEPT, verdict};
use crate::model::{Entry, RecordNumber, TaskIx, TaskKey, Time, VerdictCache};

/// New tasks count as equally old if they are within about this many records of each other.
const RECORDS_PER_AGE: usize = 200;

/// A moment, and the newest record that existed at that moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Watermark {
    pub at: Time,
    pub through: RecordNumber,
}

/// Who is waiting for the judges, and what may be spent.
pub struct QuestionDemand<'a> {
    /// Tasks that wait only for the gate, and how far each must be checked.
    pub urgent: &'a HashMap<TaskKey, Watermark>,
    /// Only the urgent tasks are of interest.
    pub only_urgent: bool,
    /// Every task written by then is to be brought up to date.
    pub catch_up: Option<Watermark>,
    /// Tasks in questions that have not been answered yet.
    pub in_flight: &'a HashSet<TaskKey>,
    /// How many questions may be asked. Urgent ones are asked even beyond this.
    pub questions: usize,
    /// How many tokens all the questions together may take.
    pub tokens: u64,
    /// The same, if any of them is about a task that is not urgent. It is less, so that the backlog
    /// never spends what the launches need.
    pub backlog_tokens: u64,
}

/// A task that is due for a question.
#[derive(Clone, Copy)]
pub(super) struct Due<'a> {
    pub entry: &'a Entry,
    pub verdict_cache: Option<&'a VerdictCache>,
    pub urgent: bool,
    /// For a new task, how many records are newer than it, in steps of [`RECORDS_PER_AGE`]. They
    /// are read in full, so an older task makes its batch dearer.
    pub age: usize,
}

impl Due<'_> {
    /// The last record that the task has been checked against.
    pub fn through(&self) -> RecordNumber {
        self.verdict_cache
            .map_or(0, |verdict_cache| verdict_cache.through)
    }

    /// Whether this revision of the task has yet to complete its first sweep.
    pub fn is_new(&self) -> bool {
        self.verdict_cache
            .is_none_or(|verdict_cache| verdict_cache.duplicates.is_none())
    }
}

#[derive(Default)]
pub(super) struct DueTasks<'a> {
    pub sweeps: Vec<Due<'a>>,
    pub confirmations: Vec<Due<'a>>,
    /// New tasks whose verdicts are not needed yet. A judge looks at them without any records, so
    /// that the author of a vague one is asked while they are still at the desk.
    pub first_looks: Vec<Due<'a>>,
}

impl DueTasks<'_> {
    /// Returns the urgent tasks, without those that have been `asked` about.
    pub fn urgent_except(&self, asked: &HashSet<TaskKey>) -> Self {
        let is_left = |due: &Due| due.urgent && !asked.contains(&due.entry.key);
        Self {
            sweeps: self.sweeps.iter().copied().filter(is_left).collect(),
            confirmations: self.confirmations.iter().copied().filter(is_left).collect(),
            first_looks: Vec::new(),
        }
    }
}

impl<'a> Gate<'a> {
    /// Returns the tasks that are due for a question. `settled` is the last record whose text has
    /// settled.
    pub(super) fn due(
        &self,
        panel: &PanelSpec,
        demand: &QuestionDemand,
        settled: RecordNumber,
        now: Time,
    ) -> DueTasks<'a> {
        let snapshot = self.snapshot;
        let records = &snapshot.records;
        let last_human_edit = records
            .after(records.last_human_record() - 1)
            .first()
            .and_then(|numbered| numbered.edited_at);
        let mut due_tasks = DueTasks::default();
        // These tasks are new, but nothing needs their verdicts yet.
        let mut optional = Vec::new();
        let mut ages = HashMap::default();
        for (index, entry) in snapshot.board.iter() {
            let reservation = demand.urgent.get(&entry.key);
            if demand.only_urgent && reservation.is_none() {
                continue;
            }
            if demand.in_flight.contains(&entry.key) || !self.may_ask(index, panel, now) {
                continue;
            }
            let is_running = snapshot.jobs.contains_key(&entry.key);
            let verdict_cache = verdict::verdict_cache(snapshot, self.policy, entry);
            let mut due = Due {
                entry,
                verdict_cache,
                urgent: reservation.is_some() || is_running,
                age: 0,
            };
            if due.is_new() {
                let written = (entry.opened, entry.records_before);
                due.age = *ages.entry(written).or_insert_with(|| self.age_of(entry));
            }

            // Each reason to check the task needs it checked up to some record. A new task waits
            // for a launch, for a scheduled scan, or for a decision that was written after it.
            let catch_up = demand
                .catch_up
                .filter(|watermark| !due.is_new() || entry.edited_at <= Some(watermark.at));
            let for_demand = reservation
                .copied()
                .or(catch_up)
                .map(|watermark| watermark.through);
            let for_job = is_running.then_some(settled);
            let follows_decisions = !due.is_new() || entry.edited_at < last_human_edit;
            let for_decision = follows_decisions.then(|| records.last_human_record());
            let needed = for_demand.max(for_job).max(for_decision);

            if due.is_new() {
                match needed {
                    None => optional.push(due),
                    // A sweep before the needed records have settled would only have to be
                    // repeated.
                    Some(needed) if needed.min(records.last()) > settled => {}
                    Some(_) => due_tasks.sweeps.push(due),
                }
            } else if needed.is_some_and(|needed| due.through() < needed.min(settled)) {
                due_tasks.sweeps.push(due);
            } else if let Some(verdict_cache) = verdict_cache
                && self.decide(entry, panel, verdict_cache).is_none()
            {
                due_tasks.confirmations.push(due);
            }
        }

        // The standing rules are read for a new task anyway, so other new tasks fill up its batch.
        let new = due_tasks.sweeps.iter().filter(|due| due.is_new());
        let oldest = new.clone().map(|due| due.age).max();
        let new_count = new.count();
        let mut free_places = new_count.next_multiple_of(MOST_SWEPT) - new_count;
        for due in optional {
            if free_places > 0 && Some(due.age) <= oldest {
                free_places -= 1;
                due_tasks.sweeps.push(due);
            } else if due.verdict_cache.is_none() {
                due_tasks.first_looks.push(due);
            }
        }
        // Confirmations wait for the sweeps to end, so that more of them share a question.
        if !due_tasks.sweeps.is_empty() {
            due_tasks.confirmations.retain(|due| due.urgent);
        }
        due_tasks
    }

    /// See [`Due::age`].
    fn age_of(&self, entry: &Entry) -> usize {
        let records = self.snapshot.records.all().iter();
        let newer = records.filter(|numbered| !entry.is_newer_than(numbered));
        newer.count() / RECORDS_PER_AGE
    }

    /// Whether the judges can be asked about this task now, and their answer could matter.
    pub(super) fn may_ask(&self, index: TaskIx, panel: &PanelSpec, now: Time) -> bool {
        let entry = &self.snapshot.board[index];
        is_judged(self.snapshot, entry)
            && !self.is_no_task(entry)
            && entry.edited_at <= Some(now - self.policy.settle)
            && self
                .snapshot
                .judge_backoffs
                .of(entry.key)
                .is_none_or(|backoff| backoff.until <= now)
            && self.too_long(entry, panel).is_none()
            && !self
                .by_code(index)
                .any(|finding| finding.verdict.is_stale())
    }
}
