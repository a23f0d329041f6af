//! A scratch workspace, and the binary run in it.

pub mod agent;
pub mod browser;
pub mod chat;
pub mod fleet;
pub mod git;
pub mod http;
pub mod judge;

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Child, Command, Output},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;

/// Only a test that is failing waits this long.
const WAIT_TIMEOUT: Duration = Duration::from_secs(45);

/// Starts tasks with no judge, at once.
pub const NO_JUDGE: &str = "[gate]\nwithout_judge = 'dispatch'\nsettle = '0s'\n";

/// A worker that stays until the test calls [`Workspace::release`].
pub const UNTIL_RELEASED: &str = "until [ -e released ]; do echo working; sleep 0.05; done";

/// A local node whose worker notes its start and its prompt, then runs `script`.
pub fn node(slots: usize, script: &str) -> String {
    let script = format!(
        "cat >\"$HOME/$AUTOPILOT_RUN_ID.prompt\"; echo $AUTOPILOT_TASK_ID >>\"$HOME/started\"; {script}"
    );
    format!(
        "[[node]]\nname = 'here'\nslots = {slots}\ncommand = ['sh', '-c', {}]\n",
        toml::Value::from(script)
    )
}

pub struct Workspace {
    scratch: tempfile::TempDir,
}

impl Workspace {
    /// With no config if `config` is empty.
    pub fn new(tasks: &str, config: &str) -> Self {
        let workspace = Self {
            scratch: tempfile::tempdir().unwrap(),
        };
        fs::create_dir(workspace.home()).unwrap();
        workspace.write("tasks.md", tasks);
        if !config.is_empty() {
            workspace.configure(config);
        }
        workspace
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join("work").join(name)
    }

    /// The workspace's state folder, once a command has made it.
    pub fn state(&self) -> Option<PathBuf> {
        Some(
            fs::read_dir(self.scratch.path().join("state"))
                .ok()?
                .next()?
                .ok()?
                .path(),
        )
    }

