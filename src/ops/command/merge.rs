//! `merge`: brings finished work into the main branch, and ticks its tasks.
//!
//! The merge is made and checked on no branch. Only then is the main branch fast-forwarded to it,
//! so that it is never half merged.

use serde::Serialize;

use super::{Done, refresh_next::refresh_next};
use crate::{
    execute::{self, FinishedUpdate},
    git,
    model::{CheckResult, Point, ProjectCheck, Publication, text::counted},
    ops::{
        Refused,
        merge_draft::{Draft, Drafts, MergeTarget, Skipped, draft_merge, refused_by_git},
        query::{
            finished_work::ids_of,
            scan::{ScanProgress, gate},
        },
        token,
    },
    plan::{CheckRequest, Effect, QueueUpdate},
    session::{
        PlannerState, Result, Session, flush_edits, is_daemon_running, recover_files,
        require_settled_work_tree, wake_daemon,
    },
};

/// The check is repeated if the main branch or the work changes while it runs, but not for ever.
const MOST_ROUNDS: usize = 3;

/// What a merge is waiting for.
pub enum MergeProgress<'a> {
    Judging(ScanProgress),
    Checking(&'a [String]),
}

#[derive(Debug, Serialize)]
pub struct Merged {
    #[serde(flatten)]
    pub done: Done,
    /// The finished work that `--all` left out.
    pub skipped: Vec<Skipped>,
}

/// `seen` may have the inbox's tokens for the tasks that are named, in their order. It refuses if
/// any of those items has changed.
pub async fn merge(
    session: &mut Session,
    target: &MergeTarget,
    seen: &[String],
    progress: &mut dyn FnMut(MergeProgress),
) -> Result<Merged> {
    let drafts = checked_drafts(session, target, seen, progress).await?;
    // The first repository needs no trial, since nothing has moved yet if git refuses there.
    for draft in drafts.drafts.iter().skip(1) {
        let possible = require_fast_forward_possible(session, draft).await;
        possible.map_err(|error| refused_by_git(&draft.request.queue, &error))?;
    }
    let mut merged = Vec::new();
    let mut refusal = None;
    for draft in &drafts.drafts {
        let finished = fast_forward(session, draft).await;
        if let Err(error) = finished.result {
            refusal = Some((finished.queue, error));
            break;
        }
        session.write(|tx| execute::record_update(tx, &finished))?;
        merged.extend(draft.tasks());
    }
    if let Some((queue, error)) = &refusal
        && merged.is_empty()
    {
        return Err(refused_by_git(queue, error).into());
    }
    tick_merged_work(session)?;
    wake_daemon(session.paths());
    let written = flush_edits(session)?;
    let tasks = ids_of(session, merged.iter().copied());
    if let Some((queue, error)) = refusal {
        let refusal = Refused::MergedInPart {
            merged: tasks.join(", "),
            repository: queue.repository,
            cause: error.to_string(),
        };
        return Err(refusal.into());
    }
    let message = format!(
        "merged {}: {}",
        counted(tasks.len(), "task"),
        tasks.join(", ")
    );
    let done = Done {
        message,
        tasks,
        written,
        keys: merged,
    };
    Ok(Merged {
        done: done.followed_by(refresh_next(session).await?),
        skipped: drafts.skipped,
    })
}

/// The merges to be made, once each has passed the gate and the check as things stand now.
pub(super) async fn checked_drafts(
    session: &mut Session,
    target: &MergeTarget,
    seen: &[String],
    progress: &mut dyn FnMut(MergeProgress<'_>),
) -> Result<Drafts> {
    recover_files(session)?;
    session.write(require_settled_work_tree)?;
    if !is_daemon_running(session.paths()) {
        execute::check_merges(session).await?;
        tick_merged_work(session)?;
        flush_edits(session)?;
    }
    for _ in 0..=MOST_ROUNDS {
        let tasks = session.observe_and_write(|tx| target.tasks_to_gate(tx))?;
        if !tasks.is_empty() {
            gate(session, &tasks, &mut |judged| {
                progress(MergeProgress::Judging(judged))
            })
            .await?;
        }
        for (&task, token) in target.named(session)?.iter().flatten().zip(seen) {
            token::require_unchanged(session, task, Some(token))?;
        }
        let drafts = draft_merge(session, target).await?;
        drafts.require_mergeable(session, target)?;
        let mut has_waited = false;
        for draft in &drafts.drafts {
            has_waited |= run_checks(session, draft, progress).await?;
        }
        if !has_waited {
            return Ok(drafts);
        }
    }
    Err(Refused::KeepsChanging.into())
}

/// Runs the checks that a draft's tree has yet to pass. Returns whether there were any.
async fn run_checks(
    session: &mut Session,
    draft: &Draft,
    progress: &mut dyn FnMut(MergeProgress<'_>),
) -> Result<bool> {
    let due = draft.checks_due(session);
    let repository = draft.request.queue.repository.clone();
    for &check in &due {
        progress(MergeProgress::Checking(&check.command));
        let refusal = match run_check(session, draft, check, draft.stack.top()).await? {
            CheckResult::Passed => continue,
            CheckResult::NotRun { cause } => Refused::MergeNotChecked { repository, cause },
            CheckResult::Failed { error, .. } => {
                match error_of_main(session, draft, check).await? {
                    Some(error) => Refused::MainFailsCheck {
                        repository,
                        main: draft.request.queue.main.clone(),
                        error,
                    },
                    None => Refused::MergeFailsCheck { repository, error },
                }
            }
        };
        return Err(refusal.into());
    }
    Ok(!due.is_empty())
}

/// How the main branch fails a check without any of the draft's work, if it does.
async fn error_of_main(
    session: &mut Session,
    draft: &Draft,
    check: &ProjectCheck,
) -> Result<Option<String>> {
    let main = &draft.stack.main;
    if draft.results(session).has_passed(check.digest, &main.tree) {
        return Ok(None);
    }
    Ok(match run_check(session, draft, check, main).await? {
        CheckResult::Failed { error, .. } => Some(error),
        CheckResult::Passed | CheckResult::NotRun { .. } => None,
    })
}

async fn run_check(
    session: &mut Session,
    draft: &Draft,
    check: &ProjectCheck,
    point: &Point,
) -> Result<CheckResult> {
    let request = CheckRequest {
        check: check.clone(),
        point: point.clone(),
    };
    let finished = execute::start_check(session, &draft.request.queue, request)?.await;
    session.write(|tx| execute::record_check(tx, &finished))?;
    Ok(finished.result)
}

async fn require_fast_forward_possible(session: &Session, draft: &Draft) -> git::Result<()> {
    let queue = &draft.request.queue;
    execute::repository_of(session, queue)?
        .require_fast_forward_possible(&queue.main, &draft.stack.top().commit)
        .await
}

async fn fast_forward(session: &Session, draft: &Draft) -> FinishedUpdate {
    let Draft { request, stack, .. } = draft;
    let publication = Publication::of(stack, &request.queue.main, stack.layers.len());
    execute::start_update(session, request, QueueUpdate::Merge(publication)).await
}

/// Ticks what has been merged, as the next pass of a daemon would. A task that changed nothing is
/// ticked after the work that it rests on, which takes another plan.
fn tick_merged_work(session: &mut Session) -> Result<()> {
    loop {
        let has_ticked = session.observe_and_write(|tx| {
            let mut effects = tx.plan(&PlannerState::default()).effects;
            effects.retain(|effect| matches!(effect, Effect::Accept { .. }));
            execute::commit(tx, &effects)?;
            Ok(!effects.is_empty())
        })?;
        if !has_ticked {
            return Ok(());
        }
    }
}
