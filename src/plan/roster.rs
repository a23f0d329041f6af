//! When a node may take work: its troubles, its hours and its budgets.

use chrono::{DateTime, FixedOffset};

use super::{Decision, Planner, Policy, Window, hold, hours::closed_until, wait};
use crate::model::{Rest, Scope, Site, Snapshot, Spent, Time, text::counted};

/// The hours and daily budgets of one node, or of all together.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub hours: Vec<Window>,
    pub jobs: Option<usize>,
    pub runs: Option<usize>,
    pub usd: Option<f64>,
}

/// What a run would ask of a node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand<'a> {
    /// A check only finishes what has been paid for, so hours and budgets let it through.
    pub is_check: bool,
    /// A person asked for it now, which outweighs hours and counts, but not money.
    pub is_requested: bool,
    /// Its job has run on that node before.
    pub has_begun: bool,
    pub project: Option<&'a str>,
}

/// Why a node can't take a run.
#[derive(Clone, Copy, Debug)]
pub(super) enum Bar<'a> {
    Trouble(&'a str),
    Rest(&'a Rest),
    /// A breaker lets one run through, to see whether things are better.
    Trial,
    Hours(Time),
    Jobs(usize),
    Runs(usize),
    Money(f64),
}

impl Bar<'_> {
    /// Whether the user has set things up to be so.
    pub fn is_intended(self) -> bool {
        !matches!(self, Self::Trouble(_) | Self::Rest(_) | Self::Trial)
    }
}

/// What one node, or all together, is doing and has used, with the starts of this plan.
#[derive(Clone, Copy, Debug, Default)]
struct Load {
    busy: usize,
    spent: Spent,
    closed_until: Option<Time>,
}

pub(super) struct Roster {
    nodes: Vec<Load>,
    all: Load,
}

impl Roster {
    pub fn new(snapshot: &Snapshot, policy: &Policy, now: DateTime<FixedOffset>) -> Self {
        let load = |limits: &Limits, name: Option<&String>| {
            let counts = |node: &String| name.is_none_or(|name| name == node);
            let spent = snapshot.spent.iter().filter(|(node, _)| counts(node)).map(|(_, spent)| *spent).sum();
            let busy = snapshot.jobs.values().flat_map(|job| job.live_runs()).filter(|run| counts(&run.node)).count();
            let opens = closed_until(&limits.hours, now.naive_local());
            Load { busy, spent, closed_until: opens.map(|opens| now.to_utc() + (opens - now.naive_local())) }
        };
        let nodes = policy.nodes.iter().map(|node| load(&node.limits, Some(&node.name))).collect();
        Self { nodes, all: load(&policy.limits, None) }
    }

    pub fn busy(&self, node: usize) -> usize {
        self.nodes[node].busy
    }

    pub fn book(&mut self, node: usize, demand: Demand) {
        for load in [&mut self.nodes[node], &mut self.all] {
            load.busy += 1;
            load.spent.runs += usize::from(!demand.is_check);
            load.spent.jobs += usize::from(!demand.is_check && !demand.has_begun);
        }
    }
}

impl Load {
    fn bar(&self, limits: &Limits, demand: Demand) -> Option<Bar<'static>> {
        let money = limits.usd.filter(|&most| self.spent.usd >= most).map(Bar::Money);
        let runs = limits.runs.filter(|&most| self.spent.runs >= most).map(Bar::Runs);
        let jobs = limits.jobs.filter(|&most| !demand.has_begun && self.spent.jobs >= most).map(Bar::Jobs);
        let others = runs.or(jobs).or(self.closed_until.map(Bar::Hours)).filter(|_| !demand.is_requested);
        money.or(others).filter(|_| !demand.is_check)
    }
}

impl<'a> Planner<'a> {
    pub(super) fn bar(&self, at: usize, demand: Demand) -> Option<Bar<'a>> {
        let (node, Roster { nodes, all }) = (&self.policy.nodes[at], &self.roster);
        if let Some(trouble) = self.context.node_trouble.get(&node.name) {
            return Some(Bar::Trouble(trouble));
        }
        let site =
            Site { node: &node.name, account: node.account.as_deref(), project: demand.project, started: self.now };
        let rests = self.snapshot.health.rests.iter();
        let mut rests = rests.filter(|rest| rest.scope.covers(&site) && (!demand.is_check || rest.stops_checks()));
        if let Some(rest) = rests.clone().filter(|rest| rest.until > self.now).max_by_key(|rest| rest.until) {
            return Some(Bar::Rest(rest));
        }
        let is_busy = |rest: &Rest| (if rest.scope == Scope::Everywhere { all } else { &nodes[at] }).busy > 0;
        let trial = rests.any(|rest| rest.kind.is_none() && is_busy(rest)).then_some(Bar::Trial);
        trial.or_else(|| all.bar(&self.policy.limits, demand)).or_else(|| nodes[at].bar(&node.limits, demand))
    }

    /// A bar in words. The plan is made again when it lifts.
    pub(super) fn explain(&mut self, bar: Bar) -> Decision {
        if let Bar::Rest(&Rest { until, .. }) | Bar::Hours(until) = bar {
            self.is_ahead(until);
        }
        let used_up = |what: String, key: &str| wait(format!("today's budget of {what} is used up (`{key}`)"));
        match bar {
            Bar::Trouble(trouble) => hold(trouble.to_owned()),
            Bar::Rest(rest) => {
                let reason = format!("resting until {} because {}", self.clock_time(rest.until), rest.cause);
                if rest.needs_repair() { hold(reason) } else { wait(reason) }
            }
            Bar::Trial => wait("after many failures, one run at a time is tried"),
            Bar::Hours(opens) => wait(format!("outside working hours until {}", self.clock_time(opens))),
            Bar::Jobs(most) => used_up(counted(most, "job"), "daily_jobs"),
            Bar::Runs(most) => used_up(counted(most, "run"), "daily_runs"),
            Bar::Money(most) => used_up(format!("${most:.2}"), "daily_usd"),
        }
    }

    /// Says for each node why it would take no new job, before any slot is shared out.
    pub(super) fn survey_nodes(&mut self) {
        for at in 0..self.policy.nodes.len() {
            let projects = self.policy.projects.iter().map(|project| Some(project.name.as_str()));
            let bar = [None]
                .into_iter()
                .chain(projects)
                .find_map(|project| self.bar(at, Demand { project, ..Demand::default() }));
            let reason = bar.map(|bar| self.explain(bar).1.into_owned());
            self.plan.barred.push(reason);
        }
    }
}
