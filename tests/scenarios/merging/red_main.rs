//! A check that fails without a job's work is not that job's fault.

use super::{NEXT, OWN_FILE, project};
use crate::support::{Workspace, assert_has, wait_until};

const FAILS_WHILE_BROKEN: &str =
    "if [ -e broken ]; then echo \"Error: broken in $PWD\"; echo 'Node.js v20.20.2'; exit 1; fi";

fn red(tasks: &str, slots: usize, work: &str) -> Workspace {
    let workspace = project(tasks, slots, work, FAILS_WHILE_BROKEN);
    workspace.commit_file("broken", "");
    workspace
}

#[test]
fn no_agent_is_run_twice_and_the_night_goes_on_when_the_main_branch_is_mended() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n";
    let workspace = red(tasks, 3, OWN_FILE);
    workspace.once();
    workspace.append("tasks.md", "- [ ] T004 D\n");
    // One check for each job, and one on the base that they share.
    assert_eq!((workspace.started().len(), workspace.checks()), (3, 4));
    for id in ["T001", "T004"] {
        assert_has(workspace.reason(id), "the branch main fails its check");
    }

    let _daemon = workspace.daemon();
    workspace.git(&["rm", "-q", "broken"]);
    workspace.git(&["commit", "-m", "Mend it"]);
    wait_until("all four are finished", || workspace.markers() == "????");
    wait_until("all four are together", || {
        let files = workspace.git_command(&["ls-tree", NEXT]).output().unwrap();
        String::from_utf8_lossy(&files.stdout)
            .matches("\tT0")
            .count()
            == 4
    });
    assert_eq!(workspace.started().len(), 4);
}

#[test]
fn a_task_that_is_meant_to_mend_it_runs_and_the_others_build_on_that() {
    let work = format!("{OWN_FILE}; [ $AUTOPILOT_TASK_ID != T003 ] || rm broken");
    let workspace = red("- [ ] T001 A\n", 1, &work);
    workspace.once();
    workspace.append("tasks.md", "- [ ] T002 B\n- [ ] T003 깨진 빌드 고치기\n");
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T003", "T002"]);
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002", "T003"]);
    workspace.run(&["merge", "T001"]);
    assert_eq!(workspace.markers(), "x?x");
}

#[test]
fn work_that_changes_how_the_check_fails_gets_its_attempts() {
    let check = "[ -e app ] || { echo 'Error: no app'; exit 1; }; \
        grep -q works app || { echo 'Error: a typo'; exit 1; }";
    let work = "if [ -e app ]; then echo works >app; else echo wroks >app; fi";
    let workspace = project("- [ ] T001 Make the app\n", 1, work, check);
    workspace.once();
    assert_eq!(workspace.file_on(NEXT, "app"), "works\n");
}

#[test]
fn a_failure_of_its_own_goes_back_to_the_worker_and_its_base_is_checked_only_once() {
    let workspace = project("- [ ] T001 A\n", 1, "touch broken", FAILS_WHILE_BROKEN);
    workspace.once();
    assert_has(workspace.reason("T001"), "failed after 3 attempts");
    assert_eq!(workspace.checks(), 4);
}

#[test]
fn a_retry_starts_from_the_current_main_branch() {
    let work = format!("{OWN_FILE}; test -e needed");
    let workspace = project("- [ ] T001 A\n", 1, &work, "true");
    workspace.once();
    workspace.commit_file("needed", "");
    workspace.run(&["retry", "T001"]);
    assert_eq!(workspace.tasks_on(NEXT), ["T001"]);
    assert_has(workspace.line("T001"), "1 file, +1 -0");
}
