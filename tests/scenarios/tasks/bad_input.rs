//! Each mistake gets one clear error, and nothing is lost.

use crate::{
    dispatch::running::unjudged,
    support::{NO_JUDGE, Workspace, assert_has},
    worktrees::{WRITE, worked},
};

#[test]
fn a_bad_config_names_its_line() {
    let workspace = Workspace::new("", "[gate]\nsettle = 15\n");
    insta::assert_snapshot!(workspace.error(&["scan"]), @r#"error: config/autopilot.toml:2: expected a duration of up to ten years, with its unit, such as "15s", "10m" or "24h""#);
    insta::assert_snapshot!(workspace.error(&["scan", "--config", "other.toml"]), @"error: other.toml: there is no such file; check --config");
}

#[test]
fn a_missing_program_names_its_line() {
    let workspace = Workspace::new(
        "- [ ] T001 A\n",
        &format!("{NO_JUDGE}[[node]]\nname = 'a'\ncommand = ['no-such-worker']\n"),
    );
    insta::assert_snapshot!(workspace.error(&["run", "--once"]), @"error: config/autopilot.toml:6: the program `no-such-worker` was not found; install it, or give its full path");
    assert_eq!(workspace.scan(), ["T001 unchecked hold"]);
}

#[test]
fn a_missing_task_file_says_what_to_do() {
    let workspace = Workspace::new("", "");
    std::fs::remove_file(workspace.path("tasks.md")).unwrap();
    insta::assert_snapshot!(workspace.error(&["scan"]), @"error: tasks.md: there is no such task file; run `autopilot init`, name the workspace with -C, or set `tasks` under [files]");
    assert_has(
        workspace.error(&["-C", "nowhere", "scan"]),
        "-C takes the workspace's folder",
    );
}

#[test]
fn an_odd_line_gives_a_diagnostic_and_stops_nothing_else() {
    let workspace = unjudged(
        "- [ ] T001 Odd not-before:someday\n- [ ] T002 Fine\n",
        1,
        "",
        "",
    );
    assert_has(workspace.once(), "warning: tasks.md:1:");
    assert_eq!(workspace.started(), ["T002"]);
}

#[test]
fn a_file_that_is_not_utf8_is_neither_misread_nor_rewritten() {
    let euc_kr = b"- [ ] T001 \xb9\xe8\xc6\xf7\n";
    let workspace = unjudged("", 1, "", "");
    workspace.write("tasks.md", euc_kr);
    assert_has(workspace.error(&["run", "--once"]), "iconv");
    assert_has(workspace.error(&["add", "more"]), "iconv");
    assert_eq!(std::fs::read(workspace.path("tasks.md")).unwrap(), euc_kr);
}

#[test]
fn a_decision_that_cannot_be_read_holds_everything() {
    let workspace = unjudged("- [ ] T001 Fine\n", 1, "", "");
    workspace.write("decision-log/old.md", b"\xc6\xf3\xb1\xe2");
    assert_has(workspace.once(), "decision-log/old.md");
    assert!(workspace.started().is_empty());
}

#[test]
fn an_unknown_id_is_an_error() {
    let workspace = unjudged("- [ ] T001 Fine\n", 1, "", "");
    for command in [
        "why", "keep", "close", "dispatch", "cancel", "approve", "logs", "runs", "check",
    ] {
        assert_has(
            workspace.error(&[command, "T404"]),
            "no task or run has the id `T404`",
        );
    }
}

#[test]
fn a_command_for_a_run_that_is_over_hints_only_at_what_would_work() {
    let workspace = worked("- [ ] T001 A\n- [x] T002 B\n", WRITE, "");
    assert_has(
        workspace.error(&["cancel", "T001"]),
        "`autopilot close T001`",
    );
    assert_has(workspace.error(&["cancel", "T002"]), "`autopilot why T002`");
    assert_has(
        workspace.error(&["report", "r1", "done"]),
        "only a run that `autopilot claim` gave out",
    );
}
