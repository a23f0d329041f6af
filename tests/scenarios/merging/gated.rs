//! The gate reads finished work again before anything is built on it or merged.

use super::{NEXT, OWN_FILE, chain, project_with};
use crate::support::{Workspace, assert_has, judge::StandIn, wait_until};

pub(super) const DECISION: &str =
    "# Scope\n\nWe will have no first step at all, whatever the plan says.\n";

pub(super) fn judged(tasks: &str, work: &str, more: &str) -> (Workspace, StandIn) {
    let judge = StandIn::new(&[("Step 1", "no first step", "superseded")]);
    let config = format!("{more}{}", judge.config());
    (project_with(tasks, 1, work, "true", &config), judge)
}

#[test]
fn a_decision_at_midnight_takes_the_work_out_and_nothing_more_is_built_on_it() {
    let work = format!(
        "{OWN_FILE}; [ $AUTOPILOT_TASK_ID != T002 ] || until [ -e ~/go ]; do sleep 0.05; done"
    );
    let (workspace, _judge) = judged(&chain(3), &work, "");
    let daemon = workspace.daemon();
    daemon.wait_for("autopilot/next has the work of T001");
    workspace.wait_for_starts(2);
    workspace.write("decision-log/scope.md", DECISION);
    wait_until("the work is out", || workspace.tasks_on(NEXT).is_empty());
    workspace.write("../home/go", "");
    workspace.wait_for_line("[?] T002");
    assert_has(
        workspace.reason("T002"),
        "it builds on T001, which is not ready",
    );
    assert!(daemon.terminate());
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T002"]);
    assert!(workspace.tasks_on(NEXT).is_empty());
}

#[test]
fn a_merge_asks_the_judge_about_a_decision_that_no_daemon_has_seen() {
    let (workspace, _judge) = judged(&chain(2), OWN_FILE, "");
    workspace.once();
    workspace.write("decision-log/scope.md", DECISION);
    assert_has(
        workspace.error(&["merge", "--all"]),
        "T001: the gate doubts it",
    );
    assert_has(workspace.error(&["merge", "T002"]), "it builds on T001");
    assert!(workspace.tasks_on("main").is_empty());
}

#[test]
fn nothing_is_merged_or_built_on_while_no_judge_can_read_a_new_decision() {
    let (workspace, judge) = judged(&chain(1), OWN_FILE, "");
    workspace.once();
    drop(judge);
    workspace.write("decision-log/scope.md", DECISION);
    workspace.append("config/autopilot.toml", "[git]\nmerge = 'auto'\n");
    workspace.once();
    assert_has(
        workspace.error(&["merge", "--all"]),
        "the gate has no verdict on T001",
    );
    assert!(workspace.tasks_on("main").is_empty());
}
