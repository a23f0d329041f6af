//! Local nodes: order, slots, retries, deadlines, checks and the worker contract.

use crate::support::{NO_JUDGE, UNTIL_RELEASED, Workspace, assert_has, column, node, wait_until};

/// A workspace with no judge, and a local node that runs `script`. `more` follows the node's table.
pub fn unjudged(tasks: &str, slots: usize, script: &str, more: &str) -> Workspace {
    Workspace::new(tasks, &format!("{NO_JUDGE}{}{more}", node(slots, script)))
}

#[test]
fn no_more_run_at_once_than_there_are_slots_and_never_two_on_one_target() {
    let tasks = "- [ ] T001 A target:db\n- [ ] T002 B target:db\n- [ ] T003 C\n- [ ] T004 D\n";
    let workspace = unjudged(tasks, 2, UNTIL_RELEASED, "");
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(2);
    assert_eq!(workspace.runs(), ["T001 running", "T003 running"]);
    assert_eq!(
        [workspace.reason("T002"), workspace.reason("T004")],
        [
            "T001 has the same target",
            "ready, and waiting for a free slot"
        ]
    );
    workspace.release();
    wait_until("all are ticked", || {
        workspace.read("tasks.md").matches("[x]").count() == 4
    });
}

#[test]
fn task_text_reaches_the_worker_unchanged_and_is_never_executed() {
    let notes = "`touch pwned` $(touch pwned) '; touch pwned; ' \"$HOME\" \\n 한글\n".repeat(2_000);
    let tasks = format!(
        "- [ ] T001 Run $(touch pwned)\n{}",
        notes
            .lines()
            .map(|line| format!("  {line}\n"))
            .collect::<String>()
    );
    let workspace = unjudged(&tasks, 1, "", "");
    workspace.once();
    assert_has(
        workspace.prompt("r1"),
        &format!("Run $(touch pwned)\n{notes}"),
    );
    assert!(!workspace.path("pwned").exists());
}

#[test]
fn failure_is_a_lasting_state_with_one_budget_and_each_retry_is_told_of_the_last() {
    let workspace = unjudged(
        "- [ ] T001 Flaky\n",
        1,
        "echo \"no SDK in $AUTOPILOT_RUN_ID\"; exit 4",
        "[retry]\nbackoff = '10ms'\n",
    );
    workspace.once();
    workspace.once();
    assert_eq!(workspace.runs(), ["T001 failed"; 3]);
    assert_has(
        workspace.line("[?] T001"),
        "needs you: failed after 3 attempts; the worker exited 4: no SDK in r3)",
    );
    assert_has(workspace.prompt("r3"), "> no SDK in r2");

    // An editor saves its old buffer, without our note.
    workspace.write("tasks.md", "- [ ] T001 Flaky\n");
    assert_has(workspace.once(), "failed after 3 attempts");
    assert_eq!(workspace.json(&["inbox"])["items"][0]["kind"], "failure");
    assert_eq!(workspace.output(&["retry", "T001"]).status.code(), Some(1));
    assert_eq!(workspace.runs().len(), 6);
}

#[test]
fn a_backoff_and_the_attempts_spent_survive_a_restart() {
    let workspace = unjudged(
        "- [ ] T001 Flaky\n",
        1,
        "exit 1",
        "[retry]\nattempts = 2\nbackoff = '5m'\n",
    );
    workspace.once();
    assert_has(workspace.once(), "attempt 2 of 2 follows at");
    assert_eq!(workspace.started().len(), 1);
    workspace.configure(&format!(
        "{NO_JUDGE}{}[retry]\nattempts = 2\nbackoff = '0s'\n",
        node(1, "exit 1")
    ));
    workspace.once();
    assert_has(workspace.line("[?]"), "failed after 2 attempts");
}

#[test]
fn the_deadline_ends_the_whole_tree_even_with_no_daemon() {
    let script = "(while :; do echo tick >>ticks; sleep 0.05; done) & wait";
    let workspace = unjudged(
        "- [ ] T001 Runaway\n",
        1,
        script,
        "timeout = '2s'\n[retry]\nattempts = 1\n",
    );
    let daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    drop(daemon);
    // Every process of the run holds its output open, and with it this lock.
    let output = std::fs::File::open(workspace.state().unwrap().join("runs/r1/output")).unwrap();
    wait_until("the tree has ended", || output.try_lock_shared().is_ok());
    workspace.once();
    assert_has(workspace.line("[?] T001"), "passed its deadline");
}

