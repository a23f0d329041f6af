//! Starts a judge's program, with its keys and under its timeout.

use std::{
    fs::Permissions,
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Output,
};

use tempfile::TempDir;
use tokio::process::Command;

use super::failure::{AttemptFailure, CallFailureKind, RetryAdvice};
use crate::{
    agent::Agent,
    config::{self, JudgeKind, Secret},
    model::text::last_line,
    process,
};

/// `EX_TEMPFAIL` of sysexits.h.
const TEMPORARY_FAILURE: i32 = 75;

#[derive(Clone, Copy)]
pub(super) struct Launcher<'a> {
    pub config: &'a config::Judge,
    pub workspace: &'a Path,
}

impl Launcher<'_> {
    /// The program with the user's own arguments, ready to run in the workspace. It fails if the
    /// program or a key's file is missing.
    pub fn command(&self) -> Result<Command, AttemptFailure> {
        let mut command = process::command(self.locate()?, self.workspace);
        command.args(self.config.command.iter().skip(1));
        process::environment::pass_on(&mut command, &self.key_variables());
        let keys = self.config.key_files.read().map_err(|problem| {
            AttemptFailure::new(CallFailureKind::Setup, problem).next_step("")
        })?;
        command.envs(keys);
        Ok(command)
    }

    pub async fn run(&self, command: Command, input: &str) -> Result<Output, AttemptFailure> {
        Ok(process::run(command, input.as_bytes(), self.config.timeout).await?)
    }

    /// The variables from which the program takes its key.
    pub fn key_variables(&self) -> Vec<String> {
        let usual = match self.config.kind {
            JudgeKind::Claude => Agent::Claude.key_variables(),
            JudgeKind::Codex => Agent::Codex.key_variables(),
            _ => &[],
        };
        let named = self.config.api_key();
        usual
            .iter()
            .copied()
            .chain(named.as_ref().and_then(Secret::variable))
            .map(String::from)
            .collect()
    }

    /// Describes a run that ended without a reply.
    pub fn no_reply(&self, output: &Output) -> AttemptFailure {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let detail = last_line(&stderr)
            .map(|line| format!(": {line}"))
            .unwrap_or_default();
        let name = self.name();
        let failure = AttemptFailure::new(
            CallFailureKind::Unavailable,
            format!("`{name}` gave no reply ({}){detail}", output.status),
        );
        match output.status.code() {
            Some(TEMPORARY_FAILURE) => failure
                .next_step("ask again later")
                .retry_advice(RetryAdvice::Deferred),
            _ => failure.next_step("run it yourself to see why"),
        }
    }

    fn locate(&self) -> Result<PathBuf, process::Error> {
        process::locate(self.name(), self.workspace)
    }

    fn name(&self) -> &str {
        let given = self.config.command.first();
        given.map_or(self.config.kind.label(), String::as_str)
    }
}

/// An empty folder that only this user can read. It is removed when the value is dropped.
pub(super) fn scratch_folder() -> Result<TempDir, AttemptFailure> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o700));
    builder.tempdir().map_err(no_scratch)
}

pub(super) fn no_scratch(error: io::Error) -> AttemptFailure {
    AttemptFailure::new(
        CallFailureKind::Setup,
        format!("cannot write to a scratch folder: {error}"),
    )
    .next_step("check that TMPDIR exists and has room")
}

impl From<process::Error> for AttemptFailure {
    fn from(error: process::Error) -> Self {
        let cause = error.to_string();
        match error {
            process::Error::NotFound(_) => Self::new(CallFailureKind::Setup, cause).next_step(""),
            process::Error::TimedOut { .. } => Self::timed_out(cause),
            process::Error::Io { .. } => Self::new(CallFailureKind::Setup, cause),
        }
    }
}
