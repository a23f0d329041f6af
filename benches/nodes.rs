//! How soon work starts on each kind of node. It needs `sshd` and `nats-server`.

use std::time::{Duration, Instant};

use autopilot::{
    config::{Config, ConfigText, Paths},
    model::{Exit, RunId},
    node::{Node, RunSpec},
};

use crate::{
    compare_times,
    lists::title,
    support::{
        NO_JUDGE, Workspace,
        fleet::{Fleet, Kind},
        runtime, wait_until,
    },
    timing::{StartSignal, median, time},
};

const RUNS: usize = 21;
const SEND_SIGNAL: [&str; 3] = ["sh", "-c", "echo >bell"];

pub fn start() {
    for (kind, name) in [
        (Kind::Local, "local"),
        (Kind::Ssh, "ssh"),
        (Kind::Nats, "nats"),
    ] {
        let fleet = Fleet::new(kind, "", 4, "", "");
        fleet.configure(&format!(
            "{NO_JUDGE}[[node]]\nname = 'here'\nslots = 4\ncommand = {SEND_SIGNAL:?}\n{}",
            fleet.keys()
        ));
        let mut signal = StartSignal::new(&fleet.path("bell"));
        let _daemon = fleet.daemon();
        wait_until("the node is there", || {
            fleet.json(&["nodes"])["reachable"] == 1
        });
        let latency = median(RUNS, |run| {
            signal.latency_of(fleet.command(&["add", &title(run)]))
        });
        compare_times(&format!("New task to worker start, {name}"), latency, &[]);
        if kind == Kind::Ssh {
            // Our start and a bare ssh take turns, so that a busy machine slows both alike.
            let pair = |run| {
                let start = node_start(&fleet, &mut signal, run);
                std::thread::sleep(Duration::from_millis(200));
                (start, time(fleet.ssh(&["box", "true"])))
            };
            let pairs: Vec<_> = (0..RUNS).map(pair).collect();
            let bare = [(
                "a bare `ssh host true` on that connection",
                Some(median(RUNS, |run| pairs[run].1)),
            )];
            compare_times(
                "Order to worker start, ssh",
                median(RUNS, |run| pairs[run].0),
                &bare,
            );
        }
    }
    start_in_worktree();
    let workspace = Workspace::new(
        "",
        &format!("{NO_JUDGE}[[node]]\nname = 'here'\nkind = 'pull'\nslots = {RUNS}\n"),
    );
    let claim = |run| {
        workspace.run(&["add", &title(run)]);
        time(workspace.command(&["claim"]))
    };
    compare_times("Claim, pull", median(RUNS, claim), &[]);
}

/// What it adds to a start on ssh that the job's commits are sent first.
fn start_in_worktree() {
    let measure = |sends_commits: bool, has_new_commit: bool| {
        let mut fleet = Fleet::new(Kind::Ssh, "", 4, "", "");
        let bell = fleet.home().join("bell");
        let keys = fleet.keys();
        let (connection, _path) = keys.split_once("path = ").unwrap();
        fleet.configure(&format!(
            "{NO_JUDGE}[[node]]\nname = 'here'\nslots = 4\nworktree = true\npath = '~/clone'\n\
             command = ['sh', '-c', 'echo >~/bell']\nsend_commits = {sends_commits}\n{connection}"
        ));
        fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).in_git();
        fleet.git(&["clone", ".", &fleet.file("clone")]);
        let mut signal = StartSignal::new(&bell);
        let _daemon = fleet.daemon();
        wait_until("the node is there", || {
            fleet.json(&["nodes"])["reachable"] == 1
        });
        median(RUNS, |run| {
            if has_new_commit {
                fleet.write("counter", run.to_string());
                fleet.git(&["add", "counter"]);
                fleet.git(&["commit", "-m", "Count"]);
            }
            // The last job is tidied up meanwhile.
            std::thread::sleep(Duration::from_millis(700));
            signal.latency_of(fleet.command(&["add", &title(run)]))
        })
    };
    let without = [("with `send_commits = false`", Some(measure(false, false)))];
    for (case, has_new_commit) in [("nothing to send", false), ("one commit to send", true)] {
        let name = format!("New task to worker start, ssh, in a worktree, {case}");
        compare_times(&name, measure(true, has_new_commit), &without);
    }
}

/// The node's own share of a start, without the pass that decides on it.
fn node_start(fleet: &Fleet, signal: &mut StartSignal, run: usize) -> Duration {
    let paths = Paths {
        root: fleet.path(""),
        config: Default::default(),
        state: fleet.home().join("state"),
    };
    let config = Config::parse(ConfigText {
        name: "".into(),
        text: Some(fleet.read("config/autopilot.toml")),
    })
    .unwrap();
    let settings = config.nodes().next().unwrap();
    let spec = RunSpec {
        run: RunId(run as i64),
        node: settings.name.clone(),
        task_id: "T001".into(),
        command: SEND_SIGNAL.map(String::from).into(),
        directory: settings.directory(None, &paths.root),
        environment: Vec::new(),
        secrets: Vec::new(),
        files: Vec::new(),
        prompt: title(run).repeat(20),
        timeout: settings.timeout,
        transfer: None,
    };
    let runtime = runtime();
    std::thread::sleep(Duration::from_millis(200));
    let began = Instant::now();
    let finished = Node::new(settings, &paths).start(&spec);
    let run = std::thread::spawn(move || runtime.block_on(finished));
    signal.wait();
    let time = began.elapsed();
    assert_eq!(run.join().unwrap().exit, Exit::Code(0));
    time
}
