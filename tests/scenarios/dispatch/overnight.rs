//! What a person finds after a night, and whether each view leads them to the next step.

use std::process::Command;

use crate::{
    dispatch::running::unjudged,
    support::{
        NO_JUDGE, Workspace,
        agent::finishing,
        assert_has, column,
        fleet::{Fleet, Kind, succeed},
        http::Http,
        judge::StandIn,
        wait_until,
    },
    worktrees::WRITE,
};

const ASK: &str =
    r#"echo '{"outcome": "needs_input", "summary": "Which one?"}' >"$AUTOPILOT_RESULT""#;

fn inbox(workspace: &Workspace) -> Vec<String> {
    column(&workspace.json(&["inbox"])["items"], &["id", "kind"])
}

/// T001 and T003 end on a branch, and T002 with a question.
fn after_a_night(judge: &StandIn) -> Workspace {
    let workspace = Workspace::new(
        "- [ ] T001 Add PayPal\n- [ ] T002 PayPal refunds\n- [ ] T003 Sort orders\n",
        "",
    );
    let script = format!(
        "[ $AUTOPILOT_TASK_ID != T002 ] || {{ {ASK}; exit; }}\n{}",
        finishing(WRITE)
    );
    let agent = workspace.agent("mini", "other", &script);
    workspace.configure(&format!("[gate]\nsettle = '0s'\n{}{agent}", judge.config()));
    let workspace = workspace.in_git();
    workspace.once();
    workspace
}

#[test]
fn a_decision_that_kills_waiting_work_is_put_to_the_person_before_they_merge_or_answer() {
    let judge = StandIn::new(&[("PayPal", "No PayPal", "superseded")]);
    let workspace = after_a_night(&judge);
    assert_eq!(
        workspace.scan(),
        ["T001 fresh hold", "T002 fresh hold", "T003 fresh hold"]
    );
    let daemon = workspace.daemon();
    let before = workspace.read("tasks.md");
    let seen = column(&workspace.json(&["inbox"])["items"], &["token"]).remove(0);
    let decided = workspace.json(&["decide", "No PayPal this year"]);
    assert_eq!(
        column(&decided["tasks"], &["id", "verdict"]),
        ["T001 superseded", "T002 superseded"]
    );
    assert_eq!(decided["unchecked"], 0);
    daemon.wait_for(
        "T001: it may be dead now: a rule says so. Before that: run autopilot merge T001",
    );
    assert_eq!(inbox(&workspace), ["T001 close", "T002 close", "T003 work"]);
    assert_has(
        workspace.run(&["inbox"]),
        "\"No PayPal\"\n  next: `autopilot close T001`; or `autopilot keep T001`",
    );
    assert_has(
        workspace.error(&["approve", "T001", "--token", &seen]),
        "has changed since you looked",
    );

    // Keeping it overrules the doubt, and does not do the job again.
    assert_has(
        workspace.run(&["keep", "T001"]),
        "For now it waits with its finished work",
    );
    assert_eq!(workspace.read("tasks.md"), before);
    workspace.run(&["close", "T002"]);
    assert_eq!(
        (inbox(&workspace), workspace.started().len()),
        (vec!["T001 work".into(), "T003 work".into()], 3)
    );
    assert_has(
        workspace.error(&["keep", "T003"]),
        "nothing speaks against T003",
    );
}

#[test]
fn half_of_its_own_branch_casts_no_doubt_on_finished_work() {
    let judge = StandIn::new(&[("Sort orders", "Begin to sort", "done")]);
    let workspace = after_a_night(&judge);
    workspace.write("sort.txt", "half\n");
    workspace.commit("Begin to sort");
    assert_eq!(workspace.scan()[2], "T003 fresh hold");
}

