//! Tells from opencode's errors and from its log why its session failed.

use std::sync::LazyLock;

use chrono::TimeDelta;
use regex::Regex;
use serde_json::{Value, json};

use crate::{
    agent::{
        SessionEnd,
        failure::AgentError,
        helpers::text,
        wording::{OUT_OF_CREDIT, says},
    },
    model::{NodeTrouble, NodeTroubleKind, Time},
};

pub(super) const PROGRAM: &str = "opencode";

/// The type of the event that stands for an error in its log.
pub(super) const LOGGED: &str = "logged_error";

const LIMITS: &[&str] = &["usage limit", "rate limit", "too many requests", "quota"];

/// It says the same of a model whose provider has no login.
const NO_MODEL: &[&str] = &["modelnotfounderror", "no providers", "no models"];

const OUTAGES: &[&str] = &[
    "cannot connect",
    "connection reset",
    "timed out",
    "overloaded",
];

/// Captures the first line of the error, without the stack that follows it.
static LOG_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x) ^timestamp=\S+ \s level=ERROR \s run=\S+ \s
        message=(?<what>"[^"]*"|\S+) .*? \s error(?:\.error)?="(?<error>(?:[^"\\]|\\[^n])*)"#;
    Regex::new(pattern).expect("the pattern is a valid constant")
});

pub(super) fn event_in_log(line: &str) -> Option<Value> {
    let found = LOG_LINE.captures(line)?;
    Some(json!({
        "type": LOGGED,
        "is_of_provider": &found["what"] == "\"stream error\"",
        "message": found["error"].replace("\\\"", "\""),
    }))
}

fn error(message: &str) -> AgentError<'_> {
    AgentError {
        program: PROGRAM,
        message,
    }
}

/// The message of an `error` event's error.
pub(super) fn message_of(error: &Value) -> &str {
    let message = error["data"]["message"].as_str();
    message.unwrap_or_else(|| text(&error["name"]))
}

/// How a session ended that failed with this error. For a fault outside the provider's call, the
/// error only gives a reference to the log, whose last error is `logged`.
pub(super) fn end_with(failure: &Value, logged: Option<&Value>, now: Time) -> SessionEnd {
    let (name, data) = (text(&failure["name"]), &failure["data"]);
    let message = match logged {
        Some(logged) if data["ref"].is_string() => text(&logged["message"]),
        _ => message_of(failure),
    };
    let status = data["statusCode"].as_u64();
    let end = error(message).classify(status, |kind| match kind {
        NodeTroubleKind::LoggedOut => {
            name == "ProviderAuthError" || says(message, &["api key not valid"])
        }
        NodeTroubleKind::Limit => {
            says(message, LIMITS) || says(text(&data["responseBody"]), OUT_OF_CREDIT)
        }
        NodeTroubleKind::Refused => name == "ContentFilterError",
        NodeTroubleKind::Unfit => says(message, NO_MODEL),
        NodeTroubleKind::Outage => data["isRetryable"] == true || says(message, OUTAGES),
        _ => false,
    });
    match end {
        SessionEnd::Trouble(trouble) if trouble.kind == NodeTroubleKind::Limit => {
            SessionEnd::Trouble(NodeTrouble {
                until: retry_time(&data["responseHeaders"], now),
                ..trouble
            })
        }
        end => end,
    }
}

fn retry_time(headers: &Value, now: Time) -> Option<Time> {
    let seconds = text(&headers["retry-after"]).parse().ok()?;
    now.checked_add_signed(TimeDelta::try_seconds(seconds)?)
}

/// How a session ended that was waiting to call its provider again. opencode waits for as long as
/// the provider asks, and only its log says so.
pub(super) fn end_while_waiting(logged: &Value) -> SessionEnd {
    let message = text(&logged["message"]);
    if says(message, LIMITS) {
        SessionEnd::Trouble(error(message).trouble(NodeTroubleKind::Limit))
    } else {
        error(message).classify_retry(None)
    }
}
