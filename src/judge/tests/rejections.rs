//! The ways in which a server says no, or nothing.

use std::time::Duration;

use super::{
    loopback::{KEY, Loopback, reply},
    servers::completion,
    *,
};
use crate::judge::{CallFailureKind::*, failure::RetryAdvice};

/// The failure of a single try, with no retry to wait for.
async fn fault(kind: &str, response: axum::http::Response<String>) -> AttemptFailure {
    Loopback::start([response])
        .await
        .judge(kind, "")
        .attempt(&prompt())
        .await
        .0
        .unwrap_err()
}

fn error(kind: &str, message: &str) -> Value {
    json!({"error": {"type": kind, "message": message}})
}

fn gemini_quota(id: &str) -> Value {
    let details = json!([{"violations": [{"quotaId": id}]}, {"retryDelay": "34s"}]);
    let message = "You exceeded your current quota.";
    json!([{"error": {"code": 429, "message": message, "details": details}}])
}

/// Checks the kind of failure that a response gives, and that it is tried again.
async fn assert_retried(judge_kind: &str, status: u16, body: Value, expected: CallFailureKind) {
    let failure = fault(judge_kind, reply(status, &[], &body)).await;
    assert_eq!(failure.kind, expected, "{status} {body}");
    assert_eq!(
        failure.retry_advice,
        RetryAdvice::Passing,
        "{status} {body}"
    );
}

/// Checks the kind of failure that a response gives, and that it is not tried again.
async fn assert_final(judge_kind: &str, status: u16, body: Value, expected: CallFailureKind) {
    let failure = fault(judge_kind, reply(status, &[], &body)).await;
    assert_eq!(failure.kind, expected, "{status} {body}");
    assert_ne!(
        failure.retry_advice,
        RetryAdvice::Passing,
        "{status} {body}"
    );
}

#[tokio::test]
async fn a_rate_limit_is_retried() {
    let exceeded = json!({"error": {"code": "rate_limit_exceeded", "message": "Slow."}});
    let upstream = json!({"error": {"code": 429, "message": "Limited upstream."}});
    for (kind, status, body) in [
        ("openai", 429, exceeded),
        ("openai", 429, gemini_quota("RequestsPerMinutePerProject")),
        ("openai", 200, upstream),
        ("anthropic", 429, error("rate_limit_error", "Slow down.")),
    ] {
        assert_retried(kind, status, body, RateLimited).await;
    }
}

#[tokio::test]
async fn a_server_that_is_unavailable_is_retried() {
    for (kind, status, body) in [
        ("openai", 503, error("unavailable_error", "Loading model")),
        ("openai", 502, json!("<html>Bad Gateway</html>")),
        (
            "openai",
            200,
            completion("{", "insufficient_system_resource"),
        ),
        ("anthropic", 529, error("overloaded_error", "Overloaded")),
    ] {
        assert_retried(kind, status, body, Unavailable).await;
    }
}

#[tokio::test]
async fn spent_credit_is_not_retried() {
    let project_limit = json!({"error": {"code": "project_spend_limit_exceeded"}});
    let monthly_cap = error("", "Your project has exceeded its monthly spending cap.");
    for (status, body) in [
        (429, error("insufficient_quota", "Check your plan.")),
        (429, project_limit),
        (429, gemini_quota("RequestsPerDayPerProject")),
        (429, error("", "Your prepayment credits are depleted.")),
        (429, monthly_cap),
        (402, error("unknown_error", "Insufficient Balance")),
    ] {
        assert_final("openai", status, body, OutOfCredit).await;
    }

    let details = json!({"error_code": "enforced_spend_limit_reached"});
    let invalid = |message| error("invalid_request_error", message);
    for (status, body) in [
        (
            429,
            json!({"error": {"message": "No.", "details": details}}),
        ),
        (400, invalid("Your credit balance is too low.")),
        (400, invalid("You reached your API usage limits.")),
    ] {
        assert_final("anthropic", status, body, OutOfCredit).await;
    }
}

#[tokio::test]
async fn a_wrong_setting_is_not_retried() {
    let invalid = |message| error("invalid_request_error", message);
    for (kind, status, body) in [
        ("openai", 401, invalid("Incorrect API key.")),
        ("openai", 400, invalid("Unsupported parameter.")),
        ("openai", 200, json!("<html>Please log in</html>")),
        ("anthropic", 200, completion("{}", "stop")),
        ("ollama", 404, json!({"error": "model 'm' not found"})),
    ] {
        assert_final(kind, status, body, Setup).await;
    }
}

#[tokio::test]
async fn a_prompt_that_is_refused_or_too_long_is_not_retried() {
    let moderated =
        json!({"error": {"code": 403, "metadata": {"flagged_input": "raise the usage limits"}}});
    assert_final("openai", 403, moderated, Refused).await;
    let filtered = json!({"error": {"code": "content_filter"}});
    assert_final("openai", 400, filtered, Refused).await;
    let too_long = json!({"error": "the input length exceeds the context length"});
    assert_final("ollama", 400, too_long, TooLong).await;
}

