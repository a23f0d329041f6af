//! Runs that end with an error of the provider, or of the agent's own.

use chrono::{DateTime, NaiveTime, TimeDelta, Utc};
use serde_json::json;

use super::case::{AS_FOR_A_LIMIT, BRIEFLY, Case, Rest};
use crate::{
    for_agents,
    scenarios::assert_has,
    support::{Reply, Step, shell, write},
};

/// An HTTP error, in a form that Anthropic and OpenAI both use.
pub fn error(status: u16, kind: &str, message: &str) -> Reply {
    let error = json!({"type": kind, "code": kind, "message": message});
    Reply::Error(status, Vec::new(), json!({"type": "error", "error": error}))
}

fn bad_request(message: &str) -> Reply {
    error(400, "invalid_request_error", message)
}

fn unknown_error(agent: &str) -> Reply {
    let message = "The moon is full.";
    match agent {
        "gemini" => super::gemini::error(400, message, json!([])),
        _ => bad_request(message),
    }
}

/// An error that comes after the status 200.
fn error_in_stream(agent: &str, code: &str, message: &str) -> Reply {
    Reply::Events(vec![match agent {
        "claude" => json!({"type": "error", "error": {"type": code, "message": message}}),
        _ => json!({
            "type": "response.failed",
            "response": {"id": "resp_1", "error": {"code": code, "message": message}},
        }),
    }])
}

fn noon_in_two_days() -> DateTime<Utc> {
    let noon = NaiveTime::from_hms_opt(12, 0, 0).unwrap();
    (Utc::now() + TimeDelta::days(2)).with_time(noon).unwrap()
}

/// Anthropic's headers for a subscription that is past its limit.
fn limit_headers(reset: DateTime<Utc>) -> Vec<(&'static str, String)> {
    vec![
        ("anthropic-ratelimit-unified-status", "rejected".into()),
        (
            "anthropic-ratelimit-unified-reset",
            reset.timestamp().to_string(),
        ),
        (
            "anthropic-ratelimit-unified-representative-claim",
            "seven_day".into(),
        ),
    ]
}

for_agents!(a_dead_server_is_an_outage: claude, codex);
fn a_dead_server_is_an_outage(agent: &str) {
    let case = Case::new(agent, "dead-server", Vec::new()).with_dead_server();
    case.run().assert_node_rests(BRIEFLY, "Connection");
}

for_agents!(a_rejected_key_is_a_logout: claude, codex);
fn a_rejected_key_is_a_logout(agent: &str) {
    let reply = error(401, "authentication_error", "Incorrect API key provided");
    let case = Case::answering(agent, "rejected-key", reply);
    case.run().assert_node_rests(BRIEFLY, "is not logged in");
}

for_agents!(a_missing_login_rests_the_node: claude, codex);
fn a_missing_login_rests_the_node(agent: &str) {
    let mut case = Case::new(agent, "no-login", Vec::new());
    case.rig
        .set_variables(&[("ANTHROPIC_API_KEY", ""), ("OPENAI_API_KEY", "")]);
    let reason = match agent {
        "claude" => "is not logged in",
        _ => "Missing environment variable: `OPENAI_API_KEY`",
    };
    case.run().assert_node_rests(BRIEFLY, reason);
}

for_agents!(a_plain_429_is_a_limit: claude, codex);
fn a_plain_429_is_a_limit(agent: &str) {
    let reply = error(429, "rate_limit_error", "Slow down.");
    let case = Case::answering(agent, "status-429", reply);
    case.run().assert_node_rests(AS_FOR_A_LIMIT, "429");
}

for_agents!(a_rate_limit_inside_the_stream_is_a_limit: claude, codex);
fn a_rate_limit_inside_the_stream_is_a_limit(agent: &str) {
    let code = match agent {
        "claude" => "rate_limit_error",
        _ => "rate_limit_exceeded",
    };
    let reply = error_in_stream(agent, code, "Slow down.");
    let mut case = Case::answering(agent, "rate-limit-in-stream", reply);
    // Claude Code would ask again without a stream, which the scripted model does not speak.
    case.rig
        .set_variables(&[("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1")]);
    case.run().assert_node_rests(AS_FOR_A_LIMIT, "Slow down.");
}

for_agents!(a_subscriptions_limit_rests_the_node_until_its_reset: claude, codex);
fn a_subscriptions_limit_rests_the_node_until_its_reset(agent: &str) {
    let reset = noon_in_two_days();
    let reply = if agent == "claude" {
        let reply = error(429, "rate_limit_error", "The limit is reached.");
        Reply::WithHeaders(limit_headers(reset), reply.into())
    } else {
        let error = json!({
            "type": "usage_limit_reached",
            "plan_type": "plus",
            "resets_at": reset.timestamp(),
        });
        Reply::Error(429, Vec::new(), json!({"error": error}))
    };
    let case = Case::answering(agent, "subscription-limit", reply).with_subscription();
    case.run().assert_node_rests(Rest::Until(reset), "hit your");
}

