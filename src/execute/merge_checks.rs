//! Asks checkouts which jobs' branches are merged, or no longer so.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    config::expand_home,
    git::Repository,
    model::{
        Branch, BranchEvent, Digest, Event, EventKind, MergeCheckContext, TaskKey, Time, WorkBranch,
    },
    node::Node,
    plan::predecessors,
    session::{Result, Session, Tx},
    worktree::{
        BranchAction, BranchQuery, BranchReply, Checkout, MergeQuery, MergeReport, merge_check,
    },
};

/// Where the task of a branch stands.
#[derive(Clone, Copy)]
struct TaskStatus {
    /// It is closed, or has left the list.
    is_over: bool,
    awaits_merge: bool,
    /// It waits for a person to commit the work that its job could not.
    awaits_commit: bool,
}

/// What the node that has a branch is to do with it, if anything.
fn action_on_node(work: &WorkBranch, task: TaskStatus, now: Time) -> Option<BranchAction> {
    let merge_point = work.merge_point.as_ref();
    let was_merged_on_node = merge_point.is_some_and(|merge_point| merge_point.is_on_node);
    let can_be_merged = task.awaits_merge && work.branch.has_change() && !work.removed;
    if task.awaits_commit {
        Some(BranchAction::AwaitCommit)
    } else if work.is_past_grace(now) {
        Some(BranchAction::Forget)
    } else if work.removed && task.awaits_merge && !work.merged {
        Some(BranchAction::Restore)
    } else if task.is_over && !work.removed {
        Some(BranchAction::RemoveIfMerged)
    } else if was_merged_on_node || can_be_merged {
        Some(BranchAction::Maintain)
    } else {
        None
    }
}

/// Whether the user's checkout on this machine may merge another node's work, or undo its merge.
fn may_change_here(work: &WorkBranch, task: TaskStatus, now: Time) -> bool {
    if let Some(merge_point) = &work.merge_point {
        return !merge_point.is_on_node && !work.is_past_grace(now);
    }
    let is_unmerged = !work.merged && !work.removed && work.branch.has_change();
    is_unmerged && (task.is_over || task.awaits_merge)
}

/// What is to be asked of each checkout that holds a branch, or may have merged one.
pub fn merge_queries(session: &Session) -> BTreeMap<Checkout, MergeQuery> {
    let snapshot = session.snapshot();
    let mut queries = BTreeMap::<Checkout, MergeQuery>::new();
    for (task, work) in snapshot.work_branches() {
        let is_finished_with = work.removed
            && work.merge_point.is_none()
            && (work.merged || work.branch.commits.is_empty());
        if is_finished_with || snapshot.jobs.contains_key(&task) {
            continue;
        }
        let entry = snapshot.board.get(task);
        let status = TaskStatus {
            is_over: entry.is_none_or(|entry| snapshot.status(entry).is_closed()),
            awaits_merge: entry.is_some_and(|entry| snapshot.unmerged(entry).is_some()),
            awaits_commit: work.branch.is_uncommitted
                && entry.is_some_and(|entry| snapshot.awaits_reply(entry)),
        };
        let project = work.project.as_deref();
        let project = project.and_then(|name| session.config().project(name));
        let mut ask = |node: Option<&String>, directory: &str, action: BranchAction| {
            let remote = project.and_then(|project| project.push.clone());
            let checkout = Checkout {
                node: node.cloned(),
                directory: directory.into(),
                remote: remote.unwrap_or_default(),
                main: work.branch.main.clone(),
            };
            let query = branch_query(task, work, &checkout, action);
            let branches = &mut queries.entry(checkout).or_default().branches;
            branches.insert(work.branch.name.clone(), query);
        };

        let node = session.config().node(&work.node);
        let is_reachable = node.is_some_and(|node| {
            session
                .contacts()
                .of(node)
                .is_none_or(|contact| contact.is_reachable())
        });
        if is_reachable && let Some(action) = action_on_node(work, status, session.now()) {
            ask(Some(&work.node), &work.branch.repository, action);
        }
        let is_elsewhere = node.is_none_or(|node| node.kind.is_remote());
        if is_elsewhere && may_change_here(work, status, session.now()) {
            let path = project.map(|project| expand_home(&project.path));
            let here = session.paths().root.join(path.unwrap_or_default());
            if here.is_dir() {
                ask(None, &here.to_string_lossy(), BranchAction::Inspect);
            }
        }
    }
    queries
}

fn branch_query(
    task: TaskKey,
    work: &WorkBranch,
    checkout: &Checkout,
    action: BranchAction,
) -> BranchQuery {
    let mut query = BranchQuery::new(task, &work.branch, action);
    // Only the checkout in which a merge was seen can say that it has been undone.
    if let Some(merge_point) = &work.merge_point
        && merge_point.is_on_node == checkout.node.is_some()
    {
        query.merge_point = Some(merge_point.commit.clone());
    }
    if !work.is_undone {
        query.lost_merge_point = work.lost_merge_point.clone();
    }
    query
}

