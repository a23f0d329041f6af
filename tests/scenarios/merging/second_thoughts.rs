//! A person sets a task aside, rewords it or decides against it, after work has been done for it.

use super::{
    NEXT, OWN_FILE, chain,
    gated::{DECISION, judged},
    project, project_with,
};
use crate::{
    support::{Workspace, assert_has, judge::StandIn, node},
    worktrees::branch,
};

const AUTO: &str = "[git]\nmerge = 'auto'\n";
const SUPERSEDING: &str = "# No first step\n\nsupersedes:T001\n";

/// Runs the one task of a project that merges unasked, and edits the list while it runs.
fn edited_during_its_job(old: &str, new: &str) -> Workspace {
    let work = format!("{OWN_FILE}; until [ -e ~/go ]; do sleep 0.05; done");
    let workspace = project_with(&chain(1), 1, &work, "true", AUTO);
    let daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    workspace.wait_for_line("[~] T001");
    workspace.replace(old, new);
    workspace.write("../home/go", "");
    assert!(daemon.terminate());
    workspace.once();
    assert_eq!(workspace.tasks_on(&branch(&workspace, "T001")), ["T001"]);
    workspace
}

fn next_steps(workspace: &Workspace, id: &str) -> String {
    workspace.json(&["why", id])["next"].to_string()
}

#[test]
fn work_is_out_for_as_long_as_its_task_is_set_aside() {
    let tasks = format!("- [ ] T003 Apart\n{}", chain(2));
    let workspace = project(&tasks, 1, OWN_FILE, "true");
    workspace.once();
    let list = workspace.read("tasks.md");
    let next_month = chrono::Utc::now().date_naive() + chrono::Days::new(30);
    let put_off = format!("Step 1 not-before:{next_month}");
    for (old, new, cause) in [
        ("Step 1", "Step 1 (deferred)", "deferred"),
        ("- [?] T001", "## Out of scope\n- [?] T001", "Out of scope"),
        ("Step 1", put_off.as_str(), "put off until"),
        ("Step 1", "Step 1 (@mina)", "given to @mina"),
        (
            "- [?] T001",
            "- [?] Later\n  - [?] T001",
            "is marked as waiting",
        ),
    ] {
        workspace.write("tasks.md", list.replace(old, new));
        workspace.once();
        assert_eq!(workspace.tasks_on(NEXT), ["T003"], "{new}");
        assert_has(workspace.error(&["merge", "T001"]), cause);
        assert_has(workspace.reason("T002"), cause);
        assert!(!next_steps(&workspace, "T001").contains("`git "), "{new}");
    }
    workspace.write("tasks.md", list);
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002", "T003"]);
    assert_eq!(workspace.started().len(), 3);
}

#[test]
fn a_task_that_is_deferred_while_it_runs_is_not_merged_and_a_merge_by_hand_ticks_it() {
    let workspace = edited_during_its_job("Step 1", "Step 1 (deferred)");
    assert!(workspace.tasks_on("main").is_empty());
    assert_has(workspace.error(&["merge", "--all"]), "deferred");

    workspace.git(&["merge", &branch(&workspace, "T001")]);
    workspace.once();
    assert_eq!(workspace.markers(), "x");
}

#[test]
fn a_task_that_is_given_another_marker_while_it_runs_keeps_it_and_is_not_merged() {
    let workspace = edited_during_its_job("[~]", "[>]");
    assert_eq!(workspace.markers(), ">");
    assert!(workspace.tasks_on("main").is_empty());
}

#[test]
fn approving_a_parent_does_not_set_its_subtasks_aside() {
    let tasks = "- [ ] T001 Build the shop\n  - [ ] T002 Add the cart\n";
    let workspace = project(tasks, 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["approve", "T001"]);
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.tasks_on("main"), ["T001", "T002"]);
}

#[test]
fn a_later_decision_takes_approved_work_out_until_it_is_kept() {
    let workspace = project(&chain(2), 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["approve", "T001"]);
    workspace.write("decision-log/no.md", SUPERSEDING);
    workspace.once();
    assert!(workspace.tasks_on(NEXT).is_empty());
    assert_has(workspace.error(&["merge", "--all"]), "supersedes it");
    assert_has(workspace.run(&["inbox"]), "its approved work is not merged");
    assert_has(workspace.reason("T002"), "supersedes it");

    workspace.run(&["keep", "T001"]);
    assert_eq!(workspace.markers(), "x?");
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.tasks_on("main"), ["T001", "T002"]);
    assert_has(workspace.error(&["close", "T001"]), "closed already");
}

#[test]
fn an_approval_answers_the_decisions_before_it() {
    let workspace = project(&chain(1), 1, OWN_FILE, "true");
    workspace.once();
    workspace.write("decision-log/no.md", SUPERSEDING);
    workspace.run(&["approve", "T001"]);
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.tasks_on("main"), ["T001"]);
}

#[test]
fn the_judge_reads_approved_work_before_it_is_merged() {
    let tasks = "- [ ] T001 Step 1\n- [ ] T002 Apart\n";
    let (workspace, _judge) = judged(tasks, OWN_FILE, "");
    workspace.once();
    workspace.run(&["approve", "T001"]);
    workspace.run(&["approve", "T002"]);
    workspace.write("decision-log/scope.md", DECISION);
    assert_has(workspace.run(&["merge", "--all"]), "the gate doubts it");
    assert_eq!(workspace.tasks_on("main"), ["T002"]);
    workspace.run(&["close", "T001"]);
    assert_eq!(workspace.markers(), "-x");
}

