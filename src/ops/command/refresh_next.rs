//! Brings `autopilot/next` up to date after a command, when no daemon is there to do it. A
//! `git merge` of that branch would otherwise bring in work that has just been dropped.

use crate::{
    execute,
    model::{Publication, QueueId},
    ops::query::finished_work::{NextBranch, ids_of, next_branches, unmerged_work},
    plan::QueueUpdate,
    session::{PlannerState, Result, Session, is_daemon_running},
};

/// A queue needs a build, a move and a push, and a few trial merges while a failure is traced.
const MOST_STEPS: usize = 8;

/// Returns sentences on what has left the branch, and on what could not be done.
///
/// It runs no check, so the branch goes back to as much of the work as is known to pass together.
pub async fn refresh_next(session: &mut Session) -> Result<Vec<String>> {
    let mut sentences = Vec::new();
    if is_daemon_running(session.paths()) {
        return Ok(sentences);
    }
    for queue in session.snapshot().queues.clone() {
        let Some(before) = queue.published else {
            continue;
        };
        let problem = refresh(session, &queue.id).await?;
        let branches = session.observe_and_read(|session| Ok(next_branches(session)))?;
        if let Some(after) = branches.iter().find(|next| next.queue == queue.id) {
            sentences.extend(describe_change(session, &before, after));
        }
        sentences.extend(problem);
    }
    Ok(sentences)
}

fn describe_change(session: &Session, before: &Publication, after: &NextBranch) -> Option<String> {
    let branch = &after.branch;
    if !after.dropped.is_empty() {
        let dropped = after.dropped.join(", ");
        return Some(format!("Do not merge {branch}, which still has {dropped}"));
    }
    let earlier = before.work.iter().map(|&(task, _)| task);
    let unmerged = earlier.filter(|&task| unmerged_work(session, task).is_some());
    let mut gone = ids_of(session, unmerged);
    gone.retain(|id| !after.tasks.contains(id));
    gone.sort_unstable();
    if gone.is_empty() {
        return None;
    }
    let mut sentence = format!("Now {branch} is without {}", gone.join(", "));
    if after.is_check_due {
        sentence += "; `autopilot run --once` checks the rest, and puts back what passes";
    }
    Some(sentence)
}

/// Takes the steps that a daemon would take, except checks and merges into the main branch.
/// Returns what stopped it, if git failed.
async fn refresh(session: &mut Session, queue: &QueueId) -> Result<Option<String>> {
    for _ in 0..MOST_STEPS {
        let plan = session.observe_and_write(|tx| Ok(tx.plan(&PlannerState::default())))?;
        let mut plans = plan.queues.into_iter();
        let Some(plan) = plans.find(|plan| plan.request.queue == *queue) else {
            break;
        };
        if !plan.is_current {
            let built = execute::build_stack(session, plan.request).await;
            session.write(|tx| execute::record_stack(tx, &built))?;
            if let Err(error) = built.stack {
                return Ok(Some(format!("The branch could not be rebuilt: {error}")));
            }
            continue;
        }
        let (update, verb) = match plan.update {
            None | Some(QueueUpdate::Merge(_)) => break,
            Some(push @ QueueUpdate::Push(_)) => (push, "pushed"),
            Some(update) => (update, "updated"),
        };
        let finished = execute::start_update(session, &plan.request, update).await;
        session.write(|tx| execute::record_update(tx, &finished))?;
        if let Err(error) = finished.result {
            return Ok(Some(format!("The branch could not be {verb}: {error}")));
        }
    }
    Ok(None)
}
