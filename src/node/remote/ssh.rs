//! Carries a script to another machine's shell, through the system's ssh and the user's own ssh config.

use std::{
    fs::{DirBuilder, File},
    io::{self, Read, Seek, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::Path,
    process::Stdio,
};

use serde::{Deserialize, Serialize};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStdout},
};

use super::frames::last_words;
use crate::{model::Digest, process};

/// ssh takes the first value that it is given, so the user's `ssh_options` override these.
const OPTIONS: [&str; 6] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub options: Vec<String>,
}

pub struct Call {
    child: Child,
    stdout: ChildStdout,
    /// Shares its offset with ssh's standard input, so it tells how much ssh has read.
    script: File,
    /// Not a pipe, which a shared connection's proxy would hold open.
    stderr: File,
}

impl Host {
    pub fn call(&self, script: &str, secrets: &[String]) -> Result<Call, String> {
        self.spawn(script, secrets)
            .map_err(|error| format!("cannot run `ssh`: {error}"))
    }

    fn spawn(&self, text: &str, secrets: &[String]) -> io::Result<Call> {
        let (mut script, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        script.write_all(text.as_bytes())?;
        script.rewind()?;
        let mut command = process::command("ssh", Path::new("/"));
        process::environment::pass_on(&mut command, secrets);
        command.args(&self.options).arg("-T");
        for option in OPTIONS
            .map(String::from)
            .into_iter()
            .chain(sharing(self).into_iter().flatten())
        {
            command.arg("-o").arg(option);
        }
        // These two words mean the same to every login shell.
        command
            .args(["--", &self.name, "exec sh"])
            .kill_on_drop(true);
        let mut child = command
            .stdin(script.try_clone()?)
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone()?)
            .spawn()?;
        let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Call {
            child,
            stdout,
            script,
            stderr,
        })
    }
}

/// The options that keep one connection to each host open, if there is a private place for its socket.
///
/// macOS allows a socket's path 103 bytes, of which ssh takes 57, so neither the state folder nor `TMPDIR` will do.
fn sharing(host: &Host) -> Option<[String; 3]> {
    let user = rustix::process::geteuid().as_raw();
    let folder = format!("/tmp/autopilot-{user}");
    let _ = DirBuilder::new().mode(0o700).create(&folder);
    let metadata = std::fs::symlink_metadata(&folder).ok()?;
    // `%C` leaves out a proxy, behind which the same name and port are another machine.
    let way = Digest::of(host.options.iter().chain([&host.name])).to_string();
    (metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o077 == 0).then(|| {
        [
            "ControlMaster=auto".into(),
            "ControlPersist=150".into(),
            format!("ControlPath={folder}/{way:.8}%C"),
        ]
    })
}

impl Call {
    pub async fn receive(&mut self, buffer: &mut Vec<u8>) -> Result<(), String> {
        buffer.reserve(16 << 10);
        if self
            .stdout
            .read_buf(buffer)
            .await
            .is_ok_and(|count| count > 0)
        {
            return Ok(());
        }
        let status = self.child.wait().await.map_err(|error| error.to_string())?;
        let mut stderr = Vec::new();
        let _ = self
            .stderr
            .rewind()
            .and_then(|()| self.stderr.read_to_end(&mut stderr));
        Err(last_words(&stderr).unwrap_or_else(|| format!("ssh ended with {status}")))
    }

    /// Takes back what ssh has yet to read of the script. True if that is most of it: half a script does nothing.
    pub fn recall(mut self) -> bool {
        let mut was_unread = || -> io::Result<bool> {
            let length = self.script.metadata()?.len();
            self.script.set_len(0)?;
            Ok(self.script.stream_position()? < length / 2)
        };
        was_unread().unwrap_or(false)
    }
}
