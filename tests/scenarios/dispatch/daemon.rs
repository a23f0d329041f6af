//! The daemon as a process: waking, settling, reloading, locking, stopping and being killed.

use crate::{
    dispatch::running::unjudged,
    support::{NO_JUDGE, UNTIL_RELEASED, Workspace, assert_has, node, wait_until},
};

#[test]
fn it_wakes_for_appends_rename_saves_and_commands() {
    let workspace = unjudged("", 1, "", "");
    let _daemon = workspace.daemon();
    workspace.append("tasks.md", "- [ ] T001 Appended\n");
    workspace.wait_for_line("[x] T001");
    workspace.write(
        "tasks.md",
        workspace.read("tasks.md") + "- [ ] T002 Saved by rename\n",
    );
    workspace.wait_for_line("[x] T002");
    let id = workspace.run(&["add", "세 번째"]);
    workspace.wait_for_line(&format!("[x] {} 세 번째", id.trim()));
}

#[test]
fn a_half_typed_line_waits_but_what_add_wrote_does_not() {
    let workspace = Workspace::new(
        "",
        &format!(
            "[gate]\nwithout_judge = 'dispatch'\nsettle = '1h'\n{}",
            node(2, "")
        ),
    );
    let _daemon = workspace.daemon();
    workspace.append("tasks.md", "- [ ] T001 Delete all\n");
    let id = workspace.run(&["add", "Whole from the start"]);
    workspace.wait_for_line(&format!("[x] {}", id.trim()));
    assert_eq!(
        (workspace.started().len(), workspace.reason("T001").as_str()),
        (1, "its text has just changed")
    );

    workspace.configure(&format!(
        "[gate]\nwithout_judge = 'dispatch'\nsettle = '300ms'\n{}",
        node(2, "")
    ));
    workspace.wait_for_line("[x] T001");
}

#[test]
fn after_a_kill_and_a_restart_a_printing_job_has_run_once_and_is_ticked() {
    let workspace = unjudged("- [ ] Long job\r\n", 1, UNTIL_RELEASED, "");
    let daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    drop(daemon);
    workspace.replace("- [~] Long", "- [ ] Inserted above HOLD\r\n- [~] Long");
    let _daemon = workspace.daemon();
    let follower = workspace.spawn("follower.log", workspace.command(&["logs", "-f", "r1"]));
    follower.wait_for("working\nworking\n");
    workspace.release();
    workspace.wait_for_line("[x] Long job");
    assert!(follower.finish());
    assert_eq!(
        workspace.read("tasks.md"),
        "- [ ] Inserted above HOLD\r\n- [x] Long job\r\n"
    );
    assert_eq!(workspace.started().len(), 1);
}

#[test]
fn a_job_that_failed_while_the_daemon_was_down_is_recorded_as_failed() {
    let workspace = unjudged(
        "- [ ] T001 Doomed\n",
        1,
        &format!("{UNTIL_RELEASED}; exit 9"),
        "[retry]\nattempts = 1\n",
    );
    let daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    drop(daemon);
    workspace.release();
    wait_until("the run has ended", || {
        workspace.state().unwrap().join("runs/r1/exit").exists()
    });
    workspace.once();
    assert_eq!(
        (
            workspace.runs(),
            &workspace.json(&["runs"])["runs"][0]["exit_code"]
        ),
        (vec!["T001 failed".into()], &9.into())
    );
    assert_has(workspace.line("[?] T001"), "exited 9");
}

#[test]
fn sigterm_is_clean_and_spares_the_runs() {
    let workspace = unjudged("- [ ] T001 Long\n", 1, UNTIL_RELEASED, "");
    let daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    assert!(daemon.terminate());
    assert_has(workspace.run(&["logs"]), "stopped; 1 run left running");
    workspace.release();
    workspace.once();
    assert_eq!(workspace.runs(), ["T001 completed"]);
}

#[test]
fn there_is_one_daemon_for_a_workspace_whatever_its_state_folder() {
    let workspace = unjudged("", 1, "", "");
    let daemon = workspace.daemon();
    assert_eq!(workspace.json(&["status"])["daemon"]["pid"], daemon.pid());
    assert_has(
        workspace.error(&["run", "--once"]),
        "another autopilot daemon is running",
    );
    let elsewhere = workspace
        .command(&["run", "--once"])
        .env("AUTOPILOT_STATE_DIR", workspace.home())
        .output()
        .unwrap();
    assert_has(
        String::from_utf8_lossy(&elsewhere.stderr),
        "another autopilot daemon is running",
    );
    drop(daemon);
    workspace.once();
}

#[test]
fn many_who_dispatch_one_task_at_once_start_one_worker() {
    let workspace = unjudged("- [ ] T001 Upload the build\n", 4, UNTIL_RELEASED, "");
    let commands = [&["run", "--once"][..], &["dispatch", "T001"]]
        .into_iter()
        .cycle()
        .take(6);
    let competitors: Vec<_> = commands
        .map(|arguments| workspace.spawn("rival.log", workspace.command(arguments)))
        .collect();
    workspace.wait_for_starts(1);
    workspace.release();
    for competitor in competitors {
        competitor.finish();
    }
    workspace.once();
    assert_eq!(
        (workspace.started().len(), workspace.line("T001").as_str()),
        (1, "- [x] T001 Upload the build")
    );
}

