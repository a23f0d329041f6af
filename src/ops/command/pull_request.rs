//! `merge --pr`: pushes what `merge` would merge, and opens or updates a pull request for it.
//!
//! It ticks nothing. The merge check does that, once the remote's main branch has the work.

use serde::Serialize;

use super::{
    Done,
    merge::{MergeProgress, Merged, checked_drafts},
    pull_request_text::describe,
};
use crate::{
    execute::{self, BuiltStack},
    git, github,
    model::{Event, EventKind, NEXT_BRANCH, Publication, TaskKey},
    ops::{
        Refused,
        merge_draft::{Draft, MergeTarget},
        query::finished_work::{ids_of, next_branch, unmerged_work},
    },
    plan::QueueUpdate,
    session::{Error, Result, Session, is_daemon_running, wake_daemon},
    store::{StoredPullRequest, setting},
};

/// The remote's branch for tasks that are named, since `autopilot/next` gets all finished work.
const SELECTED_BRANCH: &str = "autopilot/selected";

#[derive(Debug, Serialize)]
pub struct Proposed {
    #[serde(flatten)]
    pub merged: Merged,
    /// One for each repository.
    pub pull_requests: Vec<PullRequestView>,
}

#[derive(Debug, Serialize)]
pub struct PullRequestView {
    pub repository: String,
    pub url: String,
    pub head: String,
    pub base: String,
    pub tasks: Vec<String>,
    /// It was opened just now, and not only updated.
    pub is_new: bool,
    /// The tasks with unmerged work that it had before this update, and has no longer.
    pub removed: Vec<String>,
}

/// Where one repository's pull request goes.
struct Destination<'a> {
    draft: &'a Draft,
    remote: &'a str,
    head: Publication,
    github: github::Repository,
    /// The number of the pull request that is open already.
    open: Option<u64>,
}

/// Takes the same arguments as [`super::merge`], and passes the same gate and check.
pub async fn merge_by_pull_request(
    session: &mut Session,
    target: &MergeTarget,
    seen: &[String],
    progress: &mut dyn FnMut(MergeProgress),
) -> Result<Proposed> {
    let drafts = checked_drafts(session, target, seen, progress).await?;
    // Nothing is pushed until every repository has answered.
    let mut destinations = Vec::new();
    for draft in &drafts.drafts {
        destinations.push(find_destination(session, draft, target).await?);
    }
    let mut pull_requests = Vec::new();
    for destination in &destinations {
        match target {
            MergeTarget::All => push_next(session, destination).await?,
            MergeTarget::Tasks(_) => push_selected(session, destination).await?,
        }
        pull_requests.push(open_or_update(session, destination).await?);
    }
    wake_daemon(session.paths());
    let sentences: Vec<_> = pull_requests.iter().map(PullRequestView::outcome).collect();
    let keys: Vec<_> = drafts.drafts.iter().flat_map(Draft::tasks).collect();
    let merged = Merged {
        done: Done {
            message: sentences.join("; "),
            tasks: ids_of(session, keys.iter().copied()),
            written: true,
            keys,
        },
        skipped: drafts.skipped,
    };
    Ok(Proposed {
        merged,
        pull_requests,
    })
}

impl PullRequestView {
    fn outcome(&self) -> String {
        let verb = if self.is_new { "opened" } else { "updated" };
        let mut outcome = format!("{verb} {} with {}", self.url, self.tasks.join(", "));
        if !self.removed.is_empty() {
            outcome += &format!(", and no longer {}", self.removed.join(", "));
        }
        outcome
    }
}

async fn find_destination<'a>(
    session: &Session,
    draft: &'a Draft,
    target: &MergeTarget,
) -> Result<Destination<'a>> {
    let queue = &draft.request.queue;
    let Some(remote) = &draft.request.remote else {
        let repository = queue.repository.clone();
        return Err(Refused::NoPushRemote { repository }.into());
    };
    let next = next_branch(session, queue);
    let branch = match target {
        MergeTarget::All => next.to_owned(),
        MergeTarget::Tasks(_) => next.replacen(NEXT_BRANCH, SELECTED_BRANCH, 1),
    };
    let repository = execute::repository_of(session, queue).map_err(not_pushed)?;
    let url = repository.remote_url(remote).await.map_err(not_pushed)?;
    let refusal = |error| refusal_for(remote, error);
    let github = github::Repository::at(&url).await.map_err(refusal)?;
    let open = github.find_pull_request(&branch, &queue.main).await;
    Ok(Destination {
        open: open.map_err(refusal)?.map(|open| open.number),
        head: Publication::of(&draft.stack, &branch, draft.stack.layers.len()),
        draft,
        remote,
        github,
    })
}