for_agents!(extra_usage_that_keeps_working_is_no_limit: claude);
fn extra_usage_that_keeps_working_is_no_limit(agent: &str) {
    let mut headers = limit_headers(noon_in_two_days());
    headers.push((
        "anthropic-ratelimit-unified-overage-status",
        "allowed".into(),
    ));
    let listing = Reply::Use("Bash".into(), json!({"command": "ls"}));
    let steps = [Reply::WithHeaders(headers, listing.into()), Reply::Hang];
    let case = Case::new(agent, "extra-usage", steps.map(Step::Reply).into());
    let ended = case.with_subscription().run_to_deadline("tool_result");
    assert_has(ended.rig.first_output(), r#""isUsingOverage":true"#);
    ended.assert_attempt_is_spent("passed its deadline");
}

for_agents!(no_credit_is_a_limit: claude, codex);
fn no_credit_is_a_limit(agent: &str) {
    let (reply, reason) = match agent {
        "claude" => (
            bad_request("Your credit balance is too low to access the Anthropic API."),
            "balance is too low",
        ),
        _ => (
            error(
                429,
                "insufficient_quota",
                "You exceeded your current quota.",
            ),
            "Quota exceeded",
        ),
    };
    let case = Case::answering(agent, "no-credit", reply);
    case.run().assert_node_rests(AS_FOR_A_LIMIT, reason);
}

for_agents!(a_spend_cap_is_a_limit: claude, codex);
fn a_spend_cap_is_a_limit(agent: &str) {
    let (reply, reason) = if agent == "claude" {
        let message = "You have reached your specified API usage limits.";
        (bad_request(message), message)
    } else {
        let kind = "workspace_member_usage_limit_reached";
        let headers = vec![("x-codex-rate-limit-reached-type", kind.into())];
        let reply = error(429, "usage_limit_reached", "The limit is reached.");
        (Reply::WithHeaders(headers, reply.into()), "spend cap")
    };
    let case = Case::answering(agent, "spend-cap", reply);
    case.run().assert_node_rests(AS_FOR_A_LIMIT, reason);
}

for_agents!(a_retired_model_rests_the_node: claude, codex);
fn a_retired_model_rests_the_node(agent: &str) {
    let (reply, reason) = if agent == "claude" {
        (
            error(404, "not_found_error", "model: old"),
            "issue with the selected model",
        )
    } else {
        let detail = "The 'old' model is not supported when using Codex with a ChatGPT account.";
        (
            Reply::Error(400, Vec::new(), json!({"detail": detail})),
            detail,
        )
    };
    // Before the agent has acted, any failure would rest the node.
    let case = Case::new(
        agent,
        "retired-model",
        vec![shell("ls"), Step::Reply(reply)],
    );
    case.run().assert_node_rests(BRIEFLY, reason);
}

for_agents!(an_overload_is_an_outage: claude, codex);
fn an_overload_is_an_outage(agent: &str) {
    let (reply, reason) = match agent {
        "claude" => (error(529, "overloaded_error", "Overloaded"), "Overloaded"),
        _ => (
            error(503, "server_is_overloaded", "Overloaded"),
            "at capacity",
        ),
    };
    let case = Case::new(agent, "overload", vec![shell("ls"), Step::Reply(reply)]);
    case.run().assert_node_rests(BRIEFLY, reason);
}

for_agents!(a_refusal_rests_the_node: claude, codex);
fn a_refusal_rests_the_node(agent: &str) {
    let flagged = "Your prompt was flagged as potentially violating our usage policy.";
    let (reply, reason) = match agent {
        "claude" => (Reply::Refuse, "declined the task"),
        _ => (error_in_stream(agent, "invalid_prompt", flagged), flagged),
    };
    let case = Case::new(agent, "refusal", vec![shell("ls"), Step::Reply(reply)]);
    case.run().assert_node_rests(BRIEFLY, reason);
}

for_agents!(a_cybersecurity_flag_is_a_refusal: codex);
fn a_cybersecurity_flag_is_a_refusal(agent: &str) {
    let reply = error_in_stream(agent, "cyber_policy", "");
    let case = Case::new(agent, "cyber-flag", vec![shell("ls"), Step::Reply(reply)]);
    case.run().assert_node_rests(BRIEFLY, "cybersecurity risk");
}

for_agents!(an_unknown_failure_before_acting_is_the_nodes: claude, codex, gemini, opencode);
fn an_unknown_failure_before_acting_is_the_nodes(agent: &str) {
    let reply = unknown_error(agent);
    let case = Case::answering(agent, "unknown-before-acting", reply);
    case.run().assert_node_rests(BRIEFLY, "The moon is full.");
}

for_agents!(an_unknown_failure_after_acting_is_the_tasks: claude, codex, gemini, opencode);
fn an_unknown_failure_after_acting_is_the_tasks(agent: &str) {
    let reply = unknown_error(agent);
    let steps = vec![write("{cwd}/notes.txt", "half\n"), Step::Reply(reply)];
    let case = Case::new(agent, "unknown-after-acting", steps);
    case.run().assert_attempt_is_spent("The moon is full.");
}

for_agents!(a_prompt_that_is_too_long_is_the_tasks: claude, codex);
fn a_prompt_that_is_too_long_is_the_tasks(agent: &str) {
    let (reply, reason) = match agent {
        "claude" => (
            bad_request("prompt is too long: 250000 tokens > 200000 maximum"),
            "Prompt is too long",
        ),
        _ => (
            error_in_stream(agent, "context_length_exceeded", ""),
            "context window",
        ),
    };
    let case = Case::answering(agent, "prompt-too-long", reply);
    case.run().assert_attempt_is_spent(reason);
}

for_agents!(a_bad_flag_rests_the_node_with_the_line_that_names_it: claude, codex, gemini);
fn a_bad_flag_rests_the_node_with_the_line_that_names_it(agent: &str) {
    let mut case = Case::new(agent, "bad-flag", Vec::new());
    case.agent_args.push("--no-such-flag");
    let reason = match agent {
        "claude" => "before it began: error: unknown option '--no-such-flag'",
        "gemini" => "Unknown arguments: such-flag",
        _ => "before it began: error: unexpected argument '--no-such-flag'",
    };
    case.run().assert_node_rests(BRIEFLY, reason);
}
