//! Asks checkouts which jobs' branches are merged, or no longer so.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    config::expand_home,
    git::Repository,
    model::{
        Branch, Digest, Event, EventKind, JobOutcome, JobOutcomeKind, TaskKey, Time, WorkBranch,
    },
    node::Node,
    plan::predecessors,
    session::{Result, Session, Tx},
    worktree::{
        Checkout, MergeQuery, MergeReport,
        merge_check::{self, BranchQuery, BranchReply, OnMerged},
    },
};

/// What the node that has a branch is asked, if anything. `is_over` says that the task is closed or gone.
fn on_merged_on_node(
    work: &WorkBranch,
    is_over: bool,
    is_waiting: bool,
    now: Time,
) -> Option<OnMerged> {
    let has_landed_there = work
        .merge_point
        .as_ref()
        .is_some_and(|merge_point| merge_point.is_on_node);
    if work.is_past_grace(now) {
        Some(OnMerged::Forget)
    } else if work.removed && is_waiting && !work.merged {
        Some(OnMerged::Restore)
    } else if is_over && !work.removed {
        Some(OnMerged::Tidy)
    } else if has_landed_there || (is_waiting && work.branch.has_change() && !work.removed) {
        Some(OnMerged::Keep)
    } else {
        None
    }
}

/// What is to be asked of each checkout that holds a branch, or may have merged one.
pub fn merge_queries(session: &Session) -> BTreeMap<Checkout, MergeQuery> {
    let snapshot = session.snapshot();
    let mut merge_queries = BTreeMap::<Checkout, MergeQuery>::new();
    for (task, work) in snapshot.work_branches() {
        let is_settled = work.removed
            && work.merge_point.is_none()
            && (work.merged || work.branch.commits.is_empty());
        if is_settled || snapshot.jobs.contains_key(&task) {
            continue;
        }
        let entry = snapshot.board.get(task);
        let is_over = entry.is_none_or(|entry| snapshot.status(entry).is_closed());
        let is_waiting = entry.is_some_and(|entry| snapshot.unmerged(entry).is_some());
        let project = work
            .project
            .as_deref()
            .and_then(|name| session.config().project(name));
        let mut ask = |node: Option<&String>, directory: &str, on_merged: OnMerged| {
            let remote = project
                .and_then(|project| project.push.clone())
                .unwrap_or_default();
            let main = work.branch.main.clone();
            let checkout = Checkout {
                node: node.cloned(),
                directory: directory.into(),
                remote,
                main,
            };
            let merge_point = work
                .merge_point
                .as_ref()
                .filter(|merge_point| merge_point.is_on_node == node.is_some());
            let merge_point = merge_point.map(|merge_point| merge_point.commit.clone());
            let lost_landing = work.lost_landing.clone().filter(|_| !work.is_undone);
            let line = BranchQuery {
                merge_point,
                lost_merge_point: lost_landing,
                ..BranchQuery::new(task, &work.branch, on_merged)
            };
            merge_queries
                .entry(checkout)
                .or_default()
                .lines
                .insert(work.branch.name.clone(), line);
        };

        let node = session.config().node(&work.node);
        let is_reachable = node.is_some_and(|node| {
            session
                .contacts()
                .of(node)
                .is_none_or(|contact| contact.is_reachable())
        });
        let awaits_commit =
            work.branch.is_uncommitted && entry.is_some_and(|entry| snapshot.awaits_reply(entry));
        let on_merged = if awaits_commit {
            Some(OnMerged::AwaitCommit)
        } else {
            on_merged_on_node(work, is_over, is_waiting, session.now())
        };
        if let Some(on_merged) = on_merged.filter(|_| is_reachable) {
            ask(Some(&work.node), &work.branch.repository, on_merged);
        }
        let may_change_here = match &work.merge_point {
            Some(merge_point) => !merge_point.is_on_node && !work.is_past_grace(session.now()),
            None => {
                (is_over || is_waiting) && !work.merged && !work.removed && work.branch.has_change()
            }
        };
        if may_change_here && node.is_none_or(|node| node.kind.is_remote()) {
            let here = session.paths().root.join(
                project
                    .map(|project| expand_home(&project.path))
                    .unwrap_or_default(),
            );
            if here.is_dir() {
                ask(None, &here.to_string_lossy(), OnMerged::Look);
            }
        }
    }
    merge_queries
}

