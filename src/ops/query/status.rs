//! What is happening now.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    finished_work::{NextBranch, next_branches},
    json::count_actions,
};
use crate::{
    clock, execute,
    model::{Action, Diagnostic, NodeIx, Spent, Time, UntrustedChange, Usage, text::counted},
    ops::{RunView, SyncView, TaskView},
    plan::{NodePolicy, Plan, Row, Standstill, red_main_needs},
    session::{Result, Session, diagnostics, running_daemon},
    store::DaemonInfo,
};

#[derive(Debug, Serialize)]
pub struct Overview {
    /// Absent while no daemon is running.
    pub daemon: Option<DaemonInfo>,
    pub paused_since: Option<Time>,
    /// A problem with a file. While there is one, nothing starts and nothing is closed.
    pub blocked_by: Option<Diagnostic>,
    /// The judges, a budget or the nodes keep every task from starting.
    pub standstill: Option<Standstill>,
    pub closes_stale_tasks: bool,
    pub dispatches_without_judge: bool,
    pub open: usize,
    pub actions: BTreeMap<Action, usize>,
    /// How many of the held tasks are finished, and wait only to be merged or accepted.
    pub finished: usize,
    pub records: usize,
    /// Absent unless the list has an upstream.
    pub git: Option<SyncView>,
    /// Each repository's `autopilot/next`.
    pub next: Vec<NextBranch>,
    pub judges: JudgesView,
    pub nodes: Vec<NodeView>,
    pub running: Vec<RunView>,
    /// How many items the inbox has.
    pub inbox: usize,
    /// What git or a job has changed, and a person has yet to trust.
    pub changes: Vec<UntrustedChange>,
    /// The held tasks. Those that the inbox lists come last, so that they do not bury what nothing
    /// else shows.
    pub held: Vec<TaskView>,
    pub diagnostics: Vec<Diagnostic>,
    /// How many of those, at the end, only name a branch or a folder that can be deleted.
    #[serde(skip)]
    pub leftovers: usize,
}

