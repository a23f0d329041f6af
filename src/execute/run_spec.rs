//! Builds the run spec that a node is given: the command, its folder, its secrets and its wrapper.

use std::time::Duration;

use super::{
    confinement::{confinement, has_agents_work, meets_agents_code},
    repository_paths::repository_paths,
    transfers::transfer_to,
};
use crate::{
    agent::Agent,
    config::{self, Project, expand_home},
    flow::{Flow, StepKind},
    model::{Branch, Digest, Job, RunId, Task, TaskKey, secrets::redact, text::excerpt},
    node::RunSpec,
    plan::RunStart,
    process,
    session::{Session, first_root, project_of},
    worktree::{BranchBase, CommitToCheck, WrapperInput},
};

/// What is to be run, whatever the folder and the branch.
pub struct RunRequest {
    pub run: RunId,
    pub task_id: String,
    pub command: RunCommand,
    pub environment: Vec<(String, String)>,
    pub files: Vec<(String, Vec<u8>)>,
    pub prompt: String,
    pub timeout: Duration,
}

pub enum RunCommand {
    /// The node's worker. Only this gets the agent's keys and the node's preflight check.
    Worker(Vec<String>),
    /// A step's own command.
    Step(Vec<String>),
}

/// Where on its node a run takes place: in which project, and on which branch.
#[derive(Default)]
pub struct Workplace<'a> {
    pub project: Option<&'a Project>,
    pub step_kind: StepKind,
    /// With this, the run has no job and no branch.
    pub commit_to_check: Option<CommitToCheck<'a>>,
    /// Other steps of the job may run at the same time.
    pub is_side_by_side: bool,
    /// Used only if the node works in worktrees.
    pub branch: String,
    pub base: BranchBase,
    /// For a check or review of commits: the node on which they were made.
    pub committed_on: Option<&'a str>,
    /// The worktree may hold what an agent wrote, even if this node has no agent.
    pub has_agents_work: bool,
    /// The message for whatever a work step leaves uncommitted.
    pub commit_message: String,
    /// The run's task and its parents, whose text may name files that are not committed.
    pub tasks: Vec<&'a Task>,
}

/// What the name of each branch of the task with this id begins with.
pub(super) fn branch_stem(id: &str) -> String {
    let words: Vec<_> = id
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let name = if words.is_empty() {
        "task".into()
    } else {
        words.join("-")
    };
    format!("{}{name:.40}-", Branch::PREFIX)
}

/// Names a new branch. Ids repeat across files and workspaces, so the id is followed by a short
/// digest of the workspace and of `identity`.
pub fn branch_for(session: &Session, id: &str, identity: &str) -> String {
    let digits = Digest::of([&*first_root(session), identity]).to_string();
    format!("{}{digits:.6}", branch_stem(id))
}

/// Where a run takes place.
pub(super) fn workplace<'a>(
    session: &'a Session,
    start: &RunStart,
    flow: &Flow,
    step_kind: StepKind,
) -> Workplace<'a> {
    let index = start.task;
    let snapshot = session.snapshot();
    let entry = &snapshot.board[index];
    let job = snapshot.jobs.get(&entry.key);
    let project = project_of(session, entry);
    let project_name = project.map(|project| project.name.as_str());

    // An id that is derived from the title changes with it, and the job's branch must not.
    let id = job.map_or(&entry.task.id, |job| &job.task_id);
    let branch = match snapshot.task_state(entry.key).work_branch() {
        Some(earlier) if earlier.project.as_deref() == project_name => earlier.branch.name.clone(),
        _ => {
            let identity = format!("{} {}", entry.key.0, project_name.unwrap_or_default());
            branch_for(session, id, &identity)
        }
    };
    let committed_on = match job.and_then(Job::branch) {
        Some((node, branch)) if step_kind != StepKind::Work && !branch.commits.is_empty() => {
            Some(node)
        }
        _ => None,
    };
    let tasks = snapshot.board.ancestors(entry).chain([index]);
    Workplace {
        project,
        step_kind,
        commit_to_check: None,
        is_side_by_side: flow.is_declared,
        committed_on,
        has_agents_work: has_agents_work(session.config(), job, start),
        branch,
        base: branch_base(session, start, entry.key),
        commit_message: format!("{id}: {}\n", excerpt(&redact(&entry.task.title), 100)),
        tasks: tasks.map(|at| &*snapshot.board[at].task).collect(),
    }
}

fn branch_base(session: &Session, start: &RunStart, task: TaskKey) -> BranchBase {
    let snapshot = session.snapshot();
    let job = snapshot.jobs.get(&task);
    let earlier = snapshot.task_state(task).work_branch();
    let branch = job.and_then(|job| Some(job.branch()?.1));
    let branch = branch.or(earlier.map(|work| &work.branch));
    let last = branch.map(|branch| branch.base().unwrap_or_else(|| branch.head.clone()));
    let catches_up = start.params.base.is_some();
    let mut prerequisites = start.prerequisites.commits.clone();
    // A branch that stays as it is must still be told which of its commits are other tasks'.
    if !catches_up
        && job
            .and_then(Job::base)
            .is_some_and(|base| !base.builds_on.is_empty())
    {
        prerequisites.extend(last.clone());
    }
    BranchBase {
        catches_up,
        prerequisites,
        delivered: start.prerequisites.delivered.clone(),
        last,
    }
}

