//! A scratch workspace, and the ways in which a test edits it and runs the binary in it.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::Value;

use super::{Background, background::kill_unfinished_run, column, entries, wait_until};

/// A temporary folder that holds a workspace, a home folder and a state folder.
pub struct Workspace {
    scratch: tempfile::TempDir,
    variables: BTreeMap<String, String>,
}

impl Workspace {
    /// Makes a workspace with this task list. It has no config file if `config` is empty.
    pub fn new(tasks: &str, config: &str) -> Self {
        let workspace = Self {
            scratch: tempfile::tempdir().unwrap(),
            variables: BTreeMap::new(),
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
        let mut folders = fs::read_dir(self.scratch.path().join("state")).ok()?;
        Some(folders.next()?.ok()?.path())
    }

    /// Saves a file as editors do, by renaming a new one over it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        let draft = self.scratch.path().join("draft");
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

    /// Replaces the first `old` in the task list, which must contain it.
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

    /// The ids of the tasks that a [`super::node`] has started, in order.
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

    /// The prompt that the worker of a [`super::node`] was given for this run.
    pub fn prompt(&self, run: &str) -> String {
        fs::read_to_string(self.home().join(format!("{run}.prompt"))).unwrap()
    }

    /// Lets the workers that run [`super::UNTIL_RELEASED`] finish.
    pub fn release(&self) {
        self.write("released", "");
    }

    /// The binary, ready to run in the workspace with a cleared environment.
    pub fn command(&self, arguments: &[&str]) -> Command {
        // The tests of real agents run as a user who can't read the build folder.
        let copy = std::env::var("AUTOPILOT_UNDER_TEST").ok();
        let mut command = Command::new(copy.as_deref().unwrap_or(env!("CARGO_BIN_EXE_autopilot")));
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
        command.envs(&self.variables);
        command
    }

    /// Gives a variable to every later [`Self::command`].
    #[allow(dead_code, reason = "the tests of real agents use it")]
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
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
        let stdout = String::from_utf8(stdout).unwrap();
        let stderr = String::from_utf8_lossy(&stderr);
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

    /// Runs a command with `--json`, and parses what it printed.
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Runs `autopilot run --once`, and gives what it printed.
    pub fn once(&self) -> String {
        self.run(&["run", "--once"])
    }

    /// Each row of a scan, as `id verdict action`.
    pub fn scan(&self) -> Vec<String> {
        column(&self.json(&["scan"])["tasks"], &["id", "verdict", "action"])
    }

    /// The reason that `autopilot why` gives for a task.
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

    /// Starts a command in the background, with its output going to a file of that name in the home
    /// folder.
    pub fn spawn(&self, name: &str, command: Command) -> Background {
        let log = self.home().join(name);
        Background::start(command, log)
    }

    /// Starts the daemon, and waits until it holds its lock.
    pub fn daemon(&self) -> Background {
        let daemon = self.spawn("daemon.log", self.command(&["run"]));
        daemon.wait_for("started, version");
        daemon
    }
}

impl Drop for Workspace {
    /// Kills the runs that are still alive. They outlive the daemon, so a test that fails would
    /// otherwise leave them behind.
    fn drop(&mut self) {
        let runs = self.state().map(|state| entries(&state.join("runs")));
        for run in runs.unwrap_or_default() {
            // A supervisor holds a lock on its run's folder for as long as it lives.
            let is_alive = fs::File::open(&run).is_ok_and(|lock| lock.try_lock().is_err());
            if is_alive {
                kill_unfinished_run(&run);
            }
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
