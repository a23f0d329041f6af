//! Nodes over ssh that can't be reached, lack something, or lose their link.

use std::{fs, net::TcpListener};

use crate::support::{
    NO_JUDGE, UNTIL_RELEASED,
    agent::finishing,
    assert_has, column,
    fleet::{Fleet, Kind},
    node, wait_until,
};

const TASK: &str = "- [ ] T001 Build\n";

#[test]
fn an_unreachable_node_gets_no_work_and_every_view_says_why_until_it_returns() {
    let fleet = Fleet::new(Kind::StandIn, TASK, 1, "", "");
    fleet.write("offline", "");
    let why = "here is unreachable: ssh: No route to host (checked ";
    assert_has(fleet.once(), why);
    for view in [&["scan"][..], &["status"], &["why", "T001"], &["nodes"]] {
        assert_has(fleet.run(view), why);
    }
    assert_has(fleet.run(&["nodes"]), "Reachable: 0 of 1");
    assert!(fleet.runs().is_empty());

    let _daemon = fleet.daemon();
    fs::remove_file(fleet.path("offline")).unwrap();
    fleet.wait_for_line("[x] T001");
    assert_has(fleet.run(&["nodes"]), "Reachable: 1 of 1");
}

/// Gives the daemon a task for a node that has just gone away, so that its run never leaves.
fn send_while_offline(fleet: &Fleet) {
    wait_until("it has been reached", || {
        fleet.json(&["nodes"])["reachable"] == 1
    });
    fleet.write("offline", "");
    fleet.write("tasks.md", "- [ ] T001 Build\n");
    wait_until("the run is taken back", || {
        fleet.runs() == ["T001 cancelled"]
    });
}

#[test]
fn a_run_that_provably_never_left_spends_no_attempt_and_is_gated_again() {
    let fleet = Fleet::new(Kind::StandIn, "", 1, "", "[retry]\nattempts = 1\n");
    let _daemon = fleet.daemon();
    send_while_offline(&fleet);
    fleet.replace("Build", "Build HOLD");
    fs::remove_file(fleet.path("offline")).unwrap();
    wait_until("it is back", || fleet.json(&["nodes"])["reachable"] == 1);
    assert_has(fleet.reason("T001"), "HOLD");
    fleet.replace(" HOLD", "");
    fleet.wait_for_line("[x] T001");
    assert_eq!(
        column(&fleet.json(&["runs"])["runs"], &["attempt", "status"]),
        ["1 cancelled", "1 completed"]
    );
}

#[test]
fn a_task_that_is_ticked_before_its_run_could_leave_is_never_started() {
    let fleet = Fleet::new(Kind::StandIn, "", 1, "", "");
    let daemon = fleet.daemon();
    send_while_offline(&fleet);
    assert!(daemon.terminate());
    fleet.write("tasks.md", "- [x] T001 Build\n");
    fs::remove_file(fleet.path("offline")).unwrap();
    fleet.once();
    assert_eq!(
        (fleet.read("tasks.md"), fleet.started()),
        ("- [x] T001 Build\n".into(), vec![])
    );
}

#[test]
fn a_missing_program_or_folder_is_named_with_its_node() {
    let fleet = Fleet::new(Kind::StandIn, TASK, 1, "", "");
    let table = "[[node]]\nname = 'desk'\nkind = 'ssh'\nhost = 'box'\n";
    fleet.configure(&format!("{NO_JUDGE}{table}command = ['no-such-tool']\n"));
    assert_has(
        fleet.once(),
        "on desk, the program `no-such-tool` was not found",
    );
    fleet.configure(&format!(
        "{NO_JUDGE}{table}command = ['sh']\npath = '~/gone'\n"
    ));
    assert_has(fleet.once(), "on desk, the folder ~/gone does not exist");
    assert!(fleet.runs().is_empty());
}

#[test]
fn a_run_is_followed_after_its_node_has_left_the_config() {
    let fleet = Fleet::new(Kind::StandIn, TASK, 1, UNTIL_RELEASED, "");
    let daemon = fleet.daemon();
    fleet.wait_for_starts(1);
    drop(daemon);
    fleet.configure(&format!(
        "{NO_JUDGE}{}",
        node(1, "").replace("here", "other")
    ));
    fleet.release();
    fleet.once();
    assert_eq!(
        (fleet.runs(), fleet.started().len()),
        (vec!["T001 completed".to_owned()], 1)
    );
}

#[test]
fn a_run_is_followed_to_its_end_whatever_its_worker_does_to_its_folder() {
    let vandal = r#"(cd "$AUTOPILOT_RUN_DIR" && rm -rf ./* && mkdir lock tree && echo 'a[$(exit 1)]' >cut); echo >ready"#;
    let fleet = Fleet::new(
        Kind::StandIn,
        TASK,
        1,
        &format!("{vandal}; {UNTIL_RELEASED}"),
        "",
    );
    let daemon = fleet.daemon();
    wait_until("it is ready", || fleet.path("ready").exists());
    drop(daemon);
    fs::write(fleet.folder("r1").join("progress"), "1/2 still here\n").unwrap();
    let _daemon = fleet.daemon();
    wait_until("it is followed again", || {
        fleet.run(&["runs"]).contains("still here")
    });
    fleet.release();
    fleet.wait_for_line("[x] T001");
    assert_eq!(
        (fleet.runs(), fleet.started().len()),
        (vec!["T001 completed".to_owned()], 1)
    );
}

