//! The plan for tonight: what starts first, what follows what, and how much the budgets allow.

use std::sync::Arc;

use chrono::TimeDelta;
use serde::Serialize;

use crate::{
    model::{Spent, TaskIx},
    ops::TaskView,
    plan::{Forecast, Plan, Room},
    session::{Result, Session},
};

/// Tonight's jobs are taken to cost what those of this period did.
const RECENT: TimeDelta = TimeDelta::days(14);

#[derive(Debug, Serialize)]
pub struct Tonight {
    /// The tasks that would run if each went well, in order.
    pub tasks: Vec<PlannedTask>,
    /// How many can run at a time.
    pub slots: usize,
    /// How many more wait for tasks that will not run.
    pub stuck: usize,
    /// The tasks that they wait for.
    pub in_the_way: Vec<TaskView>,
    /// How many more jobs today's budgets allow, if they are known to limit them.
    pub room: Option<usize>,
    /// The setting that allows no more.
    pub limited_by: Option<&'static str>,
    pub usd_per_job: Option<f64>,
    /// There is a budget in dollars, but no job has had a cost to reckon with.
    pub is_cost_unknown: bool,
    /// Why nothing starts now, if that is so of every node.
    pub not_now: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct PlannedTask {
    pub id: String,
    pub file: Arc<str>,
    pub line: u32,
    #[serde(skip)]
    pub title: String,
    /// The last of the tasks that it waits for.
    pub after: Option<String>,
    /// How many it waits for.
    pub awaited: usize,
}

impl Tonight {
    pub(super) fn of(session: &Session, plan: &Plan) -> Result<Self> {
        let snapshot = session.snapshot();
        let policy = session.policy();
        let board = &snapshot.board;
        let forecast = Forecast::of(plan, snapshot);
        let planned = |index: TaskIx, after: Option<TaskIx>, awaited| {
            let task = &board[index].task;
            PlannedTask {
                id: task.id.clone(),
                file: task.file.clone(),
                line: task.line,
                title: task.title.clone(),
                after: after.map(|at| board[at].task.id.clone()),
                awaited,
            }
        };
        let first = forecast.first.iter().map(|&task| planned(task, None, 0));
        let then = forecast.then.iter();
        let then = then.map(|freed| planned(freed.task, Some(freed.by), freed.awaited));
        let in_the_way = forecast.in_the_way.iter();
        let in_the_way = in_the_way.map(|&at| TaskView::of(board, plan.rows[at].clone()));

        let now = session.now();
        let recent: Spent = session
            .store()
            .spent(now - RECENT..now)?
            .into_values()
            .sum();
        let room = Room::of(snapshot, policy, recent);
        let mut limits = policy
            .nodes
            .iter()
            .map(|node| &node.limits)
            .chain([&policy.limits]);
        Ok(Self {
            tasks: first.chain(then).collect(),
            slots: policy.nodes.iter().map(|node| node.slots).sum(),
            stuck: forecast.stuck,
            in_the_way: in_the_way.collect(),
            room: room.map(|room| room.jobs),
            limited_by: room.map(|room| room.setting),
            usd_per_job: recent.usd_per_job(),
            is_cost_unknown: recent.usd_per_job().is_none() && limits.any(|it| it.usd.is_some()),
            not_now: why_not_now(session, plan),
        })
    }
}

fn why_not_now(session: &Session, plan: &Plan) -> Option<String> {
    if session.policy().nodes.is_empty() {
        return Some("no [[node]] is configured".into());
    }
    if session.snapshot().paused.is_some() {
        return Some("dispatch is paused".into());
    }
    let causes = &plan.unavailable_nodes;
    causes
        .first()?
        .clone()
        .filter(|_| causes.iter().all(Option::is_some))
}
