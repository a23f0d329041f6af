//! Moves `autopilot/next`, here and on the remote, and the main branch of a project that has opted
//! in. It also makes the trial merges by which a failure is traced.

use super::repository::repository_of;
use crate::{
    git::{self, Committer, MergedTree, Repository},
    model::{Point, Publication, QueueId, StackRequest},
    plan::QueueUpdate,
    session::Session,
};

pub struct FinishedUpdate {
    pub queue: QueueId,
    pub update: QueueUpdate,
    /// The point is that of a trial merge that was clean.
    pub result: git::Result<Option<Point>>,
}

pub fn start_update(
    session: &Session,
    request: &StackRequest,
    update: QueueUpdate,
) -> impl Future<Output = FinishedUpdate> + Send + use<> {
    let id = request.queue.clone();
    let remote = request.remote.clone().unwrap_or_default();
    let repository = repository_of(session, &id);
    let queue = session.snapshot().queue(&id);
    let last = queue.and_then(|queue| match update {
        QueueUpdate::Publish(_) => queue.published.as_ref(),
        QueueUpdate::Push(_) => queue.pushed.as_ref(),
        QueueUpdate::Merge(_) | QueueUpdate::TryMerge { .. } => None,
    });
    let ours = last.map(|last| last.commit.clone());
    async move {
        let result = async { carry_out(&repository?, &update, &remote, ours.as_deref()).await };
        FinishedUpdate {
            result: result.await,
            queue: id,
            update,
        }
    }
}

/// `ours` is where we last put the branch.
async fn carry_out(
    repository: &Repository,
    update: &QueueUpdate,
    remote: &str,
    ours: Option<&str>,
) -> git::Result<Option<Point>> {
    match update {
        QueueUpdate::Publish(Publication { branch, commit, .. }) => {
            repository.set_branch(branch, commit, ours).await?;
        }
        QueueUpdate::Push(Publication { branch, commit, .. }) => {
            repository
                .set_remote_branch(remote, branch, commit, ours)
                .await?;
        }
        QueueUpdate::Merge(Publication { branch, commit, .. }) => {
            repository.fast_forward_branch(branch, commit).await?;
        }
        QueueUpdate::TryMerge { onto, tip } => return try_merge(repository, onto, tip).await,
    }
    Ok(None)
}

async fn try_merge(repository: &Repository, onto: &str, tip: &str) -> git::Result<Option<Point>> {
    let MergedTree::Clean(tree) = repository.merge_trees(onto, tip).await? else {
        return Ok(None);
    };
    let message = "Try one task's work on part of the rest";
    let commit = repository
        .commit_tree(&tree, &[onto, tip], message, Committer::Autopilot)
        .await?;
    Ok(Some(Point { commit, tree }))
}
