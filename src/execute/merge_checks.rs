//! Asks checkouts which jobs' branches are merged, or no longer so.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::transfers::{is_reachable, remove_copy_now};
use crate::{
    config::{self, Project, expand_home},
    git::Repository,
    model::{
        Branch, BranchEvent, Digest, Event, EventKind, MergeCheckContext, TaskKey, TaskState, Time,
        WorkBranch,
    },
    node::Node,
    session::{Result, Session, Tx, folder_here},
    worktree::{BranchAction, BranchQuery, Checkout, MergeQuery, MergeReport, merge_check},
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

/// What the checkout that has a branch is to do with it, if anything.
fn action_for(work: &WorkBranch, task: TaskStatus, now: Time) -> Option<BranchAction> {
    let can_be_merged = task.awaits_merge && work.branch.has_change() && !work.removed;
    if task.awaits_commit {
        Some(BranchAction::AwaitCommit)
    } else if work.is_past_grace(now) {
        Some(BranchAction::Forget)
    } else if work.removed && task.awaits_merge && !work.merged {
        Some(BranchAction::Restore)
    } else if task.is_over && !work.removed {
        Some(BranchAction::RemoveIfMerged)
    } else if work.merge_point.is_some() || can_be_merged {
        Some(BranchAction::Maintain)
    } else {
        None
    }
}

/// What is to be asked of each checkout that holds a branch.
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
        let Some(action) = action_for(work, status, session.now()) else {
            continue;
        };
        let Some(checkout) = checkout_of(session, work) else {
            continue;
        };
        let query = branch_query(session, task, work, action);
        let branches = &mut queries.entry(checkout).or_default().branches;
        branches.insert(work.branch.name.clone(), query);
    }
    queries
}

/// The checkout in which a branch is to be merged, unless it can't be asked now. It is on another
/// machine only if the branch has not been copied here.
fn checkout_of(session: &Session, work: &WorkBranch) -> Option<Checkout> {
    let project = work.project.as_deref();
    let project = project.and_then(|name| session.config().project(name));
    let (node, directory) = if work.is_merged_here() {
        let root = &session.paths().root;
        let folder = root.join(expand_home(folder_here(project)));
        (None, folder.to_string_lossy().into_owned())
    } else {
        let node = session.config().node(&work.node)?;
        if !is_reachable(session, node) {
            return None;
        }
        (Some(work.node.clone()), work.branch.repository.clone())
    };
    let remote = session.config().push_remote(project).map(String::from);
    Some(Checkout {
        node,
        directory,
        remote: remote.unwrap_or_default(),
        main: work.branch.main.clone(),
    })
}

/// Where a branch from another machine has its worktree here, if a step of its job runs here.
fn worktree_here(session: &Session, branch: &str) -> String {
    let name = branch.trim_start_matches(Branch::PREFIX);
    let folder = session.paths().state.join("worktrees").join(name);
    folder.to_string_lossy().into_owned()
}

fn branch_query(
    session: &Session,
    task: TaskKey,
    work: &WorkBranch,
    action: BranchAction,
) -> BranchQuery {
    let mut query = BranchQuery::new(task, &work.branch, action);
    if work.is_merged_here() {
        query.worktree = worktree_here(session, &work.branch.name);
    }
    if let Some(merge_point) = &work.merge_point {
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
pub async fn remove_unused_branch(
    session: &Session,
    node: &config::Node,
    project: Option<&Project>,
    branch: &Branch,
) {
    let work = WorkBranch {
        node: node.name.clone(),
        project: project.map(|project| project.name.clone()),
        branch: branch.clone(),
        ..WorkBranch::default()
    };
    let Some(mut checkout) = checkout_of(session, &work) else {
        return;
    };
    checkout.remote.clear();
    let action = BranchAction::RemoveIfMerged;
    let removal = branch_query(session, TaskKey::default(), &work, action);
    let query = MergeQuery {
        branches: [(branch.name.clone(), removal)].into(),
    };
    let report = start_merge_check(session, checkout, query, &MergeQuery::default(), "").await;
    let mut replies = report.replies();
    if branch.is_here && replies.any(|reply| reply.event == BranchEvent::Removed) {
        forget_base(session, &branch.name);
        remove_copy_now(session, &work).await;
    }
}

/// Deletes the note of its base that came here with a branch. It had no worktree to go with.
fn forget_base(session: &Session, branch: &str) {
    // Most branches have no such file.
    let _ = std::fs::remove_file(format!("{}.base", worktree_here(session, branch)));
}

/// Asks whether the merges that open tasks build on have been undone. This changes no checkout, so
/// it is safe while a daemon runs.
pub async fn confirm_merges(session: &mut Session) -> Result<()> {
    ask_and_record(session, prerequisite_merge_queries).await
}

/// Makes the merge checks that a daemon would make. None must be running.
pub async fn check_merges(session: &mut Session) -> Result<()> {
    ask_and_record(session, merge_queries).await
}

async fn ask_and_record(
    session: &mut Session,
    queries: fn(&Session) -> BTreeMap<Checkout, MergeQuery>,
) -> Result<()> {
    let queries = session.observe_and_write(|tx| Ok(queries(tx)))?;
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
    let gate = session.gate();
    let prerequisites: BTreeSet<_> = open
        .flat_map(|index| gate.order().predecessors(index))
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
    let mut merged = Vec::new();
    for reply in report.replies() {
        if let BranchEvent::Merged { merge_point } = reply.event {
            merged.push((reply.query.task, merge_point));
        }
        if let Some(message) = reply.kept_files_message(&report.checkout) {
            tx.log(Event::new(now, EventKind::Daemon, message))?;
            continue;
        }
        if reply.event == BranchEvent::Removed && report.checkout.node.is_none() {
            forget_base(tx, reply.branch);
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
    // After a squash, only the last step of a chain can be recognised by its content.
    let mut noted: HashSet<_> = merged.iter().map(|&(task, _)| task).collect();
    for (task, merge_point) in merged {
        for earlier in snapshot.work_inside(task, &mut noted) {
            record_merged(tx, earlier, merge_point)?;
        }
    }
    Ok(())
}

/// Notes that a task's work is in the main branch at this commit, which no merge check has said.
pub(super) fn record_merged(tx: &Tx, task: TaskKey, merge_point: &str) -> Result<()> {
    let snapshot = tx.snapshot();
    let work = snapshot.task_state(task).work_branch();
    let Some(work) = work.filter(|work| work.holds_work()) else {
        return Ok(());
    };
    let entry = snapshot.board.get(task);
    let context = MergeCheckContext {
        head: &work.branch.head,
        is_on_node: !work.is_merged_here(),
        awaits_merge: entry.is_some_and(|entry| snapshot.unmerged(entry).is_some()),
        now: tx.now(),
    };
    let event = BranchEvent::Merged { merge_point };
    let record = |state: &mut TaskState| state.record_branch_event(&event, context);
    Ok(tx.store().update_task_state(task, record)?)
}
