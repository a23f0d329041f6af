//! Tells from Codex's errors, which are prose only, why its session failed.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use crate::{
    agent::{
        SessionEnd,
        failure::AgentError,
        helpers::text,
        reset::stated_reset,
        wording::{OUT_OF_CREDIT, says},
    },
    model::{NodeTrouble, NodeTroubleKind},
};

pub(super) const PROGRAM: &str = "codex";

/// How Codex says that its provider could not be reached or could not answer.
const OUTAGES: &[&str] = &[
    "stream disconnected",
    "error sending request",
    "connection failed",
    "reading the server response",
    "request timed out",
    "high demand",
    "at capacity",
];

fn error(message: &str) -> AgentError<'_> {
    AgentError {
        program: PROGRAM,
        message,
    }
}

/// The usage limit behind an error message, if that is its cause.
fn limit(message: &str, now: DateTime<FixedOffset>) -> Option<NodeTrouble> {
    says(message, &["hit your usage limit"]).then(|| NodeTrouble {
        until: stated_reset(message, now),
        ..error(message).trouble(NodeTroubleKind::Limit)
    })
}

pub fn is_out_of_credit(message: &str) -> bool {
    says(message, &["quota exceeded"]) || says(message, OUT_OF_CREDIT)
}

/// The HTTP status that an error message quotes.
pub fn status(message: &str) -> Option<u64> {
    let lower = message.to_lowercase();
    let (_, rest) = lower.split_once("status")?;
    let digits = rest.trim_start_matches([':', ' ']).get(..3)?;
    digits.parse().ok()
}

/// How a session ended whose turn failed with this message.
pub(super) fn end_with(message: &str, now: DateTime<FixedOffset>) -> SessionEnd {
    if let Some(trouble) = limit(message, now) {
        return SessionEnd::Trouble(trouble);
    }
    error(message).classify(status(message), |kind| match kind {
        NodeTroubleKind::LoggedOut => says(message, &["sign in again", "not logged in"]),
        NodeTroubleKind::Limit => is_out_of_credit(message),
        NodeTroubleKind::Unfit => says(
            message,
            &["upgrade to plus", "missing environment variable"],
        ),
        NodeTroubleKind::Outage => says(message, OUTAGES),
        _ => false,
    })
}

/// How a session ended whose turn did not. Codex may have waited for its provider until the run's
/// deadline came.
pub(super) fn end_without_result(events: &[Value]) -> SessionEnd {
    let last_error = events.last().filter(|event| event["type"] == "error");
    match last_error.map(|event| text(&event["message"])) {
        Some(message) if message.starts_with("Reconnecting") => {
            error(message).classify_retry(status(message))
        }
        _ => SessionEnd::CutShort,
    }
}
