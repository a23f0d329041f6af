//! The daemon's machine, and how a command line is carried to it by ssh.

use std::{
    ffi::OsString,
    fmt,
    path::{Path, PathBuf},
    process::Command,
    str::FromStr,
};

use url::form_urlencoded;

/// The first argument of a command that has come by ssh. The second holds all the others.
const FORWARDED: &str = "--forwarded";

/// A command run by ssh gets a short `PATH`, so the places that autopilot is installed in are added.
const REMOTE_SCRIPT: &str = "PATH=$PATH:$HOME/.cargo/bin:$HOME/.local/bin:/opt/homebrew/bin:\
    /usr/local/bin; command -v autopilot >/dev/null || { echo \"error: autopilot was not found on \
    $(uname -n); install it there, or link it into ~/.local/bin\" >&2; exit 127; }; \
    exec autopilot \"$@\"";

const SSH_OPTIONS: [&str; 5] = [
    "ConnectTimeout=10",
    "ServerAliveInterval=15",
    "RemoteCommand=none",
    // An answer may begin with `~`.
    "EscapeChar=none",
    "LogLevel=ERROR",
];

#[derive(Clone, Debug)]
pub struct Host {
    /// As ssh takes it: an alias from its config, or `USER@NAME`.
    pub name: String,
    /// The workspace there, from the home folder unless it is absolute.
    folder: Option<String>,
}

impl FromStr for Host {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, folder) = text.split_once(':').unwrap_or((text, ""));
        if name.is_empty() || name.starts_with('-') || name.contains(char::is_whitespace) {
            return Err("expected a host as ssh takes it, such as mini or me@mini:code/shop");
        }
        Ok(Self {
            name: name.into(),
            folder: (!folder.is_empty()).then(|| folder.into()),
        })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.folder.as_deref().unwrap_or(""))
    }
}

impl Host {
    /// Without a folder, the workspace is taken to have the same place in the home folder there.
    pub fn for_workspace(mut self, root: &Path) -> Self {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let same_place = match home.and_then(|home| root.strip_prefix(home).ok()) {
            Some(inside) => Path::new("~").join(inside),
            None => root.into(),
        };
        self.folder
            .get_or_insert_with(|| same_place.to_string_lossy().into());
        self
    }

    /// `ssh` with these options, ready to be given the remote command.
    pub fn ssh(&self, options: &[&str]) -> Command {
        let mut ssh = Command::new("ssh");
        ssh.args(SSH_OPTIONS.iter().flat_map(|option| ["-o", option]));
        ssh.args(options).args(["--", &self.name]);
        ssh
    }

    /// The remote command that runs autopilot with these arguments. A login shell reads it, and
    /// shells quote in different ways, so the arguments are encoded in characters that none acts on.
    pub fn command_line(&self, arguments: &[String]) -> String {
        let folder = self.folder.as_deref().unwrap_or_default();
        let encoded = form_urlencoded::Serializer::new(String::new())
            .append_pair("folder", folder)
            .extend_pairs(arguments.iter().map(|argument| ("argument", argument)))
            .finish();
        format!("exec sh -c '{REMOTE_SCRIPT}' sh {FORWARDED} '{encoded}'")
    }
}

/// The workspace and the command line, if this process was started by [`Host::command_line`].
pub fn forwarded(arguments: &[OsString]) -> Option<(PathBuf, Vec<OsString>)> {
    let [program, flag, encoded] = arguments else {
        return None;
    };
    if flag != FORWARDED {
        return None;
    }
    let mut values = form_urlencoded::parse(encoded.as_encoded_bytes()).map(|(_, value)| value);
    let folder = PathBuf::from(&*values.next()?);
    let folder = std::env::home_dir()?.join(folder.strip_prefix("~").unwrap_or(&folder));
    let rest = values.map(|value| OsString::from(&*value));
    Some((folder, [program.clone()].into_iter().chain(rest).collect()))
}
