//! The `claude` program as a judge, for people who have a subscription and no API key.

use std::{io, path::Path};

use chrono::DateTime;
use serde_json::Value;
use tokio::process::Command;

use super::{
    anthropic,
    attempt::{Attempt, material},
    failure::{FailureKind, Fault, Outlook},
    program::Agent,
    rejection,
};
use crate::{clock, config, model::Prompt};

pub(super) const AGENT: Agent = Agent { prepare, read };

fn prepare(command: &mut Command, config: &config::Judge, prompt: &Prompt, _: &Path) -> io::Result<String> {
    // Only the stream says when a usage limit resets.
    command.args(["--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]);
    // `--bare` would turn hooks off too, but also the subscription's login.
    command.args(["--tools", "", "--strict-mcp-config", "--safe-mode", "--disable-slash-commands"]);
    // Otherwise an `@path` in a task would attach that file.
    command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    command.args(["--system-prompt", prompt.instructions, "--json-schema", &prompt.schema.to_string()]);
    command.args(config.model.iter().flat_map(|model| ["--model", model]));
    command.args(config.effort.iter().flat_map(|effort| ["--effort", effort]));
    Ok(material(prompt))
}

fn read(events: &[Value]) -> Option<Attempt> {
    let result = events.iter().rfind(|event| event["type"] == "result")?;
    let bill = anthropic::bill(&result["usage"]).map(|bill| bill.costing(&result["total_cost_usd"]));
    let text = match (result["stop_reason"].as_str(), &result["structured_output"]) {
        (Some("refusal"), _) => Err(Fault::refused()),
        (Some("max_tokens"), _) => Err(Fault::cut_off()),
        _ if result["subtype"] == "error_max_structured_output_retries" => {
            Err(Fault::new(FailureKind::Empty, "`claude` could not fit its reply to the schema"))
        }
        // A failed API call still has the subtype `success`.
        _ if result["is_error"] == true || result["subtype"] != "success" => {
            return Some(Attempt::failed(fault(result, events), bill));
        }
        (_, Value::Null) => Ok(result["result"].as_str().unwrap_or("").to_owned()),
        (_, reply) => Ok(reply.to_string()),
    };
    Some(Attempt::read(text, bill))
}

fn fault(result: &Value, events: &[Value]) -> Fault {
    let said = [&result["result"], &result["errors"][0], &result["subtype"]].into_iter().find_map(Value::as_str);
    let said = said.unwrap_or("no reason given");
    let limit = events.iter().rfind(|event| event["type"] == "rate_limit_event").map(|event| &event["rate_limit_info"]);
    let limit = limit.filter(|limit| limit["status"] == "rejected");

    if limit.is_some() || said.contains("hit your") || said.contains("usage limit reached") {
        let reset = limit.and_then(|limit| DateTime::from_timestamp(limit["resetsAt"].as_i64()?, 0));
        let retry_after = reset.and_then(|reset| (reset - clock::now()).to_std().ok());
        return Fault::used_up(format!("`claude` failed: {said}"), retry_after);
    }
    if said.contains("/login") {
        return Fault::new(FailureKind::Setup, "`claude` is not logged in").next_step("run `claude` and log in");
    }
    // The program has made its own retries.
    rejection::classify("`claude`", result["api_error_status"].as_u64(), &said.into()).outlook(Outlook::Lasting)
}
