//! Tests runs on this machine with real processes, above all that none outlives its run.

use std::{fs, path::Path, time::Duration};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::*;
use crate::model::Exit;

const RUN: RunId = RunId(1);

fn node_and_spec(script: &str) -> (tempfile::TempDir, Node, RunSpec) {
    let folder = tempfile::tempdir().unwrap();
    let spec = RunSpec {
        run: RUN,
        task_id: "T1".into(),
        command: ["sh", "-c", script].map(String::from).into(),
        node: "here".into(),
        directory: ".".into(),
        environment: Vec::new(),
        secrets: Vec::new(),
        files: Vec::new(),
        prompt: "`touch no` $(touch no) \"한글\"\n".into(),
        timeout: Duration::from_secs(600),
        transfer: None,
    };
    let node = Node::here(&Paths {
        root: folder.path().into(),
        config: Default::default(),
        state: folder.path().into(),
    });
    (folder, node, spec)
}

/// Waits until the file holds a pid, and returns it.
async fn wait_for_pid(path: &Path) -> i32 {
    loop {
        if let Some(pid) = fs::read_to_string(path)
            .ok()
            .and_then(|text| text.trim().parse().ok())
        {
            return pid;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Waits until the process is gone, or is a zombie that the system has yet to reap.
async fn wait_until_dead(pid: i32) {
    for _ in 0..1_000 {
        if !is_alive(pid) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("process {pid} is still alive");
}

#[tokio::test]
async fn a_run_gets_its_prompt_and_starts_only_once() {
    let (folder, node, spec) = node_and_spec(
        r#"cat; echo $AUTOPILOT_RUN_ID >>starts; echo {} >"$AUTOPILOT_RESULT"; exit 3"#,
    );
    let (first, second) = tokio::join!(node.start(&spec), node.start(&spec));
    assert_eq!(
        (&first.exit, &first.output_tail, &first.result),
        (&Exit::Code(3), &spec.prompt, &Some(Ok("{}\n".into())))
    );
    assert_eq!(first, second);
    assert_eq!(
        fs::read_to_string(folder.path().join("starts")).unwrap(),
        "r1\n"
    );
    assert!(!folder.path().join("no").exists());
}

#[tokio::test]
async fn the_deadline_ends_a_tree_that_ignores_sigterm_and_leaves_the_group() {
    let script = "trap '' TERM; perl -e 'setpgrp; sleep 600' & echo $! >stray; sleep 600";
    let (folder, node, spec) = node_and_spec(script);
    let artifacts = node
        .start(&RunSpec {
            timeout: Duration::from_secs(1),
            ..spec
        })
        .await;
    assert_eq!(artifacts.exit, Exit::TimedOut);
    wait_until_dead(wait_for_pid(&folder.path().join("stray")).await).await;
}

#[tokio::test]
async fn a_worker_that_exits_zero_when_cancelled_is_still_cancelled() {
    let (folder, node, spec) =
        node_and_spec("trap 'exit 0' TERM; echo $$ >worker; sleep 600 & wait");
    let artifacts = node.start(&spec);
    wait_for_pid(&folder.path().join("worker")).await;
    node.cancel(RUN);
    assert_eq!(artifacts.await.exit, Exit::Cancelled);
}

#[tokio::test]
async fn what_a_finished_worker_left_running_is_ended() {
    let (folder, node, spec) = node_and_spec("sleep 600 & echo $! >child");
    assert_eq!(node.start(&spec).await.exit, Exit::Code(0));
    wait_until_dead(wait_for_pid(&folder.path().join("child")).await).await;
}

#[tokio::test]
async fn a_run_whose_supervisor_is_killed_is_lost_only_once_its_worker_is_dead() {
    let (folder, node, spec) = node_and_spec("exec >own.log 2>&1; echo $$ >worker; exec sleep 600");
    let artifacts = node.start(&spec);
    let worker = wait_for_pid(&folder.path().join("worker")).await;
    let supervisor = wait_for_pid(&folder.path().join("runs/r1/pid")).await;
    kill_process(Pid::from_raw(supervisor).unwrap(), Signal::KILL).unwrap();
    assert_eq!(artifacts.await.exit, Exit::Lost);
    assert!(!is_alive(worker));
}

/// Starts a server that leaves its session, its parent, its environment and its descriptors behind.
#[cfg(target_os = "linux")]
const DETACHING: &str = r#"env -i perl -MPOSIX -e 'fork and exit; setsid; fork and exit; POSIX::close($_) for 0..20;
    open my $file, ">", "server"; print $file "$$\n"; close $file; $0 = "server"; sleep 600'
    until [ -s server ]; do sleep 0.01; done"#;

fn is_alive(pid: i32) -> bool {
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", &pid.to_string()])
        .output()
        .unwrap()
        .stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_detached_server_is_gone_when_its_run_ends_and_that_of_another_run_is_spared() {
    let (other_folder, other_node, other) = node_and_spec(&format!("{DETACHING}; exec sleep 600"));
    let other_artifacts = other_node.start(&other);
    let other_server = wait_for_pid(&other_folder.path().join("server")).await;

    for afterwards in ["", "sleep 2"] {
        let (folder, node, spec) = node_and_spec(&format!("{DETACHING}\n{afterwards}"));
        assert_eq!(node.start(&spec).await.exit, Exit::Code(0));
        assert!(!is_alive(wait_for_pid(&folder.path().join("server")).await));
    }

    assert!(is_alive(other_server));
    other_node.cancel(RUN);
    assert_eq!(other_artifacts.await.exit, Exit::Cancelled);
    assert!(!is_alive(other_server));
}

/// A worker that deletes its mark's file is looked for as every worker is on macOS.
#[tokio::test]
async fn without_a_mark_the_processes_of_a_killed_run_are_found_by_their_variable() {
    let script = r#"rm -f "$AUTOPILOT_RUN_DIR/mark"
        perl -MPOSIX -e 'setsid; open STDOUT, ">", "server"; $| = 1; print "$$\n"; sleep 600' 2>/dev/null"#;
    let (folder, node, spec) = node_and_spec(script);
    let artifacts = node.start(&spec);
    let server = wait_for_pid(&folder.path().join("server")).await;
    let supervisor = wait_for_pid(&folder.path().join("runs/r1/pid")).await;
    kill_process_group(Pid::from_raw(supervisor).unwrap(), Signal::KILL).unwrap();
    assert_eq!(artifacts.await.exit, Exit::Lost);
    assert!(!is_alive(server));
}

#[tokio::test]
async fn a_worker_that_exits_zero_on_a_signal_to_all_is_interrupted() {
    for signal in [Signal::TERM, Signal::HUP] {
        let (folder, node, spec) =
            node_and_spec("trap 'exit 0' TERM HUP; echo $$ >worker; sleep 600 & wait");
        let artifacts = node.start(&spec);
        wait_for_pid(&folder.path().join("worker")).await;
        let supervisor = wait_for_pid(&folder.path().join("runs/r1/pid")).await;
        kill_process_group(Pid::from_raw(supervisor).unwrap(), signal).unwrap();
        assert_eq!(artifacts.await.exit, Exit::Interrupted);
    }
}

#[tokio::test]
async fn an_intent_that_was_never_carried_out_is_known_as_such() {
    let (_folder, node, _) = node_and_spec("");
    assert_eq!(node.watch(RUN).await.exit, Exit::NeverStarted);
}

#[tokio::test]
async fn a_worker_gets_one_sigterm_however_often_it_is_stopped() {
    let script = "trap 'echo $$ >>terms' TERM; echo $$ >worker; while :; do sleep 600 & wait; done";
    let (folder, node, spec) = node_and_spec(script);
    let artifacts = node.start(&spec);
    let worker = wait_for_pid(&folder.path().join("worker")).await;
    node.cancel(RUN);
    wait_for_pid(&folder.path().join("terms")).await;
    node.cancel(RUN);
    assert_eq!(artifacts.await.exit, Exit::Cancelled);
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(read("terms"), format!("{worker}\n"));
    assert!(
        read("runs/r1/strays")
            .lines()
            .all(|stray| stray != worker.to_string()),
        "its group is signalled too"
    );
}
