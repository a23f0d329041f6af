//! Reads the answer of `link.sh`, whatever carries it.

use std::time::Duration;

use super::ssh;
use crate::{
    model::text::{excerpt, last_line},
    node::{folder::LARGEST_OUTPUTS, nats},
};

/// Whatever comes before this line was printed by the login shell.
const GREETING: &[u8] = b"autopilot";
const LONGEST_LINE: usize = 64 << 10;
/// A node says something each second.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
/// A node is silent until it has read its script, which may come over a line as slow as this.
const SLOWEST_BYTES_A_SECOND: u64 = 50_000;

/// One script on its way, and the bytes that come back. Dropping it hangs up.
pub enum Call {
    Ssh(Box<ssh::Call>),
    Nats(Box<nats::Call>),
}

pub enum Frame {
    Started,
    Output { offset: u64, bytes: Vec<u8> },
    File { name: String, bytes: Vec<u8> },
    Exit(String),
}

/// Its errors say why the link broke, which proves nothing about the run.
pub struct Frames {
    call: Call,
    buffer: Vec<u8>,
    timeout: Duration,
    is_greeted: bool,
}

impl Frames {
    pub fn new(call: Call, script: &str) -> Self {
        let timeout =
            LONGEST_SILENCE + Duration::from_secs(script.len() as u64 / SLOWEST_BYTES_A_SECOND);
        Self {
            call,
            buffer: Vec::new(),
            timeout,
            is_greeted: false,
        }
    }

    /// Hangs up. True if that proves that the script has not run, and never will.
    pub fn recall(self) -> bool {
        !self.is_greeted
            && match self.call {
                Call::Ssh(call) => call.recall(),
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
        self.timeout = LONGEST_SILENCE;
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
                "file" => self.body(rest).await.map(|(name, bytes)| Frame::File {
                    name: name.to_owned(),
                    bytes,
                })?,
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

    /// Reads the bytes that `SIZE REST` announces, and gives the rest with them.
    async fn body<'a>(&mut self, heading: &'a str) -> Result<(&'a str, Vec<u8>), String> {
        let (size, rest) = heading.split_once(' ').ok_or_else(garbled)?;
        let size = size
            .parse()
            .ok()
            .filter(|&size| size as u64 <= LARGEST_OUTPUTS)
            .ok_or_else(garbled)?;
        while self.buffer.len() < size {
            self.receive().await?;
        }
        Ok((rest, self.take(size)))
    }

    async fn line(&mut self) -> Result<Vec<u8>, String> {
        loop {
            match memchr::memchr(b'\n', &self.buffer) {
                Some(end) => return Ok(self.take(end + 1)[..end].to_vec()),
                None if self.buffer.len() > LONGEST_LINE => return Err(garbled()),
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

pub fn garbled() -> String {
    "its answer makes no sense; does something else print to the same stream?".into()
}

/// What a program that has ended last complained of.
pub fn last_words(stderr: &[u8]) -> Option<String> {
    last_line(&String::from_utf8_lossy(stderr)).map(|line| excerpt(line, 200))
}
