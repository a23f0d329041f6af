//! Runs a program to its end, under a deadline that covers everything it starts.

pub mod environment;

use std::{
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    process::{Output, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

/// The most that is kept of each output stream.
const OUTPUT_LIMIT: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the program `{0}` was not found; install it, or give its full path")]
    NotFound(String),
    #[error("`{program}` did not finish within {}", humantime::format_duration(*.timeout))]
    TimedOut { program: String, timeout: Duration },
    #[error("cannot run `{program}`: {source}")]
    Io { program: String, source: io::Error },
}

/// Where `program` is, looked up as it would be from `folder`.
pub fn locate(program: &str, folder: &Path) -> Result<PathBuf, Error> {
    which::which_in(program, environment::search_path(), folder)
        .map_err(|_| Error::NotFound(program.to_owned()))
}

/// Builds a command that runs in `folder` and in a process group of its own, with none of our
/// secrets in its [`environment`].
pub fn command(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).process_group(0);
    environment::apply(&mut command);
    command
}

/// Feeds `input` to a [`command`] and collects its output. Its process group is killed when this
/// future ends or is dropped.
pub async fn run(mut command: Command, input: &[u8], timeout: Duration) -> Result<Output, Error> {
    let program = command
        .as_std()
        .get_program()
        .to_string_lossy()
        .into_owned();
    let failed = |source: io::Error| match source.kind() {
        io::ErrorKind::NotFound => Error::NotFound(program.clone()),
        _ => Error::Io {
            program: program.clone(),
            source,
        },
    };
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().map_err(failed)?;
    let group = ProcessGroupGuard(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    let stdin = child.stdin.take();
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();

    let feed = async {
        if let Some(mut stdin) = stdin {
            // A program may answer without reading all that it was given.
            let _ = stdin.write_all(input).await;
        }
        Ok(())
    };
    let wait = async {
        let status = child.wait().await;
        // Any process that the program left running would hold the pipes open.
        drop(group);
        status
    };
    let finish = async { tokio::try_join!(wait, drain(stdout), drain(stderr), feed) };
    match tokio::time::timeout(timeout, finish).await {
        Ok(Ok((status, stdout, stderr, ()))) => Ok(Output {
            status,
            stdout,
            stderr,
        }),
        Ok(Err(source)) => Err(failed(source)),
        Err(_) => Err(Error::TimedOut { program, timeout }),
    }
}

/// Reads an output stream to its end, and fails if it is over the limit.
async fn drain(stream: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream
            .take(OUTPUT_LIMIT + 1)
            .read_to_end(&mut bytes)
            .await?;
    }
    if bytes.len() as u64 > OUTPUT_LIMIT {
        return Err(io::Error::other(format!(
            "it printed more than {} MiB",
            OUTPUT_LIMIT >> 20
        )));
    }
    Ok(bytes)
}

/// Kills a process group when dropped.
struct ProcessGroupGuard(Option<Pid>);

impl Drop for ProcessGroupGuard {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // An error means that the group is already empty.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn shell(script: &str, input: &[u8], timeout: Duration) -> Result<Output, Error> {
        let mut command = command("sh", Path::new("/"));
        command.args(["-c", script]);
        run(command, input, timeout).await
    }

    #[tokio::test]
    async fn input_larger_than_a_pipe_comes_back_whole() {
        let input = "한글 `$(x)`\n".repeat(50_000);
        let output = shell("cat", input.as_bytes(), Duration::from_secs(60))
            .await
            .unwrap();
        assert_eq!(output.stdout, input.as_bytes());
    }

    #[tokio::test]
    async fn a_child_left_behind_does_not_delay_the_answer() {
        let output = shell("sleep 600 & echo answer", b"", Duration::from_secs(60))
            .await
            .unwrap();
        assert_eq!(output.stdout, b"answer\n");
    }

    #[tokio::test]
    async fn a_program_that_hangs_times_out() {
        let error = shell("sleep 600", b"", Duration::from_millis(50))
            .await
            .unwrap_err();
        assert_eq!(error.to_string(), "`sh` did not finish within 50ms");
    }
}
