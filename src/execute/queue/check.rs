//! Runs a project's check on one tree of a stack.

use futures_util::future::{Either, ready};

use crate::{
    config,
    execute::commit_check::check_commit,
    model::{CheckResult, QueueId},
    plan::CheckRequest,
    session::{Result, Session, node_trouble},
};

pub struct FinishedCheck {
    pub queue: QueueId,
    pub request: CheckRequest,
    pub result: CheckResult,
}

/// The check takes no slot, since it only finishes what has been paid for.
pub fn start_check(
    session: &mut Session,
    queue: &QueueId,
    request: CheckRequest,
) -> Result<impl Future<Output = FinishedCheck> + Send + use<>> {
    let run = session.write(|tx| Ok(tx.store().spare_run_id()?))?;
    let name = request.check.project.as_deref();
    let project = name.and_then(|name| session.config().project(name));
    let result = match node_for(session, queue, name) {
        Some(node) => Either::Left(check_commit(
            session,
            run,
            node,
            project,
            &request.point.commit,
        )),
        None => Either::Right(ready(CheckResult::NotRun {
            cause: "no node makes worktrees of this project".into(),
        })),
    };
    let queue = queue.clone();
    Ok(async move {
        FinishedCheck {
            result: result.await,
            queue,
            request,
        }
    })
}

/// The check may need tools that only some nodes have, so it runs on one that has done some of the
/// project's work. Of those, one that is well comes first, and then one on this machine.
fn node_for<'a>(
    session: &'a Session,
    queue: &QueueId,
    project: Option<&str>,
) -> Option<&'a config::Node> {
    let snapshot = session.snapshot();
    let troubles = node_trouble(session);
    let has_worked = |name: &str| {
        let mut branches = snapshot.work_branches();
        let mut runs = snapshot.jobs.values().flat_map(|job| &job.runs);
        branches.any(|(_, work)| work.node == name && work.project.as_deref() == project)
            || runs.any(|run| run.node == name)
    };
    let repositories = snapshot.repositories_of(queue);
    let of_project = repositories.filter(|here| here.project.as_deref() == project);
    let nodes = of_project.filter_map(|here| session.config().node(&here.node));
    nodes.min_by_key(|node| {
        let is_in_trouble = troubles.contains_key(&node.name);
        (
            is_in_trouble,
            !has_worked(&node.name),
            node.kind.is_remote(),
        )
    })
}
