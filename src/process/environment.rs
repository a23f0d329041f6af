//! Decides which environment the programs that we start inherit. Like the environment itself, these
//! settings are the same for the whole process.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::process::Command;

/// A program that inherited these could speak to our service manager in our name.
const SERVICE_VARIABLES: [&str; 3] = ["NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"];

static SETTINGS: Mutex<Settings> = Mutex::new(Settings {
    withheld: BTreeSet::new(),
    daemon: None,
});

struct Settings {
    /// The variables that hold secrets.
    withheld: BTreeSet<String>,
    /// The running daemon whose `PATH` is used in place of ours.
    daemon: Option<DaemonEnvironment>,
}

/// What a command must know of a running daemon's environment, in order not to contradict it.
#[derive(Clone, Debug)]
pub struct DaemonEnvironment {
    pub path: Option<String>,
    /// The names of the variables that have a value.
    pub variables: BTreeSet<String>,
}

impl DaemonEnvironment {
    pub fn of_this_process() -> Self {
        let with_values = env::vars_os().filter(|(_, value)| !value.is_empty());
        let variables = with_values
            .filter_map(|(name, _)| name.into_string().ok())
            .collect();
        Self {
            path: env::var("PATH").ok(),
            variables,
        }
    }
}

fn settings() -> MutexGuard<'static, Settings> {
    SETTINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps these variables from every program. Names are only ever added, because a secret that a
/// later config no longer names is still a secret.
pub fn withhold(names: impl IntoIterator<Item = String>) {
    settings().withheld.extend(names);
}

pub fn withheld() -> BTreeSet<String> {
    settings().withheld.clone()
}

/// Lets one program have these variables, though they may be withheld from others.
pub fn pass_on(command: &mut Command, names: &[impl AsRef<str>]) {
    for name in names {
        if let Some(value) = env::var_os(name.as_ref()) {
            command.env(name.as_ref(), value);
        }
    }
}

/// Makes this process look for programs on the daemon's `PATH`, or with `None` on its own.
pub fn follow_daemon(daemon: Option<DaemonEnvironment>) {
    settings().daemon = daemon;
}

/// Whether the daemon that we follow has a value for this variable. `None` if we follow no daemon.
pub fn daemon_has(name: &str) -> Option<bool> {
    settings()
        .daemon
        .as_ref()
        .map(|daemon| daemon.variables.contains(name))
}

/// The `PATH` on which programs are looked up.
pub(super) fn search_path() -> Option<OsString> {
    let daemon_path = settings()
        .daemon
        .as_ref()
        .and_then(|daemon| daemon.path.clone());
    daemon_path
        .map(OsString::from)
        .or_else(|| env::var_os("PATH"))
}

/// Removes what no program may inherit from the command's environment, and sets its `PATH`.
pub(super) fn apply(command: &mut Command) {
    for name in SERVICE_VARIABLES {
        command.env_remove(name);
    }
    for name in &settings().withheld {
        command.env_remove(name);
    }
    // Setting PATH makes the standard library start programs in a slower way, so it is set only if
    // it differs.
    if let Some(path) = search_path().filter(|path| Some(path) != env::var_os("PATH").as_ref()) {
        command.env("PATH", path);
    }
}
