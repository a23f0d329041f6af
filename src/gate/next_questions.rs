//! Decides what to ask the judges next. Launches have first claim on the budget.

use foldhash::{HashMap, HashSet};

use super::{
    Gate, PanelSpec,
    batch::{ConfirmBatch, SweepBatch, SweepLimits},
    due::{DueTasks, QuestionDemand},
    likely_duplicates::OpenTasks,
    question::Question,
    reading_list::{Ages, Noting},
};
use crate::model::{RecordNumber, Time};

/// A batch with more older records than this that lack a note waits while another question is
/// open, which may note them. It can then read their rules instead.
const MOST_READ_WHILE_UNNOTED: usize = 200;

#[derive(Debug, Default)]
pub struct NextQuestions {
    /// Each question with the tokens that it may take. Urgent ones come first.
    pub questions: Vec<(Question, u64)>,
    /// An urgent question was left out because it would overspend.
    pub over_budget: bool,
    /// Another question was left out because it would spend what is kept for urgent ones.
    pub is_backlog_over_budget: bool,
    /// A rough count of the input tokens of all the sweeps that are due, whether or not they are
    /// asked now.
    pub tokens_due: u64,
}

impl NextQuestions {
    fn tokens(&self) -> u64 {
        self.questions.iter().map(|(_, cost)| cost).sum()
    }

    fn asks_for_rules(&self) -> bool {
        self.questions.iter().any(|(question, _)| match question {
            Question::Sweep(sweep) => sweep.asks_for_rules(),
            _ => false,
        })
    }
}

/// The questions of one call of [`Gate::next_questions`], while they are being chosen.
struct Round<'a> {
    panel: &'a PanelSpec,
    demand: &'a QuestionDemand<'a>,
    /// The last record whose text has settled.
    settled: RecordNumber,
    open_tasks: OpenTasks<'a>,
    next: NextQuestions,
}

enum Batch<'a> {
    Sweep(SweepBatch<'a>),
    Confirm(ConfirmBatch),
    FirstLook(SweepBatch<'a>),
}

impl Batch<'_> {
    fn is_urgent(&self) -> bool {
        match self {
            Self::Sweep(batch) => batch.is_urgent(),
            Self::Confirm(batch) => batch.is_urgent,
            Self::FirstLook(_) => false,
        }
    }
}

impl<'a> Gate<'a> {
    /// Returns the questions to ask now, within the limits of `demand`.
    pub fn next_questions(&self, demand: &QuestionDemand, now: Time) -> NextQuestions {
        let Some(panel) = &self.policy.panel else {
            return NextQuestions::default();
        };
        let records = &self.snapshot.records;
        let mut round = Round {
            panel,
            demand,
            settled: records.settled_through(now - self.policy.settle),
            open_tasks: OpenTasks::new(self.snapshot),
            next: NextQuestions::default(),
        };
        let due = self.due(panel, demand, round.settled, now);

        let backlog_backoff = self.snapshot.judge_backoffs.backlog.as_ref();
        if backlog_backoff.is_none_or(|backoff| backoff.until <= now) {
            let batches = self.batches(panel, &due);
            round.next.tokens_due = self.tokens_for(&batches);
            let all_fit = self.add_questions(&mut round, batches, demand.backlog_tokens);
            if all_fit {
                return round.next;
            }
            round.next.is_backlog_over_budget = true;
        }

        // Only urgent tasks may spend the rest of the budget, so they take no others along.
        let questions = round.next.questions.iter();
        let asked: HashSet<_> = questions
            .flat_map(|(question, _)| question.tasks())
            .collect();
        let batches = self.batches(panel, &due.urgent_except(&asked));
        let all_fit = self.add_questions(&mut round, batches, demand.tokens);
        round.next.over_budget = !all_fit;
        round.next
    }

    /// Groups the tasks that are due, with the urgent batches first.
    fn batches(&self, panel: &PanelSpec, due: &DueTasks<'a>) -> Vec<Batch<'a>> {
        let confirmations = self.batch_confirmations(panel, due.confirmations.clone());
        let sweeps = self.batch_sweeps(panel, due.sweeps.clone());
        let mut batches: Vec<_> = confirmations.into_iter().map(Batch::Confirm).collect();
        let first_looks = self.batch_sweeps(panel, due.first_looks.clone());
        batches.extend(first_looks.into_iter().map(Batch::FirstLook));
        batches.extend(sweeps.into_iter().map(Batch::Sweep));
        batches.sort_by_key(|batch| !batch.is_urgent());
        batches
    }

    /// Adds a question for each batch that may be asked now. Returns false if it stopped because
    /// the round would have taken more than `budget`.
    fn add_questions(&self, round: &mut Round, batches: Vec<Batch>, budget: u64) -> bool {
        for batch in batches {
            if !batch.is_urgent() && round.next.questions.len() >= round.demand.questions {
                break;
            }
            let tokens_left = budget.saturating_sub(round.next.tokens());
            let question = match batch {
                Batch::Sweep(batch) if self.should_wait_for_notes(round, &batch) => continue,
                Batch::Sweep(batch) => {
                    let limits = SweepLimits {
                        settled: round.settled,
                        tokens: tokens_left,
                        noting: self.noting(round, &batch),
                    };
                    self.sweep(round.panel, batch, &round.open_tasks, limits)
                }
                Batch::FirstLook(batch) => Some(self.first_look(batch)),
                Batch::Confirm(batch) => {
                    Some(batch.into_question(round.panel, self.snapshot.records.last()))
                }
            };
            match question {
                Some((question, cost)) if cost <= tokens_left => {
                    round.next.questions.push((question, cost));
                }
                _ => return false,
            }
        }
        true
    }

    fn noting(&self, round: &Round, batch: &SweepBatch) -> Noting {
        if batch.entries().iter().any(|entry| self.failures(entry) > 0) {
            Noting::Nothing
        } else if round.next.asks_for_rules() {
            Noting::Older
        } else {
            Noting::All
        }
    }

    /// See [`MOST_READ_WHILE_UNNOTED`].
    fn should_wait_for_notes(&self, round: &Round, batch: &SweepBatch) -> bool {
        let may_be_noted = round.next.asks_for_rules() || !round.demand.in_flight.is_empty();
        if batch.is_urgent() || !may_be_noted {
            return false;
        }
        let ages = Ages::of(&batch.entries());
        let unread = self.snapshot.records.after(batch.through()).iter();
        let unnoted =
            unread.filter(|numbered| self.lacks_note(numbered) && ages.is_older(numbered));
        unnoted.count() > MOST_READ_WHILE_UNNOTED
    }

    /// Estimates the input tokens of sweeping these batches up to the last record.
    fn tokens_for(&self, batches: &[Batch]) -> u64 {
        // Many batches start at the same record and have the same age, so each sum is computed once.
        let mut tokens_after = HashMap::default();
        let mut total = 0;
        for batch in batches {
            let Batch::Sweep(batch) = batch else {
                continue;
            };
            let from = batch.through();
            let first = batch.entries()[0];
            let start = (from, first.opened, first.records_before);
            let unread_tokens: u64 = *tokens_after.entry(start).or_insert_with(|| {
                let ages = Ages::of(&[first]);
                let unread = self.snapshot.records.after(from).iter();
                unread
                    .map(|numbered| self.tokens_to_read(numbered, &ages))
                    .sum()
            });
            total += unread_tokens + batch.task_tokens();
        }
        total
    }
}
