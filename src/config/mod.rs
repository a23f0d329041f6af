//! Loads and validates the config. It knows nothing of what the settings are used for.

mod changes;
mod console;
mod dispatch;
mod flow;
mod git;
mod judge;
mod node;
mod notify;
mod paths;
mod project;
mod schema;
mod secret;
mod sections;
mod server;
#[cfg(test)]
mod tests;
mod validate;
mod values;

use std::{io, ops::Range, path::Path, sync::Arc};

pub use self::console::Console;
pub use changes::{SensitiveSettings, SettingChange};
pub use dispatch::Dispatch;
pub use git::Git;
pub use judge::{Judge, JudgeKind, Role};
pub use node::{Node, NodeKind};
pub use notify::{Notify, NotifyKind};
pub use paths::{DEFAULT_CONFIG, Paths};
pub use project::Project;
pub use schema::schema;
use schemars::JsonSchema;
pub use secret::Secret;
pub use sections::{Files, Gate, OnStale, Probe, Retry, Verify, WithoutJudge};
use serde::Deserialize;
pub use server::{Server, is_plain_name};
use toml::Spanned;
pub use values::{CommandLine, expand_home};

use crate::{model::Diagnostic, process};

/// Far more than any real config.
const LARGEST_CONFIG: u64 = 1 << 20;

/// What serde calls by the name of a Rust type.
const COUNT: &str = "a whole number above 0";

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
    #[schemars(with = "Vec<flow::Flow>")]
    flow: Vec<Spanned<flow::Flow>>,
    #[schemars(with = "Vec<flow::Subflow>")]
    subflow: Vec<Spanned<flow::Subflow>>,
    pub approval: flow::Approval,
    #[serde(skip)]
    pub flows: flow::Flows,
    pub console: Console,
    #[serde(skip)]
    pub source: ConfigText,
}

/// The file that a config came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigText {
    /// As the user would type it.
    pub name: Arc<str>,
    /// Absent where the workspace has no config.
    pub text: Option<String>,
}

impl ConfigText {
    /// Only the default config may be missing.
    pub fn read(paths: &Paths) -> Result<Self, Diagnostic> {
        let name: Arc<str> = paths.shown(&paths.config).into();
        let read = |file| io::read_to_string(io::Read::take(file, LARGEST_CONFIG + 1));
        let problem = match std::fs::File::open(&paths.config).and_then(read) {
            Ok(text) if text.len() as u64 > LARGEST_CONFIG => "it is larger than 1 MiB; is this the right file?".into(),
            Ok(text) if !text.contains('\0') => return Ok(Self { name, text: Some(text) }),
            Err(error) if error.kind() == io::ErrorKind::NotFound && paths.has_default_config() => {
                return Ok(Self { name, text: None });
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => "there is no such file; check --config".into(),
            Err(error) if error.kind() != io::ErrorKind::InvalidData => format!("it can't be read: {error}"),
            _ => "it is not UTF-8; save it as UTF-8, or convert it with `iconv -f ITS-ENCODING -t UTF-8`".into(),
        };
        Err(Diagnostic::about(&name, problem))
    }

    fn problem(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        let before = self
            .text
            .as_deref()
            .unwrap_or_default()
            .bytes()
            .take(span.start);
        Diagnostic::at(
            &self.name,
            before.filter(|&byte| byte == b'\n').count() as u32 + 1,
            message,
        )
    }
}

impl Config {
    pub fn parse(source: ConfigText) -> Result<Self, Diagnostic> {
        let parsed: Self =
            toml::from_str(source.text.as_deref().unwrap_or_default()).map_err(|error| {
                source.problem(
                    error.span().unwrap_or_default(),
                    error
                        .message()
                        .trim()
                        .replace('\n', "; ")
                        .replace("a nonzero usize", COUNT)
                        .replace("a nonzero u32", COUNT),
                )
            })?;
        let mut config = Self { source, ..parsed };
        config.complete_nodes()?;
        config.validate()?;
        config.flows = config.validate_flows()?;
        config.check_projects()?;
        for judge in config.judge.iter_mut().map(Spanned::get_mut) {
            judge.command = judge
                .command
                .iter()
                .map(|word| values::expand_home(word))
                .collect();
        }
        Ok(config)
    }

    /// Replaces the judges, and the gate's settings with them.
    pub fn take_judges_from(&mut self, other: Self) {
        (self.judge, self.gate) = (other.judge, other.gate);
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

    /// Says where the config names a program that is not installed.
    pub fn find_program(
        &self,
        command: &Spanned<CommandLine>,
        workspace: &Path,
    ) -> Result<(), Diagnostic> {
        // A relative path is then read in each project's own folder.
        let program = command.get_ref().program();
        if !self.project.is_empty() && program.contains('/') && !program.starts_with('/') {
            return Ok(());
        }
        let found = process::locate(program, workspace);
        found
            .map(drop)
            .map_err(|error| self.source.problem(command.span(), error.to_string()))
    }

    /// Says where the config sets up a judge, with what is wrong with it.
    pub fn judge_problem(&self, index: usize, message: String) -> Diagnostic {
        self.source.problem(self.judge[index].span(), message)
    }
}

fn yes() -> bool {
    true
}
