//! Decides what to ask the judges next, in as few tokens as full coverage allows.

use foldhash::HashMap;

use super::{
    Gate,
    batch::{ConfirmBatch, SweepBatch},
    confirm::record_tokens,
    due::QuestionDemand,
    question::Question,
};
use crate::model::Time;

#[derive(Debug, Default)]
pub struct NextQuestions {
    /// Each question with the tokens that it may take. Urgent ones come first.
    pub questions: Vec<(Question, u64)>,
    /// A question was left out because it would overspend.
    pub over_budget: bool,
    /// A rough count of the input tokens of all the sweeps that are due, whether or not they are
    /// asked now.
    pub tokens_due: u64,
}

enum Batch<'a> {
    Sweep(SweepBatch<'a>),
    Confirm(ConfirmBatch),
}

impl Batch<'_> {
    fn is_urgent(&self) -> bool {
        match self {
            Self::Sweep(batch) => batch.is_urgent(),
            Self::Confirm(batch) => batch.is_urgent,
        }
    }
}

impl Gate<'_> {
    /// Returns the questions to ask now, within the limits of `demand`.
    pub fn next_questions(&self, demand: &QuestionDemand, now: Time) -> NextQuestions {
        let mut next_questions = NextQuestions::default();
        let Some(panel) = &self.policy.panel else {
            return next_questions;
        };
        let records = &self.snapshot.records;
        let settled = records.settled_through(now - self.policy.settle);
        let due = self.due(panel, demand, settled, now);
        let sweeps = self.batch_sweeps(panel, due.sweeps);
        let confirmations = self.batch_confirmations(panel, due.confirmations);
        next_questions.tokens_due = self.tokens_for(&sweeps);

        let mut batches: Vec<_> = confirmations.into_iter().map(Batch::Confirm).collect();
        batches.extend(sweeps.into_iter().map(Batch::Sweep));
        batches.sort_by_key(|batch| !batch.is_urgent());

        let mut tokens_left = demand.tokens;
        for batch in batches {
            if !batch.is_urgent() && next_questions.questions.len() >= demand.questions {
                break;
            }
            let question = match batch {
                Batch::Sweep(batch) => self.sweep(panel, batch, settled, tokens_left),
                Batch::Confirm(batch) => Some(batch.into_question(panel, records.last())),
            };
            let Some((question, cost)) = question.filter(|(_, cost)| *cost <= tokens_left) else {
                next_questions.over_budget = true;
                break;
            };
            tokens_left -= cost;
            next_questions.questions.push((question, cost));
        }
        next_questions
    }

    /// Estimates the input tokens of sweeping these batches up to the last record.
    fn tokens_for(&self, sweeps: &[SweepBatch]) -> u64 {
        // Many batches start at the same record, so each sum is computed once.
        let mut tokens_after = HashMap::default();
        let mut total = 0;
        for batch in sweeps {
            let from = batch.through();
            let unread_tokens: u64 = *tokens_after.entry(from).or_insert_with(|| {
                let unread = self.snapshot.records.after(from);
                unread.iter().map(record_tokens).sum::<u64>()
            });
            total += unread_tokens + batch.task_tokens();
        }
        total
    }
}
