//! The words of an agent's command that only its node can settle.
//!
//! Whether a sandbox works, and where the worktree is, are not known where the command is built.
//! So a word may be a directive, `{node ACTION CONDITION...}TEXT`, which the run wrapper carries
//! out just before it starts the agent. Its half is `worktree/scripts/agent/directives.sh`.

use std::fmt;

/// What the node does with a directive's text.
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Passes it to the agent.
    Argument,
    /// Adds it to the prompt.
    Prompt,
    /// Sets a variable, from `NAME=VALUE`.
    Export,
    /// Makes this folder. A sandbox can open only a folder that exists.
    MakeFolder,
    /// Writes a file in the run's folder, from `NAME=TEXT`.
    WriteFile,
    /// Starts the agent in the node's sandbox for checks, where it can write almost nowhere.
    Confine,
    /// Lets a confined agent write to this folder.
    AllowWrites,
    /// Refuses the run if the worktree's file or folder of this name differs from the checkout's.
    RequireUsersVersion,
    /// Keeps a JSON object, or that in the file of this name, for the next [`Self::JsonFile`].
    BaseJson,
    /// Adds these fields to that object, writes it to [`JSON_FILE`], and passes that file's path.
    JsonFile,
    /// After the run, prints the tools' results in Codex's session log that hold one of these lines.
    SearchCodexLog,
}

/// The name of the file in the run's folder that [`Action::JsonFile`] writes.
pub(super) const JSON_FILE: &str = "agent-settings.json";

/// A fact about the node, on which a directive may depend.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    /// Bubblewrap and socat work there, or on macOS `sandbox-exec`.
    Sandbox,
    /// The node can confine a command, as it does a check.
    Confinement,
    /// The run has a worktree, and so is not in the user's checkout.
    Worktree,
    /// No [`Place`] that is written to has a wildcard character in its path.
    PlainPaths,
    /// The node's own settings for Claude Code may let a command run outside the sandbox.
    ClaudeExceptions,
    /// The project has a `.codex` folder with something in it.
    CodexFolder,
    /// The program of this name is installed.
    Program(&'static str),
}

/// A folder on the node. It is written as a placeholder, which the node fills in.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Run,
    /// The folder that the agent starts in.
    Start,
    /// The top of the worktree, or else the folder that the agent starts in.
    Work,
    /// The git folder that all of the repository's worktrees share.
    Git,
    Home,
    /// `~/.cache`, or what takes its place.
    Cache,
    /// `~/.cargo`, or what takes its place.
    Cargo,
}

impl Place {
    fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Start => "start",
            Self::Work => "work",
            Self::Git => "git",
            Self::Home => "home",
            Self::Cache => "cache",
            Self::Cargo => "cargo",
        }
    }

    /// Its path as it is.
    pub fn text(self) -> String {
        format!("{{node:text:{}}}", self.name())
    }

    /// Its path for the inside of a string in JSON or TOML.
    pub fn quoted(self) -> String {
        format!("{{node:quoted:{}}}", self.name())
    }

    /// Its path for a rule of Claude Code's, which is a pattern.
    pub fn pattern(self) -> String {
        format!("{{node:pattern:{}}}", self.name())
    }
}

/// The conditions that must all hold for a directive to be carried out.
#[derive(Clone, Default)]
pub(super) struct When(String);

impl When {
    pub fn always() -> Self {
        Self::default()
    }

    pub fn and(&self, condition: Condition) -> Self {
        Self(format!("{} {condition}", self.0))
    }

    pub fn unless(&self, condition: Condition) -> Self {
        Self(format!("{} !{condition}", self.0))
    }

    pub fn directive(&self, action: Action, text: &str) -> String {
        format!("{{node {action}{}}}{text}", self.0)
    }

    pub fn argument(&self, text: &str) -> String {
        self.directive(Action::Argument, text)
    }

    /// A flag with its value.
    pub fn option(&self, flag: &str, value: &str) -> [String; 2] {
        [self.argument(flag), self.argument(value)]
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Argument => "argument",
            Self::Prompt => "prompt",
            Self::Export => "export",
            Self::MakeFolder => "make_folder",
            Self::WriteFile => "write_file",
            Self::Confine => "confine",
            Self::AllowWrites => "allow_writes",
            Self::RequireUsersVersion => "require_users_version",
            Self::BaseJson => "base_json",
            Self::JsonFile => "json_file",
            Self::SearchCodexLog => "search_codex_log",
        })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sandbox => f.write_str("sandbox"),
            Self::Confinement => f.write_str("confinement"),
            Self::Worktree => f.write_str("worktree"),
            Self::PlainPaths => f.write_str("plain_paths"),
            Self::ClaudeExceptions => f.write_str("claude_exceptions"),
            Self::CodexFolder => f.write_str("codex_folder"),
            Self::Program(name) => write!(f, "program={name}"),
        }
    }
}