/// Changes when a branch moves in a checkout on this machine. It starts no git.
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
pub async fn clear_away(session: &Session, node: &str, branch: &Branch) {
    let directory = branch.repository.clone();
    let checkout = Checkout {
        node: Some(node.into()),
        directory,
        remote: String::new(),
        main: branch.main.clone(),
    };
    let lines = [(
        branch.name.clone(),
        BranchQuery::new(TaskKey::default(), branch, OnMerged::Tidy),
    )]
    .into();
    start_merge_check(
        session,
        checkout,
        MergeQuery { lines },
        &MergeQuery::default(),
        "",
    )
    .await;
}

/// Asks whether the merges that open tasks build on still stand. It changes no checkout, so a daemon may be at work too.
pub async fn confirm_merges(session: &mut Session) -> Result<()> {
    let merge_queries = session.observe_and_write(|tx| Ok(prerequisite_merge_queries(tx)))?;
    for (checkout, query) in merge_queries {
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
    let awaited: BTreeSet<_> = open
        .flat_map(|index| predecessors(board, index))
        .map(|at| board[at].key)
        .collect();
    let mut merge_queries = merge_queries(session);
    for query in merge_queries.values_mut() {
        query.lines.retain(|_, line| {
            line.merge_point.is_some()
                && line.on_merged != OnMerged::Forget
                && awaited.contains(&line.task)
        });
        query
            .lines
            .values_mut()
            .for_each(|line| line.on_merged = OnMerged::Look);
    }
    merge_queries.retain(|_, query| !query.lines.is_empty());
    merge_queries
}

/// Stores what a checkout said. The planner then ticks what has been merged, and reopens what no longer is.
pub fn record_merge_report(tx: &Tx, report: &MergeReport) -> Result<()> {
    let is_on_node = report.checkout.node.is_some();
    let now = tx.now();
    for BranchReply {
        news,
        branch,
        detail,
        line,
    } in report.replies()
    {
        if matches!(news, "kept" | "built") {
            let node = report.checkout.node.as_deref().unwrap_or_default();
            let message = if news == "kept" {
                format!("what {branch} had besides its commits is kept in {detail} on {node}")
            } else {
                let days = WorkBranch::GRACE_PERIOD.num_days();
                format!(
                    "the build output of {branch} is in {detail} on {node}, and is deleted in {days} days"
                )
            };
            tx.log(Event::new(now, EventKind::Daemon, message))?;
            continue;
        }
        let is_waiting = tx
            .snapshot()
            .board
            .get(line.task)
            .is_some_and(|entry| tx.snapshot().unmerged(entry).is_some());
        tx.store().update_task_state(line.task, |state| {
            // A later job may have added to the branch since the question was put.
            let Some(work) = state
                .work_branch
                .as_mut()
                .filter(|work| work.branch.head == line.head)
            else {
                return;
            };
            let request = work.request();
            match news {
                "merged" => {
                    work.awaits_tick |= is_waiting && !work.merged;
                    work.note_merge(detail, is_on_node, now);
                }
                "committed" => {
                    work.note_commit_by_hand(detail, now);
                    if let Some(job) = state.last_job.as_mut().filter(|_| work.merged) {
                        job.outcome = JobOutcome::new(
                            JobOutcomeKind::Done,
                            "you committed its work and merged it",
                        );
                    }
                }
                "undone" => work.note_undoing(),
                "reapplied" => work.note_reapplying(detail),
                "removed" => work.note_removal(now),
                "restored" => work.removed = false,
                "stays" => work.stays_because = Some(detail.into()),
                "forgotten" => work.merge_point = None,
                "moved" => work.note_move(detail),
                "mergeable" => work.obstacle = None,
                "deleted" => work.note_deletion(),
                "declined" => work.note_empty_merge(),
                "outdated" => work.note_failed_move(detail),
                _ => {}
            }
            work.is_note_outdated |= work.request() != request;
        })?;
    }
    Ok(())
}
