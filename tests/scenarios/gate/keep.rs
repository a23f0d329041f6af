//! Where a person's commands and edits meet our closes, retries and finished work.

use crate::{
    dispatch::running::unjudged,
    support::{
        NO_JUDGE, UNTIL_RELEASED, Workspace, agent::finishing, assert_has, judge::StandIn, node,
        wait_until,
    },
    worktrees::WRITE,
};

const FAMILY: &str = "- [ ] T001 Whole\n  - [ ] T002 Part\n";
const ASK_ONCE: &str =
    r#"[ $AUTOPILOT_RUN_ID != r1 ] || echo '{"outcome": "needs_input"}' >"$AUTOPILOT_RESULT""#;
const LONG_BACKOFF: &str = "[retry]\nbackoff = '10m'\n";

/// A workspace in which each task has failed once.
fn between_attempts(tasks: &str, script: &str) -> Workspace {
    let workspace = unjudged(
        tasks,
        1,
        &format!("[ -e mended ] && exit; {script} exit 1"),
        LONG_BACKOFF,
    );
    workspace.once();
    workspace.write("mended", "");
    workspace.configure(
        &workspace
            .read("config/autopilot.toml")
            .replace("'10m'", "'1ms'"),
    );
    workspace
}

/// A workspace whose tasks have all been run, and then moved from the list to `done.md`.
fn finished_and_archived(tasks: &str) -> Workspace {
    let workspace = unjudged(tasks, 1, "", "");
    workspace.once();
    workspace.write("done.md", workspace.read("tasks.md"));
    workspace.write("tasks.md", "");
    workspace.once();
    workspace
}

/// A repository in which each task's work waits on a branch.
fn with_a_branch(tasks: &str) -> Workspace {
    let workspace = Workspace::with_claude(tasks, &finishing(WRITE), "").in_git();
    workspace.once();
    workspace
}

#[test]
fn a_subtask_falls_with_its_parent_again_however_both_were_reopened() {
    let by_hand = |workspace: &Workspace| {
        workspace.write("tasks.md", workspace.read("tasks.md").replace("[-]", "[ ]"))
    };
    let one_by_one = |workspace: &Workspace| {
        for id in ["T002", "T001"] {
            workspace.run(&["keep", id]);
        }
    };
    for reopen in [by_hand, one_by_one] {
        let workspace = unjudged(FAMILY, 1, "", "");
        workspace.run(&["pause"]);
        for _ in 0..2 {
            workspace.run(&["close", "T001"]);
            workspace.once();
            assert_has(workspace.line("T002"), "[-]");
            reopen(&workspace);
            workspace.once();
        }
    }
}

#[test]
fn undoing_a_close_on_ones_own_word_overrules_no_decision() {
    let judge = StandIn::new(&[("palettes", "Navy is final", "superseded")]);
    let workspace = Workspace::new(
        "- [ ] T001 Draft palettes\n",
        &(judge.config() + &node(1, "")),
    );
    workspace.write("decision-log/navy.md", "# Navy is final\n");
    workspace.run(&["close", "T001"]);
    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert!(workspace.started().is_empty());
}

#[test]
fn a_close_can_be_undone_while_its_run_is_still_being_stopped() {
    let workspace = unjudged(
        "- [ ] T001 Paint\n",
        1,
        &format!("trap '' TERM; touch deaf; {UNTIL_RELEASED}; [ $AUTOPILOT_RUN_ID = r2 ]"),
        "",
    );
    let _daemon = workspace.daemon();
    wait_until("the worker to ignore signals", || {
        workspace.path("deaf").exists()
    });
    workspace.run(&["close", "T001"]);
    workspace.run(&["keep", "T001"]);
    workspace.release();
    workspace.wait_for_line("[x] T001");
}

#[test]
fn undoing_the_close_of_finished_work_does_not_do_it_again() {
    let workspace = with_a_branch("- [ ] T001 Paint\n");
    let waiting = workspace.line("[?] T001");
    workspace.run(&["close", "T001"]);
    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert_eq!(
        (workspace.line("T001"), workspace.runs().len()),
        (waiting, 1)
    );
    workspace.run(&["approve", "T001"]);
}

#[test]
fn finished_work_that_a_person_drops_closes_no_other_task() {
    let workspace =
        with_a_branch("- [ ] T001 Paint closes:T002\n- [ ] T002 Sand not-before:2099-01-01\n");
    workspace.replace("[?]", "[-]");
    workspace.once();
    assert_has(workspace.line("[ ] T002"), "Sand");
}

#[test]
fn a_tick_over_our_cancellation_means_done() {
    let workspace = unjudged(&format!("{FAMILY}- [ ] T003 Next after:T002\n"), 1, "", "");
    workspace.run(&["close", "T001"]);
    workspace.once();
    workspace.replace("[-] T002", "[x] T002");
    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T003"]);
}

