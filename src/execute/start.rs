//! Stores the intent to start a run, and makes the run spec that a node is given for it.

use super::{
    branches::objection,
    error::Refused,
    run_end::store_end,
    run_spec::{RunCommand, RunRequest, build_run_spec, worker_command, workplace},
    step_inputs,
};
use crate::{
    config,
    flow::{NextRun, RunHistory, StepKind, StepPrompt, TaskPrompt},
    model::{
        ApprovalGrant, Entry, Event, EventKind, JobId, NodeIx, NoteKind, RunKind, RunParams,
        Status, TaskIx, text::excerpt,
    },
    node::RunSpec,
    session::{Observed, Result, Session, mark},
    store::NewRun,
};

/// The task's job, which this start or an earlier one in the same plan may have begun.
fn job_of(tx: &Observed, entry: &Entry, flow: &str) -> Result<JobId> {
    if let Some(job) = tx.store().live_job_of(entry.key)? {
        return Ok(job);
    }
    tx.store().update_task_state(entry.key, |state| {
        (state.requested, state.close_info) = (None, None)
    })?;
    Ok(tx
        .store()
        .insert_job(entry, flow, tx.snapshot().records.last())?)
}

pub(super) fn start(
    tx: &Observed,
    index: TaskIx,
    node: NodeIx,
    next: &NextRun,
    allowance: Option<f64>,
) -> Result<Option<RunSpec>> {
    let Some(node) = tx.config().nodes().nth(node.0) else {
        return Ok(None);
    };
    let allowance = allowance
        .zip(node.agent)
        .map(|(allowance, agent)| agent.usable(allowance, &node.agent_args));
    let entry = &tx.snapshot().board[index];
    let (job, revision) = (
        tx.snapshot().jobs.get(&entry.key),
        entry.revision_in_context(),
    );
    let flow = tx
        .policy()
        .flow_of(&tx.snapshot().board, entry, job)
        .map_err(|cause| Refused::NoFlowForTask { cause })?;
    let history = RunHistory(job.map_or(&[], |job| &job.runs));
    let assignment = StepPrompt {
        flow,
        step: &flow.steps[next.step],
        history,
    };
    let (grants, subject) = (
        &tx.snapshot().task_state(entry.key).approved,
        flow.subject(next.step, revision, history),
    );
    let given = |subject| {
        grants
            .iter()
            .find(|grant| grant.subject == subject && grant.until > tx.now())
            .map(|grant| grant.given)
    };
    // One approval of a task's words covers every run of its job on them.
    let earlier = history
        .0
        .iter()
        .filter(|run| run.params.revision == revision)
        .find_map(|run| run.params.start_approved);
    let params = RunParams {
        round: next.round,
        contract: assignment.step.digest,
        revision,
        start_approved: earlier.or(given(revision)),
        step_approved: given(subject),
        allowance,
    };
    if !grants.is_empty() {
        let used = [
            Some(subject),
            (next.kind != RunKind::Check).then_some(revision),
        ];
        let unused = |grant: &ApprovalGrant| !used.contains(&Some(grant.subject));
        tx.store()
            .update_task_state(entry.key, |state| state.approved.retain(unused))?;
    }
    let (job, step) = (job_of(tx, entry, &flow.name)?, &assignment.step.contract);
    let new = NewRun {
        job,
        step: &step.name,
        kind: next.kind,
        attempt: next.attempt,
        node: &node.name,
        started: tx.now(),
        params,
    };
    let run = tx.store().insert_run(&new)?;
    let files = match step_inputs::inputs(&tx.paths().runs(), assignment) {
        Ok(files) => files,
        Err(input) => {
            return store_end(tx, run, &step_inputs::end_without(input, tx.now())).map(|()| None);
        }
    };
    if node.kind.is_remote() {
        tx.store().set_queued(run, true)?;
    }
    let command = match &step.command {
        Some(command) => RunCommand::Step(command.clone()),
        None => RunCommand::Worker(worker_command(node, flow, step.kind, allowance)),
    };
    let timeout = step.timeout.unwrap_or(node.timeout);
    let prompt = if flow.is_declared || next.kind.is_work() {
        task_prompt(tx, index, assignment, node)
    } else {
        String::new()
    };
    let request = RunRequest {
        run,
        task_id: entry.task.id.clone(),
        command,
        environment: step_inputs::environment(assignment, next.round),
        files,
        prompt,
        timeout,
    };
    let spec = build_run_spec(tx, node, request, &workplace(tx, index, flow, step.kind));

    let what = match (next.kind, next.attempt) {
        _ if flow.is_declared => format!("{}, round {}", step.name, next.round),
        (RunKind::Check, _) => step.name.clone(),
        (_, 1) => excerpt(&entry.task.title, 80),
        (_, attempt) => format!("attempt {attempt} of {}", next.last_attempt),
    };
    let event = Event::new(
        tx.now(),
        EventKind::Started,
        format!("on {}: {what}", node.name),
    )
    .about(entry.key, &entry.task.id);
    tx.log(event.in_run(run))?;
    if next.kind != RunKind::Check {
        let claimant = tx.snapshot().claimant().map(String::from);
        mark(
            tx,
            index,
            Status::InProgress,
            claimant.as_deref().map(|name| (NoteKind::Claimed, name)),
        )?;
    }
    Ok(Some(spec))
}

fn task_prompt(
    session: &Session,
    index: TaskIx,
    assignment: StepPrompt,
    node: &config::Node,
) -> String {
    let (snapshot, board) = (session.snapshot(), &session.snapshot().board);
    let (entry, job) = (&board[index], snapshot.jobs.get(&board[index].key));
    let mut ancestors: Vec<_> = board.ancestors(entry).map(|at| &*board[at].task).collect();
    ancestors.reverse();
    let subtasks = board.children(index).map(|at| &*board[at].task);
    let task_prompt = TaskPrompt {
        task: &entry.task,
        ancestors,
        subtasks: subtasks
            .filter(|subtask| subtask.not_work.is_none() && !subtask.attributes.private)
            .collect(),
        records: session
            .related_records(entry)
            .into_iter()
            .map(|numbered| &*numbered.record)
            .collect(),
        step_prompt: assignment,
        taken_over: job.is_none()
            && ((entry.task.status == Status::InProgress && entry.task.owner().is_none())
                || snapshot.task_state(entry.key).last_job.is_some()),
    };
    let objection =
        objection(session, entry, node).filter(|_| assignment.step.contract.kind == StepKind::Work);
    format!("{task_prompt}{}", objection.unwrap_or_default())
}
