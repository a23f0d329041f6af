//! Decides what to ask the judges next, in as few tokens as full coverage allows.

use foldhash::{HashMap, HashSet};

use super::{
    Confirmation, Gate, PanelSpec, Sweep, TaskAnswer,
    batch::{self, MOST_SWEPT},
    confirm::{Accused, record_tokens},
    is_watched,
    prompt::{self, Room, TaskCells},
    verdict,
};
use crate::model::{
    DecidedBy, Entry, Finding, RecordNumber, TaskIx, TaskKey, Time, Verdict, VerdictCache,
    estimate_tokens,
};

/// A moment, and the newest record that counts from it.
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
    /// How many questions may be asked, besides urgent ones.
    pub questions: usize,
    pub tokens: u64,
}

#[derive(Debug)]
pub enum Question {
    Sweep(Sweep),
    Confirm(Confirmation),
    /// Nothing that is new may be shown, so the tasks advance without a call.
    Moot(Vec<TaskAnswer>),
}

impl Question {
    pub fn tasks(&self) -> Vec<TaskKey> {
        match self {
            Self::Sweep(sweep) => sweep.subjects.iter().map(|subject| subject.key).collect(),
            Self::Confirm(confirmation) => {
                confirmation.subjects().map(|subject| subject.key).collect()
            }
            Self::Moot(answered) => answered.iter().map(|answered| answered.task).collect(),
        }
    }
}

#[derive(Debug, Default)]
pub struct NextQuestions {
    /// Each with the tokens that it may take. Urgent ones come first.
    pub questions: Vec<(Question, u64)>,
    /// A question was left out because it would overspend.
    pub over_budget: bool,
    /// A rough count of the input tokens for all the sweeping that is due, asked now or not.
    pub tokens_due: u64,
}

/// A task that is due for a question.
pub(super) struct Due<'a> {
    pub entry: &'a Entry,
    pub verdict_cache: Option<&'a VerdictCache>,
    pub urgent: bool,
}

enum Batch<'a> {
    Sweep(Vec<(Due<'a>, TaskCells)>),
    Confirm(Vec<Accused>),
}

impl Due<'_> {
    pub fn through(&self) -> RecordNumber {
        self.verdict_cache
            .map_or(0, |verdict_cache| verdict_cache.through)
    }

    pub fn is_new(&self) -> bool {
        self.verdict_cache
            .is_none_or(|verdict_cache| verdict_cache.duplicates.is_none())
    }
}

impl<'a> Gate<'a> {
    pub fn next_questions(&self, demand: &QuestionDemand, now: Time) -> NextQuestions {
        let mut next_questions = NextQuestions::default();
        let Some(panel) = &self.policy.panel else {
            return next_questions;
        };
        let settled = self
            .snapshot
            .records
            .settled_through(now - self.policy.settle);
        let (sweeps, confirmations) = self.due(panel, demand, settled, now);
        let (mut tokens, mut questions) = (demand.tokens, demand.questions);

        let sweeps = self.batch_sweeps(panel, sweeps);
        next_questions.tokens_due = self.tokens_for(&sweeps);

        let confirmations = self.batch_confirmations(panel, confirmations).into_iter();
        let mut batches: Vec<_> = confirmations
            .map(|(urgent, accused)| (urgent, Batch::Confirm(accused)))
            .collect();
        batches.extend(
            sweeps
                .into_iter()
                .map(|batch| (batch.iter().any(|(due, _)| due.urgent), Batch::Sweep(batch))),
        );
        batches.sort_by_key(|(urgent, _)| !urgent);
        for (urgent, batch) in batches {
            if next_questions.over_budget || !(urgent || questions > 0) {
                break;
            }
            let question = match batch {
                Batch::Sweep(batch) => self.sweep(panel, batch, settled, tokens),
                Batch::Confirm(accused) => Some(batch::confirmation(
                    panel,
                    accused,
                    self.snapshot.records.last(),
                )),
            };
            match question.filter(|(_, cost)| *cost <= tokens) {
                Some((question, cost)) => {
                    (tokens, questions) = (tokens - cost, questions.saturating_sub(1));
                    next_questions.questions.push((question, cost));
                }
                None => next_questions.over_budget = true,
            }
        }
        next_questions
    }

