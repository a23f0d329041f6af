//! Tells from Claude Code's events why its session failed.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use crate::{
    agent::{SessionEnd, failure::AgentError, helpers::text, reset::stated_reset, wording::says},
    model::{NodeTrouble, NodeTroubleKind},
};

pub(super) const PROGRAM: &str = "claude";

/// How Claude Code says that a subscription's limit is reached.
const USAGE_LIMITS: &[&str] = &["hit your", "usage limit reached", "out of extra usage"];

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

/// Whether a `rate_limit_event` says that calls are refused. A subscription that goes on with extra
/// usage is `rejected` too.
pub(super) fn is_rejection(event: &Value) -> bool {
    let info = &event["rate_limit_info"];
    info["status"] == "rejected" && info["isUsingOverage"] != true
}

/// The last word on the subscription's limit, if it is a rejection.
fn rejection(events: &[Value]) -> Option<&Value> {
    events
        .iter()
        .rfind(|event| event["type"] == "rate_limit_event")
        .filter(|event| is_rejection(event))
}

fn usage_limit(message: &str, events: &[Value], now: DateTime<FixedOffset>) -> NodeTrouble {
    let seconds = rejection(events).and_then(|event| event["rate_limit_info"]["resetsAt"].as_i64());
    let reset = seconds.and_then(|seconds| DateTime::from_timestamp(seconds, 0));
    NodeTrouble {
        until: reset.or_else(|| stated_reset(message, now)),
        ..error(message).trouble(NodeTroubleKind::Limit)
    }
}

/// The usage limit or logout behind an error message, if it has one of those causes.
fn lockout(message: &str, events: &[Value], now: DateTime<FixedOffset>) -> Option<NodeTrouble> {
    if rejection(events).is_some() || says(message, USAGE_LIMITS) {
        return Some(usage_limit(message, events, now));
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

/// It answers our signal with a result too, whose error says nothing of the cause.
pub(super) fn was_stopped(result: &Value) -> bool {
    text(&result["terminal_reason"]).starts_with("aborted")
}

/// How a session ended that has a result.
pub(super) fn end_with(result: &Value, events: &[Value], now: DateTime<FixedOffset>) -> SessionEnd {
    if was_stopped(result) {
        return end_without_result(events, now);
    }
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
        NodeTroubleKind::Limit => matches!(api_error, "billing_error" | "rate_limit"),
        NodeTroubleKind::Unfit => {
            api_error == "model_not_found" || lower.contains("organization has been disabled")
        }
        NodeTroubleKind::Outage => {
            api_error == "server_error" || lower.contains("request timed out") || has_no_connection
        }
        _ => false,
    })
}

/// How a session ended that has no result. Until the run's deadline came, Claude may have waited
/// for a usage limit to end, or for its provider to answer.
pub(super) fn end_without_result(events: &[Value], now: DateTime<FixedOffset>) -> SessionEnd {
    if rejection(events).is_some() {
        return SessionEnd::Trouble(usage_limit("its usage limit is reached", events, now));
    }
    let is_of_a_call =
        |event: &&Value| event["subtype"] == "api_retry" || event["type"] == "assistant";
    match events.iter().rfind(is_of_a_call) {
        Some(last) if last["subtype"] == "api_retry" => {
            let message = format!("it was still retrying after {}", retry_cause(last));
            error(&message).classify_retry(last["error_status"].as_u64())
        }
        _ => SessionEnd::CutShort,
    }
}

/// What an `api_retry` event says of the call that failed.
pub(super) fn retry_cause(event: &Value) -> String {
    match event["error_status"].as_u64() {
        Some(status) => format!("status {status}"),
        None => "a failed connection".into(),
    }
}
