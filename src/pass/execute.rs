//! Commits a plan's effects and the ends of runs. The intent to start is in the store before anything starts.

use super::{Result, Session};
use crate::{
    flow::{self, Briefing, Next},
    model::{Event, EventKind, Outcome, Remains, RunId, RunKind, Status, text::excerpt},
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
    let (entry, flow) = (&session.snapshot.board[index], &session.policy.flow);
    let job = match session.snapshot.jobs.get(&entry.key) {
        Some(job) => job.id,
        None => {
            session.store.update_standing(entry.key, |standing| {
                (standing.approved, standing.requested, standing.closure) = (None, None, None);
            })?;
            session.store.insert_job(entry, &flow.name, session.snapshot.log.last())?
        }
    };
    let step = &flow.steps[next.step];
    let new = NewRun {
        job,
        step: &step.name,
        kind: next.kind,
        attempt: next.attempt,
        node: &node.name,
        started: session.now,
    };
    let run = session.store.insert_run(&new)?;
    if node.kind.is_remote() {
        session.store.set_queued(run, true)?;
    }
    let (command, timeout, prompt) = match &step.check {
        Some(check) => (check.command.clone(), check.timeout, String::new()),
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
        (_, attempt) => format!("attempt {attempt} of {}", session.policy.retry.attempts),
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
    let end = flow::interpret(run.kind, remains.clone());
    session.store.end_run(id, &end)?;
    let Outcome::Failed(failure) = end.outcome else { return Ok(()) };
    session.log(Event::new(session.now, EventKind::Failed, failure.message).about(run.task, &run.task_id).in_run(id))
}