#[test]
fn a_bad_config_is_reported_and_the_old_one_stays_in_use() {
    let workspace = unjudged("", 1, "echo old >>workers", "");
    let daemon = workspace.daemon();
    workspace.configure(&format!("{NO_JUDGE}setle = '1s'\n"));
    daemon.wait_for("the old config stays in use: config/autopilot.toml:4: unknown field `setle`");
    workspace.append("tasks.md", "- [ ] T001 A\n");
    workspace.wait_for_line("[x] T001");
    assert_has(workspace.run(&["status"]), "on its old config");

    workspace.configure(&format!("{NO_JUDGE}{}", node(1, "echo new >>workers")));
    daemon.wait_for("reloaded");
    workspace.append("tasks.md", "- [ ] T002 B\n");
    workspace.wait_for_line("[x] T002");
    assert_eq!(workspace.read("workers"), "old\nnew\n");
}

#[test]
fn a_pause_lasts_through_restarts_until_a_person_lifts_it() {
    let workspace = unjudged("- [ ] T001 A\n", 1, "", "");
    workspace.run(&["pause"]);
    drop(workspace.daemon());
    assert_has(workspace.once(), "dispatch is paused");
    assert_eq!(
        workspace.output(&["dispatch", "T001"]).status.code(),
        Some(1)
    );
    let _daemon = workspace.daemon();
    assert_eq!(
        workspace.json(&["status"])["nodes"][0]["idle_because"],
        "dispatch is paused"
    );
    assert!(workspace.started().is_empty());
    workspace.run(&["resume"]);
    workspace.wait_for_line("[x] T001");
}

#[test]
fn following_the_log_goes_on_across_restarts() {
    let workspace = unjudged("- [ ] T001 A\n", 1, "", "");
    let follower = workspace.spawn("follower.log", workspace.command(&["logs", "-f"]));
    workspace.once();
    workspace.append("tasks.md", "- [ ] T002 B\n");
    let _daemon = workspace.daemon();
    follower.wait_for("T002: finished");
    assert_eq!(follower.printed().matches("T001: finished").count(), 1);
}

#[test]
fn a_dry_run_reports_and_touches_nothing() {
    let tasks = "- [ ] T001 ~~Old~~\n- [ ] T002 New\n";
    let workspace = unjudged(tasks, 1, "", "");
    let daemon = workspace.spawn("dry.log", workspace.command(&["run", "--dry-run"]));
    daemon.wait_for("T002: would dispatch");
    assert_has(daemon.printed(), "T001: would close");
    assert!(daemon.terminate());
    assert_eq!(
        (
            workspace.read("tasks.md").as_str(),
            workspace.started().len()
        ),
        (tasks, 0)
    );
}

#[test]
fn it_tells_the_service_manager_that_it_is_ready_and_alive_and_hides_it_from_workers() {
    let workspace = unjudged("- [ ] T001 A\n", 1, "echo \"[$NOTIFY_SOCKET]\" >socket", "");
    let manager = std::os::unix::net::UnixDatagram::bind(workspace.home().join("notify")).unwrap();
    manager
        .set_read_timeout(Some(std::time::Duration::from_secs(60)))
        .unwrap();
    let mut command = workspace.command(&["run"]);
    command.env("NOTIFY_SOCKET", workspace.home().join("notify"));
    let _daemon = workspace.spawn("daemon.log", command);
    for expected in ["READY=1", "WATCHDOG=1"] {
        let mut message = [0; 64];
        let length = manager.recv(&mut message).unwrap();
        assert_has(String::from_utf8_lossy(&message[..length]), expected);
    }
    workspace.wait_for_line("[x] T001");
    assert_eq!(workspace.read("socket"), "[]\n");
}

#[test]
fn a_worker_that_empties_its_folder_is_not_started_again_after_a_restart() {
    let worker = node(
        2,
        &format!(
            "rm -rf \"$AUTOPILOT_RUN_DIR\"/*; touch emptied-$AUTOPILOT_TASK_ID; {UNTIL_RELEASED}"
        ),
    );
    let workspace = Workspace::new("- [ ] GS-1 Paint\n", &format!("{NO_JUDGE}{worker}"));
    let daemon = workspace.daemon();
    wait_until("the folder is empty", || {
        workspace.path("emptied-GS-1").exists()
    });
    drop(daemon);
    let _daemon = workspace.daemon();
    workspace.append("tasks.md", "- [ ] GS-2 Sweep\n");
    wait_until("the new daemon is at work", || {
        workspace.path("emptied-GS-2").exists()
    });
    workspace.release();
    workspace.wait_for_line("[x] GS-1");
    assert_eq!(workspace.runs().len(), 2);
}
