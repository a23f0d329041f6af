//! Carries a script to another machine's shell, through the system's ssh and the user's own ssh
//! config.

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

use super::stderr::last_complaint;
use crate::{
    model::{Digest, local_network},
    process,
};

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

/// One running `ssh`.
pub struct Call {
    child: Child,
    stdout: ChildStdout,
    /// This shares its offset with ssh's standard input, so it tells how much ssh has read.
    script: File,
    /// This is a file because a shared connection's proxy would hold a pipe open.
    stderr: File,
}

impl Host {
    pub fn call(&self, script: &[u8], secrets: &[String]) -> Result<Call, String> {
        self.spawn(script, secrets)
            .map_err(|error| format!("cannot run `ssh`: {error}"))
    }

    fn spawn(&self, text: &[u8], secrets: &[String]) -> io::Result<Call> {
        let mut script = tempfile::tempfile()?;
        let stderr = tempfile::tempfile()?;
        script.write_all(text)?;
        script.rewind()?;
        let mut command = process::command("ssh", Path::new("/"));
        process::environment::pass_on(&mut command, secrets);
        command.args(&self.options).arg("-T");
        for option in OPTIONS {
            command.arg("-o").arg(option);
        }
        for option in multiplexing_options(self) {
            command.arg("-o").arg(option);
        }
        // `exec sh` means the same to every login shell.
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

/// The options that keep one connection to each host open, if there is a private place for its
/// socket.
///
/// macOS allows a socket's path 103 bytes, of which ssh takes 57, so neither the state folder nor
/// `TMPDIR` will do.
fn multiplexing_options(host: &Host) -> Vec<String> {
    let user = rustix::process::geteuid().as_raw();
    let folder = format!("/tmp/autopilot-{user}");
    let _ = DirBuilder::new().mode(0o700).create(&folder);
    let is_private = std::fs::symlink_metadata(&folder).is_ok_and(|metadata| {
        metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o077 == 0
    });
    if !is_private {
        return Vec::new();
    }
    // `%C` leaves out the proxy, behind which the same name and port can be another machine, so the
    // socket's name has a hash of the options too.
    let hash = Digest::of(host.options.iter().chain([&host.name])).to_string();
    vec![
        "ControlMaster=auto".into(),
        "ControlPersist=150".into(),
        format!("ControlPath={folder}/{hash:.8}%C"),
    ]
}

impl Call {
    /// Adds what ssh prints next to `buffer`, or says why it has ended.
    pub async fn receive(&mut self, buffer: &mut Vec<u8>) -> Result<(), String> {
        buffer.reserve(16 << 10);
        let read = self.stdout.read_buf(buffer).await;
        if read.is_ok_and(|count| count > 0) {
            return Ok(());
        }
        let status = self.child.wait().await.map_err(|error| error.to_string())?;
        let mut stderr = Vec::new();
        let _ = self
            .stderr
            .rewind()
            .and_then(|()| self.stderr.read_to_end(&mut stderr));
        let cause = last_complaint(&stderr).unwrap_or_else(|| format!("ssh ended with {status}"));
        Err(local_network::with_hint(cause))
    }

    /// Takes back what ssh has yet to read of the script. Returns `true` if that is most of it,
    /// since half a script does nothing.
    pub fn abort(mut self) -> bool {
        let mut was_unread = || -> io::Result<bool> {
            let length = self.script.metadata()?.len();
            self.script.set_len(0)?;
            Ok(self.script.stream_position()? < length / 2)
        };
        was_unread().unwrap_or(false)
    }
}