#[test]
fn a_persons_tick_between_attempts_ends_the_job_and_a_failed_workers_does_not() {
    let workspace = between_attempts("- [ ] T001 Paint\n- [ ] T002 Dry after:T001\n", "");
    workspace.replace("[~]", "[x]");
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T002"]);

    let workspace = between_attempts("- [ ] T001 Paint\n", "echo '- [x] T001 Paint' >tasks.md;");
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T001"]);
}

#[test]
fn what_restrains_a_task_restrains_its_next_attempt() {
    for (old, new, reason) in [
        (
            "Part",
            "Part not-before:2099-01-01",
            "not before 2099-01-01",
        ),
        ("Part", "Part (@mina)", "@mina has it"),
        ("[ ] T001", "[?] T001", "its parent T001 is held"),
        (
            "[ ] T001",
            "[x] T001",
            "`autopilot cancel T002` ends its job",
        ),
        (
            "[~] T002",
            "[>] T002",
            "`autopilot cancel T002` ends its job",
        ),
    ] {
        let workspace = between_attempts(FAMILY, "");
        workspace.append(
            "config/autopilot.toml",
            "[files]\nmarkers = { '>' = 'moved' }\n",
        );
        workspace.replace(old, new);
        assert_has(workspace.once(), reason);
        assert_eq!(
            workspace
                .started()
                .iter()
                .filter(|id| *id == "T002")
                .count(),
            1,
            "{new}"
        );
    }
}

#[test]
fn a_task_that_is_edited_after_a_retry_was_asked_for_is_not_taken_for_someone_elses() {
    let workspace = between_attempts("- [ ] T001 Paint\n", "");
    workspace.run(&["pause"]);
    workspace.output(&["retry", "T001"]);
    workspace.replace("Paint", "Paint, with a roller");
    workspace.run(&["resume"]);
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
}

#[test]
fn a_duplicate_stays_held_while_the_first_waits_for_a_merge() {
    let judge = StandIn::new(&[("Paint", "Colour", "twin"), ("Colour", "Paint", "twin")]);
    for is_added_later in [false, true] {
        let workspace = Workspace::new("- [ ] T001 Paint the door\n", "");
        workspace.configure(&format!(
            "{}{}worktree = true\n",
            judge.config(),
            node(1, WRITE)
        ));
        let workspace = workspace.in_git();
        if is_added_later {
            workspace.once();
        }
        workspace.append("tasks.md", "- [ ] T002 Colour the door\n");
        workspace.once();
        assert_has(workspace.line("T001"), "[?]");
        assert_eq!(workspace.started(), ["T001"]);
        workspace.run(&["keep", "T002"]);
        workspace.once();
        assert_eq!(workspace.started(), ["T001", "T002"]);
    }
}

#[test]
fn the_tick_of_a_task_that_was_deleted_as_it_ran_goes_to_no_other() {
    for (later, after) in [
        ("[~] T009 My own thing", "[~]"),
        ("[ ] Translate chapter number 2", "[ ]"),
        ("[~] Translate chapter number 1", "[x]"),
    ] {
        let workspace = unjudged("- [ ] Translate chapter number 1\n", 1, UNTIL_RELEASED, "");
        let daemon = workspace.daemon();
        workspace.wait_for_line("[~]");
        workspace.run(&["scan"]);
        workspace.write("tasks.md", "# Tasks\n");
        workspace.release();
        daemon.wait_for("finished");
        drop(daemon);
        workspace.write("tasks.md", format!("- {later}\n"));
        workspace.once();
        assert_has(workspace.line(&later[4..]), after);
    }
}

#[test]
fn the_keyword_scan_quotes_nothing_from_a_private_record() {
    let tasks = "- [ ] T001 Migrate ledger cluster\n\
                 - [-] T002 Migrate ledger cluster, as Mina resigns #private\n";
    let scan = Workspace::new(tasks, NO_JUDGE).run(&["scan", "--json"]);
    assert_has(&scan, "T002 may have killed it");
    assert!(!scan.contains("resigns"), "{scan}");
}

#[test]
fn the_question_of_a_task_that_was_deleted_as_it_ran_does_not_go_with_its_id() {
    let workspace = unjudged(
        "- [ ] T001 Paint\n",
        1,
        &format!("{UNTIL_RELEASED}; {ASK_ONCE}"),
        "",
    );
    let daemon = workspace.daemon();
    workspace.wait_for_line("[~]");
    workspace.write("tasks.md", "# Tasks\n");
    workspace.release();
    daemon.wait_for("its worker asks");
    workspace.write("tasks.md", "- [ ] T001 Order the tiles\n");
    workspace.wait_for_line("[x] T001 Order the tiles");
}

