//! When a node may take work: its troubles, its hours and its budgets.

use chrono::{DateTime, FixedOffset};

use super::{
    Limits, Planner, Policy, RowAction, hold,
    hours::closed_until,
    money::{Budget, Need},
    wait,
};
use crate::model::{
    Cooldown, CooldownScope, NodeIx, RunOrigin, Snapshot, Spent, Time,
    text::{counted, mentions},
};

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
    budget: Option<Budget>,
    closed_until: Option<Time>,
}

/// The load of each node, and of all together.
pub(super) struct Capacity {
    nodes: Vec<Load>,
    all: Load,
    /// The money that a run of each node's worker needs.
    needs: Vec<Option<Need>>,
}

impl Capacity {
    pub fn new(snapshot: &Snapshot, policy: &Policy, now: DateTime<FixedOffset>) -> Self {
        let nodes = policy.nodes.iter();
        let needs: Vec<_> = nodes
            .map(|node| Need::of(node, snapshot.spent.get(&node.name)))
            .collect();
        let load = |limits: &Limits, name: Option<&String>| {
            let counts = |node: &String| name.is_none_or(|name| name == node);
            let spent: Spent = snapshot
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
            let budget = limits.usd.map(|most| {
                let nodes = policy.nodes.iter().zip(&needs);
                let paid = nodes.filter(|(node, need)| need.is_some() && counts(&node.name));
                Budget {
                    most,
                    spent: spent.usd,
                    set_aside: live().filter_map(|run| run.params.allowance).sum(),
                    slots: paid.map(|(node, _)| node.slots).sum(),
                }
            });
            let opens = closed_until(&limits.hours, now.naive_local());
            Load {
                busy: live().count(),
                spent,
                budget,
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
            needs,
        }
    }

    /// The budgets that a run would draw on, each with what the run needs.
    fn budgets(&self, at: NodeIx, demand: SlotDemand) -> impl Iterator<Item = (Budget, Need)> {
        let is_for_the_worker = !demand.is_check && demand.step.is_none();
        let need = self.needs[at.0].filter(|_| is_for_the_worker);
        [self.nodes[at.0].budget, self.all.budget]
            .into_iter()
            .filter_map(move |budget| budget.zip(need))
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
}

impl<'a> Planner<'a> {
    /// Counts a start, and gives the money that is set aside for it.
    pub(super) fn count_start(&mut self, at: NodeIx, demand: SlotDemand) -> Option<f64> {
        let budgets = self.capacity.budgets(at, demand);
        let allowance = budgets
            .map(|(budget, need)| budget.allowance(need))
            .reduce(f64::min);
        let Capacity { nodes, all, .. } = &mut self.capacity;
        for load in [&mut nodes[at.0], all] {
            load.busy += 1;
            if let Some(budget) = &mut load.budget {
                budget.set_aside += allowance.unwrap_or(0.0);
            }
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
        let mut budgets = self.capacity.budgets(at, demand);
        let is_short_of_money =
            on_node.busy < node.slots && budgets.any(|(budget, need)| budget.is_short(need));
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
            Unavailable::SetAside => wait(
                "the rest of today's budget is reserved for the runs in progress (`daily_usd`)",
            ),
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
