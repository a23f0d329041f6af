//! Parses the frames that `link.sh` answers with, over either transport.

use std::time::Duration;

use super::{nats, ssh};
use crate::node::folder::LARGEST_OUTPUTS;

/// Whatever comes before this line was printed by the login shell.
const GREETING: &[u8] = b"autopilot";
const MAX_LINE_BYTES: usize = 64 << 10;
/// A node sends something each second, so a silence this long means that the link has broken.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(15);
/// A node is silent until it has read its script, which may come over a connection as slow as this.
const MIN_BYTES_PER_SECOND: u64 = 50_000;

/// One script that was sent, and the bytes that come back. Dropping it closes the call.
pub enum Call {
    Ssh(Box<ssh::Call>),
    Nats(Box<nats::Call>),
}

/// One message from a node.
pub enum Frame {
    /// The run has been started.
    Started,
    /// A part of the run's output, and where in the whole it belongs.
    Output { offset: u64, bytes: Vec<u8> },
    /// A whole file, by its name in the run's folder.
    File { name: String, bytes: Vec<u8> },
    /// The status with which the run or the command ended. It is the last frame.
    Exit(String),
}

/// The frames of one call. An error says why the link broke, which proves nothing about the run.
pub struct Frames {
    call: Call,
    buffer: Vec<u8>,
    timeout: Duration,
    is_greeted: bool,
}

impl Frames {
    pub fn new(call: Call, script: &[u8]) -> Self {
        let timeout =
            SILENCE_TIMEOUT + Duration::from_secs(script.len() as u64 / MIN_BYTES_PER_SECOND);
        Self {
            call,
            buffer: Vec::new(),
            timeout,
            is_greeted: false,
        }
    }

    /// Closes the call. Returns `true` if it is certain that the script has not run, and never
    /// will.
    pub fn abort(self) -> bool {
        if self.is_greeted {
            return false;
        }
        match self.call {
            Call::Ssh(call) => call.abort(),
            Call::Nats(call) => call.is_undelivered(),
        }
    }

    pub fn is_greeted(&self) -> bool {
        self.is_greeted
    }

    /// Waits until the node's shell has answered.
    pub async fn greeting(&mut self) -> Result<(), String> {
        while !self.is_greeted {
            self.is_greeted = self.line().await? == GREETING;
        }
        self.timeout = SILENCE_TIMEOUT;
        Ok(())
    }

    pub async fn next(&mut self) -> Result<Frame, String> {
        self.greeting().await?;
        loop {
            let line = String::from_utf8_lossy(&self.line().await?).into_owned();
            let (kind, rest) = line.split_once(' ').unwrap_or((&line, ""));
            return Ok(match kind {
                "alive" => continue,
                "started" => Frame::Started,
                "exit" => Frame::Exit(rest.to_owned()),
                "file" => {
                    let (name, bytes) = self.body(rest).await?;
                    Frame::File {
                        name: name.to_owned(),
                        bytes,
                    }
                }
                "output" => {
                    let (offset, bytes) = self.body(rest).await?;
                    Frame::Output {
                        offset: offset.parse().map_err(|_| garbled())?,
                        bytes,
                    }
                }
                _ => return Err(garbled()),
            });
        }
    }

    /// Reads the bytes that a heading of the form `SIZE REST` announces, and returns `REST` with
    /// them.
    async fn body<'a>(&mut self, heading: &'a str) -> Result<(&'a str, Vec<u8>), String> {
        let (size, rest) = heading.split_once(' ').ok_or_else(garbled)?;
        let size: usize = size.parse().map_err(|_| garbled())?;
        if size as u64 > LARGEST_OUTPUTS {
            return Err(garbled());
        }
        while self.buffer.len() < size {
            self.receive().await?;
        }
        Ok((rest, self.take(size)))
    }

    async fn line(&mut self) -> Result<Vec<u8>, String> {
        loop {
            match memchr::memchr(b'\n', &self.buffer) {
                Some(end) => return Ok(self.take(end + 1)[..end].to_vec()),
                None if self.buffer.len() > MAX_LINE_BYTES => return Err(garbled()),
                None => self.receive().await?,
            }
        }
    }

    fn take(&mut self, count: usize) -> Vec<u8> {
        let rest = self.buffer.split_off(count);
        std::mem::replace(&mut self.buffer, rest)
    }

    async fn receive(&mut self) -> Result<(), String> {
        let Self {
            call,
            buffer,
            timeout,
            ..
        } = self;
        let receive = async {
            match call {
                Call::Ssh(call) => call.receive(buffer).await,
                Call::Nats(call) => call.receive(buffer).await,
            }
        };
        let silent = |_| format!("it has not answered for {}s", timeout.as_secs());
        tokio::time::timeout(*timeout, receive)
            .await
            .map_err(silent)?
    }
}

/// The error for an answer that does not follow the protocol.
pub fn garbled() -> String {
    "its answer makes no sense; does something else print to the same stream?".into()
}