/// The command goes under the run wrapper if the node has an agent, worktrees or a preflight check.
pub fn build_run_spec(
    session: &Session,
    node: &config::Node,
    request: RunRequest,
    place: &Workplace,
) -> RunSpec {
    let is_step = matches!(request.command, RunCommand::Step(_));
    let (mut command, agent, preflight) = match request.command {
        RunCommand::Worker(command) => (command, node.agent, node.preflight.as_ref()),
        RunCommand::Step(command) => (command, None, None),
    };
    let preflight = preflight.map_or(&[][..], |command| command.words());
    let directory = node.directory(place.project, &session.paths().root);
    let mut secrets = node.passed_variables();
    let mut agent_keys = keys_only_for(agent, &secrets);
    secrets.extend_from_slice(&agent_keys);
    let mut key_files = Vec::new();
    if agent.is_some() {
        for (name, path) in node.key_files.iter() {
            agent_keys.push(name.to_owned());
            key_files.extend([name, path].map(String::from));
        }
    }

    let mut environment = request.environment;
    let mut files = request.files;
    let mut prompt = request.prompt;
    if let Some(project) = place.project {
        environment.push(("AUTOPILOT_PROJECT".into(), project.name.clone()));
    }
    if agent.is_some_and(Agent::needs_sigint) {
        files.push((RunSpec::SIGINT_FIRST.into(), Vec::new()));
    }
    let mut transfer = None;
    let is_of_a_job = place.commit_to_check.is_none();
    let needs_wrapper =
        !is_of_a_job || node.uses_worktrees() || !preflight.is_empty() || node.agent.is_some();
    if needs_wrapper && !command.is_empty() {
        let mut input = WrapperInput {
            step_kind: place.step_kind,
            commit_to_check: place.commit_to_check,
            preflight,
            setup: session.config().setup_of(place.project).unwrap_or_default(),
            // A setup command runs the install scripts of other people's packages.
            hidden_from_setup: keys_not_passed(node, Agent::ALL),
            copy_patterns: session.config().copy_of(place.project),
            agent,
            agent_keys: &agent_keys,
            key_files,
            confinement: meets_agents_code(node, place.has_agents_work)
                .then(|| confinement(session, node, place.project, is_step)),
            is_remote: node.kind.is_remote(),
            branch: (is_of_a_job && node.uses_worktrees()).then_some(place.branch.as_str()),
            needs_repository: !is_of_a_job || node.worktree.is_some(),
            main_branch: main_branch(session, node, place.project, &directory),
            base: place.base.clone(),
            push_remote: session.config().push_remote(place.project),
            is_side_by_side: place.is_side_by_side,
            judges_commits: place.committed_on.is_some(),
            commit_message: &place.commit_message,
            paths: Vec::new(),
        };
        if input.reads_paths() {
            input.paths = repository_paths(session, node, place.project, &place.tasks);
        }
        transfer = transfer_to(session, node, place.project).map(|way| input.transfer(way));
        let wrapped = input.wrap(command);
        command = wrapped.command;
        environment.extend(wrapped.environment);
        files.extend(wrapped.files);
        if place.step_kind != StepKind::Work {
            prompt.extend(agent.and_then(Agent::directions_to_the_work));
        }
    }
    RunSpec {
        run: request.run,
        node: node.name.clone(),
        task_id: request.task_id,
        command,
        directory,
        environment,
        secrets,
        files,
        prompt,
        timeout: request.timeout,
        transfer,
    }
}

/// The withheld variables that hold an agent's keys, except those `passed` to all of a node's runs.
fn keys_only_for(agent: Option<Agent>, passed: &[String]) -> Vec<String> {
    let keys = agent.map_or(&[][..], Agent::key_variables);
    let withheld = process::environment::withheld().into_iter();
    withheld
        .filter(|name| keys.contains(&name.as_str()) && !passed.contains(name))
        .collect()
}

/// The keys of these agents, except those that the node passes to all its runs.
pub(super) fn keys_not_passed(node: &config::Node, agents: &[Agent]) -> Vec<&'static str> {
    let passed = node.passed_variables();
    let keys = agents.iter().flat_map(|agent| agent.key_variables());
    keys.copied()
        .filter(|key| !passed.iter().any(|name| name == key))
        .collect()
}

/// The main branch, if the config names it or it has been observed here. That saves the wrapper
/// from asking git.
fn main_branch<'a>(
    session: &'a Session,
    node: &config::Node,
    project: Option<&'a Project>,
    directory: &str,
) -> Option<&'a str> {
    let configured = project.map_or(&session.config().git.branch, |project| &project.branch);
    if configured.is_some() || node.kind.is_remote() {
        return configured.as_deref();
    }
    let folder = session.paths().root.join(expand_home(directory));
    session.observer().history().usual_branch_of(&folder)
}
