//! Decides when each node is asked to hand over or remove its copies of finished branches: when the
//! requests have changed, and once a minute.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use futures_util::future::BoxFuture;

use crate::{
    execute::{self, CopyReport, CopyRequest},
    model::Time,
    session::Session,
};

const INTERVAL: TimeDelta = TimeDelta::minutes(1);
/// Each such failure is logged, and may have cost a large pack.
const INTERVAL_AFTER_TROUBLE: TimeDelta = TimeDelta::hours(1);

/// The last round with each node, by its name.
#[derive(Default)]
pub(super) struct NodeCopies(BTreeMap<String, LastRound>);

struct LastRound {
    requests: Vec<CopyRequest>,
    started: Time,
    interval: TimeDelta,
    is_in_flight: bool,
}

impl NodeCopies {
    pub fn take_due(&mut self, session: &Session) -> Vec<BoxFuture<'static, CopyReport>> {
        let wanted = execute::copy_requests(session);
        self.0
            .retain(|node, last| last.is_in_flight || wanted.contains_key(node));

        let mut rounds: Vec<BoxFuture<'static, CopyReport>> = Vec::new();
        for (node, requests) in wanted {
            let is_due = self.0.get(&node).is_none_or(|last| {
                let is_old = (session.now() - last.started).abs() >= last.interval;
                let has_new = requests.iter().any(|new| !last.requests.contains(new));
                !last.is_in_flight && (is_old || has_new)
            });
            if !is_due {
                continue;
            }
            let round = execute::start_copy_requests(session, node.clone(), requests.clone());
            rounds.push(Box::pin(round));
            let last = LastRound {
                requests,
                started: session.now(),
                interval: INTERVAL,
                is_in_flight: true,
            };
            self.0.insert(node, last);
        }
        rounds
    }

    pub fn note_report(&mut self, report: &CopyReport) {
        if let Some(last) = self.0.get_mut(&report.node) {
            last.is_in_flight = false;
            if report.has_lasting_trouble() {
                last.interval = INTERVAL_AFTER_TROUBLE;
            }
        }
    }
}
