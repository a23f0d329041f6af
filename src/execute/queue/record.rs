//! Stores what has come of a merge queue's builds, checks and updates, and logs what is news.

use super::{build::BuiltStack, check::FinishedCheck, update::FinishedUpdate};
use crate::{
    execute::merge_checks::record_merged,
    model::{
        Blame, CheckResult, Diagnostic, Event, EventKind, Known, MergeQueue, NEXT_BRANCH, QueueId,
        TaskKey, TrialMerge, text::counted,
    },
    plan::{Plan, QueueUpdate, red_projects},
    session::{Result, Session, Tx},
    store::setting,
};

/// The most ids that one line of the log lists.
const MOST_IDS: usize = 8;

/// Changes a queue, which is made if there is none. It logs when that makes its main branch red or
/// green.
fn update_queue<T>(tx: &Tx, id: &QueueId, change: impl FnOnce(&mut MergeQueue) -> T) -> Result<T> {
    let mut queues = tx.store().get(setting::MERGE_QUEUES)?;
    let place = queues.iter().position(|queue| queue.id == *id);
    let mut queue = place.map_or_else(|| MergeQueue::new(id.clone()), |at| queues.remove(at));
    let was_red = queue.red.clone();
    let changed = change(&mut queue);

    let main = &id.main;
    for red in &queue.red {
        if !was_red.iter().any(|old| old.check == red.check) {
            let message = format!("{main} fails its check in {}: {}", id.repository, red.error);
            log(tx, EventKind::Trouble, message)?;
        }
    }
    if was_red.iter().any(|old| queue.red(old.check).is_none()) {
        log(
            tx,
            EventKind::Merge,
            format!("{main} passes its check again"),
        )?;
    }
    queues.push(queue);
    queues.sort_by(|one, other| one.id.cmp(&other.id));
    tx.store().set(setting::MERGE_QUEUES, &queues)?;
    Ok(changed)
}

fn log(tx: &Tx, kind: EventKind, message: String) -> Result<()> {
    tx.log(Event::new(tx.now(), kind, message))
}

pub fn record_stack(tx: &Tx, built: &BuiltStack) -> Result<()> {
    let new_problem = update_queue(tx, &built.queue, |queue| match &built.stack {
        Ok(stack) => {
            queue.record_stack(stack.clone(), tx.now());
            None
        }
        Err(error) => {
            let problem = format!("{NEXT_BRANCH} can't be built: {error}");
            replace_problem(&mut queue.build_problem, problem)
        }
    })?;
    new_problem.map_or(Ok(()), |problem| log(tx, EventKind::Trouble, problem))
}

/// Returns the problem if it is not the one that was there before.
fn replace_problem(place: &mut Option<String>, problem: String) -> Option<String> {
    let old = place.replace(problem.clone());
    (old.as_ref() != Some(&problem)).then_some(problem)
}

pub fn record_check(tx: &Tx, finished: &FinishedCheck) -> Result<()> {
    let FinishedCheck {
        queue,
        request,
        result,
    } = finished;
    let is_flaky = update_queue(tx, queue, |queue| {
        let check = request.check.digest;
        queue.record_result(check, &request.point.tree, result.clone(), tx.now())
    })?;
    let commit = format!("{:.8}", request.point.commit);
    let (kind, message) = match result {
        _ if is_flaky => (
            EventKind::Trouble,
            format!("the check is flaky: on {commit} it failed and then passed"),
        ),
        CheckResult::Passed => (EventKind::Merge, format!("{commit} passes the check")),
        CheckResult::Failed { error, .. } => (
            EventKind::Merge,
            format!("{commit} fails the check: {error}"),
        ),
        CheckResult::NotRun { cause } => (
            EventKind::Trouble,
            format!("{commit} could not be checked: {cause}"),
        ),
    };
    log(tx, kind, message)
}

pub fn record_blame(tx: &Tx, queue: &QueueId, blame: &Blame) -> Result<()> {
    update_queue(tx, queue, |queue| queue.blames.push(blame.clone()))
}

