//! `merge` and `diff`.

use super::{API, NEXT, OWN_FILE, chain, project, two_repositories};
use crate::support::assert_has;

const THREE: &str = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n";

#[test]
fn a_task_is_merged_with_what_it_builds_on_and_the_diff_shows_just_that() {
    let workspace = project(
        &format!("{}- [ ] T004 Apart\n", chain(3)),
        1,
        OWN_FILE,
        "true",
    );
    workspace.once();
    let files = |arguments: &[&str]| {
        let diff = workspace.run(arguments);
        let added = diff.lines().filter_map(|line| line.strip_prefix("+++ b/"));
        added.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(files(&["diff"]), "T001.txt T002.txt T003.txt T004.txt");
    assert_eq!(files(&["diff", "T002"]), "T001.txt T002.txt");
    assert_eq!(files(&["diff", "T002", "--own"]), "T002.txt");
    assert_eq!(
        workspace.json(&["merge", "T002"])["tasks"],
        serde_json::json!(["T001", "T002"])
    );
    assert_eq!(workspace.markers(), "xx??");
    assert_eq!(workspace.tasks_on("main"), ["T001", "T002"]);
    assert_has(
        workspace.error(&["merge", "T002"]),
        "T002 has no finished work",
    );
}

#[test]
fn a_tree_that_no_one_has_checked_is_checked_first() {
    let check = "if [ -e T001.txt ] && [ -e T003.txt ] && [ ! -e T002.txt ]; then \
        echo 'Error: B is missing'; exit 1; fi";
    let workspace = project(THREE, 1, OWN_FILE, check);
    workspace.once();
    let main = workspace.commit_id("main");
    assert_has(
        workspace.error(&["merge", "T001", "T003"]),
        "fails the check: Error: B is missing",
    );
    assert_eq!(
        (workspace.commit_id("main"), workspace.markers()),
        (main, "???".into())
    );
    let checks = workspace.checks();
    workspace.run(&["merge", "T002", "T003"]);
    assert_eq!(
        (workspace.checks(), workspace.markers()),
        (checks + 1, "?xx".into())
    );
}

#[test]
fn uncommitted_changes_are_kept_and_those_in_the_way_are_named() {
    let work = format!("{OWN_FILE}; [ $AUTOPILOT_TASK_ID != T002 ] || echo more >>shared.txt");
    let workspace = project(THREE, 1, &work, "true");
    workspace.once();
    workspace.write("shared.txt", "mine\n");
    workspace.write("T003.txt", "mine too\n");
    workspace.write("staged.txt", "staged\n");
    workspace.git(&["add", "staged.txt"]);
    let before = (
        workspace.commit_id("main"),
        workspace.git(&["status", "--short"]),
    );
    assert_has(
        workspace.error(&["merge", "--all"]),
        "changes to T003.txt, shared.txt are in the way",
    );
    assert_eq!(
        (
            workspace.commit_id("main"),
            workspace.git(&["status", "--short"])
        ),
        before
    );

    workspace.run(&["merge", "T001"]);
    assert_eq!(workspace.git(&["status", "--short"]), before.1);
    assert_eq!(workspace.read("shared.txt"), "mine\n");
    assert_eq!(workspace.markers(), "x??");
}

#[test]
fn the_main_branch_is_moved_even_while_another_is_checked_out() {
    let workspace = project(THREE, 1, OWN_FILE, "true");
    workspace.once();
    workspace.git(&["switch", "-c", "side"]);
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.tasks_on("main"), ["T001", "T002", "T003"]);
    assert!(!workspace.path("T001.txt").exists());
    assert_eq!(workspace.markers(), "xxx");
}

#[test]
fn a_revert_undoes_one_task_which_is_then_held_until_it_is_named() {
    let workspace = project(THREE, 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["merge", "--all"]);
    workspace.once();
    workspace.git(&["revert", "--no-edit", "-m", "1", "main^"]);
    workspace.once();
    assert_eq!(workspace.markers(), "x?x");
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T003"]);
    assert_has(workspace.error(&["merge", "--all"]), "you undid its merge");
    workspace.run(&["merge", "T002"]);
    workspace.once();
    assert_eq!(workspace.markers(), "xxx");
    assert_eq!(workspace.tasks_on("main"), ["T001", "T002", "T003"]);
    assert_eq!(workspace.started().len(), 3);
}

#[test]
fn a_reset_reopens_the_whole_chain_and_keep_puts_it_back_in_the_queue() {
    let workspace = project(&chain(2), 1, OWN_FILE, "true");
    let main = workspace.commit_id("main");
    workspace.once();
    workspace.run(&["merge", "--all"]);
    workspace.git(&["reset", "--keep", &main]);
    workspace.once();
    assert_eq!(workspace.markers(), "??");
    assert_eq!(workspace.commit_id(NEXT), main);
    workspace.run(&["keep", "T001", "T002"]);
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002"]);
}

