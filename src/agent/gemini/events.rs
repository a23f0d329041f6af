//! Reads the events of Gemini CLI.

use chrono::{DateTime, FixedOffset};
use serde_json::{Value, json};

use super::errors::{end_with, trouble_at_start};
use crate::agent::{
    SessionEnd, SessionSummary, Tokens,
    helpers::{detail, text, tool_use},
    refusals,
};

/// The type of the event that stands for a line with which it exits before any session.
const NO_START: &str = "no_start";

/// The parameters that say what a tool is used on.
const SUBJECTS: &[&str] = &[
    "command",
    "file_path",
    "pattern",
    "dir_path",
    "query",
    "prompt",
];

pub(super) fn event_in_log(line: &str) -> Option<Value> {
    trouble_at_start(line).map(|_| json!({"type": NO_START, "message": line}))
}

pub(super) fn summarize(events: &[Value], now: DateTime<FixedOffset>) -> SessionSummary {
    let last = |kind: &str| events.iter().rfind(|event| event["type"] == kind);
    let (start, result) = (last("init"), last("result"));
    let end = match result {
        Some(result) if result["status"] == "success" => SessionEnd::Finished,
        Some(result) => {
            // A blocked or empty reply is told of by an `error` event, and not by the result.
            let earlier = || last("error")?["message"].as_str();
            let message = result["error"]["message"].as_str().or_else(earlier);
            end_with(message.unwrap_or("no reason given"), now)
        }
        None => last(NO_START)
            .filter(|_| start.is_none())
            .and_then(|line| trouble_at_start(text(&line["message"])))
            .map_or(SessionEnd::CutShort, SessionEnd::Trouble),
    };
    SessionSummary {
        end,
        has_acted: events
            .iter()
            .any(|event| event["type"] == "tool_use" || is_speech(event)),
        session: start.and_then(|start| Some(start["session_id"].as_str()?.to_owned())),
        tokens: result.and_then(|result| tokens(&result["stats"])),
        answer: answer(events),
        denied: denied(events).chain(refused_by_sandbox(events)).collect(),
        ..SessionSummary::default()
    }
}

fn is_speech(event: &Value) -> bool {
    event["type"] == "message" && event["role"] == "assistant"
}

/// A message comes in pieces, so the last one is all that was said since a tool was last used.
fn answer(events: &[Value]) -> String {
    let mut turns = events.rsplit(|event| event["type"] == "tool_result");
    let pieces = turns.next().into_iter().flatten();
    pieces
        .filter(|event| is_speech(event))
        .map(|event| text(&event["content"]))
        .collect()
}

/// The model's reasoning is paid for as output, and only the total counts it.
fn tokens(stats: &Value) -> Option<Tokens> {
    let input = stats["input_tokens"].as_u64()?;
    Some(Tokens {
        input,
        cached_input: stats["cached"].as_u64().unwrap_or(0),
        output: stats["total_tokens"].as_u64()?.saturating_sub(input),
    })
}

fn denied(events: &[Value]) -> impl Iterator<Item = String> {
    let results = events.iter().filter(|event| event["type"] == "tool_result");
    let refusals = results.filter(|result| is_refusal(&result["error"]));
    refusals.filter_map(|refusal| {
        let mut calls = events.iter().filter(|event| event["type"] == "tool_use");
        calls
            .find(|call| call["tool_id"] == refusal["tool_id"])
            .map(call)
    })
}

/// The events do not say whether a command has failed.
fn refused_by_sandbox(events: &[Value]) -> Vec<String> {
    let is_of_the_shell =
        |result: &&Value| text(&result["tool_id"]).starts_with("run_shell_command");
    let results = events.iter().filter(is_of_the_shell);
    refusals::in_outputs(results.map(|result| (text(&result["output"]), true)))
}

/// A tool that the policy denies altogether is not registered.
fn is_refusal(error: &Value) -> bool {
    matches!(
        text(&error["type"]),
        "policy_violation" | "tool_not_registered" | "path_not_in_workspace"
    ) || text(&error["message"]).starts_with("Path not in workspace")
}

fn call(event: &Value) -> String {
    tool_use(&event["tool_name"], &event["parameters"], SUBJECTS)
}

pub(super) fn transcribe(event: &Value) -> Vec<String> {
    let error = event["error"]["message"].as_str();
    let line = match text(&event["type"]) {
        "init" => format!("[session {}]", text(&event["session_id"])),
        "message" if is_speech(event) => text(&event["content"]).to_owned(),
        "tool_use" => format!("> {}", call(event)),
        "tool_result" => match (error, event["output"].as_str()) {
            (Some(message), _) => format!("  error: {}", detail(message)),
            (None, Some(output)) => format!("  {}", detail(output)),
            (None, None) => return Vec::new(),
        },
        "error" => format!("[{}]", text(&event["message"])),
        "result" if event["status"] == "success" => "[finished]".into(),
        "result" => error.map_or("[failed]".into(), |message| format!("[failed: {message}]")),
        NO_START => text(&event["message"]).to_owned(),
        _ => return Vec::new(),
    };
    vec![line]
}
