//! The `claude` program as a judge, for people who have a subscription and no API key.

use std::{io, path::Path};

use serde_json::Value;
use tokio::process::Command;

use super::{
    anthropic,
    attempt::{Attempt, material},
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
    Ok(material(prompt))
}

fn read(events: &[Value]) -> Option<Attempt> {
    let result = claude::result(events)?;
    let bill =
        anthropic::bill(&result["usage"]).map(|bill| bill.costing(&result["total_cost_usd"]));
    let text = match (result["stop_reason"].as_str(), &result["structured_output"]) {
        (Some("refusal"), _) => Err(AttemptFailure::refused()),
        (Some("max_tokens"), _) => Err(AttemptFailure::cut_off()),
        _ if result["subtype"] == "error_max_structured_output_retries" => {
            Err(AttemptFailure::new(
                CallFailureKind::Empty,
                "`claude` could not fit its reply to the schema",
            ))
        }
        _ if claude::complaint(result).is_some() => {
            return Some(Attempt::failed(fault(result, events), bill));
        }
        (_, Value::Null) => Ok(result["result"].as_str().unwrap_or("").to_owned()),
        (_, reply) => Ok(reply.to_string()),
    };
    Some(Attempt::read(text, bill))
}

fn fault(result: &Value, events: &[Value]) -> AttemptFailure {
    let said = claude::complaint(result).unwrap_or_default();
    match claude::lockout(said, events, clock::local(clock::now()).fixed_offset()) {
        Some(limit) if limit.kind == NodeTroubleKind::Limit => {
            return AttemptFailure::used_up(limit);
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
        &said.into(),
    )
    .retry_advice(RetryAdvice::Lasting)
}