#[test]
fn only_a_persons_word_ends_a_run_that_cannot_be_reached() {
    let fleet = Fleet::new(Kind::StandIn, TASK, 1, UNTIL_RELEASED, "");
    let daemon = fleet.daemon();
    fleet.wait_for_starts(1);
    assert_has(
        fleet.error(&["cancel", "--abandon", "r1"]),
        "here is not unreachable",
    );
    drop(daemon);
    fleet.write("offline", "");
    let _daemon = fleet.daemon();
    fleet.run(&["cancel", "T001"]);
    wait_until("it is known", || {
        fleet
            .reason("T001")
            .contains("you cancelled it; here is unreachable")
    });
    fleet.run(&["cancel", "--abandon", "r1"]);
    fleet.wait_for_line("you gave up r1, which may still be running on here");
    fleet.release();
    wait_until("the worker has ended", || {
        fleet.folder("r1").join("exit").exists()
    });
}

#[test]
#[ignore = "needs sshd"]
fn sshd_a_broken_link_gives_one_run_and_its_true_result() {
    let spare = node(1, "").replace("here", "spare");
    let mut fleet = Fleet::new(Kind::Ssh, TASK, 2, UNTIL_RELEASED, "");
    let _daemon = fleet.daemon();
    wait_until("it runs", || fleet.runs() == ["T001 running"]);
    fleet.cut_off();
    fleet.append("config/autopilot.toml", &spare);
    wait_until("that is known", || {
        fleet
            .reason("T001")
            .starts_with("running as r1 on here; here is unreachable")
    });
    wait_until("the spare is there", || {
        fleet.run(&["nodes"]).contains("Reachable: 1 of 2")
    });
    fleet.release();
    wait_until("it has ended", || fleet.folder("r1").join("exit").exists());
    fleet.start_sshd("");
    fleet.wait_for_line("[x] T001");
    assert_eq!(
        (fleet.runs(), fleet.started().len()),
        (vec!["T001 completed".to_owned()], 1)
    );
}

#[test]
#[ignore = "needs sshd"]
fn sshd_a_host_of_the_same_name_behind_another_proxy_does_not_get_the_shared_connection() {
    let fleet = Fleet::new(Kind::Ssh, TASK, 1, "", "");
    assert_has(fleet.run(&["nodes"]), "Reachable: 1 of 1");
    let other = fleet.keys().replace('[', "['-o', 'ProxyCommand=false', ");
    fleet.configure(&format!("{NO_JUDGE}{}{other}", node(1, "")));
    assert_has(fleet.run(&["nodes"]), "Reachable: 0 of 1");
}

#[test]
#[ignore = "needs sshd and fish"]
fn sshd_a_hung_node_delays_no_other_even_one_whose_shell_is_fish() {
    let mut fleet = Fleet::unstarted(Kind::Ssh, TASK);
    fleet.start_sshd("ForceCommand exec fish -c \"$SSH_ORIGINAL_COMMAND\"\n");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = format!(
        "['-o', 'ConnectTimeout=600', '-p', '{}', ",
        silent.local_addr().unwrap().port()
    );
    let hung = node(9, "").replace("here", "hung") + &fleet.keys().replace('[', &options);
    fleet.configure(&format!("{NO_JUDGE}{hung}{}{}", node(1, ""), fleet.keys()));
    let daemon = fleet.daemon();
    fleet.wait_for_line("[x] T001");
    assert_has(fleet.run(&["nodes"]), "hung is being contacted");
    wait_until("it is given up", || {
        fleet
            .run(&["nodes"])
            .contains("hung is unreachable: it has not answered")
    });
    assert!(daemon.terminate());
}

#[test]
fn four_lines_add_a_machine() {
    let fleet = Fleet::new(Kind::StandIn, "", 1, "", "");
    fleet.script("../home/bin/claude", &finishing("echo 1 >built"));
    // The stand-in for ssh gives the other machine a home folder of its own.
    fleet.script(
        "../home/bin/ssh",
        &format!("HOME='{}' exec sh", fleet.file("far")),
    );
    fs::create_dir(fleet.file("far")).unwrap();
    fleet.write("../home/shop/tasks.md", "- [ ] T001 Build\n");
    let config = format!("{NO_JUDGE}[[node]]\nname = 'mini'\nhost = 'mini'\nagent = 'claude'\n");
    fleet.write("../home/shop/config/autopilot.toml", config);
    let shop = fleet.file("shop");
    for words in [&["init"][..], &["add", "."], &["commit", "-m", "Begin"]] {
        fleet.git(&[&["-C", &shop], words].concat());
    }
    let run = |words: &[&str]| {
        let mut command = fleet.command(words);
        command
            .current_dir(&shop)
            .env("HOME", fleet.home().canonicalize().unwrap());
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    assert_has(run(&["nodes"]), "Reachable: 1 of 1");
    assert_has(run(&["run", "--once"]), "1 commit");
    let log = ["-C", &shop, "log", "--branches=autopilot/T*", "--format=%s"];
    assert_eq!(fleet.git(&log), "T001: Build\nBegin\n");
}
