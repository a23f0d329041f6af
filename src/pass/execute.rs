//! Commits a plan's effects and the ends of runs. The intent to start is in the store before anything starts.

use super::{Error, Result, Session};
use crate::{
    flow::{self, Briefing, History, Inspection, Next},
    model::{Event, EventKind, Outcome, Remains, RunId, RunKind, Status, Terms, text::excerpt},
    node::Order,
    plan::Effect,
    store::NewRun,
};

/// Returns the runs to be started once the transaction has been committed.
pub fn commit(session: &mut Session, effects: &[Effect]) -> Result<Vec<Order>> {
    let mut orders = Vec::new();
    for effect in effects {
        match effect {
            Effect::Start { task, node, next } => orders.extend(start(session, *task, *node, next)?),
            Effect::Stop { task, ending } => session.store.stop_job(*task, ending)?,
            Effect::Finish { task, ending } => session.finish(*task, ending)?,
            Effect::Close { task, finding } => session.close(*task, finding.clone())?,
            Effect::Keep { task } => session.keep(*task)?,
            Effect::Probe(_) => {}
        }
    }
    if effects.iter().any(|effect| matches!(effect, Effect::Stop { .. })) {
        session.snapshot.jobs = session.store.live_jobs()?;
    }
    Ok(orders)
}

fn start(session: &mut Session, index: usize, node: usize, next: &Next) -> Result<Option<Order>> {
    let Some(node) = session.config.nodes().nth(node) else { return Ok(None) };
    let entry = &session.snapshot.board[index];
    let (flows, job) = (&session.policy.flows, session.snapshot.jobs.get(&entry.key));
    let flow = job.map_or_else(|| flows.for_task(&entry.task), |job| flows.for_job(job)).map_err(Error::Refused)?;
    // An earlier start in the same plan may have begun the job.
    let job = match session.store.live_job_of(entry.key)? {
        Some(job) => job,
        None => {
            session.store.update_standing(entry.key, |standing| {
                (standing.approved, standing.requested, standing.closure) = (None, None, None);
            })?;
            session.store.insert_job(entry, &flow.name, session.snapshot.log.last())?
        }
    };
    let terms = Terms { round: next.round, contract: flow.steps[next.step].digest, revision: entry.task.revision };
    let step = &flow.steps[next.step].contract;
    let new = NewRun {
        job,
        step: &step.name,
        kind: next.kind,
        attempt: next.attempt,
        node: &node.name,
        started: session.now,
        terms,
    };
    let run = session.store.insert_run(&new)?;
    if node.kind.is_remote() {
        session.store.set_queued(run, true)?;
    }
    let (command, timeout, prompt) = match &step.command {
        Some(command) => (command.clone(), step.timeout.unwrap_or(node.timeout), String::new()),
        None => {
            let command = node.command.iter().flat_map(|command| command.get_ref().words()).cloned().collect();
            (command, node.timeout, briefing(session, index))
        }
    };
    let order = Order {
        run,
        task_id: entry.task.id.clone(),
        command,
        node: node.name.clone(),
        directory: node.directory().to_owned(),
        environment: Vec::new(),
        files: Vec::new(),
        prompt,
        timeout,
    };

    let what = match (next.kind, next.attempt) {
        (RunKind::Check, _) => step.name.clone(),
        (_, 1) => excerpt(&entry.task.title, 80),
        (_, attempt) => format!("attempt {attempt} of {}", next.last_attempt),
    };
    let event = Event::new(session.now, EventKind::Started, format!("on {}: {what}", node.name))
        .about(entry.key, &entry.task.id);
    session.log(event.in_run(run))?;
    if next.kind != RunKind::Check {
        session.mark(index, Status::InProgress, None)?;
    }
    Ok(Some(order))
}

fn briefing(session: &Session, index: usize) -> String {
    let (snapshot, board) = (&session.snapshot, &session.snapshot.board);
    let (entry, job) = (&board[index], snapshot.jobs.get(&board[index].key));
    let mut ancestors: Vec<_> =
        std::iter::successors(entry.parent(), |&at| board[at].parent()).map(|at| &*board[at].task).collect();
    ancestors.reverse();
    let below = board.entries()[index + 1..].iter().take_while(|below| below.parent() >= Some(index));
    let subtasks = below
        .filter(|below| below.parent() == Some(index) && below.task.not_work.is_none() && !below.task.words.private);
    let briefing = Briefing {
        task: &entry.task,
        ancestors,
        subtasks: subtasks.map(|subtask| &*subtask.task).collect(),
        records: session.bearing_on(entry).into_iter().map(|logged| &*logged.record).collect(),
        runs: job.map_or(&[], |job| &job.runs),
        taken_over: job.is_none()
            && (entry.task.status == Status::InProgress || snapshot.standing(entry.key).last_job.is_some()),
    };
    briefing.to_string()
}

pub fn record_end(session: &mut Session, id: RunId, remains: &Remains) -> Result<()> {
    let Some(run) = session.store.run(id)? else { return Ok(()) };
    let mut end = flow::interpret(run.kind, remains.clone());
    if let Some(job) = session.store.live_jobs()?.get(&run.task)
        && let Ok(flow) = session.policy.flows.for_job(job)
        && let Some(step) = flow.position(&run.step).map(|at| &flow.steps[at])
    {
        let result = remains.result.as_ref().and_then(|result| result.as_deref().ok()).unwrap_or_default();
        Inspection { flow, step, history: History(&job.runs), result, missing_outputs: Vec::new() }.apply(&mut end);
    }
    session.store.end_run(id, &end)?;
    let Outcome::Failed(failure) = end.outcome else { return Ok(()) };
    session.log(Event::new(session.now, EventKind::Failed, failure.message).about(run.task, &run.task_id).in_run(id))
}
