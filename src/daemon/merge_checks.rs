//! Has each checkout asked about its unmerged branches: when the question or its branches change, and once a minute.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use foldhash::HashSet;
use tokio::task::JoinSet;

use super::Completion;
use crate::{
    execute,
    model::{Digest, TaskKey, Time},
    session::Session,
    worktree::{Checkout, MergeQuery, MergeReport},
};

const INTERVAL: TimeDelta = TimeDelta::minutes(1);

#[derive(Default)]
pub(super) struct MergeChecks {
    asked: BTreeMap<Checkout, Asked>,
    /// What this pass would ask each checkout.
    wanted: BTreeMap<Checkout, Question>,
}

#[derive(Default, PartialEq)]
struct Question {
    query: MergeQuery,
    /// Names the state of the checkout's branches, if it is on this machine.
    stamp: Option<Digest>,
}

#[derive(Default)]
struct Asked {
    question: Question,
    at: Time,
    seen: String,
    is_awaited: bool,
    /// The `stamp` of the last question that has been answered, if any has.
    answered_stamp: Option<Option<Digest>>,
}

impl MergeChecks {
    /// Works out this pass's questions. Gives the tasks whose checkout has not answered since its branches last moved.
    pub fn prepare(&mut self, session: &Session) -> HashSet<TaskKey> {
        let mut awaiting_merge_check = HashSet::default();
        self.wanted.clear();
        for (checkout, query) in execute::merge_queries(session) {
            let stamp = execute::stamp_of(session, &checkout);
            if self
                .asked
                .get(&checkout)
                .and_then(|last| last.answered_stamp)
                != Some(stamp)
            {
                awaiting_merge_check.extend(query.tasks());
            }
            self.wanted.insert(checkout, Question { query, stamp });
        }
        awaiting_merge_check
    }

    pub fn ask(&mut self, session: &Session, completions: &mut JoinSet<Completion>) {
        let wanted = std::mem::take(&mut self.wanted);
        self.asked
            .retain(|checkout, last| last.is_awaited || wanted.contains_key(checkout));
        for (checkout, question) in wanted {
            let last = self.asked.entry(checkout.clone()).or_default();
            let is_due = last.question != question || (session.now() - last.at).abs() >= INTERVAL;
            if is_due && !last.is_awaited {
                let answer = execute::start_merge_check(
                    session,
                    checkout,
                    question.query.clone(),
                    &last.question.query,
                    &last.seen,
                );
                *last = Asked {
                    question,
                    at: session.now(),
                    seen: String::new(),
                    is_awaited: true,
                    ..*last
                };
                completions.spawn(async { Completion::MergeReport(answer.await) });
            }
        }
    }

    /// Called in the transaction that stores an answer. Nothing more is asked until that has been committed.
    pub fn answered(&mut self, report: &MergeReport) {
        if let Some(last) = self.asked.get_mut(&report.checkout) {
            last.seen = report.seen().into();
            last.is_awaited = false;
            last.answered_stamp = Some(last.question.stamp);
        }
    }
}
