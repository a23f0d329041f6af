//! Runs that do not end by themselves, beside one that does.

use serde_json::json;

use super::case::{Case, Rest};
use crate::{
    for_agents,
    scenarios::assert_has,
    support::{Reply, Step, done, write},
};

fn work() -> Step {
    write("{cwd}/farewell.txt", "goodbye\n")
}

/// A case whose check passes once the agent has done its [`work`].
fn checked<'a>(agent: &'a str, name: &'a str, steps: Vec<Step>) -> Case<'a> {
    let case = Case::new(agent, name, steps);
    case.rig.script(
        "check.sh",
        "[ \"$1\" != slowly ] || sleep 600\ntest -e farewell.txt",
    );
    case
}

for_agents!(an_agent_that_exits_is_not_said_to_linger: claude, codex, gemini, opencode);
fn an_agent_that_exits_is_not_said_to_linger(agent: &str) {
    let ended = checked(agent, "done", vec![work(), done()]).run();
    ended.assert_work_is_offered();
    let outputs = ended.rig.run_view(0)["outputs"].to_string();
    assert!(!outputs.contains("did not exit"), "{outputs}");
}

for_agents!(a_background_command_does_not_hold_a_finished_run: claude, codex);
fn a_background_command_does_not_hold_a_finished_run(agent: &str) {
    let command = "./check.sh slowly";
    let start = if agent == "claude" {
        Reply::Use(
            "Bash".into(),
            json!({"command": command, "run_in_background": true}),
        )
    } else {
        let input = json!({"cmd": command, "yield_time_ms": 250});
        Reply::Use(
            "exec".into(),
            format!("await tools.exec_command({input})").into(),
        )
    };
    let steps = vec![work(), Step::Reply(start), done()];
    let ended = checked(agent, "background-command", steps).run();
    ended.assert_work_is_offered();
    let stopped = ended.rig.state().unwrap().join("runs/r1/stopped");
    assert!(!stopped.exists(), "it was ended only by its deadline");
    let run = ended.rig.run_view(0);
    assert_has(ended.rig.first_output(), command);
    // Codex ends its own background commands.
    if agent == "claude" {
        assert_has(run["outputs"].to_string(), "did not exit, so it was ended");
    }
}

for_agents!(a_deadline_after_acting_spends_an_attempt: claude, codex, gemini, opencode);
fn a_deadline_after_acting_spends_an_attempt(agent: &str) {
    let case = Case::new(agent, "deadline", vec![work(), Step::Reply(Reply::Hang)]);
    let ended = case.run_to_deadline(match agent {
        "codex" => "item.completed",
        "opencode" => "step_finish",
        _ => "tool_result",
    });
    ended.assert_attempt_is_spent("passed its deadline");
}

for_agents!(a_deadline_before_the_model_has_answered_is_the_nodes: claude, codex);
fn a_deadline_before_the_model_has_answered_is_the_nodes(agent: &str) {
    let case = Case::answering(agent, "deadline-before-acting", Reply::Hang);
    let ended = case.run_to_deadline(if agent == "claude" {
        r#""init""#
    } else {
        "turn.started"
    });
    ended.assert_node_rests(Rest::Minutes(1), "had done nothing by its deadline");
}

for_agents!(a_deadline_while_reconnecting_is_an_outage: claude, codex);
fn a_deadline_while_reconnecting_is_an_outage(agent: &str) {
    let mut case = Case::new(agent, "deadline-while-reconnecting", Vec::new()).with_dead_server();
    let (event, reason) = if agent == "claude" {
        case.rig.set_variables(&[("CLAUDE_CODE_MAX_RETRIES", "10")]);
        ("api_retry", "still retrying after a failed connection")
    } else {
        case.agent_args
            .extend(["-c", "features.unbounded_connection_retries=true"]);
        ("Reconnecting", "waiting for network")
    };
    case.run_to_deadline(event)
        .assert_node_rests(Rest::Minutes(1), reason);
}
