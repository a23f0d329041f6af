//! What is happening now.

use std::collections::BTreeMap;

use serde::Serialize;

use super::json::count_actions;
use crate::{
    clock, execute,
    model::{Action, Diagnostic, NodeIx, Spent, Time, UntrustedChange, Usage, text::counted},
    ops::{RunView, SyncView, TaskView},
    plan::Plan,
    session::{Result, Session, diagnostics, running_daemon},
    store::DaemonInfo,
};

#[derive(Debug, Serialize)]
pub struct Overview {
    /// Absent while no daemon is running.
    pub daemon: Option<DaemonInfo>,
    pub paused_since: Option<Time>,
    /// While there is one, nothing starts and nothing is closed.
    pub blocked_by: Option<Diagnostic>,
    pub closes_stale_tasks: bool,
    pub dispatches_without_judge: bool,
    pub open: usize,
    pub actions: BTreeMap<Action, usize>,
    pub records: usize,
    /// Absent unless the list has an upstream.
    pub git: Option<SyncView>,
    pub judges: Judges,
    pub nodes: Vec<NodeView>,
    pub running: Vec<RunView>,
    /// How many items the inbox has.
    pub inbox: usize,
    /// What git or a job has changed, and a person has yet to trust.
    pub changes: Vec<UntrustedChange>,
    /// Those that the inbox lists come last, so that they do not bury what nothing else shows.
    pub held: Vec<TaskView>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub struct Judges {
    pub names: Vec<String>,
    pub today: Usage,
    pub daily_tokens: u64,
    pub daily_usd: Option<f64>,
    /// Why none can be asked.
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
    let plan = session.planned();
    let (
        snapshot,
        Plan {
            rows,
            unavailable_nodes: barred,
            ..
        },
    ) = (session.snapshot(), &*plan);
    let daemon = running_daemon(session)?;
    let running: Vec<RunView> = snapshot
        .jobs
        .values()
        .flat_map(|job| job.live_runs())
        .map(|run| RunView::current(session, run.clone()))
        .collect();
    let node = |(index, node): (usize, &crate::plan::Node)| {
        let busy = running.iter().filter(|run| run.node == node.name).count();
        let next = rows
            .iter()
            .find(|row| row.next_on == Some(NodeIx(index)))
            .map(|row| &snapshot.board[row.task].task.id);
        let idle_because = (busy < node.slots).then(|| match (&barred[index], next) {
            (Some(bar), _) => bar.clone(),
            _ if snapshot.paused.is_some() => "dispatch is paused".into(),
            (_, None) if node.is_pulled => "it waits for `autopilot claim`".into(),
            _ if daemon.is_none() => "the daemon is not running".into(),
            _ if !snapshot.blockers.is_empty() => {
                format!(
                    "{} holds everything up",
                    snapshot.blockers[0].diagnostic.file
                )
            }
            (_, Some(id)) => format!("{id} is at the gate"),
            _ => format!(
                "none of {} is ready for it",
                counted(rows.len(), "open task")
            ),
        });
        NodeView {
            name: node.name.clone(),
            slots: node.slots,
            busy,
            idle_because,
            today: session
                .config()
                .has_budgets()
                .then(|| snapshot.spent.get(&node.name).copied().unwrap_or_default()),
            daily_jobs: node.limits.jobs,
            daily_usd: node.limits.usd,
        }
    };
    let (in_inbox, others): (Vec<_>, Vec<_>) =
        rows.iter().partition(|row| row.need(snapshot).is_some());
    Ok(Overview {
        nodes: session
            .policy()
            .nodes
            .iter()
            .enumerate()
            .map(node)
            .collect(),
        paused_since: snapshot.paused,
        blocked_by: snapshot
            .blockers
            .first()
            .map(|blocker| blocker.diagnostic.clone()),
        closes_stale_tasks: session.policy().close_stale,
        dispatches_without_judge: session.policy().dispatch_without_judge
            && session.policy().gate.panel.is_none(),
        open: rows.len(),
        actions: count_actions(rows),
        records: snapshot.records.all().len(),
        git: SyncView::of(session)?,
        judges: Judges {
            names: session
                .panel()
                .judges()
                .map(|(judge, _)| judge.name().to_owned())
                .collect(),
            today: session.store().usage_on(clock::day(session.now()))?,
            daily_tokens: session.config().gate.daily_tokens,
            daily_usd: session.config().gate.daily_usd,
            trouble: snapshot
                .judge_backoffs
                .all
                .as_ref()
                .map(|backoff| backoff.cause.clone()),
        },
        inbox: in_inbox.len() + snapshot.untrusted.changes.len(),
        changes: snapshot.untrusted.changes.clone(),
        held: (others
            .into_iter()
            .chain(in_inbox)
            .filter(|row| row.action == Action::Hold))
        .map(|row| TaskView::of(&snapshot.board, row.clone()))
        .collect(),
        diagnostics: [
            diagnostics(session),
            execute::unwritten_exports(session)?,
            execute::leftovers(session),
        ]
        .concat(),
        daemon,
        running,
    })
}
