//! The failures of Gemini CLI, whose provider words its errors in a way of its own.

use chrono::{NaiveTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::case::{AS_FOR_A_LIMIT, BRIEFLY, Case, Rest};
use crate::support::{Reply, Step, shell};

/// A case in which the agent has acted, so that only a trouble which is recognised rests the node.
fn after_acting(name: &str, reply: Reply) -> Case<'_> {
    Case::new("gemini", name, vec![shell("ls"), Step::Reply(reply)])
}

pub fn error(code: u16, message: &str, details: Value) -> Reply {
    let error = json!({"code": code, "message": message, "details": details});
    Reply::Error(code, Vec::new(), json!({"error": error}))
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_dead_server_is_an_outage() {
    let case = Case::new("gemini", "dead-server", Vec::new()).with_dead_server();
    case.run().assert_node_rests(BRIEFLY, "fetch failed");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_missing_login_is_a_logout() {
    let mut case = Case::new("gemini", "no-login", Vec::new());
    case.rig.set_variables(&[("GEMINI_API_KEY", "")]);
    case.run().assert_node_rests(BRIEFLY, "is not logged in");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_rejected_key_is_a_logout() {
    let reply = error(
        400,
        "API key not valid. Please pass a valid API key.",
        json!([]),
    );
    after_acting("rejected-key", reply)
        .run()
        .assert_node_rests(BRIEFLY, "is not logged in");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_plain_429_is_a_limit() {
    let reply = error(429, "Slow down.", json!([]));
    after_acting("status-429", reply)
        .run()
        .assert_node_rests(AS_FOR_A_LIMIT, "Slow down.");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_daily_quota_rests_the_node_until_midnight_in_california() {
    let details = json!([{
    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
    "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
    }]);
    let ended = after_acting(
        "daily-quota",
        error(429, "You exceeded your quota.", details),
    )
    .run();
    let eight = NaiveTime::from_hms_opt(8, 0, 0).unwrap();
    let reset = (Utc::now() + TimeDelta::hours(16))
        .with_time(eight)
        .unwrap();
    ended.assert_node_rests(Rest::Until(reset), "daily quota");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_retired_model_rests_the_node() {
    let reply = error(
        404,
        "models/old is not found for API version v1beta.",
        json!([]),
    );
    after_acting("retired-model", reply)
        .run()
        .assert_node_rests(BRIEFLY, "models/old");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn an_overload_is_an_outage() {
    let reply = error(
        503,
        "The model is overloaded. Please try again later.",
        json!([]),
    );
    after_acting("overload", reply)
        .run()
        .assert_node_rests(BRIEFLY, "overloaded");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_refusal_rests_the_node() {
    after_acting("refusal", Reply::Refuse)
        .run()
        .assert_node_rests(BRIEFLY, "blocked");
}
