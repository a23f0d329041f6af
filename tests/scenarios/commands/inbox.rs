//! Approvals, questions and recovery.

use crate::{
    dispatch::running::unjudged,
    flows::{SAY, check, default_flow, made, steps, subflow},
    support::{NO_JUDGE, UNTIL_RELEASED, Workspace, assert_has, column, node, wait_until},
};

const GUARDED_WORD: &str = "[approval]\nwords = ['배포']\n";

fn inbox(workspace: &Workspace) -> Vec<String> {
    column(&workspace.json(&["inbox"])["items"], &["id", "kind"])
}

fn token(workspace: &Workspace) -> String {
    workspace.json(&["inbox"])["items"][0]["token"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn only_what_is_configured_is_asked_and_an_approval_advances_the_task() {
    let flow = "[[flow]]\nname = 'money'\napprove = true\nsteps = 'pay'\n".to_owned()
        + &subflow("pay", &["task"], "");
    let tasks =
        "- [ ] T001 서버에 배포를 한다\n- [ ] T002 Fix a typo\n- [ ] T003 Renew flow:money\n";
    let workspace = unjudged(tasks, 1, "", &format!("{GUARDED_WORD}{flow}"));
    workspace.once();
    assert_eq!(
        workspace.output(&["dispatch", "T001"]).status.code(),
        Some(1)
    );
    assert_eq!(
        (workspace.started(), inbox(&workspace)),
        (
            vec!["T002".into()],
            vec!["T001 start".into(), "T003 start".into()]
        )
    );

    let _daemon = workspace.daemon();
    workspace.run(&["approve", "T001"]);
    workspace.run(&["reject", "T003", "--reason", "too dear"]);
    workspace.wait_for_line("[x] T001");
    assert_has(workspace.line("[-] T003"), "too dear");
    assert_has(workspace.run(&["inbox"]), "Nothing is waiting");
}

#[test]
fn an_approval_is_for_the_exact_text_and_one_use() {
    let workspace = unjudged(
        "- [ ] T001 배포 staging\n",
        1,
        "exit 1",
        &format!("{GUARDED_WORD}[retry]\nattempts = 1\n"),
    );
    let seen = token(&workspace);
    workspace.run(&["approve", "T001", "--token", &seen]);
    workspace.replace("staging", "production");
    workspace.once();
    assert_has(
        workspace.error(&["approve", "T001", "--token", &seen]),
        "has changed since you looked",
    );
    assert!(workspace.started().is_empty());

    workspace.run(&["approve", "T001"]);
    workspace.once();
    workspace.output(&["retry", "T001"]);
    assert_eq!(
        (workspace.started().len(), inbox(&workspace)),
        (1, vec!["T001 start".into()])
    );
}

#[test]
fn time_takes_an_approval_away_and_never_gives_one() {
    let workspace = unjudged(
        "- [ ] T001 배포\n",
        1,
        "",
        &format!("{GUARDED_WORD}expires = '1ms'\n"),
    );
    workspace.run(&["approve", "T001"]);
    wait_until("it has expired", || {
        workspace.reason("T001").contains("has expired")
    });
    workspace.once();
    assert!(workspace.started().is_empty());
}

#[test]
fn words_that_are_added_during_a_job_need_approval_too() {
    let worker = "sed 's/Build/배포/' tasks.md >new && mv new tasks.md; exit 1";
    let workspace = unjudged(
        "- [ ] T001 Build\n",
        1,
        worker,
        &format!("{GUARDED_WORD}[retry]\nbackoff = '0s'\n"),
    );
    workspace.once();
    assert_eq!(
        (workspace.started().len(), inbox(&workspace)),
        (1, vec!["T001 start".into()])
    );
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_eq!(workspace.started().len(), 3);
}

#[test]
fn each_run_of_a_guarded_step_is_approved_on_the_outputs_that_it_gets() {
    let flow =
        default_flow(&["make", "ship"]) + &subflow("make", &["task"], "waiver = 'a person looks'");
    let flow = flow + &subflow("ship", &["make"], "approve = true");
    let workspace = unjudged(
        "- [ ] T001 Release\n",
        1,
        "[ $AUTOPILOT_STEP = make ] || test -e fixed",
        &flow,
    );
    workspace.once();
    assert_has(workspace.run(&["inbox"]), "input: make (r1)");

    // New work takes the place of what was approved.
    workspace.run(&["approve", "T001"]);
    workspace.configure(
        &workspace
            .read("config/autopilot.toml")
            .replace("make is good", "make is better"),
    );
    workspace.once();
    assert_eq!(steps(&workspace), ["make 1 completed"; 2]);

    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_eq!(
        (&steps(&workspace)[2..], inbox(&workspace)),
        (&["ship 1 failed".into()][..], vec!["T001 step".into()])
    );
    workspace.run(&["reject", "T001", "--reason", "not on a Friday"]);
    assert_has(
        workspace.line("[?] T001"),
        "you rejected it: not on a Friday",
    );
    assert_eq!(inbox(&workspace), ["T001 stopped"]);

    workspace.write("fixed", "");
    workspace.run(&["recover", "T001"]);
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_eq!(
        (steps(&workspace).len(), workspace.line("T001")),
        (4, "- [x] T001 Release".into())
    );
}

#[test]
fn a_question_is_not_completion_and_its_answer_reaches_the_next_prompt() {
    let worker = format!(
        r#"{SAY}grep -q 'the blue one' "$HOME/$AUTOPILOT_RUN_ID.prompt" || say '{{"outcome": "needs_input", "summary": "Which bucket?"}}'"#
    );
    let workspace = unjudged("- [ ] T001 Upload\n", 1, &worker, "");
    workspace.once();
    assert_has(
        workspace.run(&["inbox"]),
        "QUESTION T001 Upload\n  Which bucket?\n  next: `autopilot answer T001 TEXT`",
    );
    assert_has(
        workspace.error(&["recover", "T001"]),
        "is waiting for your answer",
    );
    assert_has(
        workspace.error(&["approve", "T001"]),
        "not waiting for approval",
    );
    workspace.run(&["answer", "T001", "the blue one"]);
    assert_has(
        workspace.error(&["answer", "T001", "no, red"]),
        "no open question",
    );
    workspace.once();
    assert_has(
        workspace.prompt("r2"),
        "> Which bucket?\n\nThe answer:\n> the blue one",
    );
    assert_eq!(workspace.line("T001"), "- [x] T001 Upload");
}

#[test]
fn each_failure_has_a_next_action_that_one_command_takes_without_repeating_finished_steps() {
    let plead =
        |code: &str| format!(r#"say '{{"code": "{code}", "summary": "it can not go on"}}'"#);
    for (script, expected, command, resumed) in [
        (
            "exit 1".to_owned(),
            "verification_failed true repair",
            &["recover", "T001"][..],
            &["make", "test"][..],
        ),
        (
            plead("stale_context"),
            "stale_context true refresh",
            &["recover", "T001"],
            &["make", "test"],
        ),
        (
            plead("missing_source"),
            "missing_source true await_source",
            &["recover", "T001"],
            &["test"],
        ),
        (
            plead("manual.review"),
            "manual.review false ask_person",
            &["answer", "T001", "go on"],
            &["test"],
        ),
    ] {
        let workspace = made(
            "",
            &["test"],
            &check("test", &format!("test -e fixed || {script}"), ""),
        );
        workspace.once();
        let item = workspace.json(&["inbox"])["items"][0].clone();
        assert_eq!(
            column(
                &[item["failure"].clone()].into(),
                &["code", "recoverable", "next_action"]
            ),
            [expected]
        );
        assert_eq!(item["commands"][0], command[0]);

        let before = steps(&workspace).len();
        workspace.write("fixed", "");
        workspace.run(command);
        workspace.once();
        assert_eq!(
            column(&workspace.json(&["runs"])["runs"], &["step"])[before..],
            *resumed,
            "{expected}"
        );
        assert_has(workspace.line("T001"), "[x]");
    }
}

#[test]
fn a_missing_source_that_a_probe_can_see_is_awaited_without_spending_attempts() {
    let probe = "[[probe]]\nname = 'dump'\ndescription = 'The dump is here'\n\
                 command = ['test', '-e', 'dump.sql']\nevery = '100ms'\n";
    let worker =
        format!(r#"{SAY}test -e dump.sql || say '{{"code": "missing_source", "source": "dump"}}'"#);
    let workspace = unjudged(
        "- [ ] T001 Import\n",
        1,
        &worker,
        &format!("{probe}[retry]\nbackoff = '0s'\n"),
    );
    assert_has(
        workspace.once(),
        "it goes on when the probe `dump` says yes",
    );
    let _daemon = workspace.daemon();
    workspace.write("dump.sql", "");
    workspace.wait_for_line("[x] T001");
    assert_eq!(workspace.started().len(), 2);
}

#[test]
fn an_input_whose_files_are_gone_is_made_again() {
    let flow = default_flow(&["make", "use"])
        + &subflow("make", &["task"], "outputs = ['a']\nwaiver = 'it is small'");
    let flow = flow + &subflow("use", &["make"], "approve = true");
    let workspace = unjudged(
        "- [ ] T001 Build\n",
        1,
        r#"echo a >"$AUTOPILOT_OUTPUTS/a""#,
        &flow,
    );
    workspace.once();
    std::fs::remove_dir_all(workspace.state().unwrap().join("runs/r1")).unwrap();
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_eq!(
        steps(&workspace),
        ["make 1 completed", "use 1 failed", "make 2 completed"]
    );
}

#[test]
fn a_job_whose_flow_is_removed_is_not_taken_for_done() {
    let workspace = made("", &["test"], &check("test", "", "approve = true"));
    workspace.once();
    workspace.configure(&format!("{NO_JUDGE}{}", node(1, "")));
    workspace.once();
    assert_has(
        workspace.line("[?] T001"),
        "no flow is named 'main' any more",
    );
    assert_has(
        workspace.error(&["answer", "T001", "go on"]),
        "`autopilot retry T001` starts it afresh",
    );
}

#[test]
fn a_close_that_is_held_is_in_the_inbox() {
    let tasks = "- [ ] T001 Old\n- [x] T002 New supersedes:T001\n";
    let workspace = Workspace::new(tasks, "[gate]\non_stale = 'hold'\n");
    assert_eq!(inbox(&workspace), ["T001 close"]);
    workspace.run(&["approve", "T001"]);
    assert_has(workspace.line("T001 Old"), "[-]");
}

#[test]
fn a_job_that_was_cancelled_is_in_the_inbox_until_it_goes_on() {
    let workspace = unjudged("- [ ] T001 Build\n", 1, UNTIL_RELEASED, "");
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    workspace.run(&["cancel", "T001"]);
    workspace.wait_for_line("[?] T001");
    assert_has(
        workspace.run(&["inbox"]),
        "STOPPED T001 Build\n  you cancelled it\n  next: `autopilot recover T001`",
    );
    workspace.release();
    workspace.run(&["recover", "T001"]);
    workspace.wait_for_line("[x] T001");
    assert!(inbox(&workspace).is_empty());
}
