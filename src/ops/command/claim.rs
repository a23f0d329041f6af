//! Hands the next task to whoever asks for one. A claim starts a run, so it comes from the plan and
//! passes the gate.

use std::{path::PathBuf, time::Duration};

use serde::Serialize;

use crate::{
    config::{self, NodeKind},
    driver::{self, Driver, Goal, Hooks},
    execute, inquiry,
    model::{Action, RunId, Time, text::counted},
    node::{Folder, RunSpec},
    ops::Refused,
    plan::{Plan, Row},
    session::{
        Error, Observed, Result, Session, flush_edits, is_daemon_running, recover_files,
        require_tasks, wake_daemon,
    },
};

/// A claim waits about half a minute for a record to settle, or for the daemon to record a change.
const POLL: Duration = Duration::from_millis(50);
const MOST_POLLS: u32 = 600;

#[derive(Debug, Serialize)]
pub struct Claimed {
    pub claim: Option<Claim>,
    /// Why there is none.
    pub reason: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Claim {
    pub run: RunId,
    pub node: String,
    pub task: String,
    pub lease_until: Time,
    /// The run's folder, whose `outputs/` is for files that the work produces.
    pub folder: PathBuf,
    pub prompt: String,
}

impl Claimed {
    fn nothing(reason: impl Into<String>) -> Self {
        Self {
            claim: None,
            reason: Some(reason.into()),
        }
    }
}

/// What a claim does after one pass of the driver.
enum Next {
    Return(Claimed),
    /// Something has changed, or will have once the work in flight has ended.
    PassAgain,
    /// Only time or the daemon can help. The reason is returned if the wait lasts too long.
    Poll {
        reason: String,
    },
}

/// Claims the first task in line on a pull node, which need be named only where there are several.
pub async fn claim(session: &mut Session, node: Option<&str>) -> Result<Claimed> {
    recover_files(session)?;
    // A daemon keeps the list and the probes' answers fresh. Without one, the claim must.
    let is_without_daemon = !is_daemon_running(session.paths());
    if is_without_daemon {
        inquiry::clear_judge_backoffs(session)?;
        driver::sync_until_current(session).await?;
    }
    execute::confirm_merges(session).await?;
    require_tasks(session)?;

    let node = pull_node(session, node)?;
    let goal = Goal::Claim {
        node: node.name.clone(),
    };
    let mut driver = Driver::new(session, goal);
    if is_without_daemon {
        driver.background.run_all_probes(session).await?;
    }
    let mut polls = 0;
    let claimed = loop {
        match try_to_claim(session, &mut driver, &node)? {
            Next::Return(claimed) => break claimed,
            Next::PassAgain => driver.background.store_all(session).await?,
            Next::Poll { reason } if polls == MOST_POLLS => break Claimed::nothing(reason),
            Next::Poll { .. } => {
                polls += 1;
                wake_daemon(session.paths());
                tokio::time::sleep(POLL).await;
            }
        }
    };
    wake_daemon(session.paths());
    // The claim is committed, so it is handed over even if its marker can't be written.
    if let Err(error) = flush_edits(session) {
        tracing::warn!("{error}");
    }
    Ok(claimed)
}

/// Fetches a shared list and pushes our edits to it, unless a daemon is there to do so.
pub async fn sync_without_daemon(session: &mut Session) -> Result<()> {
    if !is_daemon_running(session.paths()) {
        driver::sync_until_current(session).await?;
    }
    Ok(())
}

fn try_to_claim(session: &mut Session, driver: &mut Driver, node: &config::Node) -> Result<Next> {
    let mut lease = LeaseHooks { claim: None };
    let pass = driver.pass(session, &mut lease)?;
    if lease.claim.is_some() {
        return Ok(Next::Return(Claimed {
            claim: lease.claim,
            reason: None,
        }));
    }
    if pass.is_left_to_daemon {
        let reason = "the daemon has yet to record what has changed; try again".into();
        return Ok(Next::Poll { reason });
    }

    driver.start_due_work(session, &pass.plan)?;
    if driver.background.has_given_up_syncing() {
        let reason = "the list keeps changing upstream; try again";
        return Ok(Next::Return(Claimed::nothing(reason)));
    }
    if pass.changes_evidence() || !driver.background.is_idle() {
        return Ok(Next::PassAgain);
    }

    let board = &session.snapshot().board;
    if let Some(entry) = driver
        .reservations()
        .keys()
        .find_map(|&task| board.get(task))
    {
        let reason = format!("{} is still at the gate; try again", entry.task.id);
        return Ok(Next::Poll { reason });
    }
    let reason = why_nothing(session, node, &pass.plan);
    Ok(Next::Return(Claimed::nothing(reason)))
}

/// Starts the lease in the transaction that starts its run, so that no daemon sees one without the
/// other.
struct LeaseHooks {
    claim: Option<Claim>,
}

impl Hooks for LeaseHooks {
    fn after_effects(&mut self, tx: &Observed, runs: &[RunSpec]) -> Result<()> {
        if let Some(spec) = runs.last() {
            self.claim = Some(start_lease(tx, spec)?);
        }
        Ok(())
    }
}

fn start_lease(session: &Session, spec: &RunSpec) -> Result<Claim> {
    let folder = Folder::of(&session.paths().runs(), spec.run);
    let lease_until = session.now() + spec.timeout;
    folder
        .start_lease(spec, lease_until)
        .map_err(Error::io(folder.path()))?;
    Ok(Claim {
        run: spec.run,
        node: spec.node.clone(),
        task: spec.task_id.clone(),
        lease_until,
        folder: folder.path().into(),
        prompt: spec.prompt.clone(),
    })
}

/// The pull node of this name, or the only one if no name is given.
fn pull_node(session: &Session, name: Option<&str>) -> Result<config::Node> {
    let nodes = session.config().nodes();
    let pull_nodes: Vec<_> = nodes.filter(|node| node.kind == NodeKind::Pull).collect();
    if pull_nodes.is_empty() {
        return Err(Refused::NoPullNode.into());
    }
    let mut matching = pull_nodes.clone();
    matching.retain(|node| name.is_none_or(|name| node.name == name));
    if let [node] = matching[..] {
        return Ok(node.clone());
    }
    let names: Vec<_> = pull_nodes.iter().map(|node| node.name.as_str()).collect();
    let names = names.join(", ");
    Err(Refused::PullNodeNotNamed { names }.into())
}

/// Says why the plan has no task for this node.
fn why_nothing(session: &Session, node: &config::Node, plan: &Plan) -> String {
    let snapshot = session.snapshot();
    let live_runs = snapshot.jobs.values().flat_map(|job| job.live_runs());
    let runs_on_node: Vec<_> = live_runs
        .filter(|run| run.node == node.name)
        .map(|run| run.id.to_string())
        .collect();
    if runs_on_node.len() >= node.slots.get() {
        return format!(
            "every slot of {} is taken, by {}; report first, or raise `slots`",
            node.name,
            runs_on_node.join(", ")
        );
    }

    // A task that is being worked on explains the least, so it is named last.
    let has_job = |row: &&Row| snapshot.jobs.contains_key(&snapshot.board[row.task].key);
    let rows_for_workers = plan.rows.iter().filter(|row| row.action != Action::Skip);
    let Some(row) = rows_for_workers.min_by_key(has_job) else {
        return "no open task is a worker's".into();
    };
    let open = counted(plan.rows.len(), "open task");
    let id = &snapshot.board[row.task].task.id;
    format!(
        "none of {open} is ready for {}; {id}: {}",
        node.name, row.reason
    )
}
