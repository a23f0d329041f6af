//! Nodes of every kind on this machine. Each has the workspace's home folder and works in the workspace.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    process::Command,
};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{Background, NO_JUDGE, Workspace, node, wait_until};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Local,
    /// A program named `ssh` that runs its command here.
    StandIn,
    Ssh,
    /// A real sshd, where as on macOS the login shell is zsh, `sh` is bash and there is no `setsid`.
    SshLikeMacos,
    Nats,
    /// The test claims the task, and runs the worker itself.
    Pull,
}

pub struct Fleet {
    pub workspace: Workspace,
    pub kind: Kind,
    pub port: u16,
    /// What the holder of a claim runs.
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

pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
}

impl Fleet {
    /// One node named `here`, as [`node`] makes it. `more` goes on after its table.
    pub fn new(kind: Kind, tasks: &str, slots: usize, script: &str, more: &str) -> Self {
        let mut fleet = Self::unstarted(kind, tasks);
        let table = if kind == Kind::Pull {
            "[[node]]\nname = 'here'\n".into()
        } else {
            node(slots, script)
        };
        fleet.configure(&format!("{NO_JUDGE}{table}{}{more}", fleet.keys()));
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
        let way = match self.kind {
            Kind::Local => String::new(),
            Kind::Pull => "kind = 'pull'\n".into(),
            Kind::Nats => format!("kind = 'nats'\nurl = '{}'\n", self.url()),
            _ => format!(
                "kind = 'ssh'\nhost = 'box'\nssh_options = ['-F', '{}']\n",
                self.file("ssh_config")
            ),
        };
        format!("{way}path = '{}'\n", self.path("").display())
    }

    /// Has the work that is ready done, in the way of this kind.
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
        let mut holder = Command::new("sh");
        holder
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("AUTOPILOT_RUN_DIR", folder);
        holder
            .env("AUTOPILOT_OUTPUTS", format!("{folder}/outputs"))
            .env("AUTOPILOT_RESULT", &result);
        succeed(
            holder
                .current_dir(self.path(""))
                .args(["-c", &self.script.replace("{run_dir}", folder)]),
        );
        self.run(&["report", run, "--result", &result]);
    }

    pub fn file(&self, name: &str) -> String {
        self.home().join(name).display().to_string()
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// It fails as ssh does while the workspace has a file named `offline`.
    fn install_stand_in(&self) {
        let script = format!(
            "#!/bin/sh\n[ ! -e '{}' ] || {{ echo 'ssh: No route to host' >&2; exit 255; }}\necho Welcome\nexec sh\n",
            self.path("offline").display()
        );
        fs::create_dir_all(self.file("bin")).unwrap();
        // Written by another process, since a thread here that forks meanwhile would keep it from being run.
        fs::write(self.file("ssh.txt"), script).unwrap();
        succeed(Command::new("cp").args([self.file("ssh.txt"), self.file("bin/ssh")]));
        fs::set_permissions(self.file("bin/ssh"), fs::Permissions::from_mode(0o700)).unwrap();
    }

    pub fn start_sshd(&mut self, settings: &str) {
        let (key, port, home) = (self.file("key"), self.port, self.file(""));
        if !fs::exists(&key).unwrap() {
            succeed(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &key]));
        }
        let (known, public) = (
            self.file("known_hosts"),
            fs::read_to_string(format!("{key}.pub")).unwrap(),
        );
        fs::write(&known, format!("[127.0.0.1]:{port} {public}")).unwrap();
        let client = format!(
            "HostName 127.0.0.1\nPort {port}\nIdentityFile {key}\nUserKnownHostsFile {known}\n"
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
            "ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nPidFile none\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv HOME={home}\n{shell}{settings}"
        );
        fs::write(self.file("sshd_config"), server).unwrap();
        let mut sshd = Command::new("/usr/sbin/sshd");
        sshd.env_clear()
            .args(["-D", "-e", "-f", &self.file("sshd_config")]);
        self.serve(sshd);
    }

    fn macos_shell(&self) -> String {
        let bin = self.home().join("macos");
        if fs::create_dir(&bin).is_ok() {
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
        let way = autopilot::model::Digest::of(["-F", &self.file("ssh_config"), "box"]).to_string();
        let socket = format!(
            "/tmp/autopilot-{}/{way:.8}%C",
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

    pub fn worker(&self, name: &str, options: &[&str]) -> Background {
        let url = self.url();
        let command =
            self.command(&[&["worker", &url, "--node", "here", "--name", name], options].concat());
        self.spawn(&format!("worker-{name}.log"), command)
    }

    /// The folders of runs on their nodes, whatever the kind.
    fn folders(&self) -> Vec<PathBuf> {
        let origins = fs::read_dir(self.home().join(".autopilot/runs"))
            .into_iter()
            .flatten()
            .flatten();
        let parents = origins
            .map(|origin| origin.path())
            .chain(self.state().map(|state| state.join("runs")));
        parents
            .flat_map(|parent| fs::read_dir(parent).into_iter().flatten().flatten())
            .map(|run| run.path())
            .collect()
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
        Pid::from_raw(
            fs::read_to_string(self.folder(run).join("pid"))
                .unwrap()
                .trim()
                .parse()
                .unwrap(),
        )
        .unwrap()
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        self.cut_off();
        if std::thread::panicking() {
            for folder in self
                .folders()
                .iter()
                .filter(|folder| !folder.join("collected").exists())
            {
                let pid = fs::read_to_string(folder.join("pid"))
                    .ok()
                    .filter(|_| !folder.join("exit").exists());
                let group = pid.and_then(|pid| Pid::from_raw(pid.trim().parse().ok()?));
                let _ = group.map(|group| kill_process_group(group, Signal::KILL));
            }
            self.server
                .iter()
                .chain(self.workers.first())
                .for_each(|it| eprintln!("---\n{:.2000}", it.printed()));
        }
    }
}
