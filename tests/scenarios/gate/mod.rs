//! What the gate closes, holds and lets through.

mod bulk_closes;
mod code;
mod code_age;
mod code_privacy;
mod cost;
mod history;
mod judges;
mod keep;
mod records;
mod verdict_cache;

use crate::support::{
    NO_JUDGE, UNTIL_RELEASED, Workspace, assert_has,
    judge::{Rule, StandIn},
    node,
};

pub const ORPHANS: &str = "\
    - [ ] T-260501-01 Sketch other palettes
- [~] T-260502-01 v2 랜딩 다듬기
- [ ] T-260503-01 Compress the hero image
";
pub const DECISION: &str = "- [x] T-260603-30 Navy is final, 나머지 시안은 폐기\n";
pub const KILLS: &[Rule] = &[
    ("palettes", "Navy is final", "superseded"),
    ("랜딩", "시안은 폐기", "superseded"),
];

/// A workspace with this judge and a local node of two slots. `more` follows the judge's table.
pub fn judged(tasks: &str, judge: &StandIn, more: &str) -> Workspace {
    Workspace::new(tasks, &format!("{}{}{more}", node(2, ""), judge.config()))
}

fn probe(script: &str) -> String {
    format!(
        "[[probe]]\nname = 'repl'\ndescription = 'the REPL answers'\n\
         command = ['sh', '-c', '{script}']\n"
    )
}

#[test]
fn unlinked_siblings_of_a_decision_are_closed_with_its_id_and_words() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(&format!("{ORPHANS}{DECISION}"), &judge, "");
    let before = workspace.read("tasks.md");
    let scan = workspace.json(&["scan"]);
    let row = &scan["tasks"][1];
    assert_eq!(
        (&row["evidence"][0]["record"], &row["evidence"][0]["line"]),
        (&"T-260603-30".into(), &4.into())
    );
    assert_eq!(
        (&row["evidence"][0]["quote"], &row["coverage"]),
        (
            &"시안은 폐기".into(),
            &serde_json::json!({"seen": 1, "of": 1})
        )
    );
    assert_eq!(scan["judge"]["calls"], 2);
    assert_eq!(
        (workspace.read("tasks.md"), workspace.started().len()),
        (before, 0)
    );

    workspace.once();
    assert_eq!(workspace.started(), ["T-260503-01"]);
    assert_has(
        workspace.line("[-] T-260501-01"),
        "closed: superseded by T-260603-30: \"Navy is final\")",
    );
    assert_has(
        workspace.line("[-] T-260502-01"),
        "T-260603-30: \"시안은 폐기\"",
    );
}

#[test]
fn a_decision_that_is_only_in_the_archive_still_kills() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(ORPHANS, &judge, "");
    workspace.write("done.md", DECISION);
    assert_eq!(
        workspace.scan(),
        [
            "T-260501-01 superseded close",
            "T-260502-01 superseded close",
            "T-260503-01 fresh dispatch"
        ]
    );
}

#[test]
fn a_missing_line_is_not_taken_for_done() {
    let workspace = Workspace::new(
        "- [ ] T001 Base HOLD\n- [ ] T002 On top after:T001\n",
        &format!("{NO_JUDGE}{}", node(1, "")),
    );
    workspace.once();
    workspace.replace("- [ ] T001 Base HOLD\n", "");
    assert_has(
        workspace.once(),
        "it comes after T001, and no task has that id",
    );
    assert!(workspace.started().is_empty());
}

#[test]
fn without_a_judge_likeness_holds_and_never_closes() {
    let tasks = "- [ ] T-260501-01 Ship the billing export\n- [ ] T-260501-02 Water the ferns\n\
                 - [x] T-260601-01 Billing export: not yet shipped, see T-260501-01\n";
    let workspace = Workspace::new(tasks, &node(1, ""));
    assert_eq!(
        workspace.scan(),
        ["T-260501-01 unsure hold", "T-260501-02 unchecked hold"]
    );
    workspace.configure(&format!("{NO_JUDGE}{}", node(1, "")));
    workspace.once();
    assert_eq!(workspace.started(), ["T-260501-02"]);
    assert_eq!(
        workspace.line("T-260501-01"),
        "- [ ] T-260501-01 Ship the billing export"
    );
}