/// A digest that changes when a branch moves in a checkout on this machine. It is read from files,
/// without starting git.
pub fn stamp_of(session: &Session, checkout: &Checkout) -> Option<Digest> {
    let node = checkout
        .node
        .as_ref()
        .and_then(|name| session.config().node(name));
    if node.is_some_and(|node| node.kind.is_remote()) {
        return None;
    }
    let repository = Repository::around(checkout.directory.as_ref(), session.config().git.timeout)?;
    Some(repository.stamp(Some(&checkout.main)))
}

/// Asks a checkout, on the node that has it. If it gives no answer, nothing changes.
pub fn start_merge_check(
    session: &Session,
    checkout: Checkout,
    query: MergeQuery,
    last: &MergeQuery,
    seen: &str,
) -> impl Future<Output = MergeReport> + use<> {
    let settings = checkout
        .node
        .as_ref()
        .and_then(|name| session.config().node(name));
    let node = settings.map_or_else(
        || Node::here(session.paths()),
        |settings| Node::new(settings, session.paths()),
    );
    merge_check::ask(node, checkout, query, last, seen)
}

/// Removes a branch that no task has, with its worktree, unless it holds unmerged work.
pub async fn remove_unused_branch(session: &Session, node: &str, branch: &Branch) {
    let checkout = Checkout {
        node: Some(node.into()),
        directory: branch.repository.clone(),
        remote: String::new(),
        main: branch.main.clone(),
    };
    let removal = BranchQuery::new(TaskKey::default(), branch, BranchAction::RemoveIfMerged);
    let query = MergeQuery {
        branches: [(branch.name.clone(), removal)].into(),
    };
    start_merge_check(session, checkout, query, &MergeQuery::default(), "").await;
}

/// Asks whether the merges that open tasks build on have been undone. This changes no checkout, so
/// it is safe while a daemon runs.
pub async fn confirm_merges(session: &mut Session) -> Result<()> {
    let queries = session.observe_and_write(|tx| Ok(prerequisite_merge_queries(tx)))?;
    for (checkout, query) in queries {
        let report = start_merge_check(session, checkout, query, &MergeQuery::default(), "").await;
        session.write(|tx| record_merge_report(tx, &report))?;
    }
    Ok(())
}

fn prerequisite_merge_queries(session: &Session) -> BTreeMap<Checkout, MergeQuery> {
    let snapshot = session.snapshot();
    let board = &snapshot.board;
    let open = board
        .indices()
        .filter(|&index| snapshot.status(&board[index]).is_open());
    let prerequisites: BTreeSet<_> = open
        .flat_map(|index| predecessors(board, index))
        .map(|at| board[at].key)
        .collect();
    let mut queries = merge_queries(session);
    for query in queries.values_mut() {
        query.branches.retain(|_, branch| {
            branch.merge_point.is_some()
                && branch.action != BranchAction::Forget
                && prerequisites.contains(&branch.task)
        });
        for branch in query.branches.values_mut() {
            branch.action = BranchAction::Inspect;
        }
    }
    queries.retain(|_, query| !query.branches.is_empty());
    queries
}

/// Stores what a checkout said. The planner then ticks what has been merged, and reopens what no
/// longer is.
pub fn record_merge_report(tx: &Tx, report: &MergeReport) -> Result<()> {
    let now = tx.now();
    let snapshot = tx.snapshot();
    for reply in report.replies() {
        if let Some(message) = kept_files_message(&reply, &report.checkout) {
            tx.log(Event::new(now, EventKind::Daemon, message))?;
            continue;
        }
        let entry = snapshot.board.get(reply.query.task);
        let awaits_merge = entry.is_some_and(|entry| snapshot.unmerged(entry).is_some());
        let context = MergeCheckContext {
            head: &reply.query.head,
            is_on_node: report.checkout.node.is_some(),
            awaits_merge,
            now,
        };
        tx.store().update_task_state(reply.query.task, |state| {
            state.record_branch_event(&reply.event, context)
        })?;
    }
    Ok(())
}

/// What to log about a reply that says where the files of a removed worktree are.
fn kept_files_message(reply: &BranchReply, checkout: &Checkout) -> Option<String> {
    let branch = reply.branch;
    let node = checkout.node.as_deref().unwrap_or_default();
    let days = WorkBranch::GRACE_PERIOD.num_days();
    match reply.event {
        BranchEvent::FilesKept { folder } => Some(format!(
            "what {branch} had besides its commits is kept in {folder} on {node}"
        )),
        BranchEvent::BuildOutputKept { folder } => Some(format!(
            "the build output of {branch} is in {folder} on {node}, and is kept for {days} days"
        )),
        _ => None,
    }
}
