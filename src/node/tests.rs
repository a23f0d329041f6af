use std::{fs, path::Path, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::model::Exit;

const RUN: RunId = RunId(1);

fn node_and_order(script: &str) -> (tempfile::TempDir, Node, Order) {
    let folder = tempfile::tempdir().unwrap();
    let order = Order {
        run: RUN,
        task_id: "T1".into(),
        command: ["sh", "-c", script].map(String::from).into(),
        node: "here".into(),
        directory: ".".into(),
        environment: Vec::new(),
        files: Vec::new(),
        prompt: "`touch no` $(touch no) \"한글\"\n".into(),
        timeout: Duration::from_secs(600),
    };
    let node =
        Node::here(&Paths { root: folder.path().into(), config: Default::default(), state: folder.path().into() });
    (folder, node, order)
}

async fn pid_in(path: &Path) -> i32 {
    loop {
        if let Some(pid) = fs::read_to_string(path).ok().and_then(|text| text.trim().parse().ok()) {
            return pid;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Waits until the process is gone, or is a zombie that the system has yet to reap.
async fn death_of(pid: i32) {
    for _ in 0..1_000 {
        let state =
            std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
        if matches!(state.trim_ascii().first(), None | Some(b'Z')) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("process {pid} is still alive");
}

#[tokio::test]
async fn a_run_gets_its_prompt_and_starts_only_once() {
    let (folder, node, order) =
        node_and_order(r#"cat; echo $AUTOPILOT_RUN_ID >>starts; echo {} >"$AUTOPILOT_RESULT"; exit 3"#);
    let (first, second) = tokio::join!(node.start(&order), node.start(&order));
    assert_eq!(
        (&first.exit, &first.output_tail, &first.result),
        (&Exit::Code(3), &order.prompt, &Some(Ok("{}\n".into())))
    );
    assert_eq!(first, second);
    assert_eq!(fs::read_to_string(folder.path().join("starts")).unwrap(), "r1\n");
    assert!(!folder.path().join("no").exists());
}

#[tokio::test]
async fn the_deadline_ends_a_tree_that_ignores_sigterm_and_leaves_the_group() {
    let script = "trap '' TERM; perl -e 'setpgrp; sleep 600' & echo $! >stray; sleep 600";
    let (folder, node, order) = node_and_order(script);
    let remains = node.start(&Order { timeout: Duration::from_secs(1), ..order }).await;
    assert_eq!(remains.exit, Exit::TimedOut);
    death_of(pid_in(&folder.path().join("stray")).await).await;
}

#[tokio::test]
async fn a_worker_that_exits_zero_when_cancelled_is_still_cancelled() {
    let (folder, node, order) = node_and_order("trap 'exit 0' TERM; echo $$ >worker; sleep 600 & wait");
    let remains = node.start(&order);
    pid_in(&folder.path().join("worker")).await;
    node.cancel(RUN);
    assert_eq!(remains.await.exit, Exit::Cancelled);
}

#[tokio::test]
async fn what_a_finished_worker_left_running_is_ended() {
    let (folder, node, order) = node_and_order("sleep 600 & echo $! >child");
    assert_eq!(node.start(&order).await.exit, Exit::Code(0));
    death_of(pid_in(&folder.path().join("child")).await).await;
}

#[tokio::test]
async fn a_run_whose_supervisor_is_killed_is_lost_only_once_its_worker_is_dead() {
    let (folder, node, order) = node_and_order("echo $$ >worker; exec sleep 600");
    let remains = node.start(&order);
    let worker = pid_in(&folder.path().join("worker")).await;
    let supervisor = pid_in(&folder.path().join("runs/r1/pid")).await;
    kill_process(Pid::from_raw(supervisor).unwrap(), Signal::KILL).unwrap();
    assert_eq!(remains.await.exit, Exit::Lost);
    death_of(worker).await;
}

#[tokio::test]
async fn an_intent_that_was_never_carried_out_is_known_as_such() {
    let (_folder, node, _) = node_and_order("");
    assert_eq!(node.watch(RUN).await.exit, Exit::NeverStarted);
}

#[tokio::test]
async fn a_worker_gets_one_sigterm_however_often_it_is_stopped() {
    let script = "trap 'echo $$ >>terms' TERM; echo $$ >worker; while :; do sleep 600 & wait; done";
    let (folder, node, order) = node_and_order(script);
    let remains = node.start(&order);
    let worker = pid_in(&folder.path().join("worker")).await;
    node.cancel(RUN);
    pid_in(&folder.path().join("terms")).await;
    node.cancel(RUN);
    assert_eq!(remains.await.exit, Exit::Cancelled);
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(read("terms"), format!("{worker}\n"));
    assert!(read("runs/r1/strays").lines().all(|stray| stray != worker.to_string()), "its group is signalled too");
}
