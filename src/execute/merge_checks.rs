//! Asks checkouts which jobs' branches are merged, or no longer so.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    config::expand_home,
    git::Repository,
    model::{Branch, Delivery, Digest, Ending, EndingKind, Event, EventKind, TaskKey, Time},
    node::Node,
    plan::predecessors,
    session::{Result, Session, Tx},
    worktree::{
        Checkout, Survey, Surveyed,
        merge_check::{self, Line, Reply, Wish},
    },
};

/// What the node that has a branch is asked, if anything. `is_over` says that the task is closed or gone.
fn wish_on_node(work: &Delivery, is_over: bool, is_waiting: bool, now: Time) -> Option<Wish> {
    let has_landed_there = work.landing.as_ref().is_some_and(|landing| landing.is_on_node);
    if work.is_past_grace(now) {
        Some(Wish::Forget)
    } else if work.removed && is_waiting && !work.merged {
        Some(Wish::Restore)
    } else if is_over && !work.removed {
        Some(Wish::Tidy)
    } else if has_landed_there || (is_waiting && work.branch.has_change() && !work.removed) {
        Some(Wish::Keep)
    } else {
        None
    }
}

/// What is to be asked of each checkout that holds a branch, or may have merged one.
pub fn surveys(session: &Session) -> BTreeMap<Checkout, Survey> {
    let snapshot = session.snapshot();
    let mut surveys = BTreeMap::<Checkout, Survey>::new();
    for (task, work) in snapshot.deliveries() {
        let is_settled = work.removed && work.landing.is_none() && (work.merged || work.branch.commits.is_empty());
        if is_settled || snapshot.jobs.contains_key(&task) {
            continue;
        }
        let entry = snapshot.board.get(task);
        let is_over = entry.is_none_or(|entry| snapshot.status(entry).is_closed());
        let is_waiting = entry.is_some_and(|entry| snapshot.unmerged(entry).is_some());
        let project = work.project.as_deref().and_then(|name| session.config().project(name));
        let mut ask = |node: Option<&String>, directory: &str, wish: Wish| {
            let remote = project.and_then(|project| project.push.clone()).unwrap_or_default();
            let main = work.branch.main.clone();
            let checkout = Checkout { node: node.cloned(), directory: directory.into(), remote, main };
            let landing = work.landing.as_ref().filter(|landing| landing.is_on_node == node.is_some());
            let landing = landing.map(|landing| landing.commit.clone());
            let lost_landing = work.lost_landing.clone().filter(|_| !work.is_undone);
            let line = Line { landing, lost_landing, ..Line::new(task, &work.branch, wish) };
            surveys.entry(checkout).or_default().lines.insert(work.branch.name.clone(), line);
        };

        let node = session.config().node(&work.node);
        let is_reachable =
            node.is_some_and(|node| session.contacts().of(node).is_none_or(|contact| contact.is_reachable()));
        let awaits_commit = work.branch.is_uncommitted && entry.is_some_and(|entry| snapshot.awaits_reply(entry));
        let wish = if awaits_commit {
            Some(Wish::AwaitCommit)
        } else {
            wish_on_node(work, is_over, is_waiting, session.now())
        };
        if let Some(wish) = wish.filter(|_| is_reachable) {
            ask(Some(&work.node), &work.branch.repository, wish);
        }
        let may_change_here = match &work.landing {
            Some(landing) => !landing.is_on_node && !work.is_past_grace(session.now()),
            None => (is_over || is_waiting) && !work.merged && !work.removed && work.branch.has_change(),
        };
        if may_change_here && node.is_none_or(|node| node.kind.is_remote()) {
            let here = session.paths().root.join(project.map(|project| expand_home(&project.path)).unwrap_or_default());
            if here.is_dir() {
                ask(None, &here.to_string_lossy(), Wish::Look);
            }
        }
    }
    surveys
}

/// Changes when a branch moves in a checkout on this machine. It starts no git.
pub fn stamp_of(session: &Session, checkout: &Checkout) -> Option<Digest> {
    let node = checkout.node.as_ref().and_then(|name| session.config().node(name));
    if node.is_some_and(|node| node.kind.is_remote()) {
        return None;
    }
    let repository = Repository::around(checkout.directory.as_ref(), session.config().git.timeout)?;
    Some(repository.stamp(Some(&checkout.main)))
}

