//! When a node may take work: its troubles, its hours and its budgets.

use chrono::{DateTime, FixedOffset};

use super::{Decision, Node, Planner, Policy, Window, hold, hours::closed_until, wait};
use crate::model::{
    NodeIx, Rest, Scope, Site, Snapshot, Spent, Time,
    text::{counted, mentions},
};

/// A run that is cut short has little to show for its money, so a small budget is shared by fewer runs at a time.
const LEAST_SHARE_USD: f64 = 5.0;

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
    /// Its step, if a flow declares that with a command of its own.
    pub step: Option<&'a str>,
}

impl Demand<'_> {
    fn is_metered_on(self, node: &Node) -> bool {
        node.is_metered && !self.is_check && self.step.is_none()
    }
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
    /// What is left of the money may be needed by the runs in flight.
    SetAside,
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
    /// The allowances of the runs in flight.
    set_aside: f64,
    /// How many runs with an allowance it could have at once.
    metered_slots: usize,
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
            let live = || snapshot.jobs.values().flat_map(|job| job.live_runs()).filter(|run| counts(&run.node));
            let metered = policy.nodes.iter().filter(|node| node.is_metered && counts(&node.name));
            let opens = closed_until(&limits.hours, now.naive_local());
            Load {
                busy: live().count(),
                spent,
                set_aside: live().filter_map(|run| run.terms.allowance).sum(),
                metered_slots: metered.map(|node| node.slots).sum(),
                closed_until: opens.map(|opens| now.to_utc() + (opens - now.naive_local())),
            }
        };
        let nodes = policy.nodes.iter().map(|node| load(&node.limits, Some(&node.name))).collect();
        Self { nodes, all: load(&policy.limits, None) }
    }

    pub fn busy(&self, node: NodeIx) -> usize {
        self.nodes[node.0].busy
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

    /// One slot's share of the day's money, and what is neither spent nor set aside.
    fn share_and_rest(&self, limits: &Limits) -> Option<(f64, f64)> {
        let most = limits.usd?;
        Some(((most / self.metered_slots as f64).max(LEAST_SHARE_USD), most - self.spent.usd - self.set_aside))
    }

    fn allowance(&self, limits: &Limits) -> Option<f64> {
        self.share_and_rest(limits).map(|(share, rest)| share.min(rest))
    }

    /// Whether a run would get so little now that it had better wait for what others give back.
    fn is_short(&self, limits: &Limits) -> bool {
        self.set_aside > 0.0 && self.share_and_rest(limits).is_some_and(|(share, rest)| rest < share / 2.0)
    }
}

impl<'a> Planner<'a> {
    /// Counts a start, and gives the money that is set aside for it.
    pub(super) fn book(&mut self, at: NodeIx, demand: Demand) -> Option<f64> {
        let (node, Roster { nodes, all }) = (&self.policy.nodes[at], &mut self.roster);
        let allowances = [nodes[at.0].allowance(&node.limits), all.allowance(&self.policy.limits)];
        let allowance = allowances.into_iter().flatten().reduce(f64::min).filter(|_| demand.is_metered_on(node));
        for load in [&mut nodes[at.0], all] {
            load.busy += 1;
            load.set_aside += allowance.unwrap_or(0.0);
            load.spent.runs += usize::from(!demand.is_check);
            load.spent.jobs += usize::from(!demand.is_check && !demand.has_begun);
        }
        allowance
    }

    pub(super) fn bar(&self, at: NodeIx, demand: Demand) -> Option<Bar<'a>> {
        let (node, Roster { nodes, all }) = (&self.policy.nodes[at], &self.roster);
        if let Some(trouble) = self.context.node_trouble.get(&node.name) {
            return Some(Bar::Trouble(trouble));
        }
        let site = Site {
            node: &node.name,
            account: node.account.as_deref(),
            project: demand.project,
            step: demand.step,
            started: self.now,
        };
        let rests = self.snapshot.health.rests.iter();
        let mut rests = rests.filter(|rest| rest.scope.covers(&site) && (!demand.is_check || rest.stops_checks()));
        if let Some(rest) = rests.clone().filter(|rest| rest.until > self.now).max_by_key(|rest| rest.until) {
            return Some(Bar::Rest(rest));
        }
        let is_busy = |rest: &Rest| (if rest.scope == Scope::Everywhere { all } else { &nodes[at.0] }).busy > 0;
        let trial = rests.any(|rest| rest.kind.is_none() && is_busy(rest)).then_some(Bar::Trial);
        let is_short = demand.is_metered_on(node)
            && nodes[at.0].busy < node.slots
            && (all.is_short(&self.policy.limits) || nodes[at.0].is_short(&node.limits));
        let limit = || all.bar(&self.policy.limits, demand).or_else(|| nodes[at.0].bar(&node.limits, demand));
        trial.or_else(limit).or(is_short.then_some(Bar::SetAside))
    }

    /// A bar in words that name its node, as the trouble of another machine does already.
    pub(super) fn explain_on(&mut self, at: NodeIx, bar: Bar) -> Decision {
        let (Decision(action, reason), name) = (self.explain(bar), &self.policy.nodes[at].name);
        let is_named = matches!(bar, Bar::Trouble(trouble) if mentions(trouble, name));
        Decision(action, if is_named { reason } else { format!("{name}: {reason}").into() })
    }

    /// A bar in words. The plan is made again when it lifts.
    fn explain(&mut self, bar: Bar) -> Decision {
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
            Bar::SetAside => wait("the rest of today's budget is set aside for the runs in flight (`daily_usd`)"),
        }
    }

    /// Says for each node why it would take no new job, before any slot is shared out.
    pub(super) fn survey_nodes(&mut self) {
        for at in (0..self.policy.nodes.len()).map(NodeIx) {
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
