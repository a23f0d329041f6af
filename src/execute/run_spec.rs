//! Fits a run spec to its node and project: the agent's command line, the folder, the preflight check and the worktree.

use super::repository_paths::repository_paths;
use crate::{
    agent::Permissions,
    config::{self, Project, expand_home},
    flow::{Flow, StepKind},
    model::{
        Branch, Digest, Job, Task, TaskIx,
        secrets::redact,
        text::{excerpt, word},
    },
    node::{RUN_DIR, RunSpec},
    plan::prerequisite_branches,
    session::{Session, first_root, project_of},
    worktree::WRAPPER,
};

const WRAPPER_NAME: &str = "worktree.sh";

/// Where on a node a run spec is carried out.
#[derive(Default)]
pub struct Workplace<'a> {
    pub project: Option<&'a Project>,
    pub role: StepKind,
    /// Other steps of its job may run at the same time.
    pub is_side_by_side: bool,
    /// Used if the node works in worktrees.
    pub branch: String,
    /// The branches that it starts from, besides the main one.
    pub after: Vec<&'a str>,
    /// For a run that judges commits: the node on which the branch must be already.
    pub made_on: Option<&'a str>,
    /// For what work leaves uncommitted.
    pub commit_message: String,
    /// Its task and that one's parents, whose words may name files that are not committed.
    pub tasks: Vec<&'a Task>,
}

/// What the name of each branch of the task with this id begins with.
pub(super) fn branch_stem(id: &str) -> String {
    let words: Vec<_> = id
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    format!(
        "{}{:.40}-",
        Branch::PREFIX,
        if words.is_empty() {
            "task".into()
        } else {
            words.join("-")
        }
    )
}

/// The command of a node's worker. An agent may spend its `allowance`, and to do work it may run the flow's checks.
pub fn worker_command(
    node: &config::Node,
    flow: &Flow,
    role: StepKind,
    allowance: Option<f64>,
) -> Vec<String> {
    let checks = flow
        .steps
        .iter()
        .map(|step| &step.contract)
        .filter(|step| step.kind == StepKind::Check);
    let may_edit = role == StepKind::Work;
    let checks = checks
        .filter_map(|step| step.command.as_deref())
        .filter(|_| may_edit)
        .collect();
    let permissions = Permissions {
        may_edit,
        checks,
        allowance,
    };
    let program = node
        .command
        .iter()
        .flat_map(|command| command.get_ref().words())
        .cloned();
    program
        .chain(
            node.agent
                .into_iter()
                .flat_map(|agent| agent.arguments(&permissions, &node.agent_args)),
        )
        .collect()
}

/// Where a run of the task at `index` takes place.
pub(super) fn workplace<'a>(
    session: &'a Session,
    index: TaskIx,
    flow: &Flow,
    role: StepKind,
) -> Workplace<'a> {
    let (entry, snapshot) = (&session.snapshot().board[index], session.snapshot());
    let (project, job) = (project_of(session, entry), snapshot.jobs.get(&entry.key));
    let name = project.map(|project| project.name.as_str());
    let earlier = snapshot
        .task_state(entry.key)
        .work_branch
        .as_deref()
        .filter(|work| work.project.as_deref() == name);
    // A derived id changes with the title, and the branch must not.
    let id = job.map_or(&entry.task.id, |job| &job.task_id);
    let named = || {
        branch_for(
            session,
            id,
            &format!("{} {}", entry.key.0, name.unwrap_or_default()),
        )
    };
    let made = job
        .and_then(Job::branch)
        .filter(|(_, branch)| role != StepKind::Work && !branch.commits.is_empty());
    Workplace {
        project,
        role,
        is_side_by_side: flow.is_declared,
        made_on: made.map(|(node, _)| node),
        branch: earlier.map_or_else(named, |work| work.branch.name.clone()),
        after: prerequisite_branches(snapshot, index, name)
            .into_iter()
            .map(|(_, work)| work.branch.name.as_str())
            .collect(),
        commit_message: format!("{id}: {}\n", excerpt(&redact(&entry.task.title), 100)),
        tasks: snapshot
            .board
            .ancestors(entry)
            .chain([index])
            .map(|at| &*snapshot.board[at].task)
            .collect(),
    }
}

/// Ids repeat across files and workspaces, so a few digits of `identity` and the workspace follow the id.
pub fn branch_for(session: &Session, id: &str, identity: &str) -> String {
    let digits = Digest::of([&*first_root(session), identity]).to_string();
    format!("{}{digits:.6}", branch_stem(id))
}

/// Sets a run spec's folder, and wraps its command if the node asks for more than running it.
/// `is_worker` tells the node's worker from a step's own command.
pub fn build_run_spec(
    session: &Session,
    spec: &mut RunSpec,
    node: &config::Node,
    place: Workplace,
    is_worker: bool,
) {
    spec.directory = node.directory(place.project, &session.paths().root);
    spec.allow_secrets(node, node.agent.filter(|_| is_worker));
    let mut set = |name: &str, value: &str| {
        spec.environment
            .push((format!("AUTOPILOT_{name}"), value.into()))
    };
    place
        .project
        .iter()
        .for_each(|project| set("PROJECT", &project.name));
    let preflight = node
        .preflight
        .as_ref()
        .filter(|_| is_worker)
        .map_or(&[][..], |command| command.words());
    let agent = node.agent.filter(|_| is_worker);
    if spec.command.is_empty()
        || (!node.uses_worktrees() && preflight.is_empty() && node.agent.is_none())
    {
        return;
    }
    let named = place
        .project
        .map_or(&session.config().git.branch, |project| &project.branch)
        .as_deref();
    // A node that is told the main branch need not ask git for it.
    let folder =
        (!node.kind.is_remote()).then(|| session.paths().root.join(expand_home(&spec.directory)));
    let main = named.or_else(|| session.observer().history.usual_branch_of(&folder?));
    let flag = |is_so| if is_so { "yes" } else { "" };
    set("ROLE", &word(place.role));
    set("SIDE_BY_SIDE", flag(place.is_side_by_side));
    set("IS_REMOTE", flag(node.kind.is_remote()));
    set("AGENT", agent.map_or("", |agent| agent.program()));
    set(
        "BRANCH",
        if node.uses_worktrees() {
            &place.branch
        } else {
            ""
        },
    );
    set(
        "WORKTREE",
        if node.worktree.is_some() {
            "required"
        } else {
            "optional"
        },
    );
    set("JUDGES_COMMITS", flag(place.made_on == Some(&node.name)));
    set("MAIN", main.unwrap_or_default());
    set("AFTER", &place.after.join(" "));
    set(
        "PUSH",
        place
            .project
            .and_then(|project| project.push.as_deref())
            .unwrap_or_default(),
    );
    spec.files
        .push((WRAPPER_NAME.into(), WRAPPER.as_bytes().into()));
    if node.uses_worktrees() && place.role != StepKind::Check {
        spec.files.push((
            "paths".into(),
            repository_paths(session, node, place.project, &place.tasks).into(),
        ));
    }
    match place.role {
        StepKind::Work => spec
            .files
            .push(("commit-message".into(), place.commit_message.into())),
        StepKind::Check | StepKind::Review => spec
            .prompt
            .extend(agent.and_then(|agent| agent.directions_to_the_work())),
    }
    let wrapper = [
        "/bin/sh".into(),
        format!("{RUN_DIR}/{WRAPPER_NAME}"),
        preflight.len().to_string(),
    ];
    spec.command
        .splice(..0, wrapper.into_iter().chain(preflight.iter().cloned()));
}
