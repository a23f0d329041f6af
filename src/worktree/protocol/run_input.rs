//! What the run wrapper, `scripts/run.sh`, is given: its arguments, variables and input files.

use super::{
    confinement::Confinement,
    wire_name::{WireName, wire_names},
};
use crate::{
    agent::Agent,
    flow::StepKind,
    model::{SentCommits, Transfer, text::shell_quoted},
    node::RUN_DIR,
    worktree::scripts::{AGENTS, RUN_WRAPPER, SANDBOXES},
};

/// The name of the script in the run's folder.
const SCRIPT_FILE: &str = "worktree.sh";

wire_names! {
    /// The environment variables that configure the wrapper. See [`WrapperInput`] for their
    /// meanings. It also reads the run's id and folder, which a node gives to every run.
    pub enum Variable {
        AgentKeys = "AUTOPILOT_AGENT_KEYS",
        KeyFiles = "AUTOPILOT_KEY_FILES",
        StepKind = "AUTOPILOT_ROLE",
        IsSideBySide = "AUTOPILOT_SIDE_BY_SIDE",
        IsRemote = "AUTOPILOT_IS_REMOTE",
        Agent = "AUTOPILOT_AGENT",
        TurnEvents = "AUTOPILOT_TURN_EVENTS",
        FinalEvent = "AUTOPILOT_FINAL_EVENT",
        Confinement = "AUTOPILOT_CONFINEMENT",
        ConfinesCommand = "AUTOPILOT_CONFINES_COMMAND",
        Commit = "AUTOPILOT_COMMIT",
        IsFresh = "AUTOPILOT_IS_FRESH",
        Setup = "AUTOPILOT_SETUP",
        HiddenFromSetup = "AUTOPILOT_HIDDEN_FROM_SETUP",
        CopyPatterns = "AUTOPILOT_COPY",
        CheckWorktree = "AUTOPILOT_CHECK_WORKTREE",
        Branch = "AUTOPILOT_BRANCH",
        NeedsRepository = "AUTOPILOT_WORKTREE",
        JudgesCommits = "AUTOPILOT_JUDGES_COMMITS",
        MainBranch = "AUTOPILOT_MAIN",
        /// See [`use_sent_commits`].
        MainCommit = "AUTOPILOT_MAIN_COMMIT",
        Prerequisites = "AUTOPILOT_AFTER",
        Delivered = "AUTOPILOT_DELIVERED",
        LastBase = "AUTOPILOT_BASE",
        CatchesUp = "AUTOPILOT_CATCHES_UP",
        PushRemote = "AUTOPILOT_PUSH",
    }
}

wire_names! {
    /// The files in the run's folder that the wrapper reads.
    pub enum InputFile {
        /// Lines of `KIND PATH`, one for each [`RepositoryPath`].
        Paths = "paths",
        CommitMessage = "commit-message",
        /// The paths that a confined command may not touch.
        Protected = "protected",
        /// A folder with the named files for a run on another machine: their paths in `list`, and
        /// each under `files/`, or its uncommitted changes under `diffs/`. The transfer adds it.
        Sent = "sent",
    }
}