    fn tokens_for(&self, sweeps: &[Vec<(Due, TaskCells)>]) -> u64 {
        let mut log_tokens_after = HashMap::default();
        let tokens = sweeps.iter().map(|batch| {
            let from = batch
                .iter()
                .map(|(due, _)| due.through())
                .min()
                .unwrap_or(0);
            let unread = || {
                self.snapshot
                    .records
                    .after(from)
                    .iter()
                    .map(record_tokens)
                    .sum::<u64>()
            };
            *log_tokens_after.entry(from).or_insert_with(unread)
                + batch.iter().map(|(_, cells)| cells.tokens()).sum::<u64>()
        });
        tokens.sum()
    }

    /// The tasks that are due for a sweep, and those that are due for confirmation.
    fn due(
        &self,
        panel: &PanelSpec,
        demand: &QuestionDemand,
        settled: RecordNumber,
        now: Time,
    ) -> (Vec<Due<'a>>, Vec<Due<'a>>) {
        let (snapshot, records) = (self.snapshot, &self.snapshot.records);
        let decided = records
            .after(records.last_human_record() - 1)
            .first()
            .and_then(|numbered| numbered.edited_at);
        let (mut sweeps, mut confirmations, mut riders) = (Vec::new(), Vec::new(), Vec::new());
        for (index, entry) in snapshot.board.iter() {
            let offer = demand.urgent.get(&entry.key);
            if (demand.only_urgent && offer.is_none())
                || demand.in_flight.contains(&entry.key)
                || !self.may_ask(index, panel, now)
            {
                continue;
            }
            let is_running = snapshot.jobs.contains_key(&entry.key);
            let verdict_cache = verdict::verdict_cache(snapshot, self.policy, entry);
            let due = Due {
                entry,
                verdict_cache,
                urgent: offer.is_some() || is_running,
            };
            let catch_up = demand
                .catch_up
                .filter(|watermark| !due.is_new() || entry.edited_at <= Some(watermark.at));
            // A new task waits for a launch, a scheduled pass or a decision that came after it.
            let decision =
                (!due.is_new() || entry.edited_at < decided).then(|| records.last_human_record());
            let needs = [
                offer
                    .copied()
                    .or(catch_up)
                    .map(|watermark| watermark.through),
                is_running.then_some(settled),
                decision,
            ];
            match needs.into_iter().flatten().max() {
                // Sweeping before the needed records have settled would only have to be done again.
                Some(needed) if due.is_new() && needed.min(records.last()) > settled => {}
                Some(needed) if due.is_new() || due.through() < needed.min(settled) => {
                    sweeps.push(due)
                }
                None if due.is_new() => riders.push(due),
                _ if verdict_cache.is_some_and(|verdict_cache| {
                    self.decide(entry, panel, verdict_cache).is_none()
                }) =>
                {
                    confirmations.push(due)
                }
                _ => {}
            }
        }
        // The whole log is read for a new task anyway, so other new tasks fill its batch.
        let new = sweeps.iter().filter(|due| due.is_new()).count();
        sweeps.extend(
            riders
                .into_iter()
                .take(new.next_multiple_of(MOST_SWEPT) - new),
        );
        // Suspects wait for the sweeps to end, so that they are confirmed together.
        if !sweeps.is_empty() {
            confirmations.retain(|due| due.urgent);
        }
        (sweeps, confirmations)
    }

    fn may_ask(&self, index: TaskIx, panel: &PanelSpec, now: Time) -> bool {
        let entry = &self.snapshot.board[index];
        is_watched(self.snapshot, entry)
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

    /// The finding for a task that the judge could read only in part.
    pub(super) fn too_long(&self, entry: &Entry, panel: &PanelSpec) -> Option<Finding> {
        let (task, room) = (&entry.task, Room::within(panel.context_tokens).tasks);
        let tokens = estimate_tokens(&task.title) + estimate_tokens(&task.notes);
        (tokens + tokens / 8 + prompt::CONFIRM_REPLY_TOKENS > room).then(|| {
            let reason =
                format!("its {tokens} tokens are too many for the judge; shorten it, or raise the judge's `context`");
            Finding::new(Verdict::Unchecked, DecidedBy::Judge, reason)
        })
    }
}
