//! Builds a stack: the main branch, with one merge commit for each task's work.
//!
//! A merge that the last stack has already made is taken over, so new work costs one merge however
//! much came before it, and the commits of `autopilot/next` stay the same.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{guarded::guarded_files, repository::repository_of};
use crate::{
    git::{Committer, Error, MergedTree, Repository, Result, TASK_TRAILER},
    model::{
        Layer, LeftOut, LeftOutCause, Misfit, MisfitCause, Point, QueueId, Stack, StackItem,
        StackRequest, TaskKey,
    },
    session::Session,
};

/// The files of a larger conflict are cut short, since they go into a prompt and a command line.
const MOST_CONFLICTING_FILES: usize = 50;

pub struct BuiltStack {
    pub queue: QueueId,
    pub stack: Result<Stack>,
}

/// It moves no branch.
pub fn build_stack(
    session: &Session,
    request: StackRequest,
) -> impl Future<Output = BuiltStack> + Send + use<> {
    let queue = session.snapshot().queue(&request.queue);
    let last = queue
        .and_then(|queue| queue.stack.clone())
        .unwrap_or_default();
    let repository = repository_of(session, &request.queue);
    let guarded = match &repository {
        Ok(repository) if request.items.iter().any(|item| item.is_auto) => {
            guarded_files(session, &request.queue, repository)
        }
        _ => Vec::new(),
    };
    async move {
        let build = async { build(&repository?, &request, &last, &guarded).await };
        BuiltStack {
            stack: build.await,
            queue: request.queue.clone(),
        }
    }
}

struct Builder<'a> {
    repository: &'a Repository,
    request: &'a StackRequest,
    /// The files whose change only a person may merge.
    guarded: &'a [String],
    /// By revision: the main branch, and each item's branch and base.
    points: BTreeMap<String, Point>,
    /// What the last stack got from merging a tip onto a commit, by those two.
    earlier: HashMap<(&'a str, &'a str), Merge>,
    /// Git is asked for this only once a commit has to be made.
    committer: Option<Committer>,
    stack: Stack,
}

/// The items are gone through three times, and each time only some are added.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// What may be merged without asking comes first, so that it waits for no person.
    Auto,
    Clean,
    /// What conflicts is tried on top of all the rest, since that is what it must be fitted to.
    Last,
}

type Merge = std::result::Result<Point, LeftOutCause>;

async fn build(
    repository: &Repository,
    request: &StackRequest,
    last: &Stack,
    guarded: &[String],
) -> Result<Stack> {
    let points = repository.points(&revisions(request)).await?;
    let mut stack = Stack {
        request: request.digest(),
        stamp: request.stamp,
        main: newest_main(repository, request, &points).await?,
        ..Stack::default()
    };
    for base in &request.bases {
        let tree = points.get(base).map(|point| point.tree.clone());
        stack
            .base_trees
            .insert(base.clone(), tree.unwrap_or_default());
    }
    let mut builder = Builder {
        repository,
        request,
        guarded,
        points,
        earlier: earlier_merges(last),
        committer: None,
        stack,
    };
    let mut waiting: Vec<_> = request.items.iter().collect();
    for round in [Round::Auto, Round::Clean, Round::Last] {
        waiting = builder.add_all(waiting, round).await?;
    }
    Ok(builder.stack)
}

fn local_main(request: &StackRequest) -> String {
    format!("refs/heads/{}", request.queue.main)
}

fn remote_main(request: &StackRequest) -> Option<String> {
    let remote = request.remote.as_ref()?;
    Some(format!("refs/remotes/{remote}/{}", request.queue.main))
}

/// A task that changed nothing may have no branch left, and needs none.
fn tip_revision(item: &StackItem) -> String {
    match item.base {
        Some(_) => format!("refs/heads/{}", item.branch),
        None => item.head.clone(),
    }
}

fn revisions(request: &StackRequest) -> Vec<String> {
    let mut revisions = vec![local_main(request)];
    revisions.extend(remote_main(request));
    revisions.extend(request.items.iter().map(tip_revision));
    revisions.extend(request.items.iter().filter_map(|item| item.base.clone()));
    revisions.extend_from_slice(&request.bases);
    revisions
}

