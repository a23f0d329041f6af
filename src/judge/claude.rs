//! The `claude` program as a judge, for people who have a subscription and no API key.

use std::{io, path::Path};

use serde_json::Value;
use tokio::process::Command;

use super::{
    anthropic,
    attempt::{Attempt, user_message},
    failure::{AttemptFailure, CallFailureKind, RetryAdvice},
    program::AgentJudge,
    rejection,
};
use crate::{
    agent::claude,
    clock, config,
    model::{NodeTroubleKind, Prompt},
};

pub(super) const AGENT: AgentJudge = AgentJudge { prepare, read };

fn prepare(
    command: &mut Command,
    config: &config::Judge,
    prompt: &Prompt,
    _: &Path,
) -> io::Result<String> {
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
    command.args([
        "--system-prompt",
        prompt.instructions,
        "--json-schema",
        &prompt.schema.to_string(),
    ]);
    command.args(config.model.iter().flat_map(|model| ["--model", model]));
    command.args(config.effort.iter().flat_map(|effort| ["--effort", effort]));
    Ok(user_message(prompt))
}

fn read(events: &[Value]) -> Option<Attempt> {
    let result = claude::result(events)?;
    let counts = anthropic::token_counts(&result["usage"])
        .map(|counts| counts.with_cost(&result["total_cost_usd"]));
    let text = if result["stop_reason"] == "refusal" {
        Err(AttemptFailure::refused())
    } else if result["stop_reason"] == "max_tokens" {
        Err(AttemptFailure::cut_off())
    } else if result["subtype"] == "error_max_structured_output_retries" {
        let cause = "`claude` could not fit its reply to the schema";
        Err(AttemptFailure::new(CallFailureKind::Empty, cause))
    } else if claude::complaint(result).is_some() {
        return Some(Attempt::failed(failure(result, events), counts));
    } else if result["structured_output"].is_null() {
        Ok(result["result"].as_str().unwrap_or("").to_owned())
    } else {
        Ok(result["structured_output"].to_string())
    };
    Some(Attempt::read(text, counts))
}

fn failure(result: &Value, events: &[Value]) -> AttemptFailure {
    let message = claude::complaint(result).unwrap_or_default();
    match claude::lockout(message, events, clock::local(clock::now()).fixed_offset()) {
        Some(limit) if limit.kind == NodeTroubleKind::Limit => {
            return AttemptFailure::usage_limit(limit);
        }
        Some(logout) => {
            return AttemptFailure::new(CallFailureKind::Setup, logout.message)
                .next_step("run `claude` and log in");
        }
        None => {}
    }
    // The program has made its own retries.
    rejection::classify(
        "`claude`",
        result["api_error_status"].as_u64(),
        &message.into(),
    )
    .retry_advice(RetryAdvice::Lasting)
}
