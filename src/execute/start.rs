//! Stores the intent to start a run, and makes the run spec that a node is given for it.

use super::{
    error::Refused,
    run_end::store_end,
    run_spec::{RunCommand, RunRequest, build_run_spec, workplace},
    step_inputs,
    worker_command::worker_command,
};
use crate::{
    config,
    flow::{ReworkPrompt, RunHistory, StepKind, StepPrompt, TaskPrompt},
    model::{Entry, JobId, RunParams, Status, TaskIx},
    node::RunSpec,
    plan::RunStart,
    session::{Observed, Result, Session, lifecycle, project_of, store_transition},
    store::NewRun,
};

/// The task's job, which is begun unless it is live or an earlier start in this plan has begun it.
fn find_or_begin_job(tx: &Observed, entry: &Entry, flow: &str) -> Result<JobId> {
    if let Some(job) = tx.store().live_job_of(entry.key)? {
        return Ok(job);
    }
    let records_before = tx.snapshot().records.last();
    Ok(tx.store().insert_job(entry, flow, records_before)?)
}

/// Stores a new run. It has no spec if one of its inputs is missing, which ends it at once.
pub(super) fn start_run(tx: &Observed, start: &RunStart) -> Result<Option<RunSpec>> {
    let Some(node) = tx.config().nodes().nth(start.node.0) else {
        return Ok(None);
    };
    let index = start.task;
    let next = &start.next;
    let allowance = start.params.allowance.map(|allowance| match node.agent {
        Some(agent) => agent.usable(allowance, &node.agent_args),
        None => allowance,
    });
    let params = RunParams {
        allowance,
        ..start.params.clone()
    };
    let entry = &tx.snapshot().board[index];
    let job = tx.snapshot().jobs.get(&entry.key);
    let flow = tx
        .policy()
        .flow_of(&tx.snapshot().board, entry, job)
        .map_err(|cause| Refused::NoFlowForTask { cause })?;
    let step_prompt = StepPrompt {
        flow,
        step: &flow.steps[next.step],
        history: RunHistory(job.map_or(&[], |job| &job.runs)),
    };
    let step = &step_prompt.step.contract;

    store_transition(tx, lifecycle(tx).create_run(start))?;
    let job = find_or_begin_job(tx, entry, &flow.name)?;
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
    let files = match step_inputs::inputs(&tx.paths().runs(), step_prompt) {
        Ok(files) => files,
        Err(input) => {
            store_end(tx, run, &step_inputs::end_without(input, tx.now()))?;
            return Ok(None);
        }
    };
    if node.kind.is_remote() {
        tx.store().set_queued(run, true)?;
    }
    let place = workplace(tx, start, flow, step.kind);
    let command = match &step.command {
        Some(command) => RunCommand::Step(command.clone()),
        None => RunCommand::Worker(worker_command(tx, node, flow, &place, allowance)),
    };
    let timeout = step.timeout.unwrap_or(node.timeout);
    let prompt = if flow.is_declared || next.kind.is_work() {
        task_prompt(tx, index, step_prompt, node)
    } else {
        String::new()
    };
    let request = RunRequest {
        run,
        task_id: entry.task.id.clone(),
        command,
        environment: step_inputs::environment(step_prompt, next.round),
        files,
        prompt,
        timeout,
    };
    let spec = build_run_spec(tx, node, request, &place);

    store_transition(tx, lifecycle(tx).announce_run(start, flow, run))?;
    Ok(Some(spec))
}

/// The prompt of a run, with all that the workspace knows about its task.
fn task_prompt(
    session: &Session,
    index: TaskIx,
    step_prompt: StepPrompt,
    node: &config::Node,
) -> String {
    let snapshot = session.snapshot();
    let board = &snapshot.board;
    let entry = &board[index];
    let mut ancestors: Vec<_> = board.ancestors(entry).map(|at| &*board[at].task).collect();
    ancestors.reverse();
    let subtasks = board.children(index).map(|at| &*board[at].task);
    let is_in_progress_by_hand =
        entry.task.status == Status::InProgress && entry.task.owner().is_none();
    let has_had_a_job = snapshot.task_state(entry.key).last_job().is_some();
    let job = snapshot.jobs.get(&entry.key).map(|job| job.id);
    let answers = snapshot.task_state(entry.key).answers().iter();
    let task_prompt = TaskPrompt {
        task: &entry.task,
        ancestors,
        subtasks: subtasks
            .filter(|subtask| subtask.not_work.is_none() && !subtask.attributes.private)
            .collect(),
        // The job's own questions are in its history.
        answers: answers
            .filter(|it| it.job.is_none() || it.job != job)
            .collect(),
        records: session
            .related_records(entry)
            .into_iter()
            .map(|numbered| &*numbered.record)
            .collect(),
        existing_code: session
            .gate()
            .code_votes(entry)
            .iter()
            .find(|vote| !vote.quotes.is_empty()),
        step_prompt,
        taken_over: job.is_none() && (is_in_progress_by_hand || has_had_a_job),
    };
    let mut text = task_prompt.to_string();
    if step_prompt.step.contract.kind == StepKind::Work {
        text.extend(objection(session, entry, node));
        text.extend(rework(session, entry));
    }
    text
}

/// What work on `node` is told, if a person has sent the task's earlier work back.
fn objection(session: &Session, entry: &Entry, node: &config::Node) -> Option<String> {
    let work = session.snapshot().task_state(entry.key).work_branch()?;
    let reason = work.objection.as_ref()?;
    let project = work.project.as_deref();
    let is_here = work.has_branch()
        && project == project_of(session, entry).map(|project| project.name.as_str())
        && session.policy().shares_branch(
            session.snapshot(),
            &node.name,
            &work.node,
            &work.branch,
            project,
        );
    let place = if is_here {
        "is on your branch"
    } else {
        "is not in your repository, so it must be done again"
    };
    Some(format!(
        "\n## Sent back\n\nThe earlier work on this task {place}. A person sent it back:\n\n\
         {reason}\n"
    ))
}

/// What work is told, if the merge queue has sent the task's earlier work back.
fn rework(session: &Session, entry: &Entry) -> Option<String> {
    let snapshot = session.snapshot();
    let rework = snapshot
        .task_state(entry.key)
        .work_branch()?
        .rework
        .as_ref()?;
    let others = rework
        .misfit()
        .map_or(&[][..], |misfit| &misfit.with)
        .iter();
    let others = others.filter_map(|&task| Some(&*snapshot.board.get(task)?.task));
    let prompt = ReworkPrompt {
        rework,
        others: others.collect(),
    };
    Some(prompt.to_string())
}
