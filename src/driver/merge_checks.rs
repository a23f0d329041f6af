//! Decides when each checkout is asked about its unmerged branches: when the query or the
//! checkout's branches have changed, and once a minute.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use foldhash::HashSet;
use futures_util::future::BoxFuture;

use crate::{
    execute,
    model::{Digest, TaskKey, Time},
    session::Session,
    worktree::{Checkout, MergeQuery, MergeReport},
};

const INTERVAL: TimeDelta = TimeDelta::minutes(1);

#[derive(Default)]
pub(super) struct MergeChecks {
    last_checks: BTreeMap<Checkout, LastCheck>,
    /// What the current pass would ask each checkout.
    wanted: BTreeMap<Checkout, Request>,
}

/// Names the state of a checkout's branches. A checkout on another machine has none.
type Stamp = Option<Digest>;

#[derive(Clone, Default, PartialEq)]
struct Request {
    query: MergeQuery,
    stamp: Stamp,
}

#[derive(Default)]
struct LastCheck {
    request: Request,
    started: Time,
    /// What the checkout said that it looked at. The next check skips what is still the same.
    seen: String,
    is_in_flight: bool,
    /// The last request that was answered, if any has been.
    answered: Option<Request>,
}

impl MergeChecks {
    /// Works out this pass's requests. Returns the tasks whose checkout has not answered about
    /// their work since its branches last moved.
    pub fn prepare(&mut self, session: &Session) -> HashSet<TaskKey> {
        let mut awaiting_merge_check = HashSet::default();
        self.wanted.clear();
        for (checkout, query) in execute::merge_queries(session) {
            let stamp = execute::stamp_of(session, &checkout);
            let last = self.last_checks.get(&checkout);
            let answered = last.and_then(|last| last.answered.as_ref());
            let answered = answered.filter(|answered| answered.stamp == stamp);
            awaiting_merge_check
                .extend(query.tasks_new_to(answered.map(|answered| &answered.query)));
            self.wanted.insert(checkout, Request { query, stamp });
        }
        awaiting_merge_check
    }

    /// The checks to make now, out of those that [`Self::prepare`] found to be wanted.
    pub fn take_due(&mut self, session: &Session) -> Vec<BoxFuture<'static, MergeReport>> {
        let wanted = std::mem::take(&mut self.wanted);
        self.last_checks
            .retain(|checkout, last| last.is_in_flight || wanted.contains_key(checkout));

        let mut checks: Vec<BoxFuture<'static, MergeReport>> = Vec::new();
        for (checkout, request) in wanted {
            let last = self.last_checks.entry(checkout.clone()).or_default();
            let is_due =
                last.request != request || (session.now() - last.started).abs() >= INTERVAL;
            if !is_due || last.is_in_flight {
                continue;
            }
            checks.push(Box::pin(execute::start_merge_check(
                session,
                checkout,
                request.query.clone(),
                &last.request.query,
                &last.seen,
            )));
            *last = LastCheck {
                request,
                started: session.now(),
                seen: String::new(),
                is_in_flight: true,
                answered: last.answered.take(),
            };
        }
        checks
    }

    pub fn note_report(&mut self, report: &MergeReport) {
        if let Some(last) = self.last_checks.get_mut(&report.checkout) {
            last.seen = report.seen().into();
            last.is_in_flight = false;
            last.answered = Some(last.request.clone());
        }
    }

    pub fn is_in_flight(&self) -> bool {
        self.last_checks.values().any(|last| last.is_in_flight)
    }
}
