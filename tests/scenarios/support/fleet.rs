//! Nodes of every kind on this machine. Each has the workspace's home folder and works in the
//! workspace.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    process::Command,
};

use rustix::process::Pid;

use super::{
    Background, NO_JUDGE, Workspace,
    background::{kill_unfinished_run, supervisor_of},
    entries, node, wait_until,
};

/// How the daemon reaches the node.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Local,
    /// A program named `ssh` that runs its command here.
    StandIn,
    Ssh,
    /// A real sshd, where as on macOS the login shell is zsh, `sh` is bash and there is no
    /// `setsid`.
    SshLikeMacos,
    Nats,
    /// The test claims the task, and runs the worker itself.
    Pull,
}

/// A workspace together with the server and the workers that its node needs.
pub struct Fleet {
    pub workspace: Workspace,
    pub kind: Kind,
    pub port: u16,
    /// The script that the test runs for a pull node's claim.
    script: String,
    pub server: Option<Background>,
    pub workers: Vec<Background>,
}

impl std::ops::Deref for Fleet {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

/// Runs a command, and panics with its output if it fails.
pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
}

impl Fleet {
    /// Starts a fleet with one node named `here`, as [`node`] makes it. `more_config` is appended
    /// to the node's table.
    pub fn new(kind: Kind, tasks: &str, slots: usize, script: &str, more_config: &str) -> Self {
        let mut fleet = Self::unstarted(kind, tasks);
        let table = if kind == Kind::Pull {
            "[[node]]\nname = 'here'\n".into()
        } else {
            node(slots, script)
        };
        fleet.configure(&format!("{NO_JUDGE}{table}{}{more_config}", fleet.keys()));
        match kind {
            Kind::Local => {}
            Kind::Pull => fleet.script = script.into(),
            Kind::StandIn => fleet.install_stand_in(),
            Kind::Ssh | Kind::SshLikeMacos => fleet.start_sshd(""),
            Kind::Nats => {
                fleet.start_nats(&[]);
                fleet
                    .workers
                    .push(fleet.worker("a", &["--slots", &slots.to_string()]));
                fleet.workers[0].wait_for("serving");
            }
        }
        fleet
    }

    /// A fleet that has a free port, but no config and no server yet.
    pub fn unstarted(kind: Kind, tasks: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        Self {
            workspace: Workspace::new(tasks, ""),
            kind,
            port,
            script: String::new(),
            server: None,
            workers: Vec::new(),
        }
    }

    /// The keys of a `[[node]]` that lead to this fleet.
    pub fn keys(&self) -> String {
        let connection = match self.kind {
            Kind::Local => String::new(),
            Kind::Pull => "kind = 'pull'\n".into(),
            Kind::Nats => format!("kind = 'nats'\nurl = '{}'\n", self.url()),
            Kind::StandIn | Kind::Ssh | Kind::SshLikeMacos => format!(
                "kind = 'ssh'\nhost = 'box'\nssh_options = ['-F', '{}']\n",
                self.file("ssh_config")
            ),
        };
        format!("{connection}path = '{}'\n", self.path("").display())
    }

