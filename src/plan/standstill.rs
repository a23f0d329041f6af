//! Says when the judges, a budget, the nodes or a failing main branch keep every task from starting.

use serde::Serialize;

use super::{Plan, Policy, red_projects};
use crate::model::{Action, Snapshot};

/// Why no task can start.
#[derive(Debug, Serialize)]
pub struct Standstill {
    pub cause: String,
    /// What a person can do about it.
    pub next: &'static str,
}

impl Plan {
    /// A pause and a damaged file are not among the causes, since each is shown by itself.
    pub fn standstill(&self, snapshot: &Snapshot, policy: &Policy) -> Option<Standstill> {
        let can_start = self.rows.iter().any(|row| row.action == Action::Dispatch);
        let (cause, next) = if let Some(cause) = self.judge_outage(snapshot)
            && !can_start
        {
            (cause.into(), "`autopilot doctor --exam` tries each judge")
        } else if let Some(cause) = self.lack_of_a_judge(policy) {
            (cause.into(), "add a [[judge]] to the config")
        } else if let Some(red) = red_projects(snapshot, policy)
            .first()
            .filter(|_| !can_start)
        {
            (red.describe(), "mend the main branch; the inbox says how")
        } else if self.queue.is_empty() {
            return None;
        } else if policy.nodes.is_empty() {
            let cause = "no node is configured".into();
            (cause, "add a [[node]] to the config")
        } else if can_start {
            return None;
        } else {
            let next = "change a budget or the hours in the config, or mend the node; \
                `autopilot doctor` checks each one";
            (self.why_every_node_is_unavailable(policy)?, next)
        };
        Some(Standstill { cause, next })
    }

    /// Why no judge can be asked, if a task is waiting for one.
    pub fn judge_outage<'a>(&self, snapshot: &'a Snapshot) -> Option<&'a str> {
        let backoff = snapshot.judge_backoffs.all.as_ref()?;
        let is_awaited = self.rows.iter().any(|row| row.assessment.awaits_judge);
        is_awaited.then_some(&backoff.cause)
    }

    pub fn lack_of_a_judge(&self, policy: &Policy) -> Option<&'static str> {
        let is_needed = policy.gate.panel.is_none() && !policy.dispatch_without_judge;
        (is_needed && !self.rows.is_empty())
            .then_some("no judge is configured, so every task is held")
    }

    fn why_every_node_is_unavailable(&self, policy: &Policy) -> Option<String> {
        let reasons = self.unavailable_nodes.iter().map(Option::as_ref);
        let reasons: Vec<_> = reasons.collect::<Option<_>>()?;
        if reasons.iter().all(|reason| *reason == reasons[0]) {
            return Some(reasons[0].clone());
        }
        let named = policy.nodes.iter().zip(reasons);
        let named: Vec<_> = named
            .map(|(node, reason)| format!("{}: {reason}", node.name))
            .collect();
        Some(named.join("; "))
    }
}
