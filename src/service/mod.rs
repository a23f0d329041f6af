//! Runs the daemon of one workspace as a systemd user unit or a launchd agent.

mod environment;
mod host;
mod launchd;
pub mod notify;
mod systemd;

#[cfg(test)]
mod tests;

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

pub use environment::{INHERITED, as_in_a_service};
use host::Host;

use crate::{model::Digest, process};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{0:?} cannot go into a service definition, which needs absolute paths and plain UTF-8 text"
    )]
    InvalidText(String),
    #[error("cannot change {}: {source}; check that you have permission", .path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{0}; without a service manager, keep `autopilot run` going some other way")]
    NoManager(#[from] process::Error),
    #[error("`{command}` failed: {said}; {remedy}")]
    Refused {
        command: String,
        said: String,
        remedy: String,
    },
}

/// What the service runs. All paths are absolute.
#[derive(Clone, Debug)]
pub struct Service {
    pub program: PathBuf,
    /// The workspace's canonical path, from which the service's name is derived.
    pub workspace: PathBuf,
    pub config: Option<PathBuf>,
    /// Variables such as `PATH`. They must hold no secret, because they are written to a file that
    /// others can read.
    pub environment: Vec<(String, String)>,
}

#[derive(Debug, PartialEq)]
pub struct Installed {
    pub path: PathBuf,
    /// What the user should know about logging out.
    pub hint: &'static str,
}

#[derive(Debug, PartialEq)]
pub enum ServiceStatus {
    NotInstalled,
    Running {
        pid: u32,
    },
    /// The service is installed but has no process. `state` is the manager's own word for that, and
    /// `log` says where to read why.
    Stopped {
        state: String,
        log: String,
    },
}

impl fmt::Display for ServiceStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotInstalled => {
                write!(f, "not installed; `autopilot service install` installs it")
            }
            Self::Running { pid } => write!(f, "running as process {pid}"),
            Self::Stopped { state, log } => {
                write!(f, "installed but not running ({state}); see {log}")
            }
        }
    }
}

impl Service {
    /// The service's name. It holds the folder's name, as far as every manager accepts it, and a
    /// hash that tells equal names apart.
    pub fn name(&self) -> String {
        let folder = self
            .workspace
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_ascii_lowercase();
        let hash = Digest::of([self.workspace.as_os_str().as_encoded_bytes()]).to_string();
        let folder: String = folder.chars().take(32).collect();
        let words = folder.split(|character: char| !character.is_ascii_alphanumeric());
        let mut parts = vec!["autopilot"];
        parts.extend(words.filter(|word| !word.is_empty()));
        parts.push(&hash[..8]);
        parts.join("-")
    }

    /// The unit or the property list, whichever this system uses.
    pub fn definition(&self) -> String {
        Host::current().definition(self)
    }

    /// Where the definition is installed.
    pub fn path(&self) -> PathBuf {
        Host::current().path(self)
    }

    /// Writes the definition, has it start at login, and starts or restarts it now.
    pub async fn install(&self) -> Result<Installed, Error> {
        Host::current().install(self).await
    }

    /// Stops and removes the service, and says whether there was one. Runs that are under way go
    /// on.
    pub async fn uninstall(&self) -> Result<bool, Error> {
        Host::current().uninstall(self).await
    }

    pub async fn status(&self) -> Result<ServiceStatus, Error> {
        Host::current().status(self).await
    }

    /// What follows the program on its command line.
    fn arguments(&self) -> Vec<String> {
        let mut arguments = vec!["-C".into(), self.workspace.to_string_lossy().into_owned()];
        if let Some(config) = &self.config {
            arguments.extend(["--config".into(), config.to_string_lossy().into_owned()]);
        }
        arguments.push("run".into());
        arguments
    }

    /// Refuses paths and values that would not reach the daemon unchanged through a definition
    /// installed at `path`.
    fn check(&self, path: &Path) -> Result<(), Error> {
        let is_plain = |text: &str| !text.contains(char::is_control);
        let paths = [path, &self.program, &self.workspace]
            .into_iter()
            .chain(self.config.as_deref());
        for path in paths {
            if !path.is_absolute() || !path.to_str().is_some_and(is_plain) {
                return Err(Error::InvalidText(path.display().to_string()));
            }
        }
        for (_, value) in &self.environment {
            if !is_plain(value) {
                return Err(Error::InvalidText(value.clone()));
            }
        }
        Ok(())
    }
}