pub fn record_update(tx: &Tx, finished: &FinishedUpdate) -> Result<()> {
    let FinishedUpdate {
        queue,
        update,
        result,
    } = finished;
    if let Err(error) = result {
        let problem = match update {
            QueueUpdate::Publish(to) => format!("{} can't be updated: {error}", to.branch),
            QueueUpdate::Push(to) => format!("{} can't be pushed: {error}", to.branch),
            QueueUpdate::Merge(to) => format!("nothing can be merged into {}: {error}", to.branch),
            QueueUpdate::TryMerge { .. } => format!("a failing check can't be traced: {error}"),
        };
        let new_problem = update_queue(tx, queue, |queue| {
            replace_problem(&mut queue.update_problem, problem)
        })?;
        return new_problem.map_or(Ok(()), |problem| log(tx, EventKind::Trouble, problem));
    }
    let last = update_queue(tx, queue, |queue| {
        queue.update_problem = None;
        match update {
            QueueUpdate::Publish(to) => queue.published.replace(to.clone()),
            QueueUpdate::Push(to) => queue.pushed.replace(to.clone()),
            QueueUpdate::Merge(_) => None,
            QueueUpdate::TryMerge { onto, tip } => {
                queue.trial_merges.push(TrialMerge {
                    onto: onto.clone(),
                    tip: tip.clone(),
                    result: result.as_ref().ok().cloned().flatten(),
                });
                None
            }
        }
    })?;
    let message = match update {
        QueueUpdate::Publish(to) if last.is_none_or(|last| last.work != to.work) => {
            format!("{} has the work of {}", to.branch, list_work(tx, &to.work))
        }
        QueueUpdate::Publish(_) | QueueUpdate::Push(_) | QueueUpdate::TryMerge { .. } => {
            return Ok(());
        }
        QueueUpdate::Merge(to) => {
            for &(task, _) in &to.work {
                record_merged(tx, task, &to.commit)?;
            }
            format!("merged {} into {}", list_work(tx, &to.work), to.branch)
        }
    };
    log(tx, EventKind::Merge, message)
}

fn list_work(session: &Session, work: &[(TaskKey, String)]) -> String {
    if work.is_empty() || work.len() > MOST_IDS {
        return counted(work.len(), "task");
    }
    let board = &session.snapshot().board;
    let entries = work.iter().filter_map(|&(task, _)| board.get(task));
    let ids: Vec<_> = entries.map(|entry| entry.task.id.as_str()).collect();
    ids.join(", ")
}

/// See [`MergeQueue::forget_failures`].
pub fn forget_failures(tx: &Tx) -> Result<()> {
    if tx.store().get(setting::MERGE_QUEUES)?.is_empty() {
        return Ok(());
    }
    let forget =
        |queues: &mut Vec<MergeQueue>| queues.iter_mut().for_each(MergeQueue::forget_failures);
    Ok(tx.store().update(setting::MERGE_QUEUES, forget)?)
}

/// What keeps each `autopilot/next` from being up to date.
pub fn queue_problems(session: &Session, plan: &Plan) -> Vec<Diagnostic> {
    let snapshot = session.snapshot();
    let mut problems = Vec::new();
    let mut add = |queue: &QueueId, message: String| {
        problems.push(Diagnostic::about(
            &queue.repository.as_str().into(),
            message,
        ));
    };
    for queue_plan in &plan.queues {
        let Some(queue) = snapshot.queue(&queue_plan.request.queue) else {
            continue;
        };
        let update_problem = queue.update_problem.iter();
        let update_problem = update_problem.filter(|_| queue_plan.update.is_some());
        for problem in queue.build_problem.iter().chain(update_problem) {
            add(&queue.id, problem.clone());
        }
        let Some(stack) = &queue.stack else { continue };
        let results = queue.results();
        for check in session.policy().checks() {
            if let Known::NotRun { cause, .. } = results.get(check.digest, &stack.top().tree) {
                add(
                    &queue.id,
                    format!("the finished work can't be checked together: {cause}"),
                );
            }
        }
    }
    for project in red_projects(snapshot, session.policy()) {
        add(&project.queue.id, project.describe());
    }
    problems
}
