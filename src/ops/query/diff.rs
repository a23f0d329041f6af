//! `diff`: shows what `merge` would bring into the main branch.

use serde::Serialize;

use super::finished_work::ids_of;
use crate::{
    execute, git,
    model::{QueueId, TaskKey},
    ops::{
        Refused,
        merge_draft::{MergeTarget, Skipped, draft_merge},
    },
    session::{Result, Session},
};

#[derive(Debug, Serialize)]
pub struct Diff {
    /// One for each repository.
    pub changes: Vec<RepositoryDiff>,
    /// The finished work that a merge would leave out.
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize)]
pub struct RepositoryDiff {
    pub repository: String,
    pub main: String,
    /// The ids of the tasks whose work it holds, in the order of their merges.
    pub tasks: Vec<String>,
    /// The two commits that are compared.
    pub from: String,
    pub to: String,
    pub diff: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DiffOptions {
    /// Show only the size of each file's change.
    pub stat: bool,
    /// Show only the task's own change, without the work that it builds on.
    pub own: bool,
}

/// The diff of one task with all that it builds on, or of all the finished work. Of a task that
/// can't be merged it is the task's own change, since a person must see that to decide about it.
pub async fn diff(session: &mut Session, id: Option<&str>, options: DiffOptions) -> Result<Diff> {
    session.observe_and_read(|_| Ok(()))?;
    let target = id.map_or(MergeTarget::All, |id| MergeTarget::Tasks(vec![id.into()]));
    let named = target
        .named(session)?
        .and_then(|tasks| tasks.first().copied());
    let drafts = draft_merge(session, &target).await?;
    let mut changes = Vec::new();
    if let Some(task) = named.filter(|_| options.own || !drafts.skipped.is_empty()) {
        changes.extend(own_change(session, task, options).await?);
    } else {
        for draft in &drafts.drafts {
            let commits = [&draft.stack.main, draft.stack.top()].map(|point| point.commit.clone());
            let queue = &draft.request.queue;
            changes.push(compare(session, queue, draft.tasks(), commits, options).await?);
        }
    }
    Ok(Diff {
        changes,
        skipped: drafts.skipped,
    })
}

/// What one task has changed, without what it builds on. It works from the snapshot as last observed.
pub async fn own_change(
    session: &Session,
    task: TaskKey,
    options: DiffOptions,
) -> Result<Option<RepositoryDiff>> {
    let snapshot = session.snapshot();
    let Some(work) = snapshot.task_state(task).work_branch() else {
        return Ok(None);
    };
    let Some((queue, base)) = snapshot.queue_id_of(work).zip(work.branch.base()) else {
        return Ok(None);
    };
    let commits = [base, work.branch.head.clone()];
    compare(session, &queue, [task], commits, options)
        .await
        .map(Some)
}

async fn compare(
    session: &Session,
    queue: &QueueId,
    tasks: impl IntoIterator<Item = TaskKey>,
    [from, to]: [String; 2],
    options: DiffOptions,
) -> Result<RepositoryDiff> {
    let refusal = |error: git::Error| Refused::NoDiff {
        cause: error.to_string(),
    };
    let repository = execute::repository_of(session, queue).map_err(refusal)?;
    let diff = repository
        .diff(&from, &to, options.stat)
        .await
        .map_err(refusal)?;
    Ok(RepositoryDiff {
        repository: queue.repository.clone(),
        main: queue.main.clone(),
        tasks: ids_of(session, tasks),
        from,
        to,
        diff,
    })
}
