//! The `codex` program as a judge, for people who have a subscription and no API key.

use std::{io, path::Path};

use serde_json::Value;
use tokio::process::Command;

use super::{
    attempt::{Attempt, TokenCounts},
    failure::{AttemptFailure, CallFailureKind, RetryAdvice},
    program::AgentJudge,
    rejection,
};
use crate::{agent::codex, clock, config, model::Prompt};

pub(super) const AGENT: AgentJudge = AgentJudge { prepare, read };

/// There is no one switch for tools and hooks. Unlike `--disable`, a setting that a version does
/// not know is no error.
const WITHOUT_TOOLS: &[&str] = &[
    "features.shell_tool=false",
    "features.unified_exec=false",
    "features.view_image=false",
    "features.apps=false",
    "features.plugins=false",
    "features.browser_use=false",
    "features.computer_use=false",
    "features.multi_agent=false",
    "features.image_generation=false",
    "features.memories=false",
    "features.hooks=false",
    r#"web_search="disabled""#,
];

/// The items that would show that a tool was on all the same.
const TOOL_ITEMS: &[&str] = &[
    "command_execution",
    "file_change",
    "mcp_tool_call",
    "collab_tool_call",
    "web_search",
];

fn prepare(
    command: &mut Command,
    config: &config::Judge,
    prompt: &Prompt,
    files: &Path,
) -> io::Result<String> {
    let schema = files.join("schema.json");
    std::fs::write(&schema, prompt.schema.to_string())?;
    command
        .args(codex::STREAMING)
        .args(["--ephemeral", "--sandbox", "read-only"]);
    // The user's config could bring MCP servers. The login is kept elsewhere.
    command
        .arg("--ignore-user-config")
        .args(WITHOUT_TOOLS.iter().flat_map(|setting| ["-c", setting]));
    command.args(config.model.iter().flat_map(|model| ["--model", model]));
    if let Some(effort) = &config.effort {
        command
            .arg("-c")
            .arg(format!("model_reasoning_effort={effort}"));
    }
    command.arg("--output-schema").arg(schema).arg("-");
    Ok(prompt.text())
}

fn read(events: &[Value]) -> Option<Attempt> {
    let end = match codex::result(events)? {
        Ok(end) => end,
        Err(message) => return Some(failure(message).into()),
    };
    let was_used = |tool: &&&str| codex::items(events).any(|item| item["type"] == **tool);
    let text = match TOOL_ITEMS.iter().find(was_used) {
        Some(tool) => Err(AttemptFailure::new(
            CallFailureKind::Setup,
            format!("`codex` used a tool that should be off ({tool})"),
        )
        .next_step("update `codex`, or use another judge")),
        None => Ok(codex::answer(events).to_owned()),
    };
    let usage = &end["usage"];
    let counts = TokenCounts::of(&usage["input_tokens"], &usage["output_tokens"]);
    Some(Attempt::read(text, counts))
}

fn failure(message: &str) -> AttemptFailure {
    if let Some(limit) = codex::limit(message, clock::local(clock::now()).fixed_offset()) {
        return AttemptFailure::usage_limit(limit);
    }
    if codex::is_out_of_credit(message) {
        return AttemptFailure::new(
            CallFailureKind::OutOfCredit,
            format!("`codex` failed: {message}"),
        );
    }
    // The program has made its own retries.
    rejection::classify("`codex`", codex::status(message), &message.into())
        .retry_advice(RetryAdvice::Lasting)
}
