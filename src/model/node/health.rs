//! Tracks what each node has spent today, and which nodes are cooling down after trouble.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::model::{Backoff, NodeTrouble, NodeTroubleKind, TaskKey, Time, text::counted};

/// The longest usage limit is weekly. A later reset is a mistake.
const LONGEST_STATED_COOLDOWN: TimeDelta = TimeDelta::days(7);
const LONGEST_COOLDOWN: TimeDelta = TimeDelta::hours(1);
/// A cooldown lasts this long even if its stated end has passed, so that a wrong clock cannot cause
/// a busy loop.
const SHORTEST_COOLDOWN: TimeDelta = TimeDelta::seconds(2);
const FIRST_COOLDOWN: TimeDelta = TimeDelta::minutes(1);
const FIRST_LIMIT_COOLDOWN: TimeDelta = TimeDelta::minutes(15);
const FIRST_BREAKER_COOLDOWN: TimeDelta = TimeDelta::minutes(5);

/// What the runs that a node began today have used. A run that the node's own trouble interrupted
/// counts only towards the money.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spent {
    pub jobs: usize,
    /// Runs of the worker. Checks are free.
    pub runs: usize,
    pub usd: f64,
    /// The most dollars that one run is known to have cost. A run that succeeded and stated no
    /// cost was free.
    #[serde(skip)]
    pub costliest_run: Option<f64>,
}

impl Spent {
    /// What a job has cost on average, if any has cost anything.
    pub fn usd_per_job(&self) -> Option<f64> {
        (self.usd > 0.0 && self.jobs > 0).then(|| self.usd / self.jobs as f64)
    }
}

impl std::iter::Sum for Spent {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| Self {
            jobs: total.jobs + part.jobs,
            runs: total.runs + part.runs,
            usd: total.usd + part.usd,
            costliest_run: [total.costliest_run, part.costliest_run]
                .into_iter()
                .flatten()
                .reduce(f64::max),
        })
    }
}

/// The cooldowns and circuit breakers of all the nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeHealth {
    /// A cooldown that is over is kept until a later run succeeds, so that the next one is longer.
    #[serde(rename = "rests")]
    pub cooldowns: Vec<Cooldown>,
    /// The tasks that have failed since the last success, by node.
    failing: BTreeMap<String, BTreeSet<TaskKey>>,
    failing_anywhere: BTreeSet<TaskKey>,
}

/// A time during which no run starts within some scope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cooldown {
    pub scope: CooldownScope,
    /// The trouble that caused it, or `None` if a circuit breaker tripped.
    pub kind: Option<NodeTroubleKind>,
    pub cause: String,
    pub until: Time,
    since: Time,
    /// How many cooldowns came before it in a row.
    earlier: u32,
}

/// Which runs a cooldown holds back.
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
    /// Returns the runs that would meet the same trouble as this one, or `None` if the trouble
    /// concerns this run alone.
    fn affected_by(kind: NodeTroubleKind, origin: &RunOrigin) -> Option<Self> {
        use NodeTroubleKind::{Allowance, Checkout, Limit, Unfit};

        if kind == Allowance {
            return None;
        }
        if kind == Limit
            && let Some(account) = origin.account
        {
            return Some(Self::Account(account.into()));
        }
        let node = origin.node.to_owned();
        if matches!(kind, Unfit | Checkout)
            && let Some(step) = origin.step
        {
            return Some(Self::Step {
                node,
                project: origin.project.map(String::from),
                step: step.into(),
            });
        }
        if kind == Checkout
            && let Some(project) = origin.project
        {
            return Some(Self::Checkout {
                node,
                project: project.into(),
            });
        }
        Some(Self::Node(node))
    }

    pub fn covers(&self, origin: &RunOrigin) -> bool {
        match self {
            Self::Everywhere => true,
            Self::Account(account) => origin.account == Some(account),
            Self::Node(node) => origin.node == node,
            Self::Checkout { node, project } => {
                origin.node == node && origin.project == Some(project)
            }
            Self::Step {
                node,
                project,
                step,
            } => {
                origin.node == node
                    && origin.project == project.as_deref()
                    && origin.step == Some(step)
            }
        }
    }
}

impl Cooldown {
    /// Whether the trouble would make a check fail too, and not only the worker.
    pub fn stops_checks(&self) -> bool {
        matches!(
            self.kind,
            Some(NodeTroubleKind::Unfit | NodeTroubleKind::Checkout)
        )
    }

    /// Whether the trouble can't be expected to pass without a person.
    pub fn needs_repair(&self) -> bool {
        use NodeTroubleKind::{LoggedOut, Unexplained};

        self.stops_checks() || matches!(self.kind, Some(LoggedOut | Unexplained))
    }
}