#[test]
fn links_struck_text_and_cancelled_parents_close_by_rule() {
    let tasks = "\
                 - [ ] T001 Old way
  - [ ] T002 Its part
    - [ ] T003 Its part's part
- [ ] T004 New way supersedes:T001
- [ ] T005 Fix it
- [x] T006 Rewrote it all closes:T005
- [ ] T007 ~~Never mind~~
- [-] T008 Dropped
  - [ ] T009 Below a dropped one
- [ ] T010 Needs the dropped one after:T008
";
    let workspace = Workspace::new(tasks, &format!("{NO_JUDGE}{}", node(1, "")));
    assert_has(workspace.once(), "it comes after T008, which was cancelled");
    let markers: String = workspace
        .read("tasks.md")
        .lines()
        .map(|line| line.trim_start().as_bytes()[3] as char)
        .collect();
    assert_eq!(
        (markers.as_str(), workspace.started()),
        ("---xxx--- ", vec!["T004".to_owned()])
    );

    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T004", "T003", "T002", "T001"]);
}

#[test]
fn a_false_premise_closes_and_a_broken_probe_holds() {
    let tasks = "- [ ] T001 Revive the REPL premise:!repl\n- [ ] T002 Use the REPL premise:repl\n\
                 - [ ] T003 Typo premise:rpel\n";
    let workspace = Workspace::new(
        tasks,
        &format!("{NO_JUDGE}{}{}", node(1, ""), probe("exit 7")),
    );
    assert_has(workspace.once(), "the probe `repl` could not tell");
    assert_eq!(
        workspace.scan(),
        [
            "T001 unchecked hold",
            "T002 unchecked hold",
            "T003 unchecked hold"
        ]
    );

    workspace.configure(&format!("{NO_JUDGE}{}{}", node(1, ""), probe("exit 0")));
    assert_has(workspace.once(), "no probe is named `rpel`");
    assert_eq!(workspace.started(), ["T002"]);
    assert_has(workspace.line("[-] T001"), "the REPL answers");
}

#[test]
fn a_premise_is_probed_again_just_before_its_launch() {
    let tasks = "- [ ] T001 Restart everything\n- [ ] T002 Revive the REPL premise:!repl\n";
    let workspace = Workspace::new(
        tasks,
        &format!(
            "{NO_JUDGE}{}{}",
            node(1, "touch alive"),
            probe("test -e alive")
        ),
    );
    assert_eq!(
        workspace.scan(),
        ["T001 unchecked dispatch", "T002 unchecked dispatch"]
    );
    workspace.once();
    assert_eq!(workspace.started(), ["T001"]);
    assert_has(workspace.line("T002"), "[-]");
}

#[test]
fn a_job_that_makes_its_own_premise_false_is_not_stopped_by_it() {
    let config = format!(
        "{NO_JUDGE}{}{}every = '50ms'\n",
        node(1, &format!("touch alive; {UNTIL_RELEASED}")),
        probe("test -e alive")
    );
    let workspace = Workspace::new("- [ ] T001 Revive the REPL premise:!repl\n", &config);
    let daemon = workspace.daemon();
    daemon.wait_for("`repl` says yes");
    workspace.release();
    workspace.wait_for_line("[x] T001");
    assert_eq!(workspace.runs(), ["T001 completed"]);
}

#[test]
fn a_described_probe_catches_a_false_premise_that_names_no_probe() {
    let judge = StandIn::new(&[
        ("REPL is dead", "the REPL answers: yes", "premise_false"),
        ("REPL is dead", ": unknown", "revives"),
    ]);
    let workspace = judged(
        "- [ ] T001 The REPL is dead, restore it\n- [ ] T002 Other\n",
        &judge,
        &probe("exit $(cat status)"),
    );
    for (status, expected) in [
        ("1", "T001 fresh dispatch"),
        ("9", "T001 unchecked hold"),
        ("0", "T001 premise_false close"),
    ] {
        workspace.write("status", status);
        assert_eq!(workspace.scan(), [expected, "T002 fresh dispatch"]);
    }
}

