//! Agents that end badly: with a failure that is not recognised, or not at all.

use serde_json::json;

use crate::support::{
    Workspace,
    agent::{claude, failing_as, finishing, recorded, replay, until_stopped},
    assert_has, column,
};

const ONE: &str = "- [ ] T001 Fix the cart\n";

/// Each run, as `task attempt code`.
fn failures(workspace: &Workspace) -> Vec<String> {
    let runs = workspace.json(&["runs"]);
    let row = |run: &serde_json::Value| {
        let [task, code] = [&run["task"], &run["error"]["code"]].map(|v| v.as_str().unwrap_or("-"));
        format!("{task} {} {code}", run["attempt"])
    };
    runs["runs"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn an_unknown_failure_is_the_tasks_only_if_the_agent_has_acted_or_the_prompt_is_too_long() {
    let opening = until_stopped("claude/deadline-before-acting");
    for (script, code) in [
        (failing_as("claude/unknown-before-acting"), "node_trouble"),
        (format!("{opening}kill -s KILL $$"), "node_trouble"),
        (failing_as("claude/unknown-after-acting"), "worker_failed"),
        (failing_as("claude/prompt-too-long"), "worker_failed"),
    ] {
        let workspace = Workspace::with_claude(ONE, &script, "[retry]\nattempts = 1\n");
        workspace.once();
        assert_eq!(failures(&workspace), [format!("T001 1 {code}")], "{script}");
    }
}

#[test]
fn an_agent_that_does_nothing_until_its_deadline_rests_the_node() {
    let workspace = Workspace::with_claude(ONE, "sleep 600", "timeout = '1s'\n");
    workspace.once();
    assert_eq!(failures(&workspace), ["T001 1 node_trouble"]);
    assert_has(workspace.reason("T001"), "had done nothing by its deadline");
}

#[test]
fn a_task_that_can_never_begin_goes_to_a_person_and_lets_the_next_one_run() {
    let script = format!(
        "if [ $AUTOPILOT_TASK_ID = T001 ] && [ ! -e \"$HOME/mended\" ]; then\n{}fi\n{}",
        failing_as("claude/unknown-before-acting"),
        finishing("")
    );
    let workspace = Workspace::with_claude("- [ ] T001 A\n- [ ] T002 B\n", &script, "");
    // Each start of the daemon ends the rest.
    for _ in 0..2 {
        workspace.once();
        let idle = column(&workspace.json(&["status"])["nodes"], &["idle_because"]);
        assert_has(
            &idle[0],
            "because `claude` failed: API Error: 400 The moon is full",
        );
    }
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T001", "T001", "T002"]);
    assert_has(workspace.line("[?] T001"), "could not begin 3 times");
    assert_has(workspace.line("T002"), "[x]");

    workspace.write("../home/mended", "");
    workspace.run(&["answer", "T001", "Try again."]);
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
}

#[test]
fn an_agent_that_had_finished_when_its_deadline_came_counts_once() {
    let report = r#"echo 1 >built; echo '{"outcome": "done"}' >"$AUTOPILOT_RESULT""#;
    let events = replay(&recorded("claude/background-command"));
    let script = format!("{report}\n{events}sleep 600");
    let workspace = Workspace::with_claude(ONE, &script, "timeout = '8s'\n").in_git();
    workspace.once();
    assert_eq!(workspace.runs(), ["T001 completed"]);
    assert_has(workspace.line("[?] T001"), "1 commit, 1 file");
}

#[test]
fn an_agent_that_has_finished_is_ended_even_if_it_ignores_sigterm() {
    let script = finishing("trap '' TERM; echo 1 >built") + "sleep 600";
    let workspace = Workspace::with_claude(ONE, &script, "timeout = '2m'\n").in_git();
    workspace.once();
    assert_eq!(workspace.runs(), ["T001 completed"]);
    let outputs = workspace.run_view(0)["outputs"].to_string();
    assert_has(outputs, "did not exit, so it was ended");
}

#[test]
fn an_agent_that_has_not_reported_or_has_begun_another_turn_is_left_to_work() {
    let turn = claude(json!({}));
    let another_turn = until_stopped("claude/deadline-before-acting");
    // Each pause is longer than an agent that has finished is given.
    let script = format!(
        "if [ $AUTOPILOT_TASK_ID = T001 ]; then\n{turn}else\n{}{another_turn}fi\n{}",
        finishing(""),
        finishing("sleep 13; echo 1 >built")
    );
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n";
    let workspace = Workspace::with_claude(tasks, &script, "slots = 2\n").in_git();
    workspace.once();
    for task in ["[?] T001", "[?] T002"] {
        assert_has(workspace.line(task), "1 commit, 1 file");
    }
}
