//! Work that conflicts with other work, or fails the check with it, goes back to its worker.

use super::{NEXT, OWN_FILE, project};
use crate::{support::assert_has, worktrees::branch};

/// Appends a line, or resolves a conflict by keeping both sides, with no git command.
const APPEND_OR_RESOLVE: &str = "if grep -q '^<<<<<<<' shared.txt; \
    then grep -v '^[<=>|]' shared.txt >new; mv new shared.txt; \
    else echo $AUTOPILOT_TASK_ID >>shared.txt; fi";

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn five_branches_that_conflict_each_go_back_once_and_then_all_fit() {
    let tasks: String = (1..=5)
        .map(|number| format!("- [ ] T00{number} Line {number}\n"))
        .collect();
    let workspace = project(&tasks, 5, APPEND_OR_RESOLVE, "true");
    workspace.once();
    let shared = workspace.file_on(NEXT, "shared.txt");
    assert_eq!(
        sorted_lines(&shared),
        ["T001", "T002", "T003", "T004", "T005", "first"]
    );
    assert_eq!(workspace.started().len(), 9);
    let prompt = workspace.last_prompt();
    assert_has(&prompt, "It does not fit with other work");
    assert_has(&prompt, "## Conflicts");
    assert_has(&prompt, "> shared.txt");
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.markers(), "xxxxx");
}

#[test]
fn work_that_conflicts_with_a_new_commit_of_the_main_branch_is_fitted_to_that() {
    let workspace = project("- [ ] T001 A\n", 1, APPEND_OR_RESOLVE, "true");
    workspace.once();
    workspace.commit_file("shared.txt", "first\nmine\n");
    assert_has(
        workspace.once(),
        "it conflicts with the main branch in shared.txt",
    );
    assert_eq!(
        sorted_lines(&workspace.file_on(NEXT, "shared.txt")),
        ["T001", "first", "mine"]
    );
    assert_has(workspace.line("T001"), "1 file, +1 -0");
}

#[test]
fn a_file_that_one_side_deleted_needs_no_git_command_either() {
    let work = "grep -q T001 shared.txt || echo T001 >>shared.txt";
    let workspace = project("- [ ] T001 A\n", 1, work, "true");
    workspace.once();
    workspace.git(&["rm", "-q", "shared.txt"]);
    workspace.git(&["commit", "-m", "Not needed"]);
    workspace.once();
    assert_has(
        workspace.last_prompt(),
        "> shared.txt (one side has deleted",
    );
    assert_eq!(workspace.file_on(NEXT, "shared.txt"), "first\nT001\n");
}

#[test]
fn a_pair_that_fails_only_together_is_found_and_the_later_depends_on_just_the_other() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n- [ ] T004 D\n- [ ] T005 E\n";
    let work = format!("{OWN_FILE}; [ ! -e T002.txt ] || [ ! -e T004.txt ] || touch adapter");
    let check = "if [ -e T002.txt ] && [ -e T004.txt ] && [ ! -e adapter ]; then \
        echo 'Error: B and D clash'; exit 1; fi";
    let workspace = project(tasks, 1, &work, check);
    workspace.once();
    assert_eq!(
        workspace.tasks_on(NEXT),
        ["T001", "T002", "T003", "T004", "T005"]
    );
    assert_eq!(workspace.started().len(), 6);
    assert_eq!(
        workspace.tasks_on(&branch(&workspace, "T004")),
        ["T002", "T004"]
    );
    let runs = workspace.json(&["runs", "T004"]);
    let prompt = workspace.prompt(runs["runs"][2]["id"].as_str().unwrap());
    assert_has(&prompt, "> Error: B and D clash");
    assert_has(&prompt, "> T002 B");
    workspace.run(&["merge", "T004"]);
    assert_eq!(workspace.markers(), "?x?x?");
}

#[test]
fn work_that_never_fits_waits_for_a_person_and_holds_up_only_what_builds_on_it() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n";
    let check = "! { [ -e T001.txt ] && [ -e T002.txt ]; }";
    let workspace = project(tasks, 1, OWN_FILE, check);
    workspace.once();
    workspace.append("tasks.md", "- [ ] T004 D after:T002\n");
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T003"]);
    assert_has(workspace.reason("T002"), "failed after 3 attempts");
    assert_eq!(workspace.reason("T004"), "it comes after T002");
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.markers(), "x?x ");
}

#[test]
fn work_goes_back_only_twice() {
    let workspace = project("- [ ] T001 A\n", 1, "echo T001 >shared.txt", "true");
    for round in 1..=3 {
        workspace.once();
        workspace.commit_file("shared.txt", &format!("mine {round}\n"));
    }
    workspace.once();
    assert_eq!(workspace.started().len(), 3);
    assert_has(
        workspace.reason("T001"),
        "its worker has had it back 2 times",
    );
    assert_eq!(workspace.commit_id(NEXT), workspace.commit_id("main"));
    assert_has(
        workspace.error(&["merge", "T001"]),
        "it conflicts with the main branch",
    );
}

#[test]
fn a_combined_check_that_fails_once_and_then_passes_is_called_flaky_and_blames_no_one() {
    let check = "[ ! -e T001.txt ] || [ ! -e T002.txt ] || ! mkdir \"$HOME/failed\"";
    let workspace = project("- [ ] T001 A\n- [ ] T002 B\n", 1, OWN_FILE, check);
    assert_has(workspace.once(), "the check is flaky");
    assert_eq!(workspace.started().len(), 2);
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002"]);
}
