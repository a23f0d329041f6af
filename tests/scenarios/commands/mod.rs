//! The commands as a user meets them.

mod inbox;
mod notifications;

use std::os::unix::fs::PermissionsExt;

use crate::{
    dispatch::running::unjudged,
    gate::{DECISION, KILLS, ORPHANS, judged},
    support::{Workspace, assert_has, column, judge::StandIn},
};

#[test]
fn scan_prints_a_table_with_the_evidence() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(
        &format!("{ORPHANS}{DECISION}- [ ] T-260604-01 \u{1b}[31mLater HOLD\n"),
        &judge,
        "",
    );
    workspace.scan();
    insta::assert_snapshot!(workspace.run(&["scan", "--dry-run"]), @r#"
    CLOSE (2)
      T-260501-01  superseded  Sketch other palettes
                   a rule says so
                   T-260603-30 (tasks.md:4): "Navy is final"
      T-260502-01  superseded  v2 랜딩 다듬기
                   a rule says so
                   T-260603-30 (tasks.md:4): "시안은 폐기"
    
    HOLD (1)
      T-260604-01  not judged  [31mLater HOLD
                   it is marked HOLD
    
    DISPATCH (1)
      T-260503-01  fresh       Compress the hero image
                   next to start, on here
    
    4 open tasks: 2 to close, 1 held, 1 ready.
    1 record. Judge: 0 calls, 0 tokens in, 0 out.
    
    Tonight: 1 task can run.
      first  T-260503-01 Compress the hero image
    No budget limits the work.
    "#);
}

#[test]
fn every_view_gives_a_task_the_same_reason() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(
        &format!("{ORPHANS}{DECISION}"),
        &judge,
        "[gate]\non_stale = 'hold'\n",
    );
    let reasons = |list: &serde_json::Value| column(list, &["id", "reason"])[..2].to_vec();
    let scanned = reasons(&workspace.json(&["scan"])["tasks"]);
    assert_eq!(
        reasons(&workspace.json(&["scan", "--no-judge"])["tasks"]),
        scanned
    );
    assert_eq!(reasons(&workspace.json(&["status"])["held"]), scanned);
    assert_eq!(
        format!("T-260501-01 {}", workspace.reason("t-260501-01")),
        scanned[0]
    );
    assert_eq!(
        reasons(&workspace.json(&["run", "--once"])["tasks"]),
        scanned
    );
}

#[test]
fn scan_without_the_judge_calls_none_and_passes_nothing() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(ORPHANS, &judge, "");
    assert_eq!(
        column(
            &workspace.json(&["scan", "--no-judge"])["tasks"],
            &["verdict", "action"]
        ),
        ["unchecked hold"; 3]
    );
    assert_eq!(judge.calls(), 0);
}

#[test]
fn check_exits_by_verdict_for_an_id_or_for_words() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(&format!("{ORPHANS}{DECISION}"), &judge, "");
    let code = |words| workspace.output(&["check", words]).status.code().unwrap();
    assert_eq!(
        [
            "T-260503-01",
            "T-260501-01",
            "T-260603-30",
            "Try two more palettes",
            "Water the ferns"
        ]
        .map(code),
        [0, 10, 10, 10, 0]
    );
    assert!(judge.take().iter().all(|asked| asked.tasks.len() == 1));
    assert_eq!((code("Water the ferns"), judge.calls()), (0, 0));
    workspace.configure("");
    assert_eq!(code("Water the ferns"), 11);
}

#[test]
fn decide_with_a_daemon_running_shows_what_was_closed() {
    let judge = StandIn::new(KILLS);
    let workspace = Workspace::new(
        ORPHANS,
        &format!("[gate]\nsettle = '0s'\n{}", judge.config()),
    );
    let daemon = workspace.daemon();
    daemon.wait_for("swept 3 of 3");
    let decided = workspace.json(&["decide", "Navy is final"]);
    assert_eq!(
        column(&decided["tasks"], &["id", "verdict"]),
        ["T-260501-01 superseded"]
    );
    assert_has(
        workspace.read(decided["file"].as_str().unwrap()),
        "# Navy is final\n\nDate: 20",
    );
    workspace.wait_for_line("[-] T-260501-01");
    assert_eq!(judge.calls(), 3);
}

