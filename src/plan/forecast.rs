//! Looks beyond this pass: what would run if every job went well, and how much the budgets allow.

use foldhash::HashSet;

use super::{Limits, Plan, Policy};
use crate::model::{Action, Freed, Snapshot, Spent, TaskIx};

#[derive(Debug)]
pub struct Forecast {
    /// The tasks that are running or want a slot, in the order in which they get one.
    pub first: Vec<TaskIx>,
    /// The tasks that follow those.
    pub then: Vec<Freed>,
    /// How many more wait for tasks that will not run without a person.
    pub stuck: usize,
    /// The rows of those tasks.
    pub in_the_way: Vec<usize>,
}

/// How many more jobs today's budgets allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    pub jobs: usize,
    /// The setting that allows no more.
    pub setting: &'static str,
}

impl Forecast {
    pub fn of(plan: &Plan, snapshot: &Snapshot) -> Self {
        let is_running = |task: &TaskIx| {
            let job = snapshot.jobs.get(&snapshot.board[*task].key);
            job.is_some_and(|job| job.is_running())
        };
        let running = plan.rows.iter().map(|row| row.task).filter(is_running);
        let in_line = plan
            .queue
            .iter()
            .chain(&plan.paused)
            .map(|&at| &plan.rows[at]);
        let in_line =
            in_line.filter(|row| row.action != Action::Hold || row.assessment.awaits_judge);
        let mut runs = HashSet::default();
        let first = running.chain(in_line.map(|row| row.task));
        let first: Vec<_> = first.filter(|&task| runs.insert(task)).collect();

        let waiting = plan.awaiting_turn.iter().map(|&at| plan.rows[at].task);
        let mut waiting: HashSet<_> = waiting.collect();
        let then = plan
            .waiters
            .freed_by(&first, |task| waiting.contains(&task));
        for freed in &then {
            waiting.remove(&freed.task);
            runs.insert(freed.task);
        }
        let is_in_the_way = |&at: &usize| {
            let task = plan.rows[at].task;
            let mut waiters = plan.waiters.of(task).iter();
            !runs.contains(&task)
                && !waiting.contains(&task)
                && waiters.any(|it| waiting.contains(it))
        };
        Self {
            first,
            then,
            stuck: waiting.len(),
            in_the_way: (0..plan.rows.len()).filter(is_in_the_way).collect(),
        }
    }
}

impl Room {
    /// Reckons with jobs like the `recent` ones. Gives nothing if no budget is known to limit them.
    pub fn of(snapshot: &Snapshot, policy: &Policy, recent: Spent) -> Option<Self> {
        let spent_in_all = snapshot.spent.values().copied().sum();
        let overall = Self::within(&policy.limits, spent_in_all, recent);
        let on_nodes = policy.nodes.iter().map(|node| {
            let spent = snapshot.spent.get(&node.name).copied().unwrap_or_default();
            Self::within(&node.limits, spent, recent)
        });
        // One node without a limit can take whatever the others can't.
        let on_nodes: Option<Vec<_>> = on_nodes.collect();
        let on_nodes = on_nodes.into_iter().flatten().reduce(|sum, room| Self {
            jobs: sum.jobs + room.jobs,
            ..sum
        });
        overall
            .into_iter()
            .chain(on_nodes)
            .min_by_key(|room| room.jobs)
    }

    fn within(limits: &Limits, spent: Spent, recent: Spent) -> Option<Self> {
        let by_jobs = limits.jobs.map(|most| most.saturating_sub(spent.jobs));
        let by_runs = limits
            .runs
            .map(|most| most.saturating_sub(spent.runs) * recent.jobs.max(1) / recent.runs.max(1));
        let by_money = limits.usd.and_then(|most| match most - spent.usd {
            left if left <= 0.0 => Some(0),
            left => Some((left / recent.usd_per_job()?) as usize),
        });
        let all = [
            (by_jobs, "daily_jobs"),
            (by_runs, "daily_runs"),
            (by_money, "daily_usd"),
        ];
        let rooms = all.into_iter().filter_map(|(jobs, setting)| {
            Some(Self {
                jobs: jobs?,
                setting,
            })
        });
        rooms.min_by_key(|room| room.jobs)
    }
}