/// The remote's main branch counts if it is ahead, as it does for the start of a job.
async fn newest_main(
    repository: &Repository,
    request: &StackRequest,
    points: &BTreeMap<String, Point>,
) -> Result<Point> {
    let local = points.get(&local_main(request));
    let local = local.ok_or_else(|| Error::NoBranch(request.queue.main.clone()))?;
    if let Some(remote) = remote_main(request).and_then(|name| points.get(&name))
        && repository
            .has_ancestor(&remote.commit, &local.commit)
            .await?
    {
        return Ok(remote.clone());
    }
    Ok(local.clone())
}

fn earlier_merges(last: &Stack) -> HashMap<(&str, &str), Merge> {
    let mut merges = HashMap::default();
    for layer in &last.layers {
        let key = (layer.onto.as_str(), layer.tip.commit.as_str());
        merges.insert(key, Ok(layer.result.clone()));
    }
    for work in &last.left_out {
        if let LeftOutCause::Misfit(misfit) = &work.cause
            && matches!(misfit.cause, MisfitCause::Conflict { .. })
        {
            merges.insert((&work.onto, &work.tip), Err(work.cause.clone()));
        }
    }
    merges
}

impl<'a> Builder<'a> {
    /// Returns the items that are left for a later round.
    async fn add_all(
        &mut self,
        items: Vec<&'a StackItem>,
        round: Round,
    ) -> Result<Vec<&'a StackItem>> {
        let mut missing = HashSet::default();
        let mut later = Vec::new();
        for item in items {
            let needed = item.needs.iter().find(|task| missing.contains(task));
            let is_added = self.add(item, round, needed.copied()).await?;
            if !is_added {
                missing.insert(&item.task);
                later.push(item);
            }
        }
        Ok(later)
    }

    /// Adds an item to the stack if it belongs to this round, and returns whether it did. The last
    /// round notes why it did not.
    async fn add(
        &mut self,
        item: &StackItem,
        round: Round,
        missing: Option<TaskKey>,
    ) -> Result<bool> {
        let is_auto = round == Round::Auto;
        if is_auto && !item.is_auto {
            return Ok(false);
        }
        let onto = self.stack.top().clone();
        let tip = self.points.get(&tip_revision(item)).cloned();
        let merge = match (&tip, missing) {
            (_, Some(task)) => Err(LeftOutCause::Behind(task)),
            _ if item.base.is_none() => Ok(onto.clone()),
            (Some(tip), None) => self.merge(item, &onto, tip).await?,
            (None, None) => Err(LeftOutCause::NoBranch),
        };
        let tip = tip.unwrap_or_default();
        let result = match merge {
            Ok(result) => result,
            Err(cause) if round == Round::Last => {
                let cause = self.with_other_work(cause, &tip).await?;
                self.stack.left_out.push(LeftOut {
                    task: item.task,
                    head: item.head.clone(),
                    tip: tip.commit,
                    onto: onto.commit,
                    cause,
                });
                return Ok(false);
            }
            Err(_) => return Ok(false),
        };
        if is_auto
            && self
                .repository
                .differs_in(&onto.tree, &result.tree, self.guarded)
                .await?
        {
            return Ok(false);
        }
        self.stack.layers.push(Layer {
            task: item.task,
            head: item.head.clone(),
            passed_check: item.passed_check.filter(|_| tip.commit == item.head),
            onto: onto.commit,
            tip,
            result,
            is_auto,
        });
        Ok(true)
    }

    async fn merge(&mut self, item: &StackItem, onto: &Point, tip: &Point) -> Result<Merge> {
        let mut blames = self.request.blames.iter();
        if let Some(blame) = blames.find(|blame| blame.applies(item.task, &tip.commit, &self.stack))
        {
            return Ok(Err(LeftOutCause::Misfit(blame.misfit.clone())));
        }
        if let Some(merge) = self.earlier.get(&(&onto.commit, &tip.commit)) {
            return Ok(merge.clone());
        }
        if self.has_foreign_commits(item, tip).await? {
            return Ok(Err(LeftOutCause::ForeignCommits));
        }
        let tree = match self.merge_trees(item, onto, tip).await? {
            MergedTree::Clean(tree) => tree,
            MergedTree::Conflict(mut files) => {
                files.truncate(MOST_CONFLICTING_FILES);
                return Ok(Err(LeftOutCause::Misfit(Misfit {
                    with: Vec::new(),
                    cause: MisfitCause::Conflict { files },
                })));
            }
        };
        if tree == onto.tree
            && self
                .repository
                .has_ancestor(&onto.commit, &tip.commit)
                .await?
        {
            return Ok(Ok(onto.clone()));
        }
        let committer = match self.committer {
            Some(committer) => committer,
            None => *self.committer.insert(self.repository.committer().await),
        };
        let parents = [onto.commit.as_str(), &tip.commit];
        let message = merge_message(item);
        let commit = self
            .repository
            .commit_tree(&tree, &parents, &message, committer);
        let commit = commit.await?;
        Ok(Ok(Point { commit, tree }))
    }

    fn base_of(&self, item: &StackItem) -> Option<&str> {
        Some(&self.points.get(item.base.as_ref()?)?.commit)
    }

    /// Whether a branch still has the base that it started from, and the main branch does not. Its
    /// merge would bring back commits that a person has amended or reset away.
    async fn has_foreign_commits(&self, item: &StackItem, tip: &Point) -> Result<bool> {
        let Some(base) = self.base_of(item).filter(|_| !item.is_built_on_others) else {
            return Ok(false);
        };
        let repository = self.repository;
        Ok(!repository
            .has_ancestor(&self.stack.main.commit, base)
            .await?
            && repository.has_ancestor(&tip.commit, base).await?)
    }

    /// A branch may hold an old copy of the work that it builds on, after that was squashed, rebased
    /// or amended. Only its own change is merged then, since the copy would bring back what has
    /// since been taken out.
    async fn merge_trees(&self, item: &StackItem, onto: &Point, tip: &Point) -> Result<MergedTree> {
        let is_a_layer = |base: &str| {
            let mut layers = self.stack.layers.iter();
            layers.any(|layer| layer.tip.commit == base)
        };
        let repository = self.repository;
        match self.base_of(item) {
            Some(base) if item.is_built_on_others && !is_a_layer(base) => {
                repository
                    .merge_changes_since(base, onto, &tip.commit)
                    .await
            }
            _ => repository.merge_trees(&onto.commit, &tip.commit).await,
        }
    }

    /// Adds to a conflict the work that it is with: the layers that have changed its files.
    async fn with_other_work(&self, cause: LeftOutCause, tip: &Point) -> Result<LeftOutCause> {
        let files = match cause {
            LeftOutCause::Misfit(Misfit {
                cause: MisfitCause::Conflict { files },
                with,
            }) if with.is_empty() => files,
            _ => return Ok(cause),
        };
        let Stack { main, layers, .. } = &self.stack;
        let top = &self.stack.top().commit;
        let commits = self
            .repository
            .commits_changing(&main.commit, top, &files)
            .await?;
        let with_commits = || {
            layers
                .iter()
                .filter(|layer| layer.result.commit != layer.onto)
        };
        let changing = with_commits().filter(|layer| commits.contains(&layer.result.commit));
        let mut with: Vec<_> = changing.map(|layer| layer.task).collect();
        // After a rename, the conflict may be in a file that neither side calls by that name.
        if with.is_empty() && *top != main.commit {
            let with_main = self
                .repository
                .merge_trees(&main.commit, &tip.commit)
                .await?;
            if matches!(with_main, MergedTree::Clean(_)) {
                with.extend(with_commits().map(|layer| layer.task));
            }
        }
        let cause = MisfitCause::Conflict { files };
        Ok(LeftOutCause::Misfit(Misfit { with, cause }))
    }
}

fn merge_message(item: &StackItem) -> String {
    let StackItem {
        id, title, branch, ..
    } = item;
    let colon = if title.is_empty() { "" } else { ": " };
    format!("Merge {id}{colon}{title}\n\nFrom the branch {branch}.\n\n{TASK_TRAILER}{id}\n")
}