#[test]
fn keep_undoes_a_close_until_new_evidence_comes() {
    let judge = StandIn::new(&[KILLS[0], ("palettes", "No more colour work", "superseded")]);
    let task = "- [ ] T-260501-01 Sketch other palettes not-before:2099-01-01";
    let workspace = judged(&format!("{task}\n{DECISION}"), &judge, "");
    workspace.once();
    workspace.run(&["keep", "T-260501-01"]);
    assert_eq!(workspace.line("palettes"), task);
    workspace.once();
    workspace.replace("other palettes", "more palettes");
    workspace.append("tasks.md", "  done 2026-06-03\n");
    assert_has(
        workspace.error(&["keep", "T-260603-30"]),
        "the gate did not close",
    );
    assert_eq!(workspace.scan(), ["T-260501-01 fresh wait"]);

    assert_has(
        workspace.run(&["decide", "No more colour work"]),
        "It kills 1 task",
    );
    workspace.once();
    assert_has(workspace.line("[-] T-260501-01"), "no-more-colour-work.md");
}

#[test]
fn unticking_our_close_means_keep() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(
        &format!("- [ ] T-260501-01 Sketch other palettes\n{DECISION}"),
        &judge,
        "",
    );
    workspace.once();
    workspace.replace("[-]", "[ ]");
    workspace.once();
    assert_eq!(
        workspace.line("palettes"),
        "- [x] T-260501-01 Sketch other palettes"
    );
    assert_eq!(workspace.started(), ["T-260501-01"]);
}

#[test]
fn a_task_added_after_a_decision_that_forbids_it_is_held() {
    let judge = StandIn::new(KILLS);
    let workspace = judged("- [ ] T-260701-01 Sketch other palettes\n", &judge, "");
    workspace.write("decision-log/2026-06-03-colour.md", "Navy is final.");
    assert_eq!(workspace.scan(), ["T-260701-01 unsure hold"]);
    assert_has(workspace.reason("T-260701-01"), "older than the task");

    // On the same day, only the order in which they were seen tells which is newer.
    let workspace = judged("", &judge, "");
    workspace.run(&["decide", "Navy is final"]);
    workspace.run(&["add", "Sketch other palettes"]);
    assert_has(&workspace.scan()[0], "unsure hold");
}

#[test]
fn with_on_stale_hold_a_person_closes() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(
        &format!("{ORPHANS}{DECISION}"),
        &judge,
        "[gate]\non_stale = 'hold'\n",
    );
    workspace.once();
    assert_eq!(
        workspace.scan(),
        ["T-260501-01 superseded hold", "T-260502-01 superseded hold"]
    );
    workspace.run(&["close", "T-260501-01"]);
    assert_has(workspace.line("[-] T-260501-01"), "by you");
}

#[test]
fn of_two_tasks_for_the_same_work_the_older_goes_on() {
    let judge = StandIn::new(&[("Export", "내보내기", "twin")]);
    let workspace = judged("- [ ] T-260601-01 내보내기 추가\n", &judge, "");
    workspace.scan();
    workspace.append("tasks.md", "- [ ] T-260501-01 Export button\n");
    assert_eq!(
        workspace.scan(),
        ["T-260601-01 duplicate hold", "T-260501-01 fresh dispatch"]
    );
    workspace.run(&["keep", "T-260601-01"]);
    assert_eq!(workspace.scan()[0], "T-260601-01 fresh dispatch");
}