#[test]
fn approved_work_can_be_closed_or_rejected_until_it_is_merged() {
    let tasks = "- [ ] T001 Step 1\n- [ ] T002 Apart\n";
    let workspace = project(tasks, 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["approve", "T001"]);
    workspace.run(&["approve", "T002"]);
    workspace.run(&["close", "T001"]);
    workspace.run(&["reject", "T002", "--reason", "Make it shorter"]);
    workspace.once();
    assert_eq!(workspace.markers(), "-?");
    assert_has(workspace.last_prompt(), "Make it shorter");
    assert_eq!(workspace.tasks_on(NEXT), ["T002"]);
}

#[test]
fn a_task_that_is_reworded_while_it_runs_is_merged_only_once_it_is_kept() {
    let workspace = edited_during_its_job("Step 1", "Remove the footer altogether");
    assert!(workspace.tasks_on("main").is_empty());
    assert_has(workspace.reason("T001"), "it was made for \"Step 1\"");

    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert_eq!(workspace.tasks_on("main"), ["T001"]);
}

#[test]
fn reworded_work_is_merged_by_name_or_once_it_is_redone_and_a_typo_holds_nothing() {
    let tasks = "- [ ] T001 Make the footer blue\n- [ ] T002 Add the bannner\n\
        - [ ] T003 Sort by name\n";
    let workspace = project(tasks, 1, OWN_FILE, "true");
    workspace.once();
    workspace.replace("Make the footer", "Do not make the footer");
    workspace.replace("the bannner", "the banner. P1 #shop");
    workspace.replace("by name", "by price");
    assert_has(workspace.run(&["merge", "--all"]), "has been reworded");
    assert_eq!(workspace.tasks_on("main"), ["T002"]);

    workspace.run(&["retry", "T003"]);
    workspace.once();
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.tasks_on("main"), ["T002", "T003"]);
    workspace.run(&["merge", "T001"]);
    assert_eq!(workspace.markers(), "xxx");
}

#[test]
fn the_advice_for_work_on_dropped_work_can_be_followed() {
    let workspace = project(&chain(2), 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["close", "T001"]);
    let advice = next_steps(&workspace, "T002");
    assert_has(&advice, "take T001 out of its `after:`");
    assert_has(&advice, "`autopilot keep T001`");
    assert!(!advice.contains("`git "), "{advice}");

    let line = workspace.line("T001 Step 1");
    workspace.replace(&line, "");
    workspace.once();
    assert_has(
        workspace.reason("T002"),
        "remove `after:T001`, and then `autopilot retry T002`",
    );
    workspace.replace(" after:T001", "");
    workspace.run(&["retry", "T002"]);
    workspace.once();
    assert_eq!(workspace.tasks_on(NEXT), ["T002"]);
}

#[test]
fn a_chain_names_what_holds_up_its_first_task() {
    let workspace = project(&chain(3), 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["pause"]);
    workspace.run(&["reject", "T001", "--reason", "More"]);
    assert_has(
        workspace.reason("T003"),
        "is not ready (T001: it is being done again)",
    );
}

#[test]
fn a_token_does_not_cover_a_commit_that_is_added_to_the_branch_later() {
    let workspace = project("- [ ] T001 A\n", 1, OWN_FILE, "true");
    workspace.once();
    let item = || workspace.json(&["inbox"])["items"][0].take();
    let token = item()["token"].as_str().unwrap().to_owned();
    let name = branch(&workspace, "T001");
    let commit = workspace.git(&[
        "commit-tree",
        "-p",
        &name,
        "-mMine",
        &format!("{name}^{{tree}}"),
    ]);
    workspace.git(&["update-ref", &format!("refs/heads/{name}"), commit.trim()]);
    assert_has(
        workspace.error(&["merge", "T001", "--token", &token]),
        "changed",
    );
    assert_eq!(item()["is_changed_by_hand"], true);
}

#[test]
fn undoing_a_close_that_came_from_another_clone_does_not_run_finished_work_again() {
    let workspace = project("- [ ] T001 A\n", 1, OWN_FILE, "true");
    workspace.once();
    workspace.write(
        "tasks.md",
        "- [-] T001 A (autopilot 2027-01-02 closed: by you)\n",
    );
    workspace.once();
    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T001"]);
    workspace.run(&["merge", "T001"]);
}

#[test]
fn dead_work_stays_off_next_while_the_judge_cannot_be_asked_again() {
    let rules = [("wishlist", "No wishlist", "superseded")];
    let judge = StandIn::tampering(&rules, |prompt, reply| {
        if prompt.text.contains("VAT") {
            "overloaded".into()
        } else {
            reply.to_string()
        }
    });
    let config = format!(
        "[gate]\nsettle = '0s'\n{}{}worktree = true\n",
        judge.config(),
        node(1, OWN_FILE)
    );
    let workspace = Workspace::new("- [ ] T001 Add a wishlist\n", &config).in_git();
    workspace.once();
    for decision in ["No wishlist this year", "Prices include VAT"] {
        workspace.run(&["decide", decision]);
        workspace.output(&["run", "--once"]);
        assert_eq!(
            workspace.json(&["why", "T001"])["is_on_next"],
            false,
            "{decision}"
        );
    }
}

#[test]
fn work_that_is_sent_back_is_still_told_an_earlier_answer() {
    let ask = r#"test $AUTOPILOT_RUN_ID != r1 || echo '{"outcome":"needs_input","summary":"How much?"}' >$AUTOPILOT_RESULT"#;
    let workspace = project(
        "- [ ] T001 A\n",
        1,
        &format!("{ask}; echo a >>made"),
        "true",
    );
    workspace.once();
    workspace.run(&["answer", "T001", "3000원"]);
    workspace.once();
    workspace.run(&["reject", "T001", "--reason", "Too plain"]);
    workspace.once();
    assert_has(workspace.prompt("r4"), "3000원");
}