/// Asks a checkout, on the node that has it. If it gives no answer, nothing changes.
pub fn start_survey(
    session: &Session,
    checkout: Checkout,
    survey: Survey,
    last: &Survey,
    seen: &str,
) -> impl Future<Output = Surveyed> + use<> {
    let settings = checkout.node.as_ref().and_then(|name| session.config().node(name));
    let node = settings.map_or_else(|| Node::here(session.paths()), |settings| Node::new(settings, session.paths()));
    merge_check::ask(node, checkout, survey, last, seen)
}

/// Removes a branch that no task has, with its worktree, unless it holds unmerged work.
pub async fn clear_away(session: &Session, node: &str, branch: &Branch) {
    let directory = branch.repository.clone();
    let checkout = Checkout { node: Some(node.into()), directory, remote: String::new(), main: branch.main.clone() };
    let lines = [(branch.name.clone(), Line::new(TaskKey::default(), branch, Wish::Tidy))].into();
    start_survey(session, checkout, Survey { lines }, &Survey::default(), "").await;
}

/// Asks whether the merges that open tasks build on still stand. It changes no checkout, so a daemon may be at work too.
pub async fn confirm_merges(session: &mut Session) -> Result<()> {
    let surveys = session.observe_and_write(|tx| Ok(surveys_of_groundwork(tx)))?;
    for (checkout, survey) in surveys {
        let surveyed = start_survey(session, checkout, survey, &Survey::default(), "").await;
        session.write(|tx| record_survey(tx, &surveyed))?;
    }
    Ok(())
}

fn surveys_of_groundwork(session: &Session) -> BTreeMap<Checkout, Survey> {
    let snapshot = session.snapshot();
    let board = &snapshot.board;
    let open = board.indices().filter(|&index| snapshot.status(&board[index]).is_open());
    let awaited: BTreeSet<_> = open.flat_map(|index| predecessors(board, index)).map(|at| board[at].key).collect();
    let mut surveys = surveys(session);
    for survey in surveys.values_mut() {
        survey
            .lines
            .retain(|_, line| line.landing.is_some() && line.wish != Wish::Forget && awaited.contains(&line.task));
        survey.lines.values_mut().for_each(|line| line.wish = Wish::Look);
    }
    surveys.retain(|_, survey| !survey.lines.is_empty());
    surveys
}

/// Stores what a checkout said. The planner then ticks what has been merged, and reopens what no longer is.
pub fn record_survey(tx: &Tx, surveyed: &Surveyed) -> Result<()> {
    let is_on_node = surveyed.checkout.node.is_some();
    let now = tx.now();
    for Reply { news, branch, detail, line } in surveyed.replies() {
        if matches!(news, "kept" | "built") {
            let node = surveyed.checkout.node.as_deref().unwrap_or_default();
            let message = if news == "kept" {
                format!("what {branch} had besides its commits is kept in {detail} on {node}")
            } else {
                let days = Delivery::GRACE_PERIOD.num_days();
                format!("the build output of {branch} is in {detail} on {node}, and is deleted in {days} days")
            };
            tx.log(Event::new(now, EventKind::Daemon, message))?;
            continue;
        }
        let is_waiting =
            tx.snapshot().board.get(line.task).is_some_and(|entry| tx.snapshot().unmerged(entry).is_some());
        tx.store().update_standing(line.task, |standing| {
            // A later job may have added to the branch since the question was put.
            let Some(work) = standing.delivery.as_mut().filter(|work| work.branch.head == line.head) else {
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
                    if let Some(job) = standing.last_job.as_mut().filter(|_| work.merged) {
                        job.ending = Ending::new(EndingKind::Done, "you committed its work and merged it");
                    }
                }
                "undone" => work.note_undoing(),
                "reapplied" => work.note_reapplying(detail),
                "removed" => work.note_removal(now),
                "restored" => work.removed = false,
                "stays" => work.stays_because = Some(detail.into()),
                "forgotten" => work.landing = None,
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