#[test]
fn a_question_waits_for_its_answer_in_a_list_with_no_marker_for_waiting() {
    let markers = "[files]\nmarkers = { '?' = 'open', '!' = 'open' }\n";
    let workspace = unjudged("- [ ] T001 Paint\n", 1, ASK_ONCE, markers);
    workspace.once();
    assert_has(workspace.run(&["inbox"]), "autopilot answer T001");
    workspace.run(&["answer", "T001", "Navy"]);
    workspace.once();
    assert_eq!(workspace.read("tasks.md"), "- [x] T001 Paint\n");
}

#[test]
fn a_task_that_was_archived_and_comes_back_from_an_old_buffer_is_held_until_it_is_kept() {
    let workspace = finished_and_archived("- [ ] Paint\n");
    workspace.write("tasks.md", "- [ ] Paint\n");
    assert_has(workspace.once(), "and it is open again");
    assert_eq!(workspace.started().len(), 1);
    workspace.run(&["keep", &workspace.started()[0]]);
    workspace.once();
    assert_eq!(workspace.started().len(), 2);
}

#[test]
fn a_finished_subtask_that_comes_back_with_its_parent_is_not_done_again() {
    let workspace = unjudged("- [ ] T002 Part\n", 1, "", "");
    workspace.once();
    workspace.write("tasks.md", FAMILY.replace("Whole", "~~Whole~~"));
    workspace.once();
    assert_has(workspace.line("T002"), "[-]");
    workspace.run(&["keep", "T001"]);
    assert_has(workspace.once(), "a job finished it");
    assert_eq!(workspace.started(), ["T002"]);
}

#[test]
fn a_keep_follows_an_edit_but_not_other_work_under_the_same_id() {
    let judge = StandIn::new(&[
        ("palettes", "Navy is final", "superseded"),
        ("PayPal", "No PayPal", "superseded"),
    ]);
    for (saves, row) in [
        (
            &["Draft three palettes p0 not-before:2020-01-01\n  For the fair."][..],
            "T001 fresh dispatch",
        ),
        (&["", "Draft palettes"], "T001 fresh dispatch"),
        (&["Add PayPal"], "T001 superseded close"),
        (&["Draft", "", "Add", "Add PayPal"], "T001 superseded close"),
    ] {
        let workspace = Workspace::new(
            "- [ ] T001 Draft palettes\n",
            &(judge.config() + &node(1, "")),
        );
        workspace.write("decision-log/navy.md", "# Navy is final\n");
        workspace.write("decision-log/payments.md", "# No PayPal\n");
        workspace.scan();
        workspace.run(&["keep", "T001"]);
        for words in saves {
            workspace.write("tasks.md", format!("- [ ] T001 {words}\n"));
            workspace.run(&["status"]);
        }
        assert_eq!(workspace.scan(), [row], "{saves:?}");
    }
}

#[test]
fn an_edit_or_a_dispatch_ends_a_tasks_wait_for_a_judge_that_failed_on_it() {
    let edit = |workspace: &Workspace| workspace.replace("Paint", "Paint the door");
    let dispatch = |workspace: &Workspace| _ = workspace.output(&["dispatch", "T001"]);
    for act in [edit, dispatch] {
        let mut replies = 0;
        let judge = StandIn::tampering(&[], move |_, reply| {
            replies += 1;
            if replies <= 2 {
                "I would rather not.".into()
            } else {
                reply.to_string()
            }
        });
        let config = format!("[gate]\nsettle = '0s'\n{}{}", judge.config(), node(1, ""));
        let workspace = Workspace::new("- [ ] T001 Paint\n", &config);
        let daemon = workspace.daemon();
        wait_until("the judge has failed twice", || {
            daemon.printed().matches("I would rather not").count() >= 2
        });
        act(&workspace);
        workspace.wait_for_starts(1);
    }
}

#[test]
fn other_work_that_is_written_over_a_closed_task_is_not_kept_by_the_untick() {
    let judge = StandIn::new(&[
        ("palettes", "Navy is final", "superseded"),
        ("PayPal", "No PayPal", "superseded"),
    ]);
    let workspace = Workspace::new(
        "- [ ] T001 Draft palettes\n",
        &(judge.config() + &node(1, "")),
    );
    workspace.write("decision-log/navy.md", "# Navy is final\n");
    workspace.write("decision-log/payments.md", "# No PayPal\n");
    workspace.once();
    workspace.replace("[-] T001 Draft palettes", "[ ] T001 Add PayPal");
    workspace.once();
    assert!(workspace.started().is_empty());
    assert_has(workspace.line("[-] T001"), "No PayPal");
}

#[test]
fn a_subtask_is_not_taken_for_an_archived_one_of_another_task() {
    let workspace = finished_and_archived("- [ ] Paint\n  - [ ] Test it\n");
    workspace.write("tasks.md", "- [ ] Sweep\n  - [ ] Test it\n");
    workspace.once();
    assert_eq!(workspace.read("tasks.md"), "- [x] Sweep\n  - [x] Test it\n");
}