#[test]
fn dispatch_starts_only_its_task_and_waits_for_it_where_no_daemon_runs() {
    let workspace = unjudged(
        "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 ~~C~~\n",
        2,
        "echo hello",
        "",
    );
    assert_has(workspace.run(&["dispatch", "T002"]), "T002: finished");
    assert_eq!(
        workspace.read("tasks.md"),
        "- [ ] T001 A\n- [x] T002 B\n- [ ] T003 ~~C~~\n"
    );
    assert_eq!(workspace.run(&["logs", "T002"]), "hello\n");
    assert_eq!(
        workspace.output(&["dispatch", "T003"]).status.code(),
        Some(1)
    );
    assert_eq!(workspace.started(), ["T002"]);
}

#[test]
fn init_writes_a_safe_config_runs_nothing_and_overwrites_nothing() {
    let workspace = Workspace::new("- [ ] Mine\n", "");
    workspace.write("bin/claude", "#!/bin/sh\ntouch \"$HOME/contacted\"\n");
    std::fs::set_permissions(
        workspace.path("bin/claude"),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let init = || {
        workspace
            .command(&["init"])
            .env("PATH", workspace.path("bin"))
            .env("OPENAI_API_KEY", "hush")
            .output()
            .unwrap()
    };
    assert!(init().status.success());
    let config = workspace.read("config/autopilot.toml");
    assert_has(&config, "\n[[judge]]\n");
    assert!(!config.contains("hush") && !workspace.home().join("contacted").exists());

    workspace.configure("# mine\n");
    assert_has(
        String::from_utf8_lossy(&init().stdout),
        "Left config/autopilot.toml as it is",
    );
    assert_eq!(
        [
            workspace.read("config/autopilot.toml"),
            workspace.read("tasks.md")
        ],
        ["# mine\n", "- [ ] Mine\n"]
    );
}

#[test]
fn an_empty_folder_is_ready_after_init_and_its_state_is_private() {
    let workspace = Workspace::new("", "");
    std::fs::remove_file(workspace.path("tasks.md")).unwrap();
    workspace.run(&["init"]);
    workspace.run(&["add", "First", "task"]);
    assert_has(workspace.once(), "no judge is configured");
    assert_has(workspace.run(&["doctor"]), "every task is held");
    assert_eq!(
        workspace
            .state()
            .unwrap()
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
}

#[test]
fn service_print_shows_absolute_paths_and_installs_nothing() {
    let workspace = Workspace::new("", "");
    let definition = workspace.run(&["service", "install", "--print"]);
    assert_has(
        &definition,
        workspace.path("").canonicalize().unwrap().to_str().unwrap(),
    );
    assert_has(&definition, "/usr/bin:/bin");
    assert_eq!(std::fs::read_dir(workspace.home()).unwrap().count(), 0);
}

#[test]
#[ignore = "needs the sample workspace as it was checked out"]
fn the_sample_tells_its_story() {
    let workspace = Workspace::new("", "");
    for name in [
        "tasks.md",
        "config/autopilot.toml",
        "decision-log/2026-05-30-no-accounts.md",
    ] {
        workspace.write(
            name,
            std::fs::read(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap(),
        );
    }
    workspace.once();
    assert_eq!(
        workspace.runs(),
        [
            "T-260605-01 completed",
            "T-260604-01 completed",
            "T-260604-02 completed"
        ]
    );
    assert_eq!(
        workspace.scan(),
        [
            "T-260512-01 unsure hold",
            "T-260519-02 unsure hold",
            "T-260520-03 unsure hold",
            "T-260606-01 unchecked hold"
        ]
    );
    assert_has(workspace.line("[x] T-260525-01"), "T-260601-02 closes it");
    assert_has(workspace.line("[-] T-260528-01"), "the REPL answers");
}
