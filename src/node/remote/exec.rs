//! Runs a short command on another machine, outside any run.

use std::{
    os::unix::process::ExitStatusExt,
    process::{ExitStatus, Output},
    time::Duration,
};

use super::{
    Remote,
    frames::{Frame, garbled},
    script,
};
use crate::{
    node::{Error, origin::origin},
    process,
};

impl Remote {
    pub async fn exec(
        &self,
        words: &[String],
        directory: &str,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Output, Error> {
        let program = words.first().map_or("", String::as_str);
        let script = |origin: &str| script::exec(origin, words, directory, input, timeout);
        self.run_script(script, directory, program, timeout).await
    }

    /// Sends a script that ends in an exit status. `script` makes it from this workspace's origin,
    /// and `directory` and `program` are for errors to name. The timeout begins once the node has
    /// been reached.
    pub async fn run_script(
        &self,
        script: impl FnOnce(&str) -> Vec<u8>,
        directory: &str,
        program: &str,
        timeout: Duration,
    ) -> Result<Output, Error> {
        let origin = origin(&self.runs).map_err(|error| Error::Unreachable(error.to_string()))?;
        let mut frames = self
            .link
            .call(&script(&origin), &[])
            .await
            .map_err(Error::Unreachable)?;
        frames.greeting().await.map_err(Error::Unreachable)?;
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let answer = async {
            loop {
                match frames.next().await? {
                    Frame::File { name, bytes } if name == "stdout" => stdout = bytes,
                    Frame::File { bytes, .. } => stderr = bytes,
                    Frame::Exit(status) => return Ok(status),
                    Frame::Started | Frame::Output { .. } => return Err(garbled()),
                }
            }
        };
        let timed_out = |_| process::Error::TimedOut {
            program: program.to_owned(),
            timeout,
        };
        let status = tokio::time::timeout(timeout, answer)
            .await
            .map_err(timed_out)?
            .map_err(Error::Unreachable)?;
        match status.as_str() {
            "no-folder" => Err(Error::NoFolder(directory.to_owned())),
            "no-program" => Err(process::Error::NotFound(program.to_owned()).into()),
            "no-input" => Err(process::Error::Io {
                program: program.to_owned(),
                source: std::io::Error::other(
                    "its input could not be written on the node; is the disk full?",
                ),
            }
            .into()),
            code => {
                let code: u8 = code.parse().map_err(|_| Error::Unreachable(garbled()))?;
                Ok(Output {
                    // A wait status holds the exit code in its second byte.
                    status: ExitStatus::from_raw(i32::from(code) << 8),
                    stdout,
                    stderr,
                })
            }
        }
    }
}