impl NodeHealth {
    /// Starts a cooldown for whatever the trouble affects. Returns it, unless it only repeats the
    /// last one.
    pub fn note_trouble(
        &mut self,
        origin: &RunOrigin,
        trouble: &NodeTrouble,
        now: Time,
    ) -> Option<&Cooldown> {
        let scope = CooldownScope::affected_by(trouble.kind, origin)?;
        let length = if trouble.kind == NodeTroubleKind::Limit {
            FIRST_LIMIT_COOLDOWN
        } else {
            FIRST_COOLDOWN
        };
        let stated = trouble
            .until
            .map(|until| until.clamp(now + SHORTEST_COOLDOWN, now + LONGEST_STATED_COOLDOWN));
        let cooldown = Cooldown {
            scope,
            kind: Some(trouble.kind),
            cause: trouble.message.clone(),
            until: now + length,
            since: now,
            earlier: 0,
        };
        self.start_cooldown(cooldown, stated, origin.started)
    }

    /// Trips a node's circuit breaker once `limit` different tasks have failed on it in a row, and
    /// the breaker of all nodes at twice as many. One task that keeps failing says nothing about a
    /// node.
    pub fn note_failure(
        &mut self,
        origin: &RunOrigin,
        task: TaskKey,
        cause: &str,
        limit: usize,
        now: Time,
    ) -> Option<&Cooldown> {
        let here = self.failing.entry(origin.node.into()).or_default();
        here.insert(task);
        self.failing_anywhere.insert(task);
        let anywhere = self.failing_anywhere.len();
        let (scope, count) = if here.len() >= limit {
            (CooldownScope::Node(origin.node.into()), here.len())
        } else if anywhere >= limit.saturating_mul(2) {
            (CooldownScope::Everywhere, anywhere)
        } else {
            return None;
        };
        let cause = format!(
            "{} failed in a row, the last as {cause}",
            counted(count, "task")
        );
        let cooldown = Cooldown {
            scope,
            kind: None,
            cause,
            until: now + FIRST_BREAKER_COOLDOWN,
            since: now,
            earlier: 0,
        };
        self.start_cooldown(cooldown, None, origin.started)
    }

    /// Ends the cooldowns that cover a successful run, except those that began after the run did.
    pub fn note_success(&mut self, origin: &RunOrigin) {
        self.failing.remove(origin.node);
        self.failing_anywhere.clear();
        self.cooldowns
            .retain(|cooldown| !cooldown.scope.covers(origin) || cooldown.since > origin.started);
    }

    /// Moves every cooldown back by as much as the clock has been set back.
    pub fn rewind(&mut self, jump: TimeDelta) {
        for cooldown in &mut self.cooldowns {
            cooldown.since -= jump;
            cooldown.until -= jump;
        }
    }

    /// Stores a cooldown in place of any earlier one of its kind. It lasts until the `stated` end,
    /// or else twice as long as the one before. `started` is when the failed run began.
    fn start_cooldown(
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
        // Runs that began before the last cooldown met the same trouble, so it counts once.
        new.earlier = old
            .as_ref()
            .map_or(0, |old| old.earlier + u32::from(old.since <= started));
        let backoff = Backoff::doubling(new.until - new.since, LONGEST_COOLDOWN);
        let doubled = new.since + backoff.delay(new.earlier);
        new.until = stated
            .unwrap_or(doubled)
            .max(old.as_ref().map_or(new.since, |old| old.until));
        let is_new = old.is_none_or(|old| old.cause != new.cause && new.kind.is_some());
        self.cooldowns.push(new);
        if is_new { self.cooldowns.last() } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(minute: i64) -> Time {
        Time::default() + TimeDelta::minutes(minute)
    }

    fn origin(node: &str, minute: i64) -> RunOrigin<'_> {
        RunOrigin {
            node,
            account: None,
            project: None,
            step: None,
            started: at(minute),
        }
    }

    #[test]
    fn cooldowns_double_up_to_an_hour_and_only_a_later_success_ends_them() {
        let mut health = NodeHealth::default();
        let trouble = NodeTrouble::new(NodeTroubleKind::Limit, "spent");
        let lengths = [(0, 1), (0, 1), (100, 101), (200, 201), (300, 301)].map(|(started, now)| {
            health.note_trouble(&origin("a", started), &trouble, at(now));
            (health.cooldowns[0].until - at(now)).num_minutes()
        });
        assert_eq!(lengths, [15, 15, 30, 60, 60]);
        health.note_success(&origin("a", 300));
        health.note_success(&origin("b", 400));
        assert_eq!(health.cooldowns.len(), 1);
        health.note_success(&origin("a", 400));
        assert_eq!(health, NodeHealth::default());
    }

    #[test]
    fn breakers_count_different_tasks_on_one_node_and_on_all() {
        let mut health = NodeHealth::default();
        let mut fail = |node, task| {
            health
                .note_failure(&origin(node, 0), TaskKey(task), "", 2, at(1))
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