wire_names! {
    /// Why the wrapper must treat a path specially.
    pub enum PathKind {
        /// A task list that we write notes to. A job's edit to it is never committed.
        List = "list",
        /// A pattern for archives of closed tasks. A job may not move tasks into one.
        Archive = "archive",
        /// A pattern for decision logs, or a list whose tasks are all closed.
        Log = "log",
        /// The task mentions it, so the run is given the user's uncommitted version.
        Named = "named",
        /// The task mentions it and the user has it, so the wrapper reports if the run lacks it.
        Expected = "expected",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RepositoryPath {
    pub kind: PathKind,
    /// Relative to the top of the repository.
    pub path: String,
}

/// A commit that is checked apart from any job.
#[derive(Clone, Copy, Debug)]
pub struct CommitToCheck<'a> {
    /// If it is empty, the node's main branch is checked.
    pub commit: &'a str,
    /// The worktree is made anew, without the caches of earlier checks.
    pub is_fresh: bool,
    /// The name of the detached worktree that is kept for such checks, beside those of the jobs.
    pub worktree: &'a str,
}

/// What a job's own commits build on.
#[derive(Clone, Debug, Default)]
pub struct BranchBase {
    /// The commits of other tasks' work, which make the base together with the main branch.
    pub prerequisites: Vec<String>,
    /// Commits in their history whose work the main branch has, perhaps as other commits.
    pub delivered: Vec<String>,
    /// The base that the branch was last seen to have.
    pub last: Option<String>,
    /// A branch that exists is brought onto the new base before the command begins.
    pub catches_up: bool,
}

/// All that the wrapper needs to know about one run.
#[derive(Clone, Debug, Default)]
pub struct WrapperInput<'a> {
    pub step_kind: StepKind,
    /// With this, the run has no job and no branch.
    pub commit_to_check: Option<CommitToCheck<'a>>,
    /// A command that must succeed before the run's own begins. It is empty if there is none.
    pub preflight: &'a [String],
    /// The command that prepares a worktree. It is empty if there is none.
    pub setup: &'a [String],
    /// The variables that the setup command must not see.
    pub hidden_from_setup: Vec<&'a str>,
    /// The patterns of the checkout's untracked files that each worktree gets.
    pub copy_patterns: &'a [String],
    /// The agent that does the run. The wrapper reports it back, since the config may change.
    pub agent: Option<Agent>,
    /// The variables that only the agent may see, and not the preflight check or git's hooks.
    pub agent_keys: &'a [String],
    /// The names of those that are read from files on the node, each followed by its file's path.
    pub key_files: Vec<String>,
    /// It is absent from a run that has nothing to do with an agent.
    pub confinement: Option<Confinement>,
    /// The node is another machine, whose time zone the wrapper must report.
    pub is_remote: bool,
    /// The job's branch. Without one, the command runs in the checkout and not in a worktree.
    pub branch: Option<&'a str>,
    /// Outside a git repository the run fails, instead of going on without a worktree.
    pub needs_repository: bool,
    /// Without one, the wrapper asks git.
    pub main_branch: Option<&'a str>,
    pub base: BranchBase,
    /// The remote that finished work is pushed to.
    pub push_remote: Option<&'a str>,
    /// Other steps of the job may run at the same time, so the worktree needs a lock.
    pub is_side_by_side: bool,
    /// The run checks or reviews commits, so the branch must exist.
    pub judges_commits: bool,
    /// The message for whatever a work step leaves uncommitted.
    pub commit_message: &'a str,
    /// Needed only if [`Self::reads_paths`].
    pub paths: Vec<RepositoryPath>,
}

/// The parts of a run spec that start a command under the wrapper.
#[derive(Debug)]
pub struct WrappedRun {
    pub command: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub files: Vec<(String, Vec<u8>)>,
}