#[test]
fn tasks_for_a_person_are_skipped_and_risky_work_waits_for_an_approval_of_its_exact_words() {
    let judge = StandIn::new(&[("Call the bank", "", "person"), ("Wipe", "", "risky")]);
    let workspace = judged(
        "- [ ] T001 Call the bank\n- [ ] T002 Wipe staging\n",
        &judge,
        "",
    );
    assert_eq!(workspace.scan(), ["T001 fresh skip", "T002 fresh hold"]);
    workspace.run(&["approve", "T002"]);
    workspace.replace("staging", "production");
    workspace.once();
    assert_eq!(
        workspace.output(&["dispatch", "T002"]).status.code(),
        Some(1)
    );
    assert!(workspace.started().is_empty());
    workspace.run(&["approve", "T002"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T002"]);
}

#[test]
fn a_worker_can_close_its_own_task_but_only_hold_others() {
    let judge = StandIn::new(&[("Speed up search", "search was removed", "premise_false")]);
    let report =
        r#"echo '{"outcome":"premise_false","summary":"search was removed"}' >"$AUTOPILOT_RESULT""#;
    let workspace = Workspace::new(
        "- [ ] T001 Fix search\n- [ ] T002 Speed up search\n",
        &format!("{}{}", node(1, report), judge.config()),
    );
    assert_has(workspace.once(), "only a worker's word");
    assert_has(workspace.line("[-] T001"), "search was removed");
    assert_eq!(
        (workspace.started(), workspace.scan()),
        (vec!["T001".into()], vec!["T002 unsure hold".into()])
    );
}

#[test]
fn a_finished_job_is_evidence_before_the_next_launch() {
    let judge = StandIn::new(&[("CSV download", "Export everything", "done")]);
    let workspace = Workspace::new(
        "- [ ] T001 Export everything\n- [ ] T002 CSV download\n",
        &format!("{}{}", node(1, ""), judge.config()),
    );
    workspace.once();
    assert_eq!(workspace.started(), ["T001"]);
    assert_has(workspace.line("[x] T002"), "done in T001");
}

#[test]
fn a_decision_that_kills_a_running_task_stops_it() {
    let judge = StandIn::new(KILLS);
    let config = format!(
        "[gate]\nsettle = '0s'\n{}{}",
        node(1, UNTIL_RELEASED),
        judge.config()
    );
    let workspace = Workspace::new("- [ ] T-260501-01 Sketch other palettes\n", &config);
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    workspace.write("decision-log/colour.md", "# Colour\n\nNavy is final.\n");
    workspace.wait_for_line("closed: superseded by decision-log/colour.md");
    assert_eq!(workspace.runs(), ["T-260501-01 cancelled"]);
}

#[test]
fn a_decision_made_while_the_judge_is_answering_stops_the_launch() {
    let (answer, may_answer) = std::sync::mpsc::channel::<()>();
    let judge = StandIn::tampering(KILLS, move |_, reply| {
        let _ = may_answer.recv();
        reply.to_string()
    });
    let workspace = judged("- [ ] T-260501-01 Sketch other palettes\n", &judge, "");
    let run = workspace.spawn("once.log", workspace.command(&["run", "--once"]));
    crate::support::wait_until("the judge is asked", || judge.calls() == 1);
    workspace.append("tasks.md", DECISION);
    drop(answer);
    assert!(run.finish());
    assert_has(workspace.line("palettes"), "[-]");
    assert!(workspace.started().is_empty());
}

#[test]
fn a_retry_passes_the_gate_again() {
    let judge = StandIn::new(KILLS);
    let worker = node(
        1,
        "mkdir decision-log; echo 'Navy is final.' >decision-log/colour.md; exit 1",
    );
    let workspace = Workspace::new(
        "- [ ] T001 Sketch other palettes\n",
        &format!("{worker}{}[retry]\nbackoff = '0s'\n", judge.config()),
    );
    workspace.once();
    assert_eq!(workspace.started(), ["T001"]);
    assert_has(workspace.line("T001"), "[-]");
}

#[test]
fn a_subtask_that_came_back_with_its_parent_falls_with_it_again() {
    let workspace = Workspace::new(
        "- [ ] T001 Whole\n  - [ ] T002 Part\n",
        &format!("{NO_JUDGE}{}", node(1, "")),
    );
    for command in ["close", "keep", "close"] {
        workspace.run(&[command, "T001"]);
        if command == "close" {
            workspace.once();
        }
        assert_has(
            workspace.line("T002"),
            if command == "close" { "[-]" } else { "[ ]" },
        );
    }
    assert!(workspace.started().is_empty());
}

#[test]
fn a_note_that_waits_for_what_has_since_closed_is_pointed_out() {
    let tasks = "- [ ] T001 Ship it\n  PR #12 is pending\n- [ ] T002 배포\n  \
                 T004가 끝나길 기다리는 중\n\
                 - [ ] T003 Waiting for #13 and T001\n- [x] T004 Base\n";
    let workspace = Workspace::new(tasks, "").in_git();
    workspace.write("code", "");
    workspace.commit("Add the exporter (#12)");
    let diagnostics = crate::support::column(
        &workspace.json(&["scan"])["diagnostics"],
        &["line", "message"],
    );
    assert_eq!(diagnostics.len(), 2, "{diagnostics:?}");
    assert_has(
        &diagnostics[0],
        "1 T001 says \"PR #12 is pending\", but #12 was merged in",
    );
    assert_has(&diagnostics[1], "but T004 is closed");
}
