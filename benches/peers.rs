//! The peers, each with a cleared environment, a scratch home and a stand-in agent. `install-peers`
//! installs them.

use std::{
    fs,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{
    lists::{list, title},
    support::{Background, Workspace, wait_until},
    timing::{IdleUsage, START_TIMEOUT, StartSignal, idle_usage, median, time},
};

fn installed(path: &str) -> Option<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    Some(cache.join("autopilot-peers").join(path)).filter(|path| path.exists())
}

/// A peer's program in a scratch repository.
struct Peer {
    program: PathBuf,
    workspace: Workspace,
    /// The arguments that stop the program's daemon.
    stop_arguments: &'static [&'static str],
}

impl Peer {
    fn new(program: Option<PathBuf>, stop_arguments: &'static [&'static str]) -> Option<Self> {
        let workspace = Workspace::new("", "");
        // This is the only `claude` on the peers' PATH.
        let result =
            r#"{"type":"result","result":"done","usage":{"input_tokens":1,"output_tokens":1}}"#;
        let signal = workspace.home().join("bell");
        workspace.script(
            "bin/claude",
            &format!("[ -p {0} ] && echo >{0}\necho '{result}'", signal.display()),
        );
        Some(Self {
            program: program?,
            workspace: workspace.in_git(),
            stop_arguments,
        })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.sibling(
            &self.program.file_name().unwrap().to_string_lossy(),
            arguments,
        )
    }

    /// A program in the same folder as this one, ready to run in the scratch repository.
    fn sibling(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.program.with_file_name(program));
        let home = self.workspace.home();
        command
            .args(arguments)
            .current_dir(self.workspace.path(""))
            .env_clear();
        command.env(
            "PATH",
            format!("{}:/usr/bin:/bin", self.workspace.path("bin").display()),
        );
        command
            .envs(["HOME", "TMPDIR", "XDG_RUNTIME_DIR"].map(|name| (name, &home)))
            .env("USER", "bench");
        command
    }

    fn latency(&self, runs: usize, mut submit: impl FnMut(usize) -> Command) -> Duration {
        let mut signal = StartSignal::new(&self.workspace.home().join("bell"));
        median(runs, |run| signal.latency_of(submit(run)))
    }

    /// The time to submit `count` jobs one by one and see them all end.
    fn batch(&self, count: usize, submit: &[&str], wait: &[&str]) -> Duration {
        (0..count)
            .map(|_| time(self.command(submit)))
            .sum::<Duration>()
            + time(self.command(wait))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.command(self.stop_arguments).output();
    }
}

const SEND_SIGNAL: [&str; 3] = ["sh", "-c", "echo >\"$HOME/bell\""];

fn spooler() -> Option<Peer> {
    let peer = Peer::new(which::which("tsp").ok(), &["-K"])?;
    time(peer.command(&["-S", "4"]));
    Some(peer)
}

pub fn spooler_start() -> Option<Duration> {
    spooler().map(|peer| peer.latency(31, |_| peer.command(&SEND_SIGNAL)))
}

pub fn spooler_jobs(count: usize) -> Option<Duration> {
    spooler().map(|peer| median(5, |_| peer.batch(count, &["true"], &["-w"])))
}

fn pueued(peer: &Peer) -> Background {
    let daemon = peer
        .workspace
        .spawn("pueued.log", peer.sibling("pueued", &[]));
    wait_until("pueued answers", || {
        peer.command(&["parallel", "4"])
            .output()
            .unwrap()
            .status
            .success()
    });
    daemon
}

fn pueue() -> Option<(Background, Peer)> {
    Peer::new(installed("bin/pueue"), &["shutdown"]).map(|peer| (pueued(&peer), peer))
}

pub fn pueue_start() -> Option<Duration> {
    pueue().map(|(_daemon, peer)| peer.latency(21, |_| peer.command(&["add", SEND_SIGNAL[2]])))
}

pub fn pueue_jobs(count: usize) -> Option<Duration> {
    pueue().map(|(_daemon, peer)| peer.batch(count, &["add", "true"], &["wait"]))
}

pub fn pueue_list(count: usize) -> Option<Duration> {
    let (daemon, peer) = pueue()?;
    time(peer.command(&["add", "--stashed", "true"]));
    drop(daemon);
    // Pueue saves its whole state at each `add`, so the other tasks are written into its file.
    let mut files = walkdir::WalkDir::new(peer.workspace.home())
        .into_iter()
        .flatten();
    let path = files
        .find(|file| file.file_name() == "state.json")?
        .into_path();
    let mut state: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    for id in 1..count {
        let mut task = state["tasks"]["0"].clone();
        task["id"] = id.into();
        task["command"] = title(id).into();
        state["tasks"][id.to_string()] = task;
    }
    fs::write(path, state.to_string()).unwrap();
    let _daemon = pueued(&peer);
    Some(median(7, |_| time(peer.command(&["status"]))))
}

