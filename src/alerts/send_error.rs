//! Why a message was not delivered, as told by the service's reply.

use std::time::Duration;

use chrono::TimeDelta;
use reqwest::StatusCode;
use serde_json::Value;

use super::secrets::Secrets;

/// How long to wait after a 429 that names no time.
const DEFAULT_WAIT: TimeDelta = TimeDelta::minutes(1);
const LONGEST_WAIT: Duration = Duration::from_hours(24);

/// Why a message is not known to have arrived.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SendError {
    #[error("the service asks for a pause of {} s", .0.num_seconds())]
    Throttled(TimeDelta),
    /// The service may object to this message alone.
    #[error("{0}")]
    Refused(String),
    /// Any other message would probably have failed too.
    #[error("{0}")]
    Failed(String),
}

impl SendError {
    /// Interprets a reply that is not a receipt. `retry_after` is the value of that header.
    pub(super) fn from_reply(
        status: StatusCode,
        retry_after: Option<Duration>,
        body: &Value,
        secrets: &Secrets,
    ) -> Self {
        if status == StatusCode::TOO_MANY_REQUESTS {
            return Self::Throttled(requested_wait(retry_after, body).unwrap_or(DEFAULT_WAIT));
        }
        if let Some(chat) = body["parameters"]["migrate_to_chat_id"].as_i64() {
            return Self::Failed(format!("the group has a new id; set `chat = {chat}`"));
        }
        let code = status.as_u16();
        let answer = match explanation(body) {
            Some(text) => format!("the service answered {code} ({})", secrets.hide(text)),
            None => format!("the service answered {code}"),
        };
        let hint = match code {
            400 | 413 | 422 => return Self::Refused(answer),
            200..300 => ", but gave no receipt; check the `kind` and the address",
            300..400 => ", and a redirect is never followed; give the final address",
            401 | 403 | 404 | 410 => "; check the token, topic or address",
            409 => "; give each workspace a bot that nothing else listens to",
            _ => "",
        };
        Self::Failed(answer + hint)
    }
}

/// The pause that a 429 asks for. Telegram and Discord name it in the body, and others in a header.
fn requested_wait(in_header: Option<Duration>, body: &Value) -> Option<TimeDelta> {
    let seconds = body["parameters"]["retry_after"]
        .as_f64()
        .or(body["retry_after"].as_f64());
    let in_body = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let wait = in_body.or(in_header)?;
    TimeDelta::from_std(wait.min(LONGEST_WAIT)).ok()
}

/// The service's own words for what went wrong, unless they are a page of HTML.
fn explanation(body: &Value) -> Option<&str> {
    let places = [&body["description"], &body["error"], &body["message"], body];
    let text = places.into_iter().find_map(Value::as_str);
    text.filter(|text| !text.is_empty() && !text.starts_with('<'))
}
