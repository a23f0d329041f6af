//! Hands the next task to whoever asks for one. A claim is a launch, so it comes from the plan and passes the gate.

use std::{path::PathBuf, time::Duration};

use futures_util::future::{BoxFuture, join_all};
use serde::Serialize;

use crate::{
    config::{self, NodeKind},
    execute,
    inquiry::{self, Answer, InFlight, JudgeDemand},
    model::{Action, NodeIx, RunId, Time, text::counted},
    node::{Folder, RunSpec},
    ops::Refused,
    plan::{Effect, Plan, Row},
    session::{
        Error, Observed, PlannerState, Result, Session, flush_edits, is_daemon_running,
        recover_files, remember_doubts, require_tasks, wake_daemon,
    },
    sync::{self, SyncRound},
};

/// A claim waits about half a minute for a record to settle, or for the daemon to write down what has changed.
const POLL: Duration = Duration::from_millis(50);
const POLLS: u32 = 600;
const MOST_SYNC_ROUNDS: u32 = 10;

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

enum Turn {
    Over(Claimed),
    Ask(Vec<BoxFuture<'static, Answer>>),
    /// The list is shared, and its upstream must be asked first.
    SyncRound(Box<SyncRound>),
    Wait(String),
}

/// Claims the first task in line on a pull node, which need be named only where there are several.
pub async fn claim(session: &mut Session, node: Option<&str>) -> Result<Claimed> {
    recover_files(session)?;
    let (mut planner_state, mut in_flight, mut polls) =
        (PlannerState::default(), InFlight::default(), 0);
    let (mut questions, mut rounds_left) = (Vec::new(), MOST_SYNC_ROUNDS);
    if !is_daemon_running(session.paths()) {
        inquiry::clear_judge_backoffs(session)?;
        sync_without_daemon(session).await?;
        questions.extend(inquiry::ask_probes(session, &mut in_flight)?);
    }
    execute::confirm_merges(session).await?;
    let claimed = loop {
        for answer in join_all(std::mem::take(&mut questions)).await {
            session.write(|tx| inquiry::remember(tx, &answer))?;
            in_flight.release(&answer);
        }
        match session.observe_and_write(|tx| turn(tx, node, &mut planner_state, &mut in_flight))? {
            Turn::Over(claimed) => break claimed,
            Turn::Ask(due) => questions = due,
            Turn::SyncRound(_) if rounds_left == 0 => {
                break Claimed {
                    claim: None,
                    reason: Some("the list keeps changing upstream; try again".into()),
                };
            }
            Turn::SyncRound(sync_round) => {
                carry_out(session, *sync_round).await?;
                rounds_left -= 1;
            }
            Turn::Wait(reason) if polls == POLLS => {
                break Claimed {
                    claim: None,
                    reason: Some(reason),
                };
            }
            Turn::Wait(_) => {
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
    if is_daemon_running(session.paths()) {
        return Ok(());
    }
    // A sync round that takes in changes leaves the pushing to the next.
    for is_first in (0..MOST_SYNC_ROUNDS).map(|count| count == 0) {
        let due = |tx: &mut Observed| match is_first || sync::is_out_of_step(tx)? {
            true => sync::sync_round(tx, Some(&[])),
            false => Ok(None),
        };
        let Some(sync_round) = session.observe_and_write(due)? else {
            break;
        };
        carry_out(session, sync_round).await?;
    }
    Ok(())
}

async fn carry_out(session: &mut Session, sync_round: SyncRound) -> Result<()> {
    let sync_result = sync_round.make().await;
    session.write(|tx| sync::remember_sync(tx, &sync_result))
}

fn turn(
    tx: &mut Observed,
    name: Option<&str>,
    planner_state: &mut PlannerState,
    in_flight: &mut InFlight,
) -> Result<Turn> {
    require_tasks(tx)?;
    execute::end_leases(tx)?;
    let (index, node) = pull_node(tx, name)?;
    planner_state.claimant = Some(index);
    let mut plan = tx.plan(planner_state);
    remember_doubts(tx, &plan)?;
    planner_state.reservations = std::mem::take(&mut plan.reservations);
    let changes_evidence = plan
        .effects
        .iter()
        .any(|effect| !matches!(effect, Effect::Probe(_) | Effect::Start { .. }));
    if changes_evidence && is_daemon_running(tx.paths()) {
        return Ok(Turn::Wait(
            "the daemon has yet to record what has changed; try again".into(),
        ));
    }
    if let Some(spec) = execute::commit(tx, &plan.effects)?.pop() {
        return start_lease(tx, spec).map(|claim| {
            Turn::Over(Claimed {
                claim: Some(claim),
                reason: None,
            })
        });
    }
    let urgent = planner_state
        .reservations
        .iter()
        .map(|(&task, reservation)| (task, reservation.watermark))
        .collect();
    let demand = JudgeDemand {
        urgent,
        only_urgent: true,
        catch_up: None,
        questions: tx.panel().concurrency(),
    };
    let mut questions = inquiry::ask_judges(tx, &demand, in_flight)?;
    for effect in &plan.effects {
        if let Effect::Probe(probe) = effect {
            questions.extend(inquiry::ask_probe(tx, probe, in_flight));
        }
    }
    if questions.is_empty()
        && (plan.wants_sync || sync::is_out_of_step(tx)?)
        && let Some(sync_round) = sync::sync_round(tx, Some(&plan.ownership))?
    {
        return Ok(Turn::SyncRound(sync_round.into()));
    }
    Ok(
        match planner_state
            .reservations
            .keys()
            .find_map(|&task| tx.snapshot().board.get(task))
        {
            _ if changes_evidence || !questions.is_empty() => Turn::Ask(questions),
            Some(entry) => Turn::Wait(format!("{} is still at the gate; try again", entry.task.id)),
            None => Turn::Over(Claimed {
                claim: None,
                reason: Some(why_nothing(tx, &node, &plan)),
            }),
        },
    )
}

fn start_lease(session: &Session, spec: RunSpec) -> Result<Claim> {
    let (folder, lease_until) = (
        Folder::of(&session.paths().runs(), spec.run),
        session.now() + spec.timeout,
    );
    folder
        .start_lease(&spec, lease_until)
        .map_err(Error::io(folder.path()))?;
    let RunSpec {
        run,
        node,
        task_id: task,
        prompt,
        ..
    } = spec;
    Ok(Claim {
        run,
        node,
        task,
        lease_until,
        folder: folder.path().into(),
        prompt,
    })
}

fn pull_node(session: &Session, name: Option<&str>) -> Result<(NodeIx, config::Node)> {
    let pulled: Vec<_> = session
        .config()
        .nodes()
        .enumerate()
        .filter(|(_, node)| node.kind == NodeKind::Pull)
        .collect();
    let named: Vec<_> = pulled
        .iter()
        .filter(|(_, node)| name.is_none_or(|name| node.name == name))
        .collect();
    let names: Vec<_> = pulled.iter().map(|(_, node)| node.name.as_str()).collect();
    match named[..] {
        [&(index, node)] => Ok((NodeIx(index), node.clone())),
        _ if pulled.is_empty() => Err(Refused::NoPullNode.into()),
        _ => Err(Refused::PullNodeNotNamed {
            names: names.join(", "),
        }
        .into()),
    }
}

fn why_nothing(session: &Session, node: &config::Node, plan: &Plan) -> String {
    let live = session
        .snapshot()
        .jobs
        .values()
        .flat_map(|job| job.live_runs())
        .filter(|run| run.node == node.name);
    let held: Vec<_> = live.map(|run| run.id.to_string()).collect();
    // A task that is being worked on explains the least.
    let has_job = |row: &&Row| {
        session
            .snapshot()
            .jobs
            .contains_key(&session.snapshot().board[row.task].key)
    };
    let first = plan
        .rows
        .iter()
        .filter(|row| row.action != Action::Skip)
        .min_by_key(has_job);
    match first {
        _ if held.len() >= node.slots.get() => {
            format!(
                "every slot of {} is taken, by {}; report first, or raise `slots`",
                node.name,
                held.join(", ")
            )
        }
        None => "no open task is a worker's".into(),
        Some(row) => {
            let (open, id) = (
                counted(plan.rows.len(), "open task"),
                &session.snapshot().board[row.task].task.id,
            );
            format!(
                "none of {open} is ready for {}; {id}: {}",
                node.name, row.reason
            )
        }
    }
}
