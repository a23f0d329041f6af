//! Tasks go on from finished work that is not merged, and `autopilot/next` has all of it.

use super::{NEXT, OWN_FILE, chain, project, project_with};
use crate::{
    support::{assert_has, wait_until},
    worktrees::branch,
};

const APPEND: &str = "echo $AUTOPILOT_TASK_ID >>shared.txt";

#[test]
fn a_chain_of_twelve_is_finished_in_one_night_and_merged_by_one_command() {
    let workspace = project(&chain(12), 2, APPEND, "true");
    let main = workspace.commit_id("main");
    workspace.once();
    let steps: String = (1..=12).map(|number| format!("T{number:03}\n")).collect();
    assert_eq!(
        workspace.file_on(NEXT, "shared.txt"),
        format!("first\n{steps}")
    );
    assert_eq!(workspace.markers(), "?".repeat(12));
    assert_eq!(workspace.commit_id("main"), main);
    assert_eq!(workspace.git(&["status", "--short"]), " M tasks.md\n");
    assert_has(workspace.line("T012"), "1 commit, 1 file, +1 -0");

    let next = workspace.commit_id(NEXT);
    assert_has(workspace.run(&["merge", "--all"]), "merged 12 tasks");
    assert_eq!(workspace.markers(), "x".repeat(12));
    assert_eq!(workspace.commit_id("main"), next);
    assert_eq!(workspace.read("shared.txt"), format!("first\n{steps}"));
    // Each tree was checked in its own job, and so never again.
    assert_eq!(workspace.checks(), 12);
    let subjects = workspace.git(&["log", "--first-parent", "--format=%s", "-2"]);
    assert_eq!(
        subjects,
        "Merge T012: Step 12 after:T011\nMerge T011: Step 11 after:T010\n"
    );
    workspace.once();
    assert_eq!(
        workspace.git(&["branch", "--format=%(refname:short)"]),
        "autopilot/next\nmain\n"
    );
}

#[test]
fn work_that_is_independent_is_checked_together_at_most_once_for_each_job() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n- [ ] T004 D after:T001 after:T003\n";
    let workspace = project(tasks, 3, OWN_FILE, "true");
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002", "T003", "T004"]);
    assert_eq!(
        workspace.tasks_on(&branch(&workspace, "T004")),
        ["T001", "T003", "T004"]
    );
    assert_has(workspace.line("T004 D"), "1 commit, 1 file");
    let checks = workspace.checks();
    assert!((5..=8).contains(&checks), "{checks}");
    workspace.once();
    assert_eq!(workspace.checks(), checks);
}

#[test]
fn the_branch_follows_the_main_branch_and_may_be_merged_by_hand() {
    let workspace = project(&chain(2), 1, OWN_FILE, "true");
    workspace.once();
    let _daemon = workspace.daemon();
    workspace.commit_file("mine.txt", "mine\n");
    wait_until("the branch has the commit", || {
        workspace.git(&["ls-tree", NEXT]).contains("mine.txt")
    });
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002"]);
    assert_eq!(workspace.checks(), 3);
    workspace.git(&["merge", NEXT]);
    wait_until("both are ticked", || workspace.markers() == "xx");
}

#[test]
fn a_parent_that_adds_nothing_is_ticked_only_with_its_subtasks() {
    let tasks = "- [ ] T001 All\n  - [ ] T002 One\n  - [ ] T003 Other\n";
    let work = format!("[ $AUTOPILOT_TASK_ID = T001 ] || {OWN_FILE}");
    let workspace = project(tasks, 2, &work, "true");
    workspace.once();
    assert_eq!(workspace.markers(), "???");
    assert_has(workspace.reason("T001"), "it changed nothing");

    workspace.run(&["reject", "T002", "--reason", "Once more"]);
    workspace.once();
    assert_eq!(workspace.started().len(), 4);
    workspace.run(&["merge", "T001"]);
    assert_eq!(workspace.markers(), "xxx");
    assert_eq!(workspace.tasks_on("main"), ["T002", "T003"]);
}

#[test]
fn a_task_on_a_node_without_worktrees_waits_for_the_merge() {
    let tasks = "- [ ] T001 Build node:here\n- [ ] T002 Ship node:plain after:T001\n";
    let plain = "[[node]]\nname = 'plain'\ncommand = ['test', '-e', 'T001.txt']\n";
    let workspace = project_with(tasks, 1, OWN_FILE, "true", plain);
    workspace.once();
    assert_has(workspace.reason("T002"), "T001, which must be merged first");
    workspace.run(&["merge", "T001"]);
    workspace.once();
    assert_eq!(workspace.markers(), "xx");
}

