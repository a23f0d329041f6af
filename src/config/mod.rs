//! Loads and validates the config. It knows nothing of what the settings are used for.

mod changes;
mod key_files;
mod paths;
mod read_code;
mod schema;
mod secret;
mod server;
#[cfg(test)]
mod tests;
mod text;
mod validate;
mod values;

/// The tables of the config file, each with its defaults and its own checks.
mod tables {
    pub mod approval;
    pub mod console;
    pub mod dispatch;
    pub mod files;
    pub mod flow;
    pub mod gate;
    pub mod git;
    pub mod judge;
    pub mod node;
    pub mod notify;
    pub mod probe;
    pub mod project;
    pub mod retry;
    pub mod sandbox;
    pub mod verify;
    pub mod worktree;
}

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use self::tables::{approval::Approval, flow};
pub use self::{
    changes::{SensitiveSettings, SettingChange},
    key_files::KeyFiles,
    paths::{DEFAULT_CONFIG, Paths},
    schema::schema,
    secret::Secret,
    server::{Server, is_plain_name},
    tables::{
        console::Console,
        dispatch::Dispatch,
        files::Files,
        gate::{Gate, OnStale, WithoutJudge},
        git::{Git, MergeMode},
        judge::{Judge, JudgeKind, Role},
        node::{Node, NodeKind},
        notify::{Notify, NotifyKind},
        probe::Probe,
        project::Project,
        retry::Retry,
        sandbox::Sandbox,
        verify::Verify,
        worktree::Worktree,
    },
    text::ConfigText,
    values::{CommandLine, expand_home},
};
use crate::{model::Diagnostic, process};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub files: Files,
    pub gate: Gate,
    pub git: Git,
    #[schemars(with = "Vec<Judge>")]
    judge: Vec<Spanned<Judge>>,
    #[schemars(with = "Vec<Probe>")]
    probe: Vec<Spanned<Probe>>,
    #[schemars(with = "Vec<Node>")]
    node: Vec<Spanned<Node>>,
    #[schemars(with = "Vec<Project>")]
    project: Vec<Spanned<Project>>,
    pub dispatch: Dispatch,
    #[schemars(with = "Vec<Notify>")]
    notify: Vec<Spanned<Notify>>,
    #[serde(skip)]
    workers: Vec<Node>,
    pub retry: Retry,
    pub verify: Option<Verify>,
    pub worktree: Worktree,
    pub sandbox: Sandbox,
    #[schemars(with = "Vec<flow::Flow>")]
    flow: Vec<Spanned<flow::Flow>>,
    #[schemars(with = "Vec<flow::Subflow>")]
    subflow: Vec<Spanned<flow::Subflow>>,
    pub approval: Approval,
    #[serde(skip)]
    pub flows: flow::Flows,
    pub console: Console,
    #[serde(skip)]
    pub source: ConfigText,
}

impl Config {
    pub fn parse(source: ConfigText) -> Result<Self, Diagnostic> {
        let text = source.text.as_deref().unwrap_or_default();
        let parsed: Self = toml::from_str(text).map_err(|error| {
            source.problem(error.span().unwrap_or_default(), plain_message(&error))
        })?;
        let mut config = Self { source, ..parsed };
        config.complete_nodes()?;
        config.validate()?;
        config.flows = config.validate_flows()?;
        config.check_projects()?;
        for judge in config.judge.iter_mut().map(Spanned::get_mut) {
            for word in &mut judge.command {
                *word = expand_home(word);
            }
        }
        Ok(config)
    }

    /// Replaces the judges, and the gate's settings with them.
    pub fn take_judges_from(&mut self, other: Self) {
        self.judge = other.judge;
        self.gate = other.gate;
    }

    /// Adapts the config of the workspace at `root` to a replica of its repository's past. `moved`
    /// gives a folder's place in the replica, if it has one.
    pub fn move_to_replica(&mut self, root: &Path, moved: impl Fn(&Path) -> Option<PathBuf>) {
        // A probe tells only of the present, and the replica has one branch and no upstream.
        self.probe.clear();
        self.git.branch = None;
        self.git.fetch = false;
        self.git.sync = false;
        for project in self.project.iter_mut().map(Spanned::get_mut) {
            let mut path = root.join(expand_home(&project.path));
            if let Some(in_replica) = moved(&path) {
                path = in_replica;
                project.branch = None;
            }
            project.path = path.to_string_lossy().into_owned();
        }
    }

    pub fn judges(&self) -> impl Iterator<Item = &Judge> + Clone {
        self.judge.iter().map(Spanned::get_ref)
    }

    pub fn channels(&self) -> impl Iterator<Item = &Notify> {
        self.notify.iter().map(Spanned::get_ref)
    }

    pub fn probes(&self) -> impl Iterator<Item = &Probe> {
        self.probe.iter().map(Spanned::get_ref)
    }

    /// Checks that a command's program is installed, and points at its line in the config if not.
    pub fn find_program(
        &self,
        command: &Spanned<CommandLine>,
        workspace: &Path,
    ) -> Result<(), Diagnostic> {
        // With projects, a relative path is resolved in each project's own folder, so it can't be
        // checked here.
        let program = command.get_ref().program();
        if !self.project.is_empty() && program.contains('/') && !program.starts_with('/') {
            return Ok(());
        }
        let found = process::locate(program, workspace);
        found
            .map(drop)
            .map_err(|error| self.source.problem(command.span(), error.to_string()))
    }

    /// A diagnostic that points at the table of the judge with this index.
    pub fn judge_problem(&self, index: usize, message: String) -> Diagnostic {
        self.source.problem(self.judge[index].span(), message)
    }
}

/// The parser's message on one line, with plain words where serde names a Rust type.
fn plain_message(error: &toml::de::Error) -> String {
    let count = "a whole number above 0";
    error
        .message()
        .trim()
        .replace('\n', "; ")
        .replace("a nonzero usize", count)
        .replace("a nonzero u32", count)
}