#[test]
fn only_the_check_writes_the_tick_and_its_output_reaches_the_rework() {
    let worker = "sed 's/\\[~\\]/[x]/' tasks.md >ticked && mv ticked tasks.md";
    let verify = "[verify]\ncommand = ['sh', '-c', 'echo 2 tests fail; test -e fixed']\n";
    let workspace = unjudged(
        "- [ ] T001 Build\n- [ ] T002 Ship after:T001\n",
        1,
        worker,
        verify,
    );
    workspace.once();
    let types = column(&workspace.json(&["runs"])["runs"], &["type"]);
    assert_eq!(
        types,
        ["work", "check", "rework", "check", "rework", "check"]
    );
    assert_has(
        workspace.line("[?] T001"),
        "the check exited 1: 2 tests fail",
    );
    assert_has(workspace.prompt("r3"), "step `work`: finished");
    assert_has(workspace.prompt("r3"), "> 2 tests fail");

    workspace.write("fixed", "");
    workspace.replace("[?]", "[ ]");
    workspace.once();
    assert_eq!(
        workspace.read("tasks.md"),
        "- [x] T001 Build\n- [x] T002 Ship after:T001\n"
    );
}

#[test]
fn each_outcome_that_a_worker_reports_has_its_marker() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n";
    let workspace = unjudged(
        tasks,
        3,
        "cp $AUTOPILOT_TASK_ID.json \"$AUTOPILOT_RESULT\"",
        "[retry]\nattempts = 1\n",
    );
    workspace.write(
        "T001.json",
        r#"{"outcome": "already_done", "summary": "merged last week"}"#,
    );
    workspace.write(
        "T002.json",
        r#"{"outcome": "needs_input", "summary": "Which bucket?"}"#,
    );
    workspace.write("T003.json", "Done!");
    workspace.once();
    workspace.once();
    assert_has(workspace.line("[x] T001"), "merged last week");
    assert_has(workspace.line("[?] T002"), "its worker asks: Which bucket?");
    assert_has(workspace.line("[?] T003"), "the result file can't be read");
    assert_eq!(workspace.started().len(), 3);
}

#[test]
fn someone_elses_task_in_progress_is_taken_over_only_when_abandoned() {
    let workspace = unjudged("- [~] T001 Begun\n- [~] T002 Claimed (@mina)\n", 1, "", "");
    assert_has(workspace.once(), "someone is at work on it");
    workspace.configure(&format!("{NO_JUDGE}steal_after = '0s'\n{}", node(1, "")));
    workspace.once();
    assert_eq!(workspace.started(), ["T001"]);
    assert_has(workspace.prompt("r1"), "Look for the work already done");
}

#[test]
fn a_parent_runs_after_its_subtasks_and_is_told_not_to_repeat_them() {
    let workspace = unjudged(
        "- [ ] T001 Move the database\n  - [ ] T002 Take a backup\n",
        2,
        "",
        "",
    );
    workspace.once();
    assert_eq!(workspace.started(), ["T002", "T001"]);
    assert_has(
        workspace.prompt("r2"),
        "Do not repeat them; do only what remains, if anything does:\n> Take a backup",
    );
}

#[test]
fn a_cancelled_marker_or_the_cancel_command_stops_a_run() {
    let workspace = unjudged(
        "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n",
        3,
        UNTIL_RELEASED,
        "",
    );
    let daemon = workspace.daemon();
    workspace.wait_for_starts(3);
    workspace.replace("[~] T001", "[-] T001");
    workspace.run(&["cancel", "r2"]);
    workspace.wait_for_line("needs you: you cancelled it");
    wait_until("both have stopped", || {
        workspace.runs() == ["T001 cancelled", "T002 cancelled", "T003 running"]
    });
    assert!(daemon.terminate());

    workspace.run(&["cancel", "T003"]);
    assert_eq!(workspace.line("T001"), "- [-] T001 A");
    assert_has(workspace.line("T003"), "[?]");
}