#[tokio::test]
async fn a_named_context_limit_is_kept_for_later_calls() {
    let llama = json!({"error": {
        "type": "exceed_context_size_error",
        "n_prompt_tokens": 9000,
        "n_ctx": 8192,
    }});
    for (kind, status, body) in [
        ("openai", 400, llama),
        (
            "openai",
            400,
            error("", "This model's maximum context length is 8192 tokens."),
        ),
        (
            "openai",
            400,
            error(
                "",
                "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
            ),
        ),
        (
            "openai",
            429,
            error(
                "tokens",
                "Request too large for m on tokens per min (TPM): Limit 8192, Requested 9000.",
            ),
        ),
        (
            "anthropic",
            400,
            error(
                "invalid_request_error",
                "prompt is too long: 9000 tokens > 8192 maximum",
            ),
        ),
    ] {
        let server = Loopback::start([reply(status, &[], &body)]).await;
        let judge = server.judge(kind, "");
        for _ in 0..2 {
            assert_eq!(
                judge.ask(&long_prompt(10_000)).await.text.unwrap_err().kind,
                TooLong,
                "{body}"
            );
        }
        assert_eq!(
            (judge.context_tokens(), server.requests().len()),
            (8192, 1),
            "{body}"
        );
    }
}

#[tokio::test]
async fn the_servers_advice_on_retrying_is_read_in_every_form() {
    let limited = async |headers: &[(&str, &str)]| fault("openai", reply(429, headers, "")).await;
    let precise = limited(&[("retry-after", "2"), ("retry-after-ms", "1500")]).await;
    assert_eq!(precise.retry_after, Some(Duration::from_millis(1500)));
    assert_eq!(
        limited(&[("retry-after", "30")]).await.retry_after,
        Some(Duration::from_secs(30))
    );
    assert!(
        limited(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")])
            .await
            .retry_after
            .is_some()
    );
    assert_eq!(limited(&[("retry-after", "-1")]).await.retry_after, None);
    assert_eq!(
        limited(&[("x-should-retry", "false")]).await.retry_advice,
        RetryAdvice::Lasting
    );
    let gemini = fault("openai", reply(429, &[], gemini_quota("PerMinute"))).await;
    assert_eq!(gemini.retry_after, Some(Duration::from_secs(34)));
}

#[tokio::test]
async fn a_rejected_try_counts_as_a_call_and_costs_no_tokens() {
    let server = Loopback::start([
        reply(503, &[], ""),
        reply(200, &[], completion("{}", "stop")),
    ])
    .await;
    let JudgeReply { text, usage } = server.judge("openai", "").ask(&prompt()).await;
    assert_eq!(
        (text.as_deref(), usage.calls, usage.tokens()),
        (Ok("{}"), 2, 1050)
    );
}

#[tokio::test]
async fn an_error_is_one_short_line_without_the_key() {
    let padded = format!("{}\n{KEY} {}", "x".repeat(365), "y".repeat(5000));
    for (status, said) in [
        (401, "Incorrect API key: sk-pla****4f9a"),
        (403, KEY),
        (400, &padded),
    ] {
        let message =
            CallFailure::from(fault("openai", reply(status, &[], error("", said))).await).message;
        assert!(
            !message.contains("sk-") && !message.contains('\n') && message.len() < 500,
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Loopback::start([reply(200, &[], "{}")]).await;
    let fault = fault("anthropic", reply(307, &[("location", &elsewhere.url)], "")).await;
    assert_eq!((fault.kind, elsewhere.requests().len()), (Setup, 0));
}

#[tokio::test]
async fn an_oversized_body_is_refused() {
    let fault = fault(
        "openai",
        reply(200, &[], completion(&"x".repeat(8 << 20), "stop")),
    )
    .await;
    assert!(fault.cause.ends_with("sent more than 8 MiB"), "{fault:?}");
}

#[tokio::test]
async fn a_server_that_hangs_is_tried_once_and_may_have_read_the_prompt() {
    let server = Loopback::start([]).await;
    let JudgeReply { text, usage } = server
        .judge("openai", "timeout = '100ms'")
        .ask(&prompt())
        .await;
    assert!(
        text.unwrap_err()
            .message
            .contains("did not answer within 100ms")
    );
    assert_eq!(
        (usage.calls, usage.input_tokens),
        (1, prompt().estimated_tokens())
    );
}

#[tokio::test]
async fn a_server_that_is_down_costs_no_tokens() {
    // The port is ours, but nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let (text, usage) = judge(&format!("kind = 'openai'; url = 'http://{address}'"))
        .attempt(&prompt())
        .await;
    let fault = text.unwrap_err();
    assert!(
        fault
            .cause
            .starts_with(&format!("cannot reach {address}: ")),
        "{fault:?}"
    );
    assert_eq!(
        (fault.kind, usage.calls, usage.tokens()),
        (Unavailable, 1, 0)
    );
}
