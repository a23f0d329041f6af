//! Installs and removes a service, and reads its status, through this machine's service manager.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Error, Installed, Service, ServiceStatus, launchd, systemd};
use crate::process;

/// The deadline of a call to the manager, which is longer than systemd gives a unit to stop and
/// then to start.
const TIMEOUT: Duration = Duration::from_secs(200);

/// launchd gives an agent 20 s to exit, and refuses to load it again until it has.
const UNLOAD_POLL: Duration = Duration::from_millis(250);
const UNLOAD_POLLS: u32 = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Systemd,
    Launchd,
}

/// The service manager of this machine. Tests point it at a stand-in and a scratch folder.
pub struct Host {
    pub manager: Manager,
    /// The program that controls the manager: `systemctl` or `launchctl`.
    pub control: PathBuf,
    /// The folder that holds the user's settings: `~/.config` or `~/Library`.
    pub settings: PathBuf,
}

impl Host {
    pub fn current() -> Self {
        let home = env::home_dir().unwrap_or_default();
        if cfg!(target_os = "macos") {
            return Self {
                manager: Manager::Launchd,
                control: "launchctl".into(),
                settings: home.join("Library"),
            };
        }
        let settings = env::var_os("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute());
        let settings = settings.unwrap_or_else(|| home.join(".config"));
        Self {
            manager: Manager::Systemd,
            control: "systemctl".into(),
            settings,
        }
    }

    pub fn definition(&self, service: &Service) -> String {
        match self.manager {
            Manager::Systemd => systemd::unit(service),
            Manager::Launchd => launchd::agent(service, &self.log_file(service)),
        }
    }

    pub fn path(&self, service: &Service) -> PathBuf {
        self.settings.join(match self.manager {
            Manager::Systemd => format!("systemd/user/{}.service", service.name()),
            Manager::Launchd => format!("LaunchAgents/{}.plist", service.name()),
        })
    }

    pub async fn install(&self, service: &Service) -> Result<Installed, Error> {
        let path = self.path(service);
        service.check(&path)?;
        let is_new = !path.exists();
        make_parent(&path)
            .and_then(|()| fs::write(&path, self.definition(service)))
            .map_err(failed(&path))?;
        let started = self.start(service).await;
        if started.is_err() && is_new {
            // A definition that was left in place would start the daemon, and its spending, at the
            // next login, though the user was told that the install had failed.
            let _ = self.stop(service).await;
            let _ = self.remove(service).await;
        }
        Ok(Installed {
            path,
            hint: started?,
        })
    }

    pub async fn uninstall(&self, service: &Service) -> Result<bool, Error> {
        if !self.path(service).exists() {
            return Ok(false);
        }
        self.stop(service).await?;
        self.remove(service).await?;
        Ok(true)
    }

    /// Starts or restarts the service now, and at each login. Returns a hint about logging out.
    async fn start(&self, service: &Service) -> Result<&'static str, Error> {
        let target = self.target(service);
        match self.manager {
            Manager::Systemd => {
                self.run_control(service, &["daemon-reload"]).await?;
                self.run_control(service, &["enable", &target]).await?;
                self.run_control(service, &["restart", &target]).await?;
                Ok("To have it start at boot and go on after you log out, \
                    run `loginctl enable-linger` once.")
            }
            Manager::Launchd => {
                let log = self.log_file(service);
                make_parent(&log).map_err(failed(&log))?;
                self.unload(service).await?;
                self.run_control(service, &["enable", &target]).await?;
                let path = self.path(service);
                let bootstrap = ["bootstrap", &domain(), &path.to_string_lossy()];
                self.run_control(service, &bootstrap).await?;
                Ok("It runs while you are logged in. \
                    On an unattended Mac, turn on automatic login and turn off sleep.")
            }
        }
    }

    async fn stop(&self, service: &Service) -> Result<(), Error> {
        match self.manager {
            Manager::Systemd => self
                .run_control(service, &["disable", "--now", &self.target(service)])
                .await
                .map(drop),
            Manager::Launchd => self.unload(service).await,
        }
    }

