//! `merge`: brings finished work into the main branch, and ticks its tasks.
//!
//! The merge is made and checked on no branch. Only then is the main branch fast-forwarded to it,
//! so that it is never half merged.

use serde::Serialize;

use super::{Done, refresh_next::refresh_next};
use crate::{
    execute,
    model::{CheckResult, Publication, text::counted},
    ops::{
        Refused,
        merge_draft::{Draft, Drafts, MergeTarget, Skipped, draft_merge},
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

/// With `seen`, the token of the inbox item of the one task that is named, it refuses if that item
/// has changed.
pub async fn merge(
    session: &mut Session,
    target: &MergeTarget,
    seen: Option<&str>,
    progress: &mut dyn FnMut(MergeProgress),
) -> Result<Merged> {
    let drafts = checked_drafts(session, target, seen, progress).await?;
    let mut merged = Vec::new();
    let mut refusal = None;
    for draft in &drafts.drafts {
        match fast_forward(session, draft).await {
            Ok(()) => merged.extend(draft.tasks()),
            Err(error) => {
                refusal = Some(error);
                break;
            }
        }
    }
    if let Some(error) = refusal.take_if(|_| merged.is_empty()) {
        return Err(error);
    }
    tick_merged_work(session)?;
    wake_daemon(session.paths());
    let written = flush_edits(session)?;
    let tasks = ids_of(session, merged.iter().copied());
    if let Some(error) = refusal {
        let merged = tasks.join(", ");
        let cause = error.to_string();
        return Err(Refused::MergedInPart { merged, cause }.into());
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
    seen: Option<&str>,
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
        if let Some(&task) = target.named(session)?.iter().flatten().next() {
            token::require_unchanged(session, task, seen)?;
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
    for &check in &due {
        progress(MergeProgress::Checking(&check.command));
        let request = CheckRequest {
            check: check.clone(),
            point: draft.stack.top().clone(),
        };
        let finished = execute::start_check(session, &draft.request.queue, request)?.await;
        session.write(|tx| execute::record_check(tx, &finished))?;
        match finished.result {
            CheckResult::Passed => {}
            CheckResult::Failed { error, .. } => {
                return Err(Refused::MergeFailsCheck { error }.into());
            }
            CheckResult::NotRun { cause } => return Err(Refused::MergeNotChecked { cause }.into()),
        }
    }
    Ok(!due.is_empty())
}

async fn fast_forward(session: &mut Session, draft: &Draft) -> Result<()> {
    let Draft { request, stack, .. } = draft;
    let publication = Publication::of(stack, &request.queue.main, stack.layers.len());
    let update = QueueUpdate::Merge(publication);
    let finished = execute::start_update(session, request, update).await;
    if let Err(error) = &finished.result {
        let cause = error.to_string();
        return Err(Refused::MergeRefusedByGit { cause }.into());
    }
    session.write(|tx| execute::record_update(tx, &finished))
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
