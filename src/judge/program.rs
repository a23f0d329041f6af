//! One try of a program that judges: the user's own, or a coding agent with its tools off.

use std::path::{Path, PathBuf};

use super::{
    attempt::Attempt,
    claude, codex,
    failure::{AttemptFailure, RetryAdvice},
    launcher::Launcher,
};
use crate::{
    config::{self, JudgeKind},
    model::Prompt,
};

pub(super) struct Program {
    workspace: PathBuf,
}

impl Program {
    pub fn new(workspace: &Path) -> Self {
        Self {
            workspace: workspace.to_owned(),
        }
    }

    pub fn default_context_and_concurrency(kind: JudgeKind) -> (u32, usize) {
        // Each agent process takes hundreds of megabytes.
        match kind {
            JudgeKind::Claude | JudgeKind::Codex => (100_000, 2),
            _ => (64_000, 4),
        }
    }

    pub fn launcher<'a>(&'a self, config: &'a config::Judge) -> Launcher<'a> {
        Launcher {
            config,
            workspace: &self.workspace,
        }
    }

    pub async fn attempt(
        &self,
        config: &config::Judge,
        prompt: &Prompt,
    ) -> Result<Attempt, AttemptFailure> {
        #[cfg(test)]
        if let Some(reply) = crate::fakes::with(|fakes| fakes.ask_judge(prompt)) {
            let is_down =
                || AttemptFailure::new(super::failure::CallFailureKind::Unavailable, "it is down");
            return Ok(Attempt::read(Ok(reply.await.ok_or_else(is_down)?), None));
        }
        let launcher = self.launcher(config);
        let attempt = match config.kind {
            JudgeKind::Claude => claude::attempt(launcher, prompt).await,
            JudgeKind::Codex => codex::attempt(launcher, prompt).await,
            _ => ask_command(launcher, prompt).await,
        };
        match attempt {
            // A model may have read the prompt by then.
            Err(failure) if failure.retry_advice == RetryAdvice::TimedOut => {
                Ok(Attempt::read(Err(failure), None))
            }
            attempt => attempt,
        }
    }
}

async fn ask_command(launcher: Launcher<'_>, prompt: &Prompt) -> Result<Attempt, AttemptFailure> {
    let output = launcher.run(launcher.command()?, &prompt.text()).await?;
    if !output.status.success() {
        return Err(launcher.no_reply(&output));
    }
    let reply = String::from_utf8_lossy(&output.stdout).into_owned();
    Ok(Attempt::read(Ok(reply), None))
}
