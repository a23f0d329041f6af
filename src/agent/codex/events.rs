//! Reads the events of Codex.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::errors::{end_with, end_without_result};
use crate::agent::{
    SessionEnd, SessionSummary,
    helpers::{detail, list, text},
    refusals,
};

/// The turn's last event, or why it failed. `error` events, such as reconnections, decide nothing.
pub fn result(events: &[Value]) -> Option<Result<&Value, &str>> {
    let end = events
        .iter()
        .rfind(|event| event["type"] == "turn.completed" || event["type"] == "turn.failed")?;
    Some(if end["type"] == "turn.failed" {
        Err(complaint(end))
    } else {
        Ok(end)
    })
}

fn complaint(event: &Value) -> &str {
    event["error"]["message"]
        .as_str()
        .unwrap_or("no reason given")
}

/// The items that were completed.
pub fn items(events: &[Value]) -> impl DoubleEndedIterator<Item = &Value> {
    events
        .iter()
        .filter(|event| event["type"] == "item.completed")
        .map(|event| &event["item"])
}

pub fn answer(events: &[Value]) -> &str {
    items(events)
        .rfind(|item| item["type"] == "agent_message")
        .map_or("", |item| text(&item["text"]))
}

/// Whether the model said or did something. Codex reports its own warnings as items too.
fn is_from_the_model(event: &Value) -> bool {
    event["item"].is_object() && event["item"]["type"] != "error"
}

pub(super) fn summarize(events: &[Value], now: DateTime<FixedOffset>) -> SessionSummary {
    let declined = items(events).filter(|item| item["status"] == "declined");
    SessionSummary {
        end: match result(events) {
            None => end_without_result(events),
            Some(Ok(_)) => SessionEnd::Finished,
            Some(Err(message)) => end_with(message, now),
        },
        has_acted: events.iter().any(is_from_the_model),
        session: events
            .iter()
            .find_map(|event| event["thread_id"].as_str())
            .map(String::from),
        tokens: super::cost::tokens(events),
        answer: answer(events).to_owned(),
        denied: declined
            .map(|item| detail(text(&item["command"])))
            .chain(refusals::of_codex(events))
            .collect(),
        ..SessionSummary::default()
    }
}

pub(super) fn transcribe(event: &Value) -> Vec<String> {
    let item = &event["item"];
    let line = match (text(&event["type"]), text(&item["type"])) {
        ("thread.started", _) => format!("[session {}]", text(&event["thread_id"])),
        ("item.started", "command_execution") => format!("> {}", detail(text(&item["command"]))),
        ("item.completed", "command_execution") => {
            let how = if item["status"] == "completed" {
                String::new()
            } else {
                format!("{}: ", text(&item["status"]))
            };
            format!("  {how}{}", detail(text(&item["aggregated_output"])))
        }
        ("item.completed", "agent_message") => text(&item["text"]).to_owned(),
        ("item.completed", "file_change") => {
            let paths: Vec<_> = list(&item["changes"])
                .iter()
                .map(|change| text(&change["path"]))
                .collect();
            format!("> edit {}", detail(&paths.join(", ")))
        }
        ("item.completed", "mcp_tool_call") => {
            format!("> {} {}", text(&item["server"]), text(&item["tool"]))
        }
        ("item.completed", "web_search") => format!("> search {}", detail(text(&item["query"]))),
        ("error", _) => format!("[{}]", text(&event["message"])),
        ("turn.completed", _) => "[finished]".into(),
        ("turn.failed", _) => format!("[failed: {}]", complaint(event)),
        _ => return Vec::new(),
    };
    vec![line]
}