impl WrapperInput<'_> {
    /// Whether the wrapper has any use for `paths`, which take some time to find.
    pub fn reads_paths(&self) -> bool {
        self.branch.is_some() && self.step_kind != StepKind::Check
    }

    /// Adds all the commits that this run needs to a transfer to its node.
    pub fn transfer(&self, way: Transfer) -> Transfer {
        let checked = self.commit_to_check.map(|check| check.commit);
        let commits = self
            .base
            .prerequisites
            .iter()
            .map(String::as_str)
            .chain(checked);
        Transfer {
            branch: self.branch.map(String::from),
            main_branch: self.main_branch.map(String::from),
            commits: commits.map(String::from).collect(),
            push_remote: self.push_remote.map(String::from),
            ..way
        }
    }

    pub fn wrap(&self, command: Vec<String>) -> WrappedRun {
        let mut words = vec![
            "/bin/sh".to_owned(),
            format!("{RUN_DIR}/{SCRIPT_FILE}"),
            self.preflight.len().to_string(),
        ];
        words.extend_from_slice(self.preflight);
        words.extend(command);

        let environment = Variable::ALL
            .iter()
            .map(|&variable| (variable.name().to_owned(), self.value_of(variable)));

        let sandboxes = self.confinement.as_ref().map_or("", |_| &SANDBOXES);
        let agents = self.agent.map_or("", |_| &AGENTS);
        let script = [sandboxes, agents, &RUN_WRAPPER].concat();
        let mut files = vec![(SCRIPT_FILE.to_owned(), script.into_bytes())];
        for &file in InputFile::ALL {
            if let Some(contents) = self.contents_of(file) {
                files.push((file.name().to_owned(), contents.into_bytes()));
            }
        }
        WrappedRun {
            command: words,
            environment: environment.collect(),
            files,
        }
    }

    /// Every variable is set, if only to the empty string, so that none is inherited.
    fn value_of(&self, variable: Variable) -> String {
        let flag = |is_set: bool| if is_set { "yes" } else { "" };
        let turn = self
            .agent
            .and_then(Agent::turn_patterns)
            .unwrap_or_default();
        let confinement = self.confinement.as_ref();
        let value: &str = match variable {
            Variable::Confinement => confinement.map_or("", Confinement::mode_name),
            Variable::ConfinesCommand => flag(confinement.is_some_and(|it| it.covers_command)),
            Variable::AgentKeys => &self.agent_keys.join(" "),
            Variable::KeyFiles => &shell_words(&self.key_files),
            Variable::Commit => self.commit_to_check.map_or("", |check| check.commit),
            Variable::IsFresh => flag(self.commit_to_check.is_some_and(|check| check.is_fresh)),
            Variable::Setup => &shell_words(self.setup),
            Variable::HiddenFromSetup => &self.hidden_from_setup.join(" "),
            Variable::CopyPatterns => &self.copy_patterns.join("\n"),
            Variable::CheckWorktree => self.commit_to_check.map_or("", |check| check.worktree),
            Variable::StepKind if self.commit_to_check.is_some() => "commit_check",
            Variable::StepKind => match self.step_kind {
                StepKind::Work => "work",
                StepKind::Check => "check",
                StepKind::Review => "review",
            },
            Variable::IsSideBySide => flag(self.is_side_by_side),
            Variable::IsRemote => flag(self.is_remote),
            Variable::Agent => self.agent.map_or("", Agent::program),
            Variable::TurnEvents => turn.any_event,
            Variable::FinalEvent => turn.final_event,
            Variable::Branch => self.branch.unwrap_or_default(),
            Variable::NeedsRepository if self.needs_repository => "required",
            Variable::NeedsRepository => "optional",
            Variable::JudgesCommits => flag(self.judges_commits),
            Variable::MainBranch => self.main_branch.unwrap_or_default(),
            Variable::MainCommit => "",
            Variable::Prerequisites => &self.base.prerequisites.join(" "),
            Variable::Delivered => &self.base.delivered.join(" "),
            Variable::LastBase => self.base.last.as_deref().unwrap_or_default(),
            Variable::CatchesUp => flag(self.base.catches_up),
            Variable::PushRemote => self.push_remote.unwrap_or_default(),
        };
        value.to_owned()
    }

    /// Gives nothing for a file that this run does not need.
    fn contents_of(&self, file: InputFile) -> Option<String> {
        match file {
            InputFile::Paths => self.reads_paths().then(|| self.path_lines()),
            InputFile::Protected => self.confinement.as_ref().map(Confinement::path_lines),
            InputFile::Sent => None,
            InputFile::CommitMessage => {
                (self.step_kind == StepKind::Work).then(|| self.commit_message.to_owned())
            }
        }
    }

    /// A path that can't be written as one line is left out.
    fn path_lines(&self) -> String {
        let mut lines = String::new();
        for RepositoryPath { kind, path } in &self.paths {
            if !path.is_empty() && !path.contains('\n') {
                lines.extend([kind.name(), " ", path.as_str(), "\n"]);
            }
        }
        lines
    }
}

/// Quotes a command for the shell, with a leading `~/` standing for the node's home folder.
fn shell_words(command: &[String]) -> String {
    let quoted = command.iter().map(|word| match word.strip_prefix("~/") {
        Some(rest) => format!("\"$HOME\"/{}", shell_quoted(rest)),
        None => shell_quoted(word),
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// Has the wrapper take the commit that its node was sent for the main branch, and leave pushing to
/// the daemon's machine.
pub fn use_sent_commits(environment: &mut [(String, String)], sent: &SentCommits) {
    for (name, value) in environment {
        match Variable::from_name(name) {
            Some(Variable::MainBranch) => value.clone_from(&sent.main_branch),
            Some(Variable::MainCommit) => value.clone_from(&sent.main_commit),
            Some(Variable::PushRemote) => value.clear(),
            _ => {}
        }
    }
}
