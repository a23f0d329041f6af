//! One run of a program that judges: the user's own, or a coding agent with its tools off.

use std::{
    io,
    path::{Path, PathBuf},
    process::Output,
};

use serde_json::Value;
use tokio::process::Command;

use super::{
    attempt::Attempt,
    failure::{AttemptFailure, CallFailureKind, RetryAdvice},
};
use crate::{
    config::{self, JudgeKind, Secret},
    model::{Prompt, text::last_line},
    process,
};

/// `EX_TEMPFAIL` of sysexits.h.
const TEMPORARY_FAILURE: i32 = 75;

/// How one coding agent is made to answer a question.
pub(super) struct AgentJudge {
    /// Adds its arguments and returns its input. The path is a private folder for files that the
    /// arguments name.
    pub prepare: fn(&mut Command, &config::Judge, &Prompt, &Path) -> io::Result<String>,
    /// Reads its events. `None` means that they never came to a result.
    pub read: fn(&[Value]) -> Option<Attempt>,
}

pub(super) struct Program {
    agent: Option<&'static AgentJudge>,
    workspace: PathBuf,
}

impl Program {
    pub fn new(agent: Option<&'static AgentJudge>, workspace: &Path) -> Self {
        Self {
            agent,
            workspace: workspace.to_owned(),
        }
    }

    pub fn default_context_and_concurrency(&self) -> (u32, usize) {
        // Each agent process takes hundreds of megabytes.
        if self.agent.is_some() {
            (100_000, 2)
        } else {
            (64_000, 4)
        }
    }

    pub fn locate(&self, config: &config::Judge) -> Result<PathBuf, AttemptFailure> {
        Ok(process::locate(name(config), &self.workspace)?)
    }

    pub async fn attempt(
        &self,
        config: &config::Judge,
        prompt: &Prompt,
    ) -> Result<Attempt, AttemptFailure> {
        #[cfg(test)]
        if let Some(reply) = crate::fakes::with(|fakes| fakes.ask_judge(prompt)) {
            let reply = reply
                .await
                .ok_or_else(|| AttemptFailure::new(CallFailureKind::Unavailable, "it is down"))?;
            return Ok(Attempt::read(Ok(reply), None));
        }
        let mut command = process::command(self.locate(config)?, &self.workspace);
        command.args(config.command.iter().skip(1));
        process::environment::pass_on(&mut command, &key_variables(config));
        let ran = match self.agent {
            None => process::run(command, prompt.text().as_bytes(), config.timeout).await,
            Some(agent) => {
                // In an empty folder an agent finds no project instructions, hooks or files.
                let folder = tempfile::tempdir().map_err(no_scratch)?;
                let files = tempfile::tempdir().map_err(no_scratch)?;
                command.current_dir(&folder);
                let input = (agent.prepare)(&mut command, config, prompt, files.path())
                    .map_err(no_scratch)?;
                process::run(command, input.as_bytes(), config.timeout).await
            }
        };
        let output = match ran {
            Err(error @ process::Error::TimedOut { .. }) => {
                return Ok(Attempt::read(Err(error.into()), None));
            }
            ran => ran?,
        };
        let stdout = String::from_utf8_lossy(&output.stdout);
        let attempt = match self.agent {
            Some(agent) => (agent.read)(&crate::agent::events(&stdout)),
            None if output.status.success() => Some(Attempt::read(Ok(stdout.into_owned()), None)),
            None => None,
        };
        attempt.ok_or_else(|| no_reply(name(config), &output))
    }
}

/// The variables from which a judge's program takes its key.
pub(super) fn key_variables(config: &config::Judge) -> Vec<String> {
    let usual = match config.kind {
        JudgeKind::Claude => crate::agent::Agent::Claude.key_variables(),
        JudgeKind::Codex => crate::agent::Agent::Codex.key_variables(),
        _ => &[],
    };
    let named = config.api_key();
    usual
        .iter()
        .copied()
        .chain(named.as_ref().and_then(Secret::variable))
        .map(String::from)
        .collect()
}

fn name(config: &config::Judge) -> &str {
    config
        .command
        .first()
        .map_or(config.kind.label(), String::as_str)
}

fn no_scratch(error: io::Error) -> AttemptFailure {
    AttemptFailure::new(
        CallFailureKind::Setup,
        format!("cannot write to a scratch folder: {error}"),
    )
    .next_step("check that TMPDIR exists and has room")
}

fn no_reply(name: &str, output: &Output) -> AttemptFailure {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let detail = last_line(&stderr)
        .map(|line| format!(": {line}"))
        .unwrap_or_default();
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