#[derive(Debug, Serialize)]
pub struct JudgesView {
    pub names: Vec<String>,
    pub today: Usage,
    pub daily_tokens: u64,
    pub daily_usd: Option<f64>,
    /// Why no judge can be asked.
    pub trouble: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct NodeView {
    pub name: String,
    pub slots: usize,
    pub busy: usize,
    /// Why a slot is free, if one is.
    pub idle_because: Option<String>,
    /// Absent where nothing has a budget.
    pub today: Option<Spent>,
    pub daily_jobs: Option<usize>,
    pub daily_usd: Option<f64>,
}

pub fn status(session: &mut Session) -> Result<Overview> {
    session.observe_and_read(status_in)
}

/// As [`status`], in the snapshot that the session has already.
pub fn status_in(session: &Session) -> Result<Overview> {
    let snapshot = session.snapshot();
    let policy = session.policy();
    let plan = session.plan_for_views();
    let daemon = running_daemon(session)?;
    let live_runs = snapshot.jobs.values().flat_map(|job| job.live_runs());
    let running: Vec<_> = live_runs
        .map(|run| RunView::current(session, run.clone()))
        .collect();

    let mut nodes = Vec::new();
    for (index, node) in policy.nodes.iter().enumerate() {
        let busy = running.iter().filter(|run| run.node == node.name).count();
        let idle_because =
            (busy < node.slots).then(|| why_idle(session, &plan, NodeIx(index), daemon.as_ref()));
        nodes.push(node_view(session, node, busy, idle_because));
    }

    let (in_inbox, others): (Vec<_>, Vec<_>) = plan
        .rows
        .iter()
        .partition(|row| row.need(snapshot).is_some());
    let red_main = red_main_needs(snapshot, policy, &plan.finished);
    let changes = snapshot.untrusted.changes.len();
    let inbox = in_inbox.len() + red_main.len() + changes + snapshot.proposals.len();
    let held = others
        .into_iter()
        .chain(in_inbox)
        .filter(|row| row.action == Action::Hold)
        .map(|row| TaskView::of(&snapshot.board, row.clone()))
        .collect();

    let mut diagnostics = diagnostics(session);
    diagnostics.extend(execute::unwritten_exports(session)?);
    diagnostics.extend(execute::queue_problems(session, &plan));
    let problems = diagnostics.len();
    diagnostics.extend(execute::leftovers(session));

    Ok(Overview {
        daemon,
        paused_since: snapshot.paused,
        blocked_by: snapshot
            .blockers
            .first()
            .map(|blocker| blocker.diagnostic.clone()),
        standstill: plan.standstill(snapshot, policy),
        finished: plan.rows.iter().filter(|row| row.is_finished()).count(),
        closes_stale_tasks: policy.close_stale,
        dispatches_without_judge: policy.dispatch_without_judge && policy.gate.panel.is_none(),
        open: plan.rows.len(),
        actions: count_actions(&plan.rows),
        records: snapshot.records.all().len(),
        git: SyncView::of(session)?,
        next: next_branches(session),
        judges: judges_view(session)?,
        nodes,
        running,
        inbox,
        changes: snapshot.untrusted.changes.clone(),
        held,
        leftovers: diagnostics.len() - problems,
        diagnostics,
    })
}

/// The first tasks in line for a slot, or during a pause those that will be.
pub struct UpNext {
    pub tasks: Vec<TaskView>,
    pub total: usize,
}

pub fn up_next(session: &Session, most: usize) -> UpNext {
    let plan = session.plan_for_views();
    let queued = plan.queue.iter().map(|&row| &plan.rows[row]);
    let ready = queued.filter(|row| row.action == Action::Dispatch);
    let rows = ready.chain(plan.paused.iter().map(|&row| &plan.rows[row]));
    let view = |row: &Row| TaskView::of(&session.snapshot().board, row.clone());
    UpNext {
        total: rows.clone().count(),
        tasks: rows.take(most).map(view).collect(),
    }
}

fn node_view(
    session: &Session,
    node: &NodePolicy,
    busy: usize,
    idle_because: Option<String>,
) -> NodeView {
    let spent = session.snapshot().spent.get(&node.name).copied();
    let has_budgets = session.config().has_budgets();
    NodeView {
        name: node.name.clone(),
        slots: node.slots,
        busy,
        idle_because,
        today: has_budgets.then_some(spent.unwrap_or_default()),
        daily_jobs: node.limits.jobs,
        daily_usd: node.limits.usd,
    }
}

/// Says why a node that has a free slot is not using it.
fn why_idle(session: &Session, plan: &Plan, node: NodeIx, daemon: Option<&DaemonInfo>) -> String {
    let snapshot = session.snapshot();
    let next = plan.rows.iter().find(|row| row.next_on == Some(node));
    if let Some(reason) = &plan.unavailable_nodes[node.0] {
        reason.clone()
    } else if snapshot.paused.is_some() {
        "dispatch is paused".into()
    } else if next.is_none() && session.policy().nodes[node].is_pulled {
        "it waits for `autopilot claim`".into()
    } else if daemon.is_none() {
        "the daemon is not running".into()
    } else if let Some(blocker) = snapshot.blockers.first() {
        format!("{} holds everything up", blocker.diagnostic.file)
    } else if let Some(row) = next {
        format!("{} is at the gate", snapshot.board[row.task].task.id)
    } else {
        let open = counted(plan.rows.len(), "open task");
        format!("none of {open} is ready for it")
    }
}

fn judges_view(session: &Session) -> Result<JudgesView> {
    let judges = session.panel().judges();
    let backoffs = &session.snapshot().judge_backoffs;
    let backoff = backoffs.all.as_ref().or(backoffs.backlog.as_ref());
    Ok(JudgesView {
        names: judges.map(|(judge, _)| judge.name().to_owned()).collect(),
        today: session.store().usage_on(clock::day(session.now()))?,
        daily_tokens: session.config().gate.daily_tokens,
        daily_usd: session.config().gate.daily_usd,
        trouble: backoff.map(|backoff| backoff.cause.clone()),
    })
}
