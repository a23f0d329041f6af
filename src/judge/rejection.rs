//! Tells from a provider's error what went wrong. The status alone cannot: a 429 may mean "slow
//! down", "pay" or "send less", and a 400 may mean any of the last two.

use std::{sync::LazyLock, time::Duration};

use regex::Regex;
use serde_json::Value;

use super::failure::{AttemptFailure, CallFailureKind, Overflow, RetryAdvice};
use crate::{
    agent::wording::{FILTERED, OUT_OF_CREDIT, TOO_LONG, says},
    http::{HttpResponse, seconds},
};

static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:"n_ctx":|context size \(|context length is |tokens > |allowed \(?|\(tpm\): limit )([0-9]+)"#,
    )
});
static COUNTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:"n_prompt_tokens":|too long: |resulted in |token count \()([0-9]+)"#)
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a valid constant")
}

/// The error that a server's reply holds, if any, with what its headers say about trying again.
pub(super) fn in_reply(who: &str, reply: &HttpResponse) -> Option<AttemptFailure> {
    // Gemini wraps its errors in an array.
    let body = reply
        .body
        .as_ref()
        .map(|body| body.get(0).unwrap_or(body))?;
    let error = body.get("error").filter(|error| !error.is_null());
    let mut failure = if reply.status.is_success() {
        // OpenRouter has already sent its 200 when a model fails.
        classify(who, error?["code"].as_u64(), error?)
    } else {
        let status = reply.status.as_u16().into();
        classify(who, Some(status), error.unwrap_or(body))
    };
    let precise = reply
        .header("retry-after-ms")
        .and_then(seconds)
        .map(|wait| wait / 1000);
    failure.retry_after = precise.or(reply.retry_after()).or(failure.retry_after);
    Some(match reply.header("x-should-retry") {
        Some("false") => failure.retry_advice(RetryAdvice::Lasting),
        Some("true") if failure.kind == CallFailureKind::Setup => {
            failure.retry_advice(RetryAdvice::Passing)
        }
        _ => failure,
    })
}

/// Classifies an error, which is an object or a bare message, and its HTTP status if it has one.
pub(super) fn classify(who: &str, status: Option<u64>, error: &Value) -> AttemptFailure {
    let message = error.get("message").unwrap_or(error);
    let message = message
        .as_str()
        .map_or_else(|| message.to_string(), str::to_owned);
    let cause = match (status, message.trim()) {
        // Providers quote part of a rejected key.
        (Some(status @ 401), _) | (Some(status), "") => format!("{who} answered {status}"),
        (Some(status), message) => format!("{who} answered {status}: {message}"),
        (None, message) => format!("{who} failed: {message}"),
    };

    let text = error.to_string().to_lowercase();
    let number = |pattern: &Regex| pattern.captures(&text)?[1].parse().ok();
    let failure = |kind| AttemptFailure::new(kind, &cause);
    if status == Some(401) {
        return failure(CallFailureKind::Setup).next_step("check the judge's key or login");
    }
    // A filter quotes the user's text, which may hold any of the other phrases, so it comes first.
    if says(&text, FILTERED) {
        return failure(CallFailureKind::Refused);
    }
    if status == Some(402) || says(&text, OUT_OF_CREDIT) {
        return failure(CallFailureKind::OutOfCredit);
    }
    if status == Some(413) || says(&text, TOO_LONG) {
        let overflow = Overflow {
            limit: number(&LIMIT),
            counted: number(&COUNTED),
        };
        return AttemptFailure::overflowed(&cause, overflow);
    }
    match status {
        Some(429) => AttemptFailure {
            retry_after: retry_delay(error),
            retry_advice: RetryAdvice::Passing,
            ..failure(CallFailureKind::RateLimited)
        },
        Some(404) => {
            failure(CallFailureKind::Setup).next_step("check the judge's `url` and `model`")
        }
        None | Some(408 | 409 | 500..) => {
            failure(CallFailureKind::Unavailable).retry_advice(RetryAdvice::Passing)
        }
        Some(_) => failure(CallFailureKind::Setup),
    }
}

/// Google puts the wait in the body, as in `"retryDelay": "34s"`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"]
        .as_array()?
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    seconds(delay.strip_suffix('s')?)
}