/// The queue is told of the push, so that it takes work off the remote's branch when that is
/// dropped.
async fn push_next(session: &mut Session, destination: &Destination<'_>) -> Result<()> {
    let Destination { draft, head, .. } = destination;
    let mut updates = vec![QueueUpdate::Push(head.clone())];
    if !is_daemon_running(session.paths()) {
        // The next run would otherwise make the same merges again, and push those.
        let built = BuiltStack {
            queue: draft.request.queue.clone(),
            stack: Ok(draft.stack.clone()),
        };
        session.write(|tx| execute::record_stack(tx, &built))?;
        updates.insert(0, QueueUpdate::Publish(head.clone()));
    }
    for update in updates {
        let finished = execute::start_update(session, &draft.request, update).await;
        session.write(|tx| execute::record_update(tx, &finished))?;
        finished.result.map_err(not_pushed)?;
    }
    Ok(())
}

async fn push_selected(session: &Session, destination: &Destination<'_>) -> Result<()> {
    let Publication { branch, commit, .. } = &destination.head;
    let last = destination.last(session)?;
    let ours = last.as_ref().map(|last| last.head.commit.as_str());
    let queue = &destination.draft.request.queue;
    let repository = execute::repository_of(session, queue).map_err(not_pushed)?;
    let push = repository.set_remote_branch(destination.remote, branch, commit, ours);
    push.await.map_err(not_pushed)
}

async fn open_or_update(
    session: &mut Session,
    destination: &Destination<'_>,
) -> Result<PullRequestView> {
    let Destination {
        draft,
        head,
        github,
        ..
    } = destination;
    let queue = &draft.request.queue;
    let description = describe(session, head)?;
    let answer = match destination.open {
        Some(number) => github.update_pull_request(number, &description).await,
        None => {
            let opening = github.open_pull_request(&head.branch, &queue.main, &description);
            opening.await
        }
    };
    let answer = answer.map_err(|error| refusal_for(destination.remote, error))?;
    let last = destination.last(session)?;
    let last = last.filter(|last| last.url == answer.url);
    let earlier = last.iter().flat_map(|last| &last.head.work);
    let is_removed = |&task: &TaskKey| {
        unmerged_work(session, task).is_some() && !draft.tasks().any(|other| other == task)
    };
    let view = PullRequestView {
        repository: queue.repository.clone(),
        url: answer.url,
        head: head.branch.clone(),
        base: queue.main.clone(),
        tasks: ids_of(session, draft.tasks()),
        is_new: destination.open.is_none(),
        removed: ids_of(session, earlier.map(|&(task, _)| task).filter(is_removed)),
    };
    session.write(|tx| {
        tx.store().update(setting::PULL_REQUESTS, |stored| {
            stored.retain(|other| !destination.is_of(other));
            stored.push(StoredPullRequest {
                repository: view.repository.clone(),
                url: view.url.clone(),
                head: head.clone(),
            });
        })?;
        tx.log(Event::new(tx.now(), EventKind::Merge, view.outcome()))
    })?;
    Ok(view)
}

impl Destination<'_> {
    fn is_of(&self, stored: &StoredPullRequest) -> bool {
        stored.repository == self.draft.request.queue.repository
            && stored.head.branch == self.head.branch
    }

    /// The pull request that was last made from the same branch.
    fn last(&self, session: &Session) -> Result<Option<StoredPullRequest>> {
        let stored = session.store().get(setting::PULL_REQUESTS)?;
        Ok(stored.into_iter().find(|stored| self.is_of(stored)))
    }
}

fn not_pushed(error: git::Error) -> Error {
    let cause = error.to_string();
    Refused::NotPushed { cause }.into()
}

fn refusal_for(remote: &str, error: github::Error) -> Error {
    let refusal = match error {
        github::Error::NotOnGitHub => Refused::RemoteNotOnGitHub {
            remote: remote.into(),
        },
        github::Error::NotInstalled => Refused::NoGh,
        github::Error::LoggedOut { host } => Refused::GhLoggedOut { host },
        github::Error::Failed(_) | github::Error::Process(_) => Refused::PullRequestFailed {
            cause: error.to_string(),
        },
    };
    refusal.into()
}
