//! `merge = "auto"`.

use super::{NEXT, OWN_FILE, chain, project_with, two_repositories};
use crate::support::{NO_JUDGE, Workspace, assert_has};

const AUTO: &str = "[git]\nmerge = 'auto'\n";

#[test]
fn work_that_passes_is_merged_and_ticked_without_asking() {
    let tasks = format!("{}- [ ] T004 Apart\n", chain(3));
    let workspace = project_with(&tasks, 2, OWN_FILE, "true", AUTO);
    workspace.once();
    assert_eq!(workspace.markers(), "xxxx");
    assert_eq!(workspace.tasks_on("main"), ["T001", "T002", "T003", "T004"]);
    assert_eq!(workspace.git(&["status", "--short"]), " M tasks.md\n");
}

#[test]
fn a_change_to_the_config_or_to_the_checks_script_waits_and_holds_up_only_what_builds_on_it() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n- [ ] T004 D after:T001\n";
    let work = format!(
        "{OWN_FILE}; case $AUTOPILOT_TASK_ID in T001) echo '# x' >>check.sh ;; \
         T002) echo '# x' >>config/autopilot.toml ;; esac"
    );
    let workspace = project_with(tasks, 1, &work, "true\n", AUTO);
    workspace.once();
    assert_eq!(workspace.markers(), "??x?");
    assert_eq!(workspace.tasks_on("main"), ["T003"]);
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002", "T003", "T004"]);
}

#[test]
fn a_reverted_task_is_not_merged_again() {
    let workspace = project_with("- [ ] T001 A\n", 1, OWN_FILE, "true", AUTO);
    workspace.once();
    workspace.git(&["revert", "--no-edit", "-m", "1", "main"]);
    workspace.once();
    assert_eq!(workspace.markers(), "?");
    assert!(workspace.tasks_on("main").is_empty());
}

#[test]
fn a_file_in_the_way_is_named_and_the_merge_follows_once_it_is_gone() {
    let workspace = project_with("- [ ] T001 A\n", 1, OWN_FILE, "true", AUTO);
    workspace.write("T001.txt", "mine\n");
    workspace.once();
    for view in [&["status"][..], &["why", "T001"], &["inbox"]] {
        assert_has(workspace.run(view), "changes to T001.txt are in the way");
    }
    std::fs::remove_file(workspace.path("T001.txt")).unwrap();
    workspace.once();
    assert_eq!(workspace.markers(), "x");
}

#[test]
fn work_waits_for_its_prerequisite_in_another_repository_and_holds_up_no_other() {
    let workspace = two_repositories("- [ ] T003 C project:api\n", AUTO);
    workspace.write("T001.txt", "mine\n");
    workspace.once();
    assert_eq!(workspace.markers(), "??x");
    assert!(!workspace.path("../api/T002.txt").exists());
    std::fs::remove_file(workspace.path("T001.txt")).unwrap();
    workspace.once();
    assert_eq!(workspace.markers(), "xxx");
}

#[test]
fn it_needs_a_check() {
    let workspace = Workspace::new("- [ ] T001 A\n", &format!("{NO_JUDGE}{AUTO}"));
    assert_has(
        workspace.error(&["scan"]),
        "autopilot.toml:5: `merge = \"auto\"` needs a check",
    );
}
