//! Runs a project's check on one commit, in a worktree that is kept for that purpose.

use std::{path::Path, time::Duration};

use super::{
    confinement::has_agents,
    run_spec::{RunCommand, RunRequest, Workplace, build_run_spec},
    taskless_run::run_without_task,
};
use crate::{
    config::{self, Project},
    flow::{self, StepKind},
    model::{CheckResult, Digest, RunId},
    node::Folder,
    session::Session,
    worktree::{self, CommitToCheck},
};

/// What the run has in the place of a task's id.
const TASK_ID: &str = "check";

/// Checks exactly this commit on the node. `run` comes from `spare_run_id`. Callers in any process
/// may overlap, since the runs take turns on the node.
pub fn check_commit(
    session: &Session,
    run: RunId,
    node: &config::Node,
    project: Option<&Project>,
    commit: &str,
) -> impl Future<Output = CheckResult> + Send + use<> {
    let check = session.config().check_of(project);
    run_check(session, run, node, project, check, Target::Commit(commit))
}

/// Runs the setup command and the check on the main branch, in a worktree that is made anew. With
/// no check, only the worktree's preparation is tried.
pub fn check_fresh_worktree(
    session: &Session,
    run: RunId,
    node: &config::Node,
    project: Option<&Project>,
) -> impl Future<Output = CheckResult> + Send + use<> {
    let nothing = ["true".to_owned()];
    let check = session.config().check_of(project);
    let check = check.unwrap_or((&nothing, config::Verify::usual_timeout()));
    run_check(session, run, node, project, Some(check), Target::FreshMain)
}

#[derive(Clone, Copy)]
enum Target<'a> {
    Commit(&'a str),
    FreshMain,
}

fn run_check(
    session: &Session,
    run: RunId,
    node: &config::Node,
    project: Option<&Project>,
    check: Option<(&[String], Duration)>,
    target: Target,
) -> impl Future<Output = CheckResult> + Send + use<> {
    let folder = Folder::of(&session.paths().runs(), run);
    let ending = check.map(|(command, timeout)| {
        let request = RunRequest {
            run,
            task_id: TASK_ID.into(),
            command: RunCommand::Step(command.to_vec()),
            environment: Vec::new(),
            files: Vec::new(),
            prompt: String::new(),
            timeout,
        };
        let (commit, is_fresh) = match target {
            Target::Commit(commit) => (commit, false),
            Target::FreshMain => ("", true),
        };
        let worktree = check_worktree_name(node, project);
        let place = Workplace {
            project,
            step_kind: StepKind::Check,
            commit_to_check: Some(CommitToCheck {
                commit,
                is_fresh,
                worktree: &worktree,
            }),
            has_agents_work: has_agents(session.config()),
            ..Workplace::default()
        };
        run_without_task(
            session,
            node,
            build_run_spec(session, node, request, &place),
        )
    });
    async move {
        let Some(ending) = ending else {
            let cause = "no check is configured".into();
            return CheckResult::NotRun { cause };
        };
        match ending.await {
            Ok(ended) => {
                let facts = worktree::read_facts(&folder.facts().unwrap_or_default());
                flow::check_result(&ended.artifacts, facts)
            }
            Err(cause) => CheckResult::NotRun { cause },
        }
    }
}

/// The name of the kept worktree, among those of the jobs. No job's name begins with `_`. Projects
/// that share a repository get one each, since each has its own setup.
pub(super) fn check_worktree_name(node: &config::Node, project: Option<&Project>) -> String {
    // The workspace's path is left out, so that the name survives a move.
    let directory = node.directory(project, Path::new(""));
    let project_name = project.map_or("", |project| &project.name);
    let digits = Digest::of([project_name, &directory]).to_string();
    format!("_check-{digits:.6}")
}
