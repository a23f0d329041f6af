//! Reads the events of Claude Code.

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

pub(super) const PROGRAM: &str = "claude";

const QUESTION_TOOL: &str = "AskUserQuestion";

/// The event that ends a session.
pub fn result(events: &[Value]) -> Option<&Value> {
    events.iter().rfind(|event| event["type"] == "result")
}

/// Why a result is a failure, if it is one. A failed API call still has the subtype `success`.
pub fn complaint(result: &Value) -> Option<&str> {
    let message = [&result["result"], &result["errors"][0], &result["subtype"]]
        .into_iter()
        .find_map(Value::as_str);
    (result["is_error"] == true || result["subtype"] != "success")
        .then(|| message.unwrap_or("no reason given"))
}

fn error(message: &str) -> AgentError<'_> {
    AgentError {
        program: PROGRAM,
        message,
    }
}

/// The usage limit or logout behind an error message, if it has one of those causes.
pub fn lockout(message: &str, events: &[Value], now: DateTime<FixedOffset>) -> Option<NodeTrouble> {
    let rejection = events
        .iter()
        .rfind(|event| event["type"] == "rate_limit_event")
        .map(|event| &event["rate_limit_info"])
        .filter(|info| info["status"] == "rejected");
    if rejection.is_some()
        || message.contains("hit your")
        || message.contains("usage limit reached")
    {
        let reset =
            rejection.and_then(|info| DateTime::from_timestamp(info["resetsAt"].as_i64()?, 0));
        return Some(NodeTrouble {
            until: reset.or_else(|| stated_reset(message, now)),
            ..error(message).trouble(NodeTroubleKind::Limit)
        });
    }
    let is_logged_out = message.contains("/login") || api_error(events) == "authentication_failed";
    is_logged_out.then(|| error(message).trouble(NodeTroubleKind::LoggedOut))
}

/// Claude's name for the failed API call that its last message reports, or the empty string.
fn api_error(events: &[Value]) -> &str {
    events
        .iter()
        .rfind(|event| event["type"] == "assistant")
        .map_or("", |event| text(&event["error"]))
}

fn session_end(result: &Value, events: &[Value], now: DateTime<FixedOffset>) -> SessionEnd {
    if result["stop_reason"] == "refusal" {
        let message = "`claude` declined the task";
        return SessionEnd::Trouble(NodeTrouble::new(NodeTroubleKind::Refused, message));
    }
    if result["subtype"] == "error_max_budget_usd" {
        let message = "`claude` stopped at what it may spend in one run";
        return SessionEnd::Trouble(NodeTrouble::new(NodeTroubleKind::Allowance, message));
    }
    let Some(message) = complaint(result) else {
        return SessionEnd::Finished;
    };
    if let Some(trouble) = lockout(message, events, now) {
        return SessionEnd::Trouble(trouble);
    }
    let lower = message.to_lowercase();
    let status = result["api_error_status"].as_u64();
    let api_error = api_error(events);
    let has_no_connection =
        status.is_none() && lower.starts_with("api error") && lower.contains("connect");
    error(message).classify(status, |kind| match kind {
        NodeTroubleKind::Limit => {
            lower.contains("credit balance") || matches!(api_error, "billing_error" | "rate_limit")
        }
        NodeTroubleKind::Refused => lower.contains("usage policy"),
        NodeTroubleKind::Unfit => lower.contains("organization has been disabled"),
        NodeTroubleKind::Outage => {
            api_error == "server_error" || lower.contains("request timed out") || has_no_connection
        }
        _ => false,
    })
}

pub(super) fn summarize(events: &[Value], now: DateTime<FixedOffset>) -> SessionSummary {
    let session = events
        .iter()
        .rev()
        .find_map(|event| event["session_id"].as_str())
        .map(String::from);
    let Some(result) = result(events) else {
        // Claude may have waited for a usage limit to end until the run's deadline came.
        return SessionSummary {
            end: lockout("", events, now).map_or(SessionEnd::CutShort, SessionEnd::Trouble),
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
        end: session_end(result, events, now),
        session,
        cost_usd: result["total_cost_usd"]
            .as_f64()
            .filter(|&cost| cost >= 0.0),
        answer: text(&result["result"]).to_owned(),
        questions: questions.collect(),
        denied: denied(result).collect(),
    }
}

/// The uses of tools that were refused. A refused question is reported as a question instead.
fn denied(result: &Value) -> impl Iterator<Item = String> {
    let denials = list(&result["permission_denials"])
        .iter()
        .filter(|denial| denial["tool_name"] != QUESTION_TOOL);
    denials.map(|denial| tool_use(&denial["tool_name"], &denial["tool_input"]))
}

fn blocks(event: &Value) -> &[Value] {
    list(&event["message"]["content"])
}

fn tool_use(name: &Value, input: &Value) -> String {
    let subject = [
        "command",
        "file_path",
        "pattern",
        "url",
        "query",
        "description",
    ]
    .map(|field| &input[field]);
    let subject = subject
        .into_iter()
        .chain([&input["questions"][0]["question"]])
        .find_map(Value::as_str);
    detail(&format!("{} {}", text(name), subject.unwrap_or_default()))
}

pub(super) fn transcribe(event: &Value) -> Vec<String> {
    match text(&event["type"]) {
        "system" if event["subtype"] == "init" => {
            vec![format!("[session {}]", text(&event["session_id"]))]
        }
        "assistant" | "user" => blocks(event).iter().filter_map(transcribe_block).collect(),
        "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
            vec!["[usage limit reached]".into()]
        }
        "result" => {
            let how =
                complaint(event).map_or("finished".into(), |message| format!("failed: {message}"));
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
        "tool_use" => Some(format!("> {}", tool_use(&block["name"], &block["input"]))),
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