    async fn remove(&self, service: &Service) -> Result<(), Error> {
        let path = self.path(service);
        fs::remove_file(&path).map_err(failed(&path))?;
        if self.manager == Manager::Systemd {
            self.run_control(service, &["daemon-reload"]).await?;
        }
        Ok(())
    }

    pub async fn status(&self, service: &Service) -> Result<ServiceStatus, Error> {
        if !self.path(service).exists() {
            return Ok(ServiceStatus::NotInstalled);
        }
        let (report, pid_key, state_key) = match self.manager {
            Manager::Systemd => {
                let show = ["show", "--property=MainPID,SubState", &self.target(service)];
                (
                    self.run_control(service, &show).await?,
                    "MainPID",
                    "SubState",
                )
            }
            Manager::Launchd => (
                self.loaded(service).await?.unwrap_or_default(),
                "pid",
                "state",
            ),
        };
        let pid = value_of(&report, pid_key).and_then(|pid| pid.parse().ok());
        let state = value_of(&report, state_key).unwrap_or("not loaded");
        Ok(match pid {
            Some(pid @ 1..) => ServiceStatus::Running { pid },
            _ => ServiceStatus::Stopped {
                state: state.to_owned(),
                log: self.where_to_read_log(service),
            },
        })
    }

    /// What launchd says about the agent, if it is loaded.
    async fn loaded(&self, service: &Service) -> Result<Option<String>, Error> {
        match self
            .run_control(service, &["print", &self.target(service)])
            .await
        {
            Err(Error::Refused { .. }) => Ok(None),
            report => report.map(Some),
        }
    }

    /// Unloads the agent from launchd, and waits until it has gone.
    async fn unload(&self, service: &Service) -> Result<(), Error> {
        // This fails for an agent that is not loaded, and can for one that is slow to exit. Only
        // the outcome counts.
        let bootout = self
            .run_control(service, &["bootout", &self.target(service)])
            .await;
        for _ in 0..UNLOAD_POLLS {
            if self.loaded(service).await?.is_none() {
                return Ok(());
            }
            tokio::time::sleep(UNLOAD_POLL).await;
        }
        bootout.map(drop)
    }

    /// Runs the manager's control program, and returns what it printed.
    async fn run_control(&self, service: &Service, arguments: &[&str]) -> Result<String, Error> {
        let scope: &[&str] = if self.manager == Manager::Systemd {
            &["--user"]
        } else {
            &[]
        };
        let arguments = [scope, arguments].concat();
        let mut command = process::command(&self.control, Path::new("/"));
        command.args(&arguments);
        let output = process::run(command, b"", TIMEOUT).await?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let said = stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        let remedy = match self.manager {
            Manager::Systemd if arguments.contains(&"restart") => {
                format!("see why with {}", self.where_to_read_log(service))
            }
            Manager::Systemd => {
                "it needs a systemd session: log in as this user, not through su or sudo".into()
            }
            Manager::Launchd => {
                "an agent can be loaded only while this user is logged in at the screen".into()
            }
        };
        let said = if said.is_empty() {
            output.status.to_string()
        } else {
            said
        };
        Err(Error::Refused {
            command: format!("{} {}", self.control.display(), arguments.join(" ")),
            said,
            remedy,
        })
    }

    /// What the manager calls the service.
    fn target(&self, service: &Service) -> String {
        match self.manager {
            Manager::Systemd => format!("{}.service", service.name()),
            Manager::Launchd => format!("{}/{}", domain(), service.name()),
        }
    }

    /// Where to read what the daemon printed.
    fn where_to_read_log(&self, service: &Service) -> String {
        match self.manager {
            Manager::Systemd => format!("`journalctl --user -u {}`", service.name()),
            Manager::Launchd => self.log_file(service).display().to_string(),
        }
    }

    fn log_file(&self, service: &Service) -> PathBuf {
        self.settings.join(format!("Logs/{}.log", service.name()))
    }
}

/// The launchd domain of this user's login session.
pub fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

/// The value of the first `key=value` line with this key in a manager's report.
fn value_of<'a>(report: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = report.lines().filter_map(|line| line.split_once('='));
    let (_, value) = pairs.find(|(name, _)| name.trim() == key)?;
    Some(value.trim())
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::File {
        path: path.to_owned(),
        source,
    }
}
