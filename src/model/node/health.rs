//! How the nodes have fared: what they have spent today, and which must rest.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::model::{TaskKey, Time, Trouble, TroubleKind, text::counted};

/// The longest usage limit is weekly. A later reset is a mistake.
const LONGEST_STATED_REST: TimeDelta = TimeDelta::days(7);
const LONGEST_REST: TimeDelta = TimeDelta::hours(1);
/// Even a reset that has passed gives this long, so that a wrong clock causes no spin.
const SHORTEST_REST: TimeDelta = TimeDelta::seconds(2);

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
        parts.fold(Self::default(), |a, b| Self { jobs: a.jobs + b.jobs, runs: a.runs + b.runs, usd: a.usd + b.usd })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// One that is over stays until a later run goes well, so that the next is longer.
    pub rests: Vec<Rest>,
    /// The tasks that have failed since the last success, by node.
    failing: BTreeMap<String, BTreeSet<TaskKey>>,
    failing_anywhere: BTreeSet<TaskKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rest {
    pub scope: Scope,
    /// Absent for a breaker.
    pub kind: Option<TroubleKind>,
    pub cause: String,
    pub until: Time,
    since: Time,
    /// How many came before it in a row.
    earlier: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Everywhere,
    Account(String),
    Node(String),
    Checkout { node: String, project: String },
    Step { node: String, project: Option<String>, step: String },
}

/// Where and when a run began.
#[derive(Clone, Copy, Debug)]
pub struct Site<'a> {
    pub node: &'a str,
    pub account: Option<&'a str>,
    pub project: Option<&'a str>,
    /// Its step, if a flow declares that with a command of its own.
    pub step: Option<&'a str>,
    pub started: Time,
}

impl Scope {
    pub fn covers(&self, site: &Site) -> bool {
        match self {
            Self::Everywhere => true,
            Self::Account(account) => site.account == Some(account),
            Self::Node(node) => site.node == node,
            Self::Checkout { node, project } => site.node == node && site.project == Some(project),
            Self::Step { node, project, step } => {
                site.node == node && site.project == project.as_deref() && site.step == Some(step)
            }
        }
    }
}

impl Rest {
    /// Whether a check would fare no better than the worker.
    pub fn stops_checks(&self) -> bool {
        matches!(self.kind, Some(TroubleKind::Unfit | TroubleKind::Checkout))
    }

    /// Whether only a person can put it right.
    pub fn needs_repair(&self) -> bool {
        self.stops_checks() || self.kind == Some(TroubleKind::LoggedOut)
    }
}

impl Health {
    /// Rests whatever the trouble affects. Returns the rest unless it only repeats the last.
    pub fn note_trouble(&mut self, site: &Site, trouble: &Trouble, now: Time) -> Option<&Rest> {
        let node = site.node.to_owned();
        let scope = match (trouble.kind, *site) {
            (TroubleKind::Allowance, _) => return None,
            (TroubleKind::Limit, Site { account: Some(account), .. }) => Scope::Account(account.into()),
            (TroubleKind::Unfit | TroubleKind::Checkout, Site { step: Some(step), project, .. }) => {
                Scope::Step { node, project: project.map(String::from), step: step.into() }
            }
            (TroubleKind::Checkout, Site { project: Some(project), .. }) => {
                Scope::Checkout { node, project: project.into() }
            }
            _ => Scope::Node(node),
        };
        let first = TimeDelta::minutes(if trouble.kind == TroubleKind::Limit { 15 } else { 1 });
        let stated = trouble.until.map(|until| until.clamp(now + SHORTEST_REST, now + LONGEST_STATED_REST));
        let (kind, cause) = (Some(trouble.kind), trouble.message.clone());
        self.rest(Rest { scope, kind, cause, until: now + first, since: now, earlier: 0 }, stated, site.started)
    }

    /// Trips the node's breaker once `limit` different tasks have failed on it in a row, and that of all nodes at
    /// twice as many. One task that keeps failing says nothing of a node.
    pub fn note_failure(&mut self, site: &Site, task: TaskKey, cause: &str, limit: usize, now: Time) -> Option<&Rest> {
        let here = self.failing.entry(site.node.into()).or_default();
        here.insert(task);
        self.failing_anywhere.insert(task);
        let (scope, count) = match (here.len(), self.failing_anywhere.len()) {
            (count, _) if count >= limit => (Scope::Node(site.node.into()), count),
            (_, count) if count >= limit.saturating_mul(2) => (Scope::Everywhere, count),
            _ => return None,
        };
        let cause = format!("{} failed in a row, the last as {cause}", counted(count, "task"));
        let until = now + TimeDelta::minutes(5);
        self.rest(Rest { scope, kind: None, cause, until, since: now, earlier: 0 }, None, site.started)
    }

    /// A run that began before a rest does not end it.
    pub fn note_success(&mut self, site: &Site) {
        self.failing.remove(site.node);
        self.failing_anywhere.clear();
        self.rests.retain(|rest| !rest.scope.covers(site) || rest.since > site.started);
    }

    /// Follows a clock that has been set back.
    pub fn rewind(&mut self, jump: TimeDelta) {
        self.rests.iter_mut().for_each(|rest| (rest.since, rest.until) = (rest.since - jump, rest.until - jump));
    }

    fn rest(&mut self, mut new: Rest, stated: Option<Time>, started: Time) -> Option<&Rest> {
        let same = self.rests.iter().position(|old| old.scope == new.scope && old.kind == new.kind);
        let old = same.map(|at| self.rests.remove(at));
        // Runs that began side by side meet the same trouble, which counts once.
        new.earlier = old.as_ref().map_or(0, |old| old.earlier + u32::from(old.since <= started));
        let doubled = new.since + ((new.until - new.since) * (1 << new.earlier.min(10))).min(LONGEST_REST);
        new.until = stated.unwrap_or(doubled).max(old.as_ref().map_or(new.since, |old| old.until));
        let is_news = old.is_none_or(|old| old.cause != new.cause && new.kind.is_some());
        self.rests.push(new);
        self.rests.last().filter(|_| is_news)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(minute: i64) -> Time {
        Time::default() + TimeDelta::minutes(minute)
    }

    fn site(node: &str, minute: i64) -> Site<'_> {
        Site { node, account: None, project: None, step: None, started: at(minute) }
    }

    #[test]
    fn rests_double_up_to_an_hour_and_only_a_later_success_ends_them() {
        let (mut health, trouble) = (Health::default(), Trouble::new(TroubleKind::Limit, "spent"));
        let lengths = [(0, 1), (0, 1), (100, 101), (200, 201), (300, 301)].map(|(started, now)| {
            health.note_trouble(&site("a", started), &trouble, at(now));
            (health.rests[0].until - at(now)).num_minutes()
        });
        assert_eq!(lengths, [15, 15, 30, 60, 60]);
        health.note_success(&site("a", 300));
        health.note_success(&site("b", 400));
        assert_eq!(health.rests.len(), 1);
        health.note_success(&site("a", 400));
        assert_eq!(health, Health::default());
    }

    #[test]
    fn breakers_count_different_tasks_on_one_node_and_on_all() {
        let mut health = Health::default();
        let mut fail = |node, task| {
            health.note_failure(&site(node, 0), TaskKey(task), "", 2, at(1)).map(|rest| rest.scope.clone())
        };
        assert_eq!([fail("a", 1), fail("a", 1), fail("a", 1), fail("b", 2)], [const { None }; 4]);
        assert_eq!(fail("a", 3), Some(Scope::Node("a".into())));
        assert_eq!(fail("c", 4), Some(Scope::Everywhere));
    }
}