#[test]
fn a_chain_survives_an_amend_of_the_main_branch_without_any_rework() {
    let workspace = project(&chain(3), 1, APPEND, "true");
    workspace.commit_file("key.txt", "secret\n");
    let old_main = workspace.commit_id("main");
    workspace.once();
    workspace.write("key.txt", "gone\n");
    workspace.git(&["commit", "--amend", "--no-edit", "key.txt"]);
    workspace.append("tasks.md", "- [ ] T004 Step 4 after:T003\n");
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T002", "T003", "T004"]);
    workspace.run(&["merge", "--all"]);
    assert_eq!(
        workspace.read("shared.txt"),
        "first\nT001\nT002\nT003\nT004\n"
    );
    assert!(!workspace.git(&["rev-list", "main"]).contains(&old_main));
}

#[test]
fn a_chain_goes_on_after_its_first_step_was_squashed() {
    let workspace = project(&chain(2), 1, APPEND, "true");
    workspace.once();
    workspace.git(&["merge", "--squash", &branch(&workspace, "T001")]);
    workspace.git(&["commit", "-m", "Squashed"]);
    workspace.append("tasks.md", "- [ ] T003 Step 3 after:T002\n");
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T002", "T003"]);
    assert_eq!(
        workspace.file_on(NEXT, "shared.txt"),
        "first\nT001\nT002\nT003\n"
    );
    assert_has(workspace.line("T003 Step"), "1 file, +1 -0");
}

#[test]
fn the_branch_is_left_alone_while_it_is_checked_out_and_a_commit_on_it_is_kept() {
    let workspace = project("- [ ] T001 A\n- [ ] T002 B\n", 1, OWN_FILE, "true");
    workspace.once();
    workspace.git(&["switch", NEXT]);
    workspace.commit_file("note.txt", "mine\n");
    let mine = workspace.commit_id("HEAD");
    workspace.run(&["close", "T002"]);
    workspace.once();
    assert_eq!(workspace.commit_id("HEAD"), mine);
    assert_has(
        workspace.run(&["status"]),
        "autopilot/next is checked out in",
    );
    workspace.git(&["switch", "main"]);
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T001"]);
    assert_has(
        workspace.git(&["for-each-ref", "--points-at", &mine]),
        "refs/autopilot/moved/next/",
    );
}

#[test]
fn with_push_the_branch_is_pushed_and_dropped_work_leaves_the_remote_too() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n";
    let workspace =
        project_with(tasks, 1, OWN_FILE, "true", "[git]\npush = 'origin'\n").published();
    let pushed = || workspace.git(&["-C", "../hub", "rev-parse", NEXT]);
    workspace.once();
    assert_eq!(workspace.tasks_on(pushed().trim()), ["T001", "T002"]);
    workspace.run(&["close", "T001"]);
    workspace.once();
    assert_eq!(workspace.tasks_on(pushed().trim()), ["T002"]);
}

#[test]
fn a_chain_may_be_merged_by_hand_by_its_last_branch() {
    let workspace = project(&chain(3), 1, APPEND, "true");
    workspace.once();
    workspace.git(&["merge", &branch(&workspace, "T003")]);
    workspace.once();
    assert_eq!(workspace.markers(), "xxx");
}

#[test]
fn a_squash_of_the_whole_night_ticks_every_step() {
    let workspace = project(&chain(3), 1, "echo $AUTOPILOT_TASK_ID >shared.txt", "true");
    workspace.once();
    workspace.git(&["merge", "--squash", NEXT]);
    workspace.git(&["commit", "-m", "The night's work"]);
    workspace.once();
    assert_eq!(workspace.markers(), "xxx");
    assert_eq!(workspace.started().len(), 3);
    assert_eq!(workspace.git(&["branch", "--list", "autopilot/T*"]), "");
}

#[test]
fn a_step_that_undoes_the_one_before_is_not_taken_for_merged() {
    let workspace = project(&chain(2), 1, "rm flag || echo on >flag", "true");
    workspace.once();
    assert_eq!(workspace.markers(), "??");
    workspace.run(&["merge", "--all"]);
    workspace.once();
    assert_eq!(workspace.markers(), "xx");
    assert!(!workspace.path("flag").exists());
}
