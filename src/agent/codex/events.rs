//! Reads the events of Codex, whose errors are prose only.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use crate::{
    agent::{
        SessionEnd, SessionSummary,
        failure::AgentError,
        helpers::{detail, list, text},
        reset::stated_reset,
    },
    model::{NodeTrouble, NodeTroubleKind},
};

pub(super) const PROGRAM: &str = "codex";

/// How Codex says, in lower case, that its provider could not be reached or could not answer.
const OUTAGES: &[&str] = &[
    "stream disconnected",
    "error sending request",
    "connection failed",
    "reading the server response",
    "request timed out",
    "high demand",
    "at capacity",
];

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

fn error(message: &str) -> AgentError<'_> {
    AgentError {
        program: PROGRAM,
        message,
    }
}

/// The usage limit behind an error message, if that is its cause.
pub fn limit(message: &str, now: DateTime<FixedOffset>) -> Option<NodeTrouble> {
    let is_limit = message.to_lowercase().contains("hit your usage limit");
    is_limit.then(|| NodeTrouble {
        until: stated_reset(message, now),
        ..error(message).trouble(NodeTroubleKind::Limit)
    })
}

pub fn is_out_of_credit(message: &str) -> bool {
    let message = message.to_lowercase();
    ["quota exceeded", "out of credits", "spend cap"]
        .iter()
        .any(|phrase| message.contains(phrase))
}

/// The HTTP status that an error message quotes.
pub fn status(message: &str) -> Option<u64> {
    let lower = message.to_lowercase();
    let (_, rest) = lower.split_once("status")?;
    let digits = rest.trim_start_matches([':', ' ']).get(..3)?;
    digits.parse().ok()
}

fn failure(message: &str, now: DateTime<FixedOffset>) -> SessionEnd {
    if let Some(trouble) = limit(message, now) {
        return SessionEnd::Trouble(trouble);
    }
    let lower = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    error(message).classify(status(message), |kind| match kind {
        NodeTroubleKind::LoggedOut => says(&["sign in again", "not logged in"]),
        NodeTroubleKind::Limit => is_out_of_credit(message),
        NodeTroubleKind::Refused => says(&[
            "usage policy",
            "invalid_prompt",
            "content_filter",
            "was flagged",
        ]),
        NodeTroubleKind::Unfit => says(&["upgrade to plus", "missing environment variable"]),
        NodeTroubleKind::Outage => says(OUTAGES),
        _ => false,
    })
}

pub(super) fn summarize(events: &[Value], now: DateTime<FixedOffset>) -> SessionSummary {
    let declined = items(events).filter(|item| item["status"] == "declined");
    SessionSummary {
        end: match result(events) {
            None => SessionEnd::CutShort,
            Some(Ok(_)) => SessionEnd::Finished,
            Some(Err(message)) => failure(message, now),
        },
        session: events
            .iter()
            .find_map(|event| event["thread_id"].as_str())
            .map(String::from),
        answer: answer(events).to_owned(),
        denied: declined
            .map(|item| detail(text(&item["command"])))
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
