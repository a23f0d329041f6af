//! Agents that end badly: with a failure that is not recognised, or not at all.

use serde_json::json;

use crate::support::{
    Workspace,
    agent::{claude, finishing, replay},
    assert_has, column,
};

const ONE: &str = "- [ ] T001 Fix the cart\n";

fn failing_at_once(message: &str) -> String {
    replay(&[json!({"type": "result", "is_error": true, "result": message})]) + "exit 1\n"
}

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
    let late = claude(json!({"is_error": true, "result": "The moon is full"})) + "exit 1";
    let opening = replay(&[json!({"type": "system", "subtype": "init"})]);
    for (script, code) in [
        (failing_at_once("The moon is full"), "node_trouble"),
        (format!("{opening}kill -s KILL $$"), "node_trouble"),
        (late, "worker_failed"),
        (failing_at_once("Prompt is too long"), "worker_failed"),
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
        failing_at_once("The moon is full"),
        finishing("")
    );
    let workspace = Workspace::with_claude("- [ ] T001 A\n- [ ] T002 B\n", &script, "");
    // Each start of the daemon ends the rest.
    for _ in 0..2 {
        workspace.once();
        let idle = column(&workspace.json(&["status"])["nodes"], &["idle_because"]);
        assert_has(&idle[0], "because `claude` failed: The moon is full");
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
