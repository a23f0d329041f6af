//! What happens around a finished branch before it is merged: the offer stays true, and the work
//! stays in sight.

use serde_json::Value;

use crate::{
    dispatch::running::unjudged,
    support::{Workspace, assert_has, wait_until},
    tasks::not_work::{COMMIT, ONE, merge, repository},
    worktrees::{WRITE, branch, merged_work::git, tree, worked, worktrees},
};

fn first_inbox_item(workspace: &Workspace) -> Value {
    workspace.json(&["inbox"])["items"][0].take()
}

#[test]
fn commits_that_add_up_to_no_change_wait_for_approval() {
    let works = [
        "git commit -q --allow-empty -m Report".to_owned(),
        format!("{WRITE}; {COMMIT}; git revert --no-edit HEAD"),
    ];
    for work in works {
        let workspace = repository(ONE, &[], &work, "");
        workspace.once();
        workspace.once();
        assert_has(workspace.line("[?] T001"), "no change");
        assert!(first_inbox_item(&workspace)["merge"].is_null());
        workspace.run(&["approve", "T001"]);
        workspace.once();
        assert_eq!(
            (workspace.line("T001").as_str(), worktrees(&workspace)),
            ("- [x] T001 A", 0)
        );
    }
}

#[test]
fn rejected_work_that_is_only_taken_away_waits_for_approval() {
    for removal in ["git rm -q T001.txt", "git reset -q --hard main"] {
        let workspace = repository(
            ONE,
            &[],
            &format!("if [ -e T001.txt ]; then {removal}; else {WRITE}; fi"),
            "",
        );
        workspace.once();
        workspace.run(&["reject", "T001", "--reason", "Wrong"]);
        workspace.once();
        assert_eq!(
            (
                workspace.started().len(),
                &first_inbox_item(&workspace)["kind"]
            ),
            (2, &"work".into()),
            "{removal}"
        );
    }
}

/// T001 waits with a branch that builds on a commit with a password.
fn after_a_mistake(work: &str) -> Workspace {
    let workspace = repository(ONE, &[], work, "");
    workspace.write("password", "hunter2\n");
    workspace.commit("Oops");
    workspace.once();
    workspace
}

const AMEND: &str = "rm password; commit --amend --allow-empty -m Clean";

#[test]
fn a_waiting_branch_follows_a_rewritten_main_branch_and_a_ref_keeps_its_old_commits() {
    for rewriting in [
        AMEND,
        "reset --keep HEAD~",
        &format!("{AMEND}; reflog expire --expire=now --all"),
    ] {
        let workspace = after_a_mistake(&format!("echo 1 >first; {COMMIT}; {WRITE}"));
        let old_tip = workspace.git(&["rev-parse", &branch(&workspace, "T001")]);
        git(&workspace, "", rewriting);
        workspace.once();
        assert_eq!(
            workspace.git(&["for-each-ref", "--format=%(objectname)", "refs/autopilot"]),
            old_tip
        );
        assert_eq!(first_inbox_item(&workspace)["run"], "r1");
        merge(&workspace);
        assert!(
            workspace.path("first").exists() && !workspace.git(&["log"]).contains("Oops"),
            "{rewriting}"
        );
        assert_eq!(worktrees(&workspace), 0);
    }
}

#[test]
fn a_branch_that_conflicts_with_a_rewritten_main_branch_is_not_offered_until_it_is_rebased() {
    let workspace = after_a_mistake(&format!("echo more >>password; {COMMIT}; {WRITE}"));
    let name = branch(&workspace, "T001");
    let tip = workspace.git(&["rev-parse", &name]);
    git(&workspace, "", AMEND);
    workspace.once();
    assert_has(workspace.line("[?] T001"), "main was rewritten");
    assert_has(
        first_inbox_item(&workspace)["message"].as_str().unwrap(),
        "git rebase --onto main",
    );
    assert!(first_inbox_item(&workspace)["merge"].is_null());
    assert_eq!(
        (workspace.git(&["rev-parse", &name]), worktrees(&workspace)),
        (tip, 1)
    );

    workspace.git(&[
        "-C",
        tree(&workspace).to_str().unwrap(),
        "rebase",
        "--onto",
        "main",
        "HEAD~",
    ]);
    workspace.once();
    merge(&workspace);
}

#[test]
fn a_deleted_branch_is_not_offered_until_it_is_back() {
    let workspace = worked(ONE, WRITE, "");
    let name = branch(&workspace, "T001");
    let tip = workspace.git(&["rev-parse", &name]);
    workspace.git(&["worktree", "remove", tree(&workspace).to_str().unwrap()]);
    workspace.git(&["branch", "-D", &name]);
    workspace.once();
    assert_has(
        workspace.line("[?] T001"),
        &format!("git branch {name} {tip:.12}"),
    );
    assert!(first_inbox_item(&workspace)["merge"].is_null());

    workspace.git(&["branch", &name, tip.trim()]);
    workspace.once();
    assert_eq!(
        first_inbox_item(&workspace)["merge"],
        format!("git merge {name}")
    );

    workspace.git(&["branch", "-D", &name]);
    workspace.once();
    assert_eq!(workspace.run(&["approve", "T001"]).trim(), "T001 is done");
}

#[test]
fn finished_work_still_waits_when_git_takes_its_marker_away() {
    for losing in ["checkout tasks.md", "stash", "reset --hard"] {
        let workspace = worked(ONE, WRITE, "");
        git(&workspace, "", losing);
        workspace.once();
        assert_has(
            first_inbox_item(&workspace)["message"].as_str().unwrap(),
            "run autopilot merge",
        );
        assert_has(
            workspace.error(&["keep", "T001"]),
            "whose work waits for you",
        );
        // A list that was changed again would stand in the way of a `git stash pop`.
        assert_eq!(workspace.git(&["status", "--short"]), "");
        merge(&workspace);
        assert_eq!(workspace.started().len(), 1);
    }
}

#[test]
fn a_question_whose_marker_is_lost_can_still_be_answered() {
    let ask = r#"[ $AUTOPILOT_RUN_ID != r1 ] || echo '{"outcome": "needs_input", "summary": "Which?"}' >"$AUTOPILOT_RESULT""#;
    let workspace = unjudged(ONE, 1, ask, "");
    workspace.once();
    workspace.write("tasks.md", ONE);
    workspace.once();
    assert_eq!(
        [
            &first_inbox_item(&workspace)["kind"],
            &first_inbox_item(&workspace)["message"]
        ],
        ["question", "Which?"]
    );
    workspace.run(&["answer", "T001", "Navy"]);
    workspace.once();
    assert_eq!(workspace.line("T001"), "- [x] T001 A");
}

#[test]
fn unticking_beside_our_note_has_the_task_run_again() {
    let workspace = worked(ONE, WRITE, "");
    workspace.replace("[?]", "[ ]");
    let _daemon = workspace.daemon();
    wait_until("it has run again", || workspace.started().len() == 2);
}
