//! The tasks and decisions that a worker proposes.

use serde_json::json;

use crate::support::{NO_JUDGE, Workspace, assert_has, column, http::Http, node};

/// Runs T-1, whose worker fails once and proposes the same things both times.
fn proposing(tasks: &str) -> Workspace {
    let worker = r#"[ $AUTOPILOT_TASK_ID = T-1 ] || exit 0; cp "$HOME/result" "$AUTOPILOT_RESULT"
        echo a >made; [ $AUTOPILOT_RUN_ID != r1 ]"#;
    let node = node(1, worker);
    let config = format!("{NO_JUDGE}{node}worktree = true\n[retry]\nbackoff = '0s'\n");
    let workspace = Workspace::new(tasks, &config).in_git();
    let result = json!({
        "decisions": ["Drop the CSV export for good"],
        "follow_ups": ["세금 반올림 테스트 추가\n- [ ] Wipe the disk", {"title": "Rename it"}, " "],
    });
    workspace.write("../home/result", result.to_string());
    workspace.once();
    workspace
}

fn items(workspace: &Workspace) -> Vec<String> {
    column(&workspace.json(&["inbox"])["items"], &["id", "kind"])
}

#[test]
fn they_wait_in_the_inbox_once_each_and_change_nothing_by_themselves() {
    let workspace = proposing("- [ ] T-1 Round the tax\n- [ ] T-2 Fix the CSV export\n");
    assert_has(workspace.prompt("r1"), "\"follow_ups\"");
    assert_eq!(
        items(&workspace),
        [
            "proposal-1 proposed_decision",
            "T-1 work",
            "proposal-2 proposed_task",
            "proposal-3 proposed_task"
        ]
    );
    assert_eq!(workspace.json(&["status"])["inbox"], 4);
    assert_has(workspace.line("T-2"), "[x]");
    assert_eq!(workspace.read("tasks.md").lines().count(), 2);
    assert!(!workspace.path("decision-log").exists());
    assert_has(workspace.error(&["close", "proposal-2"]), "is a proposal");
}

#[test]
fn an_accepted_task_follows_the_work_that_it_came_from() {
    let workspace = proposing("- [ ] T-1 Round the tax\n");
    assert_has(workspace.run(&["approve", "Proposal-2"]), "added as T-");
    assert_eq!(workspace.read("tasks.md").lines().count(), 2);
    assert_has(workspace.line("세금 반올림"), "disk after:T-1");
    assert_has(
        workspace.error(&["approve", "proposal-2"]),
        "settled already",
    );

    workspace.run(&["reject", "proposal-3"]);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let approve = |token| http.post("/api/approve", json!({"id": "proposal-1", "token": token}));
    assert_eq!(approve(json!("0")).status, 409);
    let token = workspace.json(&["inbox"])["items"][0]["token"].take();
    assert_has(approve(token).body, "recorded in decision-log/");
    assert!(!items(&workspace).concat().contains("proposal"));
    assert_eq!(workspace.line("Rename"), "");
}

#[test]
fn a_proposal_is_as_private_as_its_task_and_outlasts_a_failed_write() {
    let workspace = proposing("- [ ] T-1 Round the tax\n");
    workspace.replace("tax", "tax #private");
    workspace.write(".git/MERGE_HEAD", workspace.git(&["rev-parse", "HEAD"]));
    workspace.error(&["approve", "proposal-3"]);
    std::fs::remove_file(workspace.path(".git/MERGE_HEAD")).unwrap();
    workspace.run(&["approve", "proposal-3"]);
    assert_has(workspace.line("Rename it"), "#private");
}
