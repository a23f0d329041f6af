//! The failures of opencode, which retries for as long as its provider asks it to.

use super::{
    case::{AS_FOR_A_LIMIT, BRIEFLY, Case},
    providers::error,
};
use crate::support::{Reply, Step, shell};

/// What its log says of each call that fails.
const FAILED_CALL: &str = "stream error";

/// A case in which the agent has acted, so that only a trouble which is recognised rests the node.
fn after_acting(name: &str, reply: Reply) -> Case<'_> {
    Case::new("opencode", name, vec![shell("ls"), Step::Reply(reply)])
}

fn retried_after(seconds: &str, reply: Reply) -> Reply {
    Reply::WithHeaders(vec![("retry-after", seconds.into())], reply.into())
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_deadline_while_reconnecting_is_an_outage() {
    let case = Case::new("opencode", "deadline-while-reconnecting", Vec::new()).with_dead_server();
    case.run_to_deadline(FAILED_CALL)
        .assert_node_rests(BRIEFLY, "Cannot connect");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_rejected_key_is_a_logout() {
    let reply = error(401, "authentication_error", "Incorrect API key provided");
    after_acting("rejected-key", reply)
        .run()
        .assert_node_rests(BRIEFLY, "is not logged in");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_plain_429_is_a_limit() {
    let reply = error(429, "rate_limit_error", "Slow down.");
    let reply = Reply::WithHeaders(vec![("retry-after-ms", "1".into())], reply.into());
    after_acting("status-429", reply)
        .run()
        .assert_node_rests(AS_FOR_A_LIMIT, "Slow down.");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_deadline_while_it_waits_for_a_limit_is_that_limit() {
    let reply = retried_after(
        "7200",
        error(429, "rate_limit_error", "Rate limit reached."),
    );
    let ended = after_acting("deadline-while-limited", reply).run_to_deadline(FAILED_CALL);
    ended.assert_node_rests(AS_FOR_A_LIMIT, "Rate limit reached.");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn no_credit_is_a_limit() {
    let reply = error(402, "payment_required", "Add credits.");
    after_acting("no-credit", reply)
        .run()
        .assert_node_rests(AS_FOR_A_LIMIT, "Add credits.");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn an_unknown_model_rests_the_node() {
    let mut case = Case::new("opencode", "unknown-model", Vec::new());
    case.agent_args.extend(["--model", "mock/old"]);
    case.run().assert_node_rests(BRIEFLY, "mock/old");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn an_overload_is_an_outage() {
    let reply = retried_after("0", error(503, "server_error", "Overloaded"));
    after_acting("overload", reply)
        .run()
        .assert_node_rests(BRIEFLY, "Overloaded");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_refusal_rests_the_node() {
    after_acting("refusal", Reply::Refuse)
        .run()
        .assert_node_rests(BRIEFLY, "filter");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_deadline_during_its_first_command_spends_an_attempt() {
    let case = Case::new(
        "opencode",
        "deadline-in-first-command",
        vec![shell("sleep 100")],
    );
    case.run_to_deadline("step_start")
        .assert_attempt_is_spent("passed its deadline");
}
