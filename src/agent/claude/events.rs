//! Reads the events of Claude Code.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::errors::{
    complaint, end_with, end_without_result, is_rejection, retry_cause, was_stopped,
};
use crate::agent::{
    SessionSummary,
    helpers::{detail, list, text, tool_use},
    refusals,
};

const QUESTION_TOOL: &str = "AskUserQuestion";

/// The inputs that say what a tool is used on.
const SUBJECTS: &[&str] = &[
    "command",
    "file_path",
    "pattern",
    "url",
    "query",
    "description",
    "question",
];

/// The event that ends a session.
pub fn result(events: &[Value]) -> Option<&Value> {
    events.iter().rfind(|event| event["type"] == "result")
}

/// Whether the model said or did something. Claude Code reports a failed call as a message too.
fn is_from_the_model(event: &Value) -> bool {
    event["type"] == "assistant"
        && event["error"].is_null()
        && event["message"]["model"] != "<synthetic>"
}

pub(super) fn summarize(events: &[Value], now: DateTime<FixedOffset>) -> SessionSummary {
    let session = events
        .iter()
        .rev()
        .find_map(|event| event["session_id"].as_str())
        .map(String::from);
    let has_acted = events.iter().any(is_from_the_model);
    let Some(result) = result(events) else {
        return SessionSummary {
            end: end_without_result(events, now),
            has_acted,
            session,
            ..SessionSummary::default()
        };
    };
    let messages = events.iter().filter(|event| event["type"] == "assistant");
    let questions = messages
        .flat_map(blocks)
        .filter(|block| block["name"] == QUESTION_TOOL)
        .flat_map(|block| list(&block["input"]["questions"]))
        .map(|question| text(&question["question"]).to_owned());
    SessionSummary {
        end: end_with(result, events, now),
        has_acted,
        session,
        cost_usd: result["total_cost_usd"]
            .as_f64()
            .filter(|&cost| cost >= 0.0),
        tokens: None,
        answer: text(&result["result"]).to_owned(),
        questions: questions.collect(),
        denied: denied(result).chain(refusals::of_claude(events)).collect(),
    }
}

/// The uses of tools that were refused. A refused question is reported as a question instead.
fn denied(result: &Value) -> impl Iterator<Item = String> {
    let denials = list(&result["permission_denials"])
        .iter()
        .filter(|denial| denial["tool_name"] != QUESTION_TOOL);
    denials.map(|denial| call(&denial["tool_name"], &denial["tool_input"]))
}

fn blocks(event: &Value) -> &[Value] {
    list(&event["message"]["content"])
}

fn call(name: &Value, input: &Value) -> String {
    let first_question = input["questions"].get(0);
    tool_use(name, first_question.unwrap_or(input), SUBJECTS)
}

pub(super) fn transcribe(event: &Value) -> Vec<String> {
    match text(&event["type"]) {
        "system" if event["subtype"] == "init" => {
            vec![format!("[session {}]", text(&event["session_id"]))]
        }
        "system" if event["subtype"] == "api_retry" => {
            vec![format!("[retrying after {}]", retry_cause(event))]
        }
        "assistant" | "user" => blocks(event).iter().filter_map(transcribe_block).collect(),
        "rate_limit_event" if is_rejection(event) => {
            vec!["[usage limit reached]".into()]
        }
        "result" => {
            let how = match complaint(event) {
                _ if was_stopped(event) => "stopped".into(),
                Some(message) => format!("failed: {message}"),
                None => "finished".into(),
            };
            let cost = event["total_cost_usd"]
                .as_f64()
                .map(|cost| format!(", ${cost:.2}"))
                .unwrap_or_default();
            denied(event)
                .map(|tool| format!("[denied: {tool}]"))
                .chain([format!("[{how}{cost}]")])
                .collect()
        }
        _ => Vec::new(),
    }
}

fn transcribe_block(block: &Value) -> Option<String> {
    match text(&block["type"]) {
        "text" => Some(text(&block["text"]).to_owned()),
        "tool_use" => Some(format!("> {}", call(&block["name"], &block["input"]))),
        "tool_result" => {
            let content = &block["content"];
            let output = content
                .as_str()
                .unwrap_or_else(|| text(&content[0]["text"]));
            let label = if block["is_error"] == true {
                "error: "
            } else {
                ""
            };
            Some(format!("  {label}{}", detail(output)))
        }
        _ => None,
    }
}