    /// Saves a file as editors do, by renaming a new one over it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let (path, draft) = (self.path(name), self.scratch.path().join("draft"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, contents).unwrap();
        fs::rename(draft, path).unwrap();
    }

    pub fn append(&self, name: &str, text: &str) {
        fs::File::options()
            .append(true)
            .create(true)
            .open(self.path(name))
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn configure(&self, config: &str) {
        self.write("config/autopilot.toml", config);
    }

    /// Edits the task list.
    pub fn replace(&self, old: &str, new: &str) {
        let tasks = self.read("tasks.md");
        assert!(tasks.contains(old), "{old:?} is not in:\n{tasks}");
        self.write("tasks.md", tasks.replacen(old, new, 1));
    }

    /// The first line of the task list that holds `words`.
    pub fn line(&self, words: &str) -> String {
        self.read("tasks.md")
            .lines()
            .find(|line| line.contains(words))
            .unwrap_or_default()
            .to_owned()
    }

    pub fn wait_for_line(&self, words: &str) {
        wait_until(&format!("the list has {words:?}"), || {
            !self.line(words).is_empty()
        });
    }

    /// The ids of the tasks that a [`node`] has started, in order.
    pub fn started(&self) -> Vec<String> {
        fs::read_to_string(self.home().join("started"))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    pub fn wait_for_starts(&self, count: usize) {
        wait_until(&format!("{count} runs have started"), || {
            self.started().len() >= count
        });
    }

    pub fn prompt(&self, run: &str) -> String {
        fs::read_to_string(self.home().join(format!("{run}.prompt"))).unwrap()
    }

    pub fn release(&self) {
        self.write("released", "");
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_autopilot"));
        command
            .args(arguments)
            .current_dir(self.path(""))
            .env_clear()
            .env(
                "PATH",
                format!("{}:/usr/bin:/bin", self.home().join("bin").display()),
            )
            .env("HOME", self.home());
        // Each daemon's console takes a free port.
        command.env("AUTOPILOT_LISTEN", "127.0.0.1:0");
        command.env("AUTOPILOT_STATE_DIR", self.scratch.path().join("state"));
        command
    }

    pub fn output(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// Runs a command that must succeed, and gives what it printed.
    pub fn run(&self, arguments: &[&str]) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.output(arguments);
        let (stdout, stderr) = (
            String::from_utf8(stdout).unwrap(),
            String::from_utf8_lossy(&stderr),
        );
        assert!(
            status.success(),
            "{arguments:?} ended with {status}:\n{stdout}\n{stderr}"
        );
        stdout
    }

    /// Runs a command that must fail, and gives its error.
    pub fn error(&self, arguments: &[&str]) -> String {
        let output = self.output(arguments);
        assert_eq!(output.status.code(), Some(1), "{arguments:?}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat())).unwrap()
    }

    pub fn once(&self) -> String {
        self.run(&["run", "--once"])
    }

    /// Each row of a scan, as `id verdict action`.
    pub fn scan(&self) -> Vec<String> {
        column(&self.json(&["scan"])["tasks"], &["id", "verdict", "action"])
    }

    pub fn reason(&self, id: &str) -> String {
        self.json(&["why", id])["reason"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Each run so far, as `task status`.
    pub fn runs(&self) -> Vec<String> {
        column(
            &self.json(&["runs", "-n", "10000"])["runs"],
            &["task", "status"],
        )
    }

    /// Starts a command in the background, with its output going to a file of that name in the home folder.
    pub fn spawn(&self, name: &str, mut command: Command) -> Background {
        let log = self.home().join(name);
        let file = fs::File::create(&log).unwrap();
        Background {
            child: command
                .stderr(file.try_clone().unwrap())
                .stdout(file)
                .spawn()
                .unwrap(),
            log,
        }
    }

    /// Starts the daemon, and waits until it holds its lock.
    pub fn daemon(&self) -> Background {
        let daemon = self.spawn("daemon.log", self.command(&["run"]));
        daemon.wait_for("started, version");
        daemon
    }
}

impl Drop for Workspace {
    /// Runs outlive everything else, so a test that fails must not leave them behind.
    fn drop(&mut self) {
        let runs = self
            .state()
            .and_then(|state| fs::read_dir(state.join("runs")).ok());
        for run in runs
            .into_iter()
            .flatten()
            .flatten()
            .filter(|run| !run.path().join("exit").exists())
        {
            let is_alive = fs::File::open(run.path()).is_ok_and(|lock| lock.try_lock().is_err());
            let pid = fs::read_to_string(run.path().join("pid"))
                .ok()
                .and_then(|pid| Pid::from_raw(pid.trim().parse().ok()?));
            let _ = pid
                .filter(|_| is_alive)
                .map(|group| kill_process_group(group, Signal::KILL));
        }
        if std::thread::panicking() {
            let log = fs::read_to_string(self.home().join("daemon.log")).unwrap_or_default();
            eprintln!(
                "--- tasks.md\n{:.4000}\n--- daemon\n{log:.4000}",
                self.read("tasks.md")
            );
        }
    }
}

/// A process that is killed, as by `kill -9`, when this is dropped.
pub struct Background {
    child: Child,
    log: PathBuf,
}

impl Background {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn printed(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub fn wait_for(&self, words: &str) {
        wait_until(&format!("it has printed {words:?}"), || {
            self.printed().contains(words)
        });
    }

    /// Waits for it to end by itself, and says whether it succeeded.
    pub fn finish(mut self) -> bool {
        wait_until("it has ended", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().success()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().cast_signed()).unwrap(), signal).unwrap();
    }

    pub fn terminate(self) -> bool {
        self.signal(Signal::TERM);
        self.finish()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Serves on loopback until the sender is dropped. Gives the address.
pub fn serve(routes: axum::Router) -> (String, tokio::sync::oneshot::Sender<()>) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (runtime, dropped) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(async {
                let serve =
                    axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes);
                tokio::select! { _ = serve => {}, _ = dropped => {} }
            });
    });
    (address, runtime)
}

/// The size of a test, which an environment variable may raise.
pub fn size(variable: &str, usual: usize) -> usize {
    std::env::var(variable).map_or(usual, |size| size.parse().unwrap())
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(
            began.elapsed() < WAIT_TIMEOUT,
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The named fields of each object in a list, joined by spaces.
pub fn column(list: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), String::from)
    };
    let row = |row: &Value| {
        fields
            .iter()
            .map(|&field| cell(&row[field]))
            .collect::<Vec<_>>()
            .join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, words: &str) {
    assert!(
        text.as_ref().contains(words),
        "{words:?} is not in:\n{}",
        text.as_ref()
    );
}