#[test]
fn the_inbox_gives_a_command_that_merges_work_from_this_machine_or_another() {
    let mut fleet = Fleet::new(
        Kind::StandIn,
        "- [ ] T001 A node:near\n- [ ] T002 B node:far\n",
        1,
        "",
        "",
    );
    let [near, far] = ["near", "far"].map(|name| fleet.agent(name, "claude", &finishing(WRITE)));
    fleet.configure(&format!(
        "{NO_JUDGE}{near}{far}host = 'box'\npath = '~/a clone'\nssh_options = ['-p', '2222']\n"
    ));
    fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).in_git();
    fleet.git(&["clone", ".", &fleet.file("a clone")]);
    fleet.git(&["config", "user.name", "Test"]);
    fleet.git(&["config", "user.email", "test@example.com"]);
    fleet.once();
    let merges = column(&fleet.json(&["inbox"])["items"], &["merge"]);
    let advice = format!(
        "  with git alone: `{}`\n  next: `autopilot merge T001` \
         (`autopilot diff T001` shows it); or `autopilot reject T001",
        merges[0]
    );
    assert_has(fleet.run(&["inbox"]), &advice);
    for merge in merges {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &merge])
            .current_dir(fleet.path(""))
            .env_clear()
            .env("HOME", fleet.home());
        succeed(shell.env("PATH", "/usr/bin:/bin"));
    }
    fleet.once();
    assert_eq!(fleet.scan(), [""; 0]);
}

#[test]
fn what_needs_a_person_is_told_once_however_many_decisions_follow() {
    let judge = StandIn::new(&[
        ("Drop the table", "", "risky"),
        ("Tidy", "Perhaps not", "unsure"),
    ]);
    let tasks = "- [ ] T001 Drop the table\n- [ ] T002 Tidy up\n";
    let workspace = Workspace::new(tasks, &format!("[gate]\nsettle = '0s'\n{}", judge.config()));
    let daemon = workspace.daemon();
    for decision in ["Perhaps not", "Navy is final", "Tabs stay"] {
        workspace.run(&["decide", decision]);
    }
    workspace.run(&["pause"]);
    daemon.wait_for("T002: a rule says so");
    assert!(daemon.terminate());
    assert_eq!(workspace.run(&["logs"]).matches("needs you").count(), 2);
}

#[test]
fn a_doubted_task_is_named_with_its_commands_by_every_view() {
    let tasks = "- [ ] T-260501-01 Sketch alternative palettes\n\
                 - [x] T-260603-30 Drop the alternative palettes\n";
    let workspace = Workspace::new(tasks, NO_JUDGE);
    assert_has(
        workspace.run(&["scan"]),
        "`autopilot keep ID` overrules a doubt",
    );
    assert_eq!(inbox(&workspace), ["T-260501-01 doubt"]);
    assert_has(
        workspace.run(&["inbox"]),
        "overrules the gate; or `autopilot close T-260501-01`",
    );
    let why = workspace.run(&["why", "T-260501-01"]);
    assert_has(&why, "Next      `autopilot keep T-260501-01`");
    assert_has(&why, "Verdict   unsure, by keywords\n");
    assert_has(
        workspace.error(&["approve", "T-260501-01"]),
        "Next: `autopilot keep T-260501-01`",
    );
}

#[test]
fn every_view_agrees_on_which_tasks_need_a_person() {
    let tasks = "- [ ] T-260501-01 Sketch alternative palettes\n\
                 - [x] T-260603-30 Drop the alternative palettes\n\
                 - [?] T003 Hear from the bank\n- [ ] T004 Ask\n- [ ] T005 Later HOLD\n";
    let workspace = unjudged(tasks, 1, ASK, "");
    workspace.once();
    assert_eq!(
        inbox(&workspace),
        ["T004 question", "T-260501-01 doubt", "T003 waiting"]
    );
    let summary = workspace.json(&["status", "--since", "1h"]);
    assert_eq!(
        column(&summary["needs_you"]["tasks"], &["id"]),
        ["T-260501-01", "T003", "T004"]
    );
    assert_eq!(workspace.json(&["status"])["inbox"], 3);
    let daemon = workspace.daemon();
    assert_has(
        Http::console(&workspace).get("/inbox").body,
        "<title>(3) Inbox",
    );
    drop(daemon);

    for id in ["T-260501-01", "T003", "T004"] {
        workspace.run(&["close", id]);
    }
    assert_has(workspace.run(&["inbox"]), "Nothing is waiting");
    assert_eq!(
        workspace.json(&["status", "--since", "1h"])["needs_you"]["count"],
        0
    );
}

