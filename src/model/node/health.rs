//! How the nodes have fared: what they have spent today, and which must rest.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::model::{Backoff, NodeTrouble, NodeTroubleKind, TaskKey, Time, text::counted};

/// The longest usage limit is weekly. A later reset is a mistake.
const LONGEST_STATED_COOLDOWN: TimeDelta = TimeDelta::days(7);
const LONGEST_COOLDOWN: TimeDelta = TimeDelta::hours(1);
/// Even a reset that has passed gives this long, so that a wrong clock causes no spin.
const SHORTEST_COOLDOWN: TimeDelta = TimeDelta::seconds(2);

/// What the runs that a node began today have used. Those that its own trouble interrupted count only as money.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spent {
    pub jobs: usize,
    /// Runs of the worker. Checks are free.
    pub runs: usize,
    pub usd: f64,
}

impl std::iter::Sum for Spent {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            jobs: a.jobs + b.jobs,
            runs: a.runs + b.runs,
            usd: a.usd + b.usd,
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeHealth {
    /// One that is over stays until a later run goes well, so that the next is longer.
    #[serde(rename = "rests")]
    pub cooldowns: Vec<Cooldown>,
    /// The tasks that have failed since the last success, by node.
    failing: BTreeMap<String, BTreeSet<TaskKey>>,
    failing_anywhere: BTreeSet<TaskKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cooldown {
    pub scope: CooldownScope,
    /// Absent for a breaker.
    pub kind: Option<NodeTroubleKind>,
    pub cause: String,
    pub until: Time,
    since: Time,
    /// How many came before it in a row.
    earlier: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CooldownScope {
    Everywhere,
    Account(String),
    Node(String),
    Checkout {
        node: String,
        project: String,
    },
    Step {
        node: String,
        project: Option<String>,
        step: String,
    },
}

/// Where and when a run began.
#[derive(Clone, Copy, Debug)]
pub struct RunOrigin<'a> {
    pub node: &'a str,
    pub account: Option<&'a str>,
    pub project: Option<&'a str>,
    /// Its step, if a flow declares that with a command of its own.
    pub step: Option<&'a str>,
    pub started: Time,
}

impl CooldownScope {
    pub fn covers(&self, site: &RunOrigin) -> bool {
        match self {
            Self::Everywhere => true,
            Self::Account(account) => site.account == Some(account),
            Self::Node(node) => site.node == node,
            Self::Checkout { node, project } => site.node == node && site.project == Some(project),
            Self::Step {
                node,
                project,
                step,
            } => site.node == node && site.project == project.as_deref() && site.step == Some(step),
        }
    }
}

impl Cooldown {
    /// Whether a check would fare no better than the worker.
    pub fn stops_checks(&self) -> bool {
        matches!(
            self.kind,
            Some(NodeTroubleKind::Unfit | NodeTroubleKind::Checkout)
        )
    }

    /// Whether only a person can put it right.
    pub fn needs_repair(&self) -> bool {
        self.stops_checks() || self.kind == Some(NodeTroubleKind::LoggedOut)
    }
}

impl NodeHealth {
    /// Rests whatever the trouble affects. Returns the rest unless it only repeats the last.
    pub fn note_trouble(
        &mut self,
        site: &RunOrigin,
        trouble: &NodeTrouble,
        now: Time,
    ) -> Option<&Cooldown> {
        let node = site.node.to_owned();
        let scope = match (trouble.kind, *site) {
            (NodeTroubleKind::Allowance, _) => return None,
            (
                NodeTroubleKind::Limit,
                RunOrigin {
                    account: Some(account),
                    ..
                },
            ) => CooldownScope::Account(account.into()),
            (
                NodeTroubleKind::Unfit | NodeTroubleKind::Checkout,
                RunOrigin {
                    step: Some(step),
                    project,
                    ..
                },
            ) => CooldownScope::Step {
                node,
                project: project.map(String::from),
                step: step.into(),
            },
            (
                NodeTroubleKind::Checkout,
                RunOrigin {
                    project: Some(project),
                    ..
                },
            ) => CooldownScope::Checkout {
                node,
                project: project.into(),
            },
            _ => CooldownScope::Node(node),
        };
        let first = TimeDelta::minutes(if trouble.kind == NodeTroubleKind::Limit {
            15
        } else {
            1
        });
        let stated = trouble
            .until
            .map(|until| until.clamp(now + SHORTEST_COOLDOWN, now + LONGEST_STATED_COOLDOWN));
        let (kind, cause) = (Some(trouble.kind), trouble.message.clone());
        self.cooldown(
            Cooldown {
                scope,
                kind,
                cause,
                until: now + first,
                since: now,
                earlier: 0,
            },
            stated,
            site.started,
        )
    }

    /// Trips the node's breaker once `limit` different tasks have failed on it in a row, and that of all nodes at
    /// twice as many. One task that keeps failing says nothing of a node.
    pub fn note_failure(
        &mut self,
        site: &RunOrigin,
        task: TaskKey,
        cause: &str,
        limit: usize,
        now: Time,
    ) -> Option<&Cooldown> {
        let here = self.failing.entry(site.node.into()).or_default();
        here.insert(task);
        self.failing_anywhere.insert(task);
        let (scope, count) = match (here.len(), self.failing_anywhere.len()) {
            (count, _) if count >= limit => (CooldownScope::Node(site.node.into()), count),
            (_, count) if count >= limit.saturating_mul(2) => (CooldownScope::Everywhere, count),
            _ => return None,
        };
        let cause = format!(
            "{} failed in a row, the last as {cause}",
            counted(count, "task")
        );
        let until = now + TimeDelta::minutes(5);
        self.cooldown(
            Cooldown {
                scope,
                kind: None,
                cause,
                until,
                since: now,
                earlier: 0,
            },
            None,
            site.started,
        )
    }

    /// A run that began before a rest does not end it.
    pub fn note_success(&mut self, site: &RunOrigin) {
        self.failing.remove(site.node);
        self.failing_anywhere.clear();
        self.cooldowns
            .retain(|cooldown| !cooldown.scope.covers(site) || cooldown.since > site.started);
    }

    /// Follows a clock that has been set back.
    pub fn rewind(&mut self, jump: TimeDelta) {
        self.cooldowns.iter_mut().for_each(|cooldown| {
            (cooldown.since, cooldown.until) = (cooldown.since - jump, cooldown.until - jump)
        });
    }

    fn cooldown(
        &mut self,
        mut new: Cooldown,
        stated: Option<Time>,
        started: Time,
    ) -> Option<&Cooldown> {
        let same = self
            .cooldowns
            .iter()
            .position(|old| old.scope == new.scope && old.kind == new.kind);
        let old = same.map(|at| self.cooldowns.remove(at));
        // Runs that began side by side meet the same trouble, which counts once.
        new.earlier = old
            .as_ref()
            .map_or(0, |old| old.earlier + u32::from(old.since <= started));
        let backoff = Backoff::doubling(new.until - new.since, LONGEST_COOLDOWN);
        let doubled = new.since + backoff.delay(new.earlier);
        new.until = stated
            .unwrap_or(doubled)
            .max(old.as_ref().map_or(new.since, |old| old.until));
        let is_news = old.is_none_or(|old| old.cause != new.cause && new.kind.is_some());
        self.cooldowns.push(new);
        self.cooldowns.last().filter(|_| is_news)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(minute: i64) -> Time {
        Time::default() + TimeDelta::minutes(minute)
    }

    fn site(node: &str, minute: i64) -> RunOrigin<'_> {
        RunOrigin {
            node,
            account: None,
            project: None,
            step: None,
            started: at(minute),
        }
    }

    #[test]
    fn rests_double_up_to_an_hour_and_only_a_later_success_ends_them() {
        let (mut health, trouble) = (
            NodeHealth::default(),
            NodeTrouble::new(NodeTroubleKind::Limit, "spent"),
        );
        let lengths = [(0, 1), (0, 1), (100, 101), (200, 201), (300, 301)].map(|(started, now)| {
            health.note_trouble(&site("a", started), &trouble, at(now));
            (health.cooldowns[0].until - at(now)).num_minutes()
        });
        assert_eq!(lengths, [15, 15, 30, 60, 60]);
        health.note_success(&site("a", 300));
        health.note_success(&site("b", 400));
        assert_eq!(health.cooldowns.len(), 1);
        health.note_success(&site("a", 400));
        assert_eq!(health, NodeHealth::default());
    }

    #[test]
    fn breakers_count_different_tasks_on_one_node_and_on_all() {
        let mut health = NodeHealth::default();
        let mut fail = |node, task| {
            health
                .note_failure(&site(node, 0), TaskKey(task), "", 2, at(1))
                .map(|cooldown| cooldown.scope.clone())
        };
        assert_eq!(
            [fail("a", 1), fail("a", 1), fail("a", 1), fail("b", 2)],
            [const { None }; 4]
        );
        assert_eq!(fail("a", 3), Some(CooldownScope::Node("a".into())));
        assert_eq!(fail("c", 4), Some(CooldownScope::Everywhere));
    }
}
