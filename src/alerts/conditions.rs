//! Finds the alerts that are open, as a pure function of the snapshot and the plan. Those about the
//! whole workspace or a node are here, and those about one task are in `task_alerts`.

use std::collections::BTreeMap;

use chrono::{DateTime, FixedOffset, TimeDelta};
use foldhash::HashMap;

use crate::{
    model::{CooldownScope, Digest, Notice, Snapshot, Time, Topic},
    plan::{Plan, Policy, red_main_needs},
};

/// How long a problem with a file must last. Editors remove a file for a moment as they save it,
/// and a busy file is soon quiet.
pub(super) const FILE_GRACE: TimeDelta = TimeDelta::minutes(1);
/// How long an outage must last, since networks and providers often fail for a moment.
const OUTAGE_GRACE: TimeDelta = TimeDelta::minutes(3);

/// Something that a person should hear of, once it has lasted for `min_duration`.
#[derive(Clone, Debug)]
pub struct Alert {
    pub notice: Notice,
    pub min_duration: TimeDelta,
}

/// Everything from which the open alerts are derived.
pub struct AlertInputs<'a> {
    pub snapshot: &'a Snapshot,
    pub plan: &'a Plan,
    pub policy: &'a Policy,
    /// Why each node that can't take work now is unable to, by the node's name.
    pub node_trouble: &'a HashMap<String, String>,
    /// How long work may be ready while nothing runs.
    pub longest_stall: TimeDelta,
    /// When notifications were first switched on. What was closed before then is not reported.
    pub since: Time,
    pub now: DateTime<FixedOffset>,
}

impl AlertInputs<'_> {
    /// Every alert that is open now.
    pub fn alerts(&self) -> Vec<Alert> {
        let mut alerts = self.blockages();
        alerts.extend(self.red_main_branches());
        alerts.extend(self.lost_nodes());
        alerts.extend(self.starvation());
        alerts.extend(self.needs());
        let entries = self.snapshot.board.entries();
        alerts.extend(entries.iter().filter_map(|entry| self.close(entry)));
        alerts
    }

    /// An alert that is about no one task. `name` tells it apart from others of its topic, and its
    /// `cause` may change while it lasts.
    fn condition(&self, topic: Topic, name: &str, cause: String, min_duration: TimeDelta) -> Alert {
        let notice = Notice {
            id: Digest::of([&format!("{topic:?}"), name]),
            at: self.now.to_utc(),
            topic,
            task: None,
            subject: name.into(),
            lines: vec![cause],
            buttons: None,
        };
        Alert {
            notice,
            min_duration,
        }
    }

    /// An alert for each thing that keeps all tasks from starting.
    fn blockages(&self) -> Vec<Alert> {
        let Self {
            snapshot,
            plan,
            policy,
            ..
        } = self;
        let mut alerts = Vec::new();
        let mut blocked_by = |name, cause, min_duration| {
            alerts.push(self.condition(Topic::Blocked, name, cause, min_duration));
        };
        if let Some(problem) = snapshot.blockers.first() {
            blocked_by("the files", problem.to_string(), FILE_GRACE);
        }
        if let Some(change) = snapshot.untrusted.changes.first() {
            let cause = change.diagnostic().to_string();
            blocked_by("a change that is not trusted", cause, FILE_GRACE);
        }
        if let Some(cause) = plan.judge_outage(snapshot) {
            blocked_by("the judges", cause.into(), OUTAGE_GRACE);
        }
        if let Some(cause) = plan.lack_of_a_judge(policy) {
            blocked_by("the config", cause.into(), FILE_GRACE);
        }
        let mut cooldowns = snapshot.health.cooldowns.iter();
        if let Some(breaker) =
            cooldowns.find(|cooldown| cooldown.scope == CooldownScope::Everywhere)
        {
            blocked_by("every node", breaker.cause.clone(), TimeDelta::zero());
        }
        alerts
    }

    /// An alert for each project whose main branch fails its check.
    fn red_main_branches(&self) -> impl Iterator<Item = Alert> {
        let needs = red_main_needs(self.snapshot, self.policy, &self.plan.finished);
        needs.into_iter().map(|need| {
            let name = match need.project {
                Some(project) => format!("the main branch of {project}"),
                None => "the main branch".to_owned(),
            };
            let mut alert = self.condition(Topic::Blocked, &name, need.message, TimeDelta::zero());
            alert.notice.lines.push(need.advice);
            alert
        })
    }

    /// An alert for each node or account that can't work.
    fn lost_nodes(&self) -> impl Iterator<Item = Alert> {
        let mut causes = BTreeMap::new();
        for cooldown in &self.snapshot.health.cooldowns {
            // A usage limit or a provider's outage passes by itself, so it is reported only if it
            // leaves work waiting, by `starvation`.
            if cooldown.kind.is_some() && !cooldown.needs_repair() {
                continue;
            }
            match &cooldown.scope {
                CooldownScope::Everywhere => {}
                CooldownScope::Account(name)
                | CooldownScope::Node(name)
                | CooldownScope::Checkout { node: name, .. }
                | CooldownScope::Step { node: name, .. } => {
                    causes.insert(name, &cooldown.cause);
                }
            }
        }
        causes.extend(self.node_trouble);
        causes
            .into_iter()
            .map(|(name, cause)| self.condition(Topic::NodeLost, name, cause.clone(), OUTAGE_GRACE))
    }

    /// The alert for work that is ready while nothing runs.
    pub fn starvation(&self) -> Option<Alert> {
        let row = self.plan.stalled(self.snapshot)?;
        let cause = format!("{}: {}", self.snapshot.board[row.task].task.id, row.reason);
        Some(self.condition(
            Topic::Starved,
            "nothing is running",
            cause,
            self.longest_stall,
        ))
    }
}
