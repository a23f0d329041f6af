//! The `claude` program as a judge, for people who have a subscription and no API key.

use serde_json::Value;
use tokio::process::Command;

use super::{
    agent_failure::FailedTurn,
    anthropic,
    attempt::{Attempt, user_message},
    failure::{AttemptFailure, CallFailureKind},
    launcher::{Launcher, scratch_folder},
};
use crate::{
    agent::{self, Agent, claude},
    config,
    model::Prompt,
};

pub(super) async fn attempt(
    launcher: Launcher<'_>,
    prompt: &Prompt,
) -> Result<Attempt, AttemptFailure> {
    // In an empty folder an agent finds no project instructions, hooks or files.
    let folder = scratch_folder()?;
    let mut command = launcher.command()?;
    command.current_dir(&folder);
    configure(&mut command, launcher.config, prompt);
    let output = launcher.run(command, &user_message(prompt)).await?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let events = agent::events(&stdout);
    let result = claude::result(&events).ok_or_else(|| launcher.no_reply(&output))?;
    Ok(read(result, &stdout, launcher.config))
}

fn configure(command: &mut Command, config: &config::Judge, prompt: &Prompt) {
    command
        .args(claude::STREAMING)
        .arg("--no-session-persistence");
    // `--bare` would turn hooks off too, but also the subscription's login.
    command.args([
        "--tools",
        "",
        "--strict-mcp-config",
        "--safe-mode",
        "--disable-slash-commands",
    ]);
    // Otherwise an `@path` in a task would attach that file.
    command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    command.envs(agent::FEW_RETRIES);
    command.args([
        "--system-prompt",
        prompt.instructions,
        "--json-schema",
        &prompt.schema.to_string(),
    ]);
    command.args(config.model.iter().flat_map(|model| ["--model", model]));
    command.args(config.effort.iter().flat_map(|effort| ["--effort", effort]));
}

fn read(result: &Value, output: &str, config: &config::Judge) -> Attempt {
    let counts = anthropic::token_counts(&result["usage"])
        .map(|counts| counts.with_cost(&result["total_cost_usd"]));
    let text = if result["stop_reason"] == "refusal" {
        Err(AttemptFailure::refused())
    } else if result["stop_reason"] == "max_tokens" {
        Err(AttemptFailure::cut_off())
    } else if result["subtype"] == "error_max_structured_output_retries" {
        let cause = "`claude` could not fit its reply to the schema";
        Err(AttemptFailure::new(CallFailureKind::Empty, cause))
    } else if let Some(message) = claude::complaint(result) {
        let turn = FailedTurn {
            agent: Agent::Claude,
            output,
            message,
            http_status: result["api_error_status"].as_u64(),
        };
        return Attempt::failed(turn.failure(config), counts);
    } else if result["structured_output"].is_null() {
        Ok(result["result"].as_str().unwrap_or("").to_owned())
    } else {
        Ok(result["structured_output"].to_string())
    };
    Attempt::read(text, counts)
}
