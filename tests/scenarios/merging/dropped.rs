//! Work that a person or a decision has dropped leaves `autopilot/next`, with all that holds it.

use super::{NEXT, OWN_FILE, chain, project};
use crate::{
    support::{Workspace, assert_has},
    worktrees::branch,
};

#[test]
fn closed_work_leaves_with_what_comes_after_it_and_both_come_back_if_it_is_kept() {
    let tasks = format!("{}- [ ] T003 Apart\n", chain(2));
    let workspace = project(&tasks, 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["close", "T001"]);
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T003"]);
    assert_has(
        workspace.reason("T002"),
        "it builds on T001, which was dropped",
    );
    assert_has(
        workspace.error(&["merge", "T002"]),
        "T001, which was dropped",
    );
    assert_eq!(workspace.tasks_on(&branch(&workspace, "T001")), ["T001"]);

    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002", "T003"]);
    assert_eq!(workspace.started().len(), 3);
}

#[test]
fn what_was_built_on_dropped_work_is_done_again_without_it() {
    let workspace = project(&chain(3), 1, OWN_FILE, "true");
    workspace.once();
    let dropped = workspace.commit_id(&branch(&workspace, "T001"));
    let old_tip = workspace.commit_id(&branch(&workspace, "T003"));
    workspace.run(&["close", "T001"]);
    workspace.replace(" after:T001", "");
    workspace.once();
    assert_eq!(
        workspace.started(),
        ["T001", "T002", "T003", "T002", "T003"]
    );
    assert_has(workspace.last_prompt(), "work that has been dropped");
    assert_eq!(workspace.tasks_on(NEXT), ["T002", "T003"]);
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.markers(), "-xx");
    assert!(!workspace.git(&["rev-list", "main"]).contains(&dropped));
    assert_has(
        workspace.git(&["for-each-ref", "--contains", &old_tip]),
        "refs/autopilot/moved/",
    );
}

#[test]
fn a_worker_that_squashes_its_base_does_not_keep_the_dropped_work() {
    let work = format!(
        "{OWN_FILE}; [ $AUTOPILOT_RUN_ID != r3 ] || \
         {{ git add -A; git reset -q --soft main; \
         git -c user.name=A -c user.email=a@example.com commit -qm Squashed; }}"
    );
    let workspace = project(&chain(2), 1, &work, "true");
    workspace.once();
    let subjects = workspace.git(&["log", "--format=%s", &branch(&workspace, "T002")]);
    assert_has(subjects, "Squashed");
    workspace.run(&["close", "T001"]);
    workspace.replace(" after:T001", "");
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T002"]);
}

/// T001 also adds the file `unwanted`, or takes it out of its commit again. Each task lists the
/// files that it saw.
const AMENDING: &str = "ls >$AUTOPILOT_TASK_ID.txt; [ $AUTOPILOT_TASK_ID = T001 ] || exit 0; \
    if [ -e unwanted ]; then git rm -q unwanted; \
    git -c user.name=A -c user.email=a@example.com commit -qa --amend --no-edit; \
    else touch unwanted; fi";

fn assert_nothing_unwanted_comes_back(workspace: &Workspace) {
    workspace.append("tasks.md", "- [ ] T003 Step 3 after:T002\n");
    workspace.once();
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.tasks_on("main"), ["T001", "T002", "T003"]);
    let files = workspace.git(&["ls-tree", "--name-only", "main"]);
    assert!(!files.contains("unwanted"), "{files}");
    assert!(!workspace.read("T003.txt").contains("unwanted"));
}

#[test]
fn what_is_amended_out_of_earlier_work_does_not_come_back_with_the_later() {
    let workspace = project(&chain(2), 1, AMENDING, "true");
    workspace.once();
    workspace.run(&["reject", "T001", "--reason", "Take that out"]);
    workspace.once();
    assert_nothing_unwanted_comes_back(&workspace);
}

#[test]
fn what_is_deleted_after_a_squash_does_not_come_back_with_the_later_work() {
    let workspace = project(&chain(2), 1, AMENDING, "true");
    workspace.once();
    workspace.git(&["merge", "--squash", &branch(&workspace, "T001")]);
    workspace.git(&["commit", "-m", "Squashed"]);
    workspace.once();
    workspace.git(&["rm", "-q", "unwanted"]);
    workspace.git(&["commit", "-m", "Not needed"]);
    assert_nothing_unwanted_comes_back(&workspace);
}

#[test]
fn lines_that_touch_the_dropped_work_are_left_as_a_conflict_for_the_worker() {
    let work = "if grep -q '^<<<<<<<' shared.txt; then printf 'first\\nT002\\n' >shared.txt; \
        else echo $AUTOPILOT_TASK_ID >>shared.txt; fi";
    let workspace = project(&chain(2), 1, work, "true");
    workspace.once();
    workspace.run(&["close", "T001"]);
    workspace.replace(" after:T001", "");
    workspace.once();
    let prompt = workspace.last_prompt();
    assert_has(&prompt, "> shared.txt");
    assert_has(&prompt, "> -T001");
    assert!(!prompt.contains("both sides"), "{prompt}");
    assert_eq!(workspace.file_on(NEXT, "shared.txt"), "first\nT002\n");
}

#[test]
fn rejected_work_is_out_until_it_has_been_done_again() {
    let work = "echo $AUTOPILOT_RUN_ID >>$AUTOPILOT_TASK_ID.txt";
    let workspace = project(&chain(2), 1, work, "true");
    workspace.once();
    workspace.run(&["pause"]);
    workspace.run(&["reject", "T001", "--reason", "More"]);
    workspace.once();
    assert_eq!(workspace.commit_id(NEXT), workspace.commit_id("main"));
    assert_has(
        workspace.reason("T002"),
        "it builds on T001, which is not ready",
    );

    workspace.run(&["resume"]);
    workspace.append("tasks.md", "- [ ] T003 Step 3 after:T002\n");
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T002", "T001", "T003"]);
    for holder in [NEXT.to_owned(), branch(&workspace, "T003")] {
        assert_eq!(workspace.file_on(&holder, "T001.txt").lines().count(), 2);
    }
}

#[test]
fn work_that_a_decision_kills_is_out_until_a_person_answers() {
    let tasks = format!("{}- [ ] T003 Apart\n", chain(2));
    let workspace = project(&tasks, 1, OWN_FILE, "true");
    workspace.once();
    workspace.write("decision-log/no.md", "# No first step\n\nsupersedes:T001\n");
    workspace.append("tasks.md", "- [ ] T004 Step 4 after:T002\n");
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T003"]);
    assert_eq!(workspace.markers(), "??? ");
    assert_has(workspace.error(&["merge", "T001"]), "the gate doubts it");
    assert_has(workspace.run(&["diff", "T001"]), "+T001");
    assert_has(workspace.run(&["merge", "--all"]), "T002 is left out");
    assert_eq!(workspace.tasks_on("main"), ["T003"]);

    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002", "T003", "T004"]);
}