#[test]
fn a_full_inbox_buries_no_other_hold_and_every_view_counts_alike() {
    let questions: String = (1..=11)
        .map(|number| format!("- [ ] T{number:03} Ask\n"))
        .collect();
    let workspace = unjudged(
        &format!("{questions}- [ ] T012 Build node:mac\n"),
        4,
        ASK,
        "",
    );
    workspace.once();
    let status = workspace.run(&["status"]);
    assert_has(&status, "Inbox    11 items");
    assert_has(&status, "HOLD (12)\n  T012");
    assert_has(workspace.run(&["doctor"]), "12 open of 12");
    assert_has(
        workspace.run(&["status", "--since", "1h"]),
        "T001  Ask\n    its worker asks: Which one?",
    );
    assert_has(
        workspace.error(&["approve", "T001"]),
        "Next: `autopilot answer T001 TEXT`",
    );
    assert!(
        workspace
            .run(&["runs", "-n", "10"])
            .ends_with("These are the newest 10; -n shows more.\n")
    );
    assert!(!workspace.run(&["runs", "-n", "11"]).contains("newest"));
}

#[test]
fn a_command_that_lets_a_task_go_on_says_what_still_stops_it() {
    let tasks = "- [ ] T001 Deploy A\n- [ ] T002 Deploy B after:T003\n- [ ] T003 C HOLD\n";
    let workspace = unjudged(tasks, 1, "", "[approval]\nwords = ['deploy']\n");
    let approved = workspace.run(&["approve", "T001", "T002"]);
    assert!(
        approved.starts_with("T001 is approved, and may start\nT002 is approved"),
        "{approved}"
    );
    assert_has(approved, "For now it waits: it comes after T003");
    assert_has(
        workspace.run(&["keep", "T003"]),
        "For now it is held: it is marked HOLD",
    );
}

#[test]
fn a_runs_id_leads_to_its_task_and_changes_none() {
    let workspace = unjudged("- [ ] T001 A\n", 1, ASK, "");
    workspace.once();
    assert_eq!(workspace.json(&["why", "r1"])["id"], "T001");
    assert_has(workspace.error(&["close", "r1"]), "r1 is a run of T001");
    assert_has(workspace.error(&["why", "r2"]), "no run has the id `r2`");
    workspace.write("tasks.md", "");
    assert_eq!(
        column(&workspace.json(&["runs", "r1"])["runs"], &["task"]),
        ["T001"]
    );
}

#[test]
fn the_console_says_that_a_failed_run_changed_nothing() {
    let workspace = unjudged(
        "- [ ] T001 A\n",
        1,
        "exit 2",
        "worktree = true\n[retry]\nattempts = 1\n",
    )
    .in_git();
    let _daemon = workspace.daemon();
    wait_until("it has failed", || inbox(&workspace) == ["T001 failure"]);
    let page = Http::console(&workspace).get("/runs/r1").body;
    assert_eq!(
        (
            page.contains("It changed nothing."),
            page.contains("left no file")
        ),
        (true, false)
    );
}

#[test]
fn doctor_names_an_agents_daily_cap_and_the_branch_that_a_trial_has_left() {
    let workspace = Workspace::with_claude("", &finishing(WRITE), "").in_git();
    let report = workspace.run(&["doctor", "--run"]);
    assert_has(&report, "1 slot, and 10 jobs a day");
    assert_has(report, "so its branch autopilot/doctor-");
}

#[test]
fn the_charts_count_work_as_done_only_once_it_is_ticked() {
    let judge = StandIn::new(&[]);
    let workspace = after_a_night(&judge);
    workspace.run(&["approve", "T001"]);
    let _daemon = workspace.daemon();
    let days = Http::console(&workspace).get("/api/days?days=2").json();
    assert_eq!(
        days["days"]
            .as_array()
            .unwrap()
            .iter()
            .map(|day| day["done"].as_u64().unwrap())
            .sum::<u64>(),
        1
    );
}
