//! When a node may take work: its troubles, its hours and its budgets.

use chrono::{DateTime, FixedOffset};

use super::{Limits, NodePolicy, Planner, Policy, RowAction, hold, hours::closed_until, wait};
use crate::model::{
    Cooldown, CooldownScope, NodeIx, RunOrigin, Snapshot, Spent, Time,
    text::{counted, mentions},
};

/// A run that is cut short has little to show for its money, so a small budget is shared by fewer
/// runs at a time.
const LEAST_SHARE_USD: f64 = 5.0;

/// What a run would ask of a node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SlotDemand<'a> {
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

impl SlotDemand<'_> {
    fn is_metered_on(self, node: &NodePolicy) -> bool {
        node.is_metered && !self.is_check && self.step.is_none()
    }
}

/// Why a node can't take a run.
#[derive(Clone, Copy, Debug)]
pub(super) enum Unavailable<'a> {
    Trouble(&'a str),
    Cooldown(&'a Cooldown),
    /// A breaker lets one run through, to see whether things are better.
    Trial,
    Hours(Time),
    Jobs(usize),
    Runs(usize),
    Money(f64),
    /// What is left of the money may be needed by the runs in flight.
    SetAside,
}

impl Unavailable<'_> {
    /// Whether the cause is the user's own settings, and not a fault.
    pub fn is_intended(self) -> bool {
        !matches!(self, Self::Trouble(_) | Self::Cooldown(_) | Self::Trial)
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

/// The load of each node, and of all together.
pub(super) struct Capacity {
    nodes: Vec<Load>,
    all: Load,
}

impl Capacity {
    pub fn new(snapshot: &Snapshot, policy: &Policy, now: DateTime<FixedOffset>) -> Self {
        let load = |limits: &Limits, name: Option<&String>| {
            let counts = |node: &String| name.is_none_or(|name| name == node);
            let spent = snapshot
                .spent
                .iter()
                .filter(|(node, _)| counts(node))
                .map(|(_, spent)| *spent)
                .sum();
            let live = || {
                snapshot
                    .jobs
                    .values()
                    .flat_map(|job| job.live_runs())
                    .filter(|run| counts(&run.node))
            };
            let metered = policy
                .nodes
                .iter()
                .filter(|node| node.is_metered && counts(&node.name));
            let opens = closed_until(&limits.hours, now.naive_local());
            Load {
                busy: live().count(),
                spent,
                set_aside: live().filter_map(|run| run.params.allowance).sum(),
                metered_slots: metered.map(|node| node.slots).sum(),
                closed_until: opens.map(|opens| now.to_utc() + (opens - now.naive_local())),
            }
        };
        let nodes = policy
            .nodes
            .iter()
            .map(|node| load(&node.limits, Some(&node.name)))
            .collect();
        Self {
            nodes,
            all: load(&policy.limits, None),
        }
    }

    pub fn busy(&self, node: NodeIx) -> usize {
        self.nodes[node.0].busy
    }
}

impl Load {
    fn unavailable(&self, limits: &Limits, demand: SlotDemand) -> Option<Unavailable<'static>> {
        if demand.is_check {
            return None;
        }
        if let Some(most) = limits.usd.filter(|&most| self.spent.usd >= most) {
            return Some(Unavailable::Money(most));
        }
        if demand.is_requested {
            return None;
        }
        if let Some(most) = limits.runs.filter(|&most| self.spent.runs >= most) {
            return Some(Unavailable::Runs(most));
        }
        if let Some(most) = limits.jobs.filter(|&most| self.spent.jobs >= most)
            && !demand.has_begun
        {
            return Some(Unavailable::Jobs(most));
        }
        self.closed_until.map(Unavailable::Hours)
    }

    /// One slot's share of the day's money, and what is neither spent nor set aside.
    fn share_and_remainder(&self, limits: &Limits) -> Option<(f64, f64)> {
        let most = limits.usd?;
        Some((
            (most / self.metered_slots as f64).max(LEAST_SHARE_USD),
            most - self.spent.usd - self.set_aside,
        ))
    }

    fn allowance(&self, limits: &Limits) -> Option<f64> {
        self.share_and_remainder(limits)
            .map(|(share, remainder)| share.min(remainder))
    }

    /// Whether a run would get so little now that it had better wait for what others give back.
    fn is_short(&self, limits: &Limits) -> bool {
        self.set_aside > 0.0
            && self
                .share_and_remainder(limits)
                .is_some_and(|(share, remainder)| remainder < share / 2.0)
    }
}

impl<'a> Planner<'a> {
    /// Counts a start, and gives the money that is set aside for it.
    pub(super) fn count_start(&mut self, at: NodeIx, demand: SlotDemand) -> Option<f64> {
        let node = &self.policy.nodes[at];
        let Capacity { nodes, all } = &mut self.capacity;
        let allowance = if demand.is_metered_on(node) {
            let on_node = nodes[at.0].allowance(&node.limits);
            let overall = all.allowance(&self.policy.limits);
            on_node.into_iter().chain(overall).reduce(f64::min)
        } else {
            None
        };
        for load in [&mut nodes[at.0], all] {
            load.busy += 1;
            load.set_aside += allowance.unwrap_or(0.0);
            load.spent.runs += usize::from(!demand.is_check);
            load.spent.jobs += usize::from(!demand.is_check && !demand.has_begun);
        }
        allowance
    }

    /// Why this node can't take such a run now, even if it has a free slot.
    pub(super) fn unavailable(&self, at: NodeIx, demand: SlotDemand) -> Option<Unavailable<'a>> {
        let node = &self.policy.nodes[at];
        if let Some(trouble) = self.context.node_trouble.get(&node.name) {
            return Some(Unavailable::Trouble(trouble));
        }
        let on_node = &self.capacity.nodes[at.0];
        let overall = &self.capacity.all;
        let is_short_of_money = demand.is_metered_on(node)
            && on_node.busy < node.slots
            && (overall.is_short(&self.policy.limits) || on_node.is_short(&node.limits));
        self.unavailable_by_cooldown(at, demand)
            .or_else(|| overall.unavailable(&self.policy.limits, demand))
            .or_else(|| on_node.unavailable(&node.limits, demand))
            .or(is_short_of_money.then_some(Unavailable::SetAside))
    }

    fn unavailable_by_cooldown(&self, at: NodeIx, demand: SlotDemand) -> Option<Unavailable<'a>> {
        let node = &self.policy.nodes[at];
        let origin = RunOrigin {
            node: &node.name,
            account: node.account.as_deref(),
            project: demand.project,
            step: demand.step,
            started: self.now,
        };
        let cooldowns = self.snapshot.health.cooldowns.iter();
        let mut cooldowns = cooldowns.filter(|cooldown| {
            cooldown.scope.covers(&origin) && (!demand.is_check || cooldown.stops_checks())
        });
        let in_force = cooldowns
            .clone()
            .filter(|cooldown| cooldown.until > self.now);
        if let Some(longest) = in_force.max_by_key(|cooldown| cooldown.until) {
            return Some(Unavailable::Cooldown(longest));
        }
        // A cooldown without a kind of trouble is a breaker's, which then tries one run at a time.
        let has_trial_run = |cooldown: &Cooldown| {
            let load = match cooldown.scope {
                CooldownScope::Everywhere => &self.capacity.all,
                _ => &self.capacity.nodes[at.0],
            };
            cooldown.kind.is_none() && load.busy > 0
        };
        cooldowns.any(has_trial_run).then_some(Unavailable::Trial)
    }

    /// As [`Self::explain`], with the node's name in front unless its trouble names it already.
    pub(super) fn explain_on(&mut self, at: NodeIx, unavailable: Unavailable) -> RowAction {
        let RowAction(action, reason) = self.explain(unavailable);
        let name = &self.policy.nodes[at].name;
        if matches!(unavailable, Unavailable::Trouble(trouble) if mentions(trouble, name)) {
            return RowAction(action, reason);
        }
        RowAction(action, format!("{name}: {reason}").into())
    }

    /// Says in words why a node is unavailable, and has the plan made again when that ends.
    fn explain(&mut self, unavailable: Unavailable) -> RowAction {
        if let Unavailable::Cooldown(&Cooldown { until, .. }) | Unavailable::Hours(until) =
            unavailable
            && until > self.now
        {
            self.wake_at(until);
        }
        let used_up = |what: String, key: &str| {
            wait(format!("today's budget of {what} is used up (`{key}`)"))
        };
        match unavailable {
            Unavailable::Trouble(trouble) => hold(trouble.to_owned()),
            Unavailable::Cooldown(cooldown) => {
                let reason = format!(
                    "resting until {} because {}",
                    self.clock_time(cooldown.until),
                    cooldown.cause
                );
                if cooldown.needs_repair() {
                    hold(reason)
                } else {
                    wait(reason)
                }
            }
            Unavailable::Trial => wait("after many failures, one run at a time is tried"),
            Unavailable::Hours(opens) => wait(format!(
                "outside working hours until {}",
                self.clock_time(opens)
            )),
            Unavailable::Jobs(most) => used_up(counted(most, "job"), "daily_jobs"),
            Unavailable::Runs(most) => used_up(counted(most, "run"), "daily_runs"),
            Unavailable::Money(most) => used_up(format!("${most:.2}"), "daily_usd"),
            Unavailable::SetAside => {
                wait("the rest of today's budget is set aside for the runs in flight (`daily_usd`)")
            }
        }
    }

    /// Says for each node why it would take no new job, before any slot is shared out.
    pub(super) fn explain_idle_nodes(&mut self) {
        for at in (0..self.policy.nodes.len()).map(NodeIx) {
            let projects = self
                .policy
                .projects
                .iter()
                .map(|project| Some(project.name.as_str()));
            let unavailable = [None].into_iter().chain(projects).find_map(|project| {
                self.unavailable(
                    at,
                    SlotDemand {
                        project,
                        ..SlotDemand::default()
                    },
                )
            });
            let reason = unavailable.map(|unavailable| self.explain(unavailable).1.into_owned());
            self.plan.unavailable_nodes.push(reason);
        }
    }
}