#[test]
fn approved_work_is_merged_with_the_rest_and_work_that_was_only_ticked_is_not() {
    let workspace = project(THREE, 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["approve", "T001"]);
    workspace.replace("[?] T002", "[x] T002");
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.tasks_on("main"), ["T001", "T003"]);
}

#[test]
fn a_commit_that_a_person_adds_to_a_branch_is_checked_and_merged_with_it() {
    let workspace = project("- [ ] T001 A\n", 1, OWN_FILE, "true");
    workspace.once();
    let tree = crate::worktrees::tree(&workspace);
    std::fs::write(tree.join("T001.txt"), "mended\n").unwrap();
    workspace.git(&["-C", tree.to_str().unwrap(), "commit", "-am", "Mend it"]);
    workspace.run(&["merge", "T001"]);
    assert_eq!(
        (workspace.read("T001.txt").as_str(), workspace.checks()),
        ("mended\n", 2)
    );
}

#[test]
fn our_merges_are_no_records_of_their_own() {
    let workspace = project(&chain(2), 1, OWN_FILE, "true");
    workspace.once();
    let records = || workspace.json(&["status"])["records"].as_u64().unwrap();
    let before = records();
    workspace.run(&["merge", "--all"]);
    assert_eq!(records(), before + 2);
}

#[test]
fn no_repository_moves_unless_all_can_and_the_prerequisite_moves_first() {
    let workspace = two_repositories("", "");
    workspace.once();
    let own = workspace.git(&["rev-parse", "--show-toplevel"]);
    for (file, repository) in [("T001.txt", own.trim()), ("../api/T002.txt", "/api")] {
        workspace.write(file, "mine\n");
        assert_has(
            workspace.error(&["merge", "T002"]),
            &format!("{repository}, your uncommitted changes to T00"),
        );
        assert_eq!(workspace.markers(), "??");
        std::fs::remove_file(workspace.path(file)).unwrap();
    }
    workspace.write("../api/T002.txt/notes", "mine\n");
    assert_has(workspace.error(&["merge", "T002"]), "nothing was merged");
    std::fs::remove_dir_all(workspace.path("../api/T002.txt")).unwrap();
    assert_has(
        workspace.run(&["merge", "T002"]),
        "merged 2 tasks: T001, T002",
    );
}

#[test]
fn a_rebase_of_any_main_branch_must_be_finished_first() {
    let workspace = two_repositories("", "");
    workspace.once();
    let rebase = ["-C", API, "rebase", "--root", "--exec", "false"];
    workspace.git_command(&rebase).output().unwrap();
    assert_has(
        workspace.error(&["merge", "T002"]),
        "/api, a rebase is under way in the checkout; finish or abort it",
    );
    assert!(workspace.tasks_on("main").is_empty());
    workspace.git(&["-C", API, "rebase", "--abort"]);
    workspace.run(&["merge", "T002"]);
    assert_eq!(workspace.markers(), "xx");
}

#[test]
fn work_is_left_out_with_its_prerequisite_in_another_repository() {
    let more = "- [ ] T003 C project:api after:T002\n- [ ] T004 D project:api\n";
    let workspace = two_repositories(more, "");
    workspace.once();
    workspace.commit_file("T001.txt", "mine\n");
    let merged = workspace.run(&["merge", "--all"]);
    assert_has(&merged, "T002 is left out: it builds on T001");
    assert_has(&merged, "T003 is left out: it builds on T002");
    assert_eq!(workspace.markers(), "???x");
    assert!(!workspace.path("../api/T002.txt").exists());
}

#[test]
fn a_main_branch_that_fails_its_check_is_named_as_the_cause() {
    let check = "if [ -e broken ]; then echo 'Error: it is broken'; exit 1; fi";
    let workspace = project("- [ ] T001 A\n", 1, OWN_FILE, check);
    workspace.once();
    workspace.commit_file("broken", "");
    let error = workspace.error(&["merge", "--all"]);
    assert_has(&error, "main itself fails the check");
    assert_has(&error, "Error: it is broken");
    workspace.git(&["revert", "--no-edit", "HEAD"]);
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.markers(), "x");
}

#[test]
fn the_diff_of_work_that_is_left_out_says_that_it_would_not_be_merged() {
    let workspace = project(&chain(2), 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["decide", "No steps supersedes:T001"]);
    let diff = workspace.run(&["diff", "T002"]);
    assert_has(&diff, "What T002 itself changed");
    assert_has(&diff, "which would not be merged");
}

#[test]
fn a_decision_says_why_no_judge_has_compared_it_with_finished_work() {
    let workspace = project("- [ ] T001 A\n", 1, OWN_FILE, "true");
    workspace.once();
    assert_has(
        workspace.run(&["decide", "We use Postgres."]),
        "with 1 open task: no judge is configured",
    );
}
