//! Commits a plan's effects and the ends of runs. The intent to start is in the store before anything starts.

use super::{Ended, Error, Result, Session, decisions, handover, worker_command};
use crate::{
    config,
    flow::{Assignment, Briefing, History, Inspection, Kind, Next},
    model::{
        Ending, EndingKind, Entry, Event, EventKind, FailureCode, Grant, JobId, NoteKind, Outcome, Remains, RunEnd,
        RunId, RunKind, Status, TaskKey, Terms, text::excerpt,
    },
    node::Order,
    plan::Effect,
    store::NewRun,
};

/// Returns the runs to be started once the transaction has been committed.
pub fn commit(session: &mut Session, effects: &[Effect]) -> Result<Vec<Order>> {
    let mut orders = Vec::new();
    for effect in effects {
        match effect {
            Effect::Start { task, node, next, allowance } => {
                orders.extend(start(session, *task, *node, next, *allowance)?)
            }
            Effect::Stop { task, ending } => session.store.stop_job(*task, ending)?,
            Effect::Finish { task, ending } => finish(session, *task, ending)?,
            Effect::Close { task, finding } => session.close(*task, finding.clone())?,
            Effect::HoldClose { task } => session.hold_close(*task)?,
            Effect::Keep { task } => _ = session.keep(*task)?,
            Effect::Accept { task } => accept_merged(session, *task)?,
            Effect::AwaitMergeAgain { task } => session.await_merge_again(*task)?,
            Effect::Probe(_) => {}
        }
    }
    if effects.iter().any(|effect| matches!(effect, Effect::Stop { .. })) {
        session.snapshot.jobs = session.store.live_jobs()?;
    }
    Ok(orders)
}

/// A flow has not passed until its decisions are in the log, or on their way there.
fn finish(session: &mut Session, task: TaskKey, ending: &Ending) -> Result<()> {
    let has_passed = matches!(ending.kind, EndingKind::Done | EndingKind::AlreadyDone);
    let unwritten = has_passed.then(|| decisions::export_passed(session, task).err()).flatten().map(|error| {
        Ending::failed(FailureCode::MissingSource, format!("it passed, but a decision could not be exported: {error}"))
    });
    session.finish(task, unwritten.as_ref().unwrap_or(ending))
}

/// Merged work is done, even if its decisions can't be written.
fn accept_merged(session: &mut Session, index: usize) -> Result<()> {
    if let Err(error) = decisions::export_accepted(session, index) {
        let advice = "`autopilot runs --json` has its words, and `autopilot decide` records them";
        session.log_about(index, EventKind::Trouble, format!("a decision could not be exported: {error}; {advice}"))?;
    }
    session.accept_work(index, "its work has been merged")
}

/// The task's job, which this start or an earlier one in the same plan may have begun.
fn job_of(session: &Session, entry: &Entry, flow: &str) -> Result<JobId> {
    if let Some(job) = session.store.live_job_of(entry.key)? {
        return Ok(job);
    }
    session.store.update_standing(entry.key, |standing| (standing.requested, standing.closure) = (None, None))?;
    Ok(session.store.insert_job(entry, flow, session.snapshot.log.last())?)
}