    /// Runs the work that is ready. On a pull node the test claims it, runs it and reports it.
    pub fn work(&self) {
        if self.kind != Kind::Pull {
            self.once();
            return;
        }
        let claim = self.json(&["claim"])["claim"].take();
        let [run, folder, prompt] =
            ["run", "folder", "prompt"].map(|field| claim[field].as_str().unwrap());
        let result = self.file("result.json");
        fs::write(self.file(&format!("{run}.prompt")), prompt).unwrap();
        fs::write(&result, r#"{"outcome": "done"}"#).unwrap();
        let mut worker = Command::new("sh");
        worker
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("AUTOPILOT_RUN_DIR", folder);
        worker
            .env("AUTOPILOT_OUTPUTS", format!("{folder}/outputs"))
            .env("AUTOPILOT_RESULT", &result);
        succeed(
            worker
                .current_dir(self.path(""))
                .args(["-c", &self.script.replace("{run_dir}", folder)]),
        );
        self.run(&["report", run, "--result", &result]);
    }

    /// The path of a file in the home folder.
    pub fn file(&self, name: &str) -> String {
        self.home().join(name).display().to_string()
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// Installs a stand-in for `ssh`, which fails as ssh does while the workspace has a file named
    /// `offline`.
    fn install_stand_in(&self) {
        let script = format!(
            "#!/bin/sh\n[ ! -e '{}' ] || {{ echo 'ssh: No route to host' >&2; exit 255; }}\n\
             echo Welcome\nexec sh\n",
            self.path("offline").display()
        );
        fs::create_dir_all(self.file("bin")).unwrap();
        // Another process writes the program. If this one did, a thread that forked meanwhile would
        // hold the file open for writing, and running it would fail with "text file busy".
        fs::write(self.file("ssh.txt"), script).unwrap();
        succeed(Command::new("cp").args([self.file("ssh.txt"), self.file("bin/ssh")]));
        fs::set_permissions(self.file("bin/ssh"), fs::Permissions::from_mode(0o700)).unwrap();
    }

    /// Starts sshd on loopback with a key of its own. `settings` is appended to its config.
    pub fn start_sshd(&mut self, settings: &str) {
        let key = self.file("key");
        let port = self.port;
        let home = self.file("");
        if !fs::exists(&key).unwrap() {
            succeed(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &key]));
        }
        let known_hosts = self.file("known_hosts");
        let public_key = fs::read_to_string(format!("{key}.pub")).unwrap();
        fs::write(&known_hosts, format!("[127.0.0.1]:{port} {public_key}")).unwrap();
        let client = format!(
            "HostName 127.0.0.1\nPort {port}\nIdentityFile {key}\n\
             UserKnownHostsFile {known_hosts}\n"
        );
        fs::write(
            self.file("ssh_config"),
            client + "IdentitiesOnly yes\nIdentityAgent none\n",
        )
        .unwrap();
        let shell = if self.kind == Kind::SshLikeMacos {
            self.macos_shell()
        } else {
            String::new()
        };
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\n\
             StrictModes no\nPidFile none\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\n\
             SetEnv HOME={home}\n{shell}{settings}"
        );
        fs::write(self.file("sshd_config"), server).unwrap();
        let mut sshd = Command::new("/usr/sbin/sshd");
        sshd.env_clear()
            .args(["-D", "-e", "-f", &self.file("sshd_config")]);
        self.serve(sshd);
    }

    /// The sshd setting that runs commands in zsh, with only the tools that macOS has.
    fn macos_shell(&self) -> String {
        let bin = self.home().join("macos");
        if !bin.exists() {
            fs::create_dir(&bin).unwrap();
            for tool in fs::read_dir("/usr/bin").unwrap().flatten() {
                if !["sh", "setsid", "flock", "timeout"]
                    .iter()
                    .any(|&missing| tool.file_name() == missing)
                {
                    symlink(tool.path(), bin.join(tool.file_name())).unwrap();
                }
            }
            symlink("/usr/bin/bash", bin.join("sh")).unwrap();
        }
        format!(
            "ForceCommand PATH={} exec /usr/bin/zsh -c \"$SSH_ORIGINAL_COMMAND\"\n",
            bin.display()
        )
    }

    /// `ssh` on the connection that the daemon shares.
    pub fn ssh(&self, arguments: &[&str]) -> Command {
        let route =
            autopilot::model::Digest::of(["-F", &self.file("ssh_config"), "box"]).to_string();
        let socket = format!(
            "/tmp/autopilot-{}/{route:.8}%C",
            rustix::process::geteuid().as_raw()
        );
        let mut ssh = Command::new("ssh");
        ssh.args(["-F", &self.file("ssh_config"), "-S", &socket])
            .args(arguments);
        ssh
    }

    pub fn start_nats(&mut self, settings: &[&str]) {
        let mut server = Command::new("nats-server");
        server.args([
            "--jetstream",
            "-a",
            "127.0.0.1",
            "-p",
            &self.port.to_string(),
            "-sd",
            &self.file("nats"),
        ]);
        server.args(settings);
        self.serve(server);
    }

    fn serve(&mut self, command: Command) {
        self.server = Some(self.spawn("server.log", command));
        wait_until("the server listens", || {
            TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
    }

    /// Kills the server, and with it every connection.
    pub fn cut_off(&mut self) {
        self.server = None;
        if matches!(self.kind, Kind::Ssh | Kind::SshLikeMacos) {
            let _ = self.ssh(&["-O", "exit", "box"]).output();
        }
    }

    /// Starts `autopilot worker` for the NATS node.
    pub fn worker(&self, name: &str, options: &[&str]) -> Background {
        let url = self.url();
        let command =
            self.command(&[&["worker", &url, "--node", "here", "--name", name], options].concat());
        self.spawn(&format!("worker-{name}.log"), command)
    }

    /// The folders of runs on their nodes, whatever the kind.
    fn folders(&self) -> Vec<PathBuf> {
        // A remote node keeps one folder of runs for each workspace that sends it work.
        let mut parents = entries(&self.home().join(".autopilot/runs"));
        parents.extend(self.state().map(|state| state.join("runs")));
        parents.iter().flat_map(|parent| entries(parent)).collect()
    }

    /// A run's folder on its node.
    pub fn folder(&self, run: &str) -> PathBuf {
        self.folders()
            .into_iter()
            .find(|folder| folder.ends_with(run))
            .unwrap()
    }

    /// The supervisor of a run, which leads its process group.
    pub fn supervisor(&self, run: &str) -> Pid {
        supervisor_of(&self.folder(run)).unwrap()
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        self.cut_off();
        if std::thread::panicking() {
            for folder in self.folders() {
                if !folder.join("collected").exists() {
                    kill_unfinished_run(&folder);
                }
            }
            for process in self.server.iter().chain(self.workers.first()) {
                eprintln!("---\n{:.2000}", process.printed());
            }
        }
    }
}