pub fn pueue_idle(duration: Duration) -> Option<IdleUsage> {
    pueue().map(|(daemon, _peer)| idle_usage(daemon.pid(), duration))
}

/// Ralphy's own executable, without the Node.js script that starts it.
fn ralphy(tasks: usize) -> Option<Peer> {
    let system = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    let system = system
        .replace("macos", "darwin")
        .replace("x86_64", "x64")
        .replace("aarch64", "arm64");
    let peer = Peer::new(
        installed(&format!("node_modules/ralphy-cli/dist/ralphy-{system}")),
        &["--version"],
    )?;
    peer.workspace.write("PRD.md", list(tasks, 0, ""));
    peer.workspace.commit("Plan");
    Some(peer)
}

pub fn ralphy_start() -> Option<Duration> {
    ralphy(21).map(|peer| {
        peer.latency(21, |_| {
            peer.command(&["--fast", "--no-commit", "--max-iterations", "1"])
        })
    })
}

pub fn ralphy_jobs_in_worktrees(count: usize) -> Option<Duration> {
    ralphy(count).map(|peer| {
        time(peer.command(&["--fast", "--parallel", "--max-parallel", "4", "--no-merge"]))
    })
}

/// Ralphy reads no dependencies in Markdown, so it keeps a list's order only by running one task at
/// a time.
pub fn ralphy_in_order(tasks: &str, agent_seconds: u64) -> Option<Duration> {
    ralphy(0).map(|peer| {
        let agent = peer.workspace.read("bin/claude");
        let slow_agent = format!("sleep {agent_seconds}\n{agent}");
        peer.workspace.script("bin/claude", &slow_agent);
        peer.workspace.write("PRD.md", tasks);
        peer.workspace.commit("Plan the chains");
        time(peer.command(&["--fast"]))
    })
}

/// Ralphy has no listing, so this times a dry run that reads the list and stops at its first task.
pub fn ralphy_list(count: usize) -> Option<Duration> {
    ralphy(count).map(|peer| {
        median(7, |_| {
            time(peer.command(&["--dry-run", "--max-iterations", "1"]))
        })
    })
}

fn sloop() -> Option<Peer> {
    let peer = Peer::new(installed("bin/sloop"), &["stop"])?;
    time(peer.command(&["init"]));
    let agent = "agent:\n  default_target: stub\n  \
                 targets:\n    stub:\n      cmd: [claude, \"{prompt}\"]\n";
    peer.workspace.write(
        ".agents/sloop/config.yaml",
        format!("version: 1\nscheduler:\n  max_parallel_tasks: 4\n{agent}"),
    );
    let flow =
        "stages:\n  - name: build\n    action: agent\n    result_check: { exec: [\"true\"] }\n";
    peer.workspace
        .write(".agents/sloop/flows/default.yaml", flow);
    peer.workspace.commit("Set up");
    time(peer.command(&["daemon"]));
    Some(peer)
}

fn post(peer: &Peer, number: usize) -> Command {
    let ticket = format!(".agents/sloop/tickets/job-{number}.md");
    peer.workspace.write(
        &ticket,
        format!(
            "---\nname: Job {number}\nblocked_by: []\n---\n\n{}\n",
            title(number)
        ),
    );
    peer.command(&["post", &ticket])
}

pub fn sloop_start_in_worktree() -> Option<Duration> {
    sloop().map(|peer| peer.latency(21, |run| post(&peer, run)))
}

/// The time until the last agent has started, which is a little short of the whole. When tickets
/// come fast, Sloop marks some runs as orphaned before their agent starts, and never starts those
/// again. They do not count against its time.
pub fn sloop_jobs_in_worktrees(count: usize) -> Option<Duration> {
    let peer = sloop()?;
    let mut signal = StartSignal::new(&peer.workspace.home().join("bell"));
    let began = Instant::now();
    for number in 0..count {
        time(post(&peer, number));
    }
    let starts: Vec<_> = (0..count).map_while(|_| signal.wait()).collect();
    if starts.len() < count {
        println!(
            "sloop started {} of {count} jobs, then none for {START_TIMEOUT:?}; \
             its time is for those",
            starts.len()
        );
    }
    Some(*starts.last().expect("sloop started no job") - began)
}