fn start(
    session: &mut Session,
    index: usize,
    node: usize,
    next: &Next,
    allowance: Option<f64>,
) -> Result<Option<Order>> {
    let Some(node) = session.config.nodes().nth(node) else { return Ok(None) };
    let allowance = allowance.zip(node.agent).map(|(allowance, agent)| agent.usable(allowance, &node.agent_args));
    let entry = &session.snapshot.board[index];
    let (job, revision) = (session.snapshot.jobs.get(&entry.key), entry.revision_in_context());
    let flow = session.policy.flow_of(&session.snapshot.board, entry, job).map_err(Error::Refused)?;
    let history = History(job.map_or(&[], |job| &job.runs));
    let assignment = Assignment { flow, step: &flow.steps[next.step], history };
    let (grants, subject) =
        (&session.snapshot.standing(entry.key).approved, flow.subject(next.step, revision, history));
    let given = |subject| {
        grants.iter().find(|grant| grant.subject == subject && grant.until > session.now).map(|grant| grant.given)
    };
    // One approval of a task's words covers every run of its job on them.
    let earlier =
        history.0.iter().filter(|run| run.terms.revision == revision).find_map(|run| run.terms.start_approved);
    let terms = Terms {
        round: next.round,
        contract: assignment.step.digest,
        revision,
        start_approved: earlier.or(given(revision)),
        step_approved: given(subject),
        allowance,
    };
    if !grants.is_empty() {
        let used = [Some(subject), (next.kind != RunKind::Check).then_some(revision)];
        let unused = |grant: &Grant| !used.contains(&Some(grant.subject));
        session.store.update_standing(entry.key, |standing| standing.approved.retain(unused))?;
    }
    let (job, step) = (job_of(session, entry, &flow.name)?, &assignment.step.contract);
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
    let files = match handover::inputs(&session.paths.runs(), assignment) {
        Ok(files) => files,
        Err(input) => return store_end(session, run, &handover::end_without(input, session.now)).map(|()| None),
    };
    if node.kind.is_remote() {
        session.store.set_queued(run, true)?;
    }
    let command = step.command.clone().unwrap_or_else(|| worker_command(node, flow, step.kind, allowance));
    let timeout = step.timeout.unwrap_or(node.timeout);
    let prompt = if flow.is_declared || next.kind.is_work() {
        briefing(session, index, assignment, node)
    } else {
        String::new()
    };
    let mut order = Order {
        run,
        task_id: entry.task.id.clone(),
        command,
        node: node.name.clone(),
        directory: String::new(),
        environment: handover::environment(assignment, next.round),
        secrets: Vec::new(),
        files,
        prompt,
        timeout,
    };
    session.outfit(&mut order, node, session.workplace(index, flow, step.kind), step.command.is_none());

    let what = match (next.kind, next.attempt) {
        _ if flow.is_declared => format!("{}, round {}", step.name, next.round),
        (RunKind::Check, _) => step.name.clone(),
        (_, 1) => excerpt(&entry.task.title, 80),
        (_, attempt) => format!("attempt {attempt} of {}", next.last_attempt),
    };
    let event = Event::new(session.now, EventKind::Started, format!("on {}: {what}", node.name))
        .about(entry.key, &entry.task.id);
    session.log(event.in_run(run))?;
    if next.kind != RunKind::Check {
        let claimant = session.claimant().map(String::from);
        session.mark(index, Status::InProgress, claimant.as_deref().map(|name| (NoteKind::Claimed, name)))?;
    }
    Ok(Some(order))
}

fn briefing(session: &Session, index: usize, assignment: Assignment, node: &config::Node) -> String {
    let (snapshot, board) = (&session.snapshot, &session.snapshot.board);
    let (entry, job) = (&board[index], snapshot.jobs.get(&board[index].key));
    let mut ancestors: Vec<_> = board.ancestors(entry).map(|at| &*board[at].task).collect();
    ancestors.reverse();
    let subtasks = board.children(index).map(|at| &*board[at].task);
    let briefing = Briefing {
        task: &entry.task,
        ancestors,
        subtasks: subtasks.filter(|subtask| subtask.not_work.is_none() && !subtask.words.private).collect(),
        records: session.bearing_on(entry).into_iter().map(|logged| &*logged.record).collect(),
        assignment,
        taken_over: job.is_none()
            && ((entry.task.status == Status::InProgress && entry.task.claimant().is_none())
                || snapshot.standing(entry.key).last_job.is_some()),
    };
    let objection = session.objection(entry, node).filter(|_| assignment.step.contract.kind == Kind::Work);
    format!("{briefing}{}", objection.unwrap_or_default())
}

pub fn record_end(session: &mut Session, id: RunId, remains: &Remains) -> Result<()> {
    let Some(run) = session.store.run(id)? else { return Ok(()) };
    let jobs = session.store.live_jobs()?;
    let earlier = jobs.get(&run.task).map_or(&[][..], |job| &job.runs);
    let mut end = session.conclude(&Ended { run: id, node: &run.node, kind: run.kind, earlier }, remains);
    if let Some(job) = jobs.get(&run.task)
        && let Ok(flow) = session.policy.flows.for_job(job)
        && let Some(step) = flow.position(&run.step).map(|at| &flow.steps[at])
        && step.digest == run.terms.contract
    {
        let result = remains.result.as_ref().and_then(|result| result.as_deref().ok()).unwrap_or_default();
        let missing_outputs = handover::missing_outputs(&session.paths.runs(), id, &step.contract);
        Inspection {
            flow,
            step,
            history: History(&job.runs),
            result,
            output_tail: &remains.output_tail,
            missing_outputs,
        }
        .apply(&mut end);
    } else {
        end.report.measured.is_uninspected = jobs.contains_key(&run.task);
    }
    // Its backoff counts from its end, which a clock that was ahead may have dated.
    end.at = end.at.min(session.now);
    store_end(session, id, &end)?;
    session.just_ended.push(run.task);
    session.note_health(&run, jobs.get(&run.task), &end)
}

fn store_end(session: &mut Session, id: RunId, end: &RunEnd) -> Result<()> {
    session.store.end_run(id, end)?;
    let Outcome::Failed(failure) = &end.outcome else { return Ok(()) };
    let Some(run) = session.store.run(id)? else { return Ok(()) };
    session.log(Event::new(session.now, EventKind::Failed, &failure.message).about(run.task, &run.task_id).in_run(id))
}
