//! Sends a script to a worker and its output back, in numbered pieces. NATS may drop a message, so
//! a gap in the numbers ends the call.

use std::{collections::BTreeMap, path::Path, process::Stdio, time::Duration};

use async_nats::{Client, HeaderMap, Message, StatusCode, Subject, Subscriber};
use futures_util::StreamExt;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::watch,
    time::Instant,
};

use super::bus::{Bus, describe};
use crate::{node::remote::stderr::last_complaint, process};

/// The size of a piece, which is well within a server's usual limit of 1 MiB.
const PIECE_BYTES: usize = 128 << 10;
/// The header that says where in the whole a piece belongs.
const OFFSET: &str = "Autopilot-Offset";
/// The header on each piece of a script that gives the length of the whole.
const LENGTH: &str = "Autopilot-Length";
/// The header that marks the last piece of output, whose payload says why there is no more.
const LAST: &str = "Autopilot-Last";
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);

fn headers<const COUNT: usize>(numbers: [(&'static str, usize); COUNT]) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, number) in numbers {
        headers.insert(name, number.to_string());
    }
    headers
}

fn header_number(message: &Message, name: &'static str) -> Option<usize> {
    message.headers.as_ref()?.get(name)?.as_str().parse().ok()
}

/// The daemon's end of a call.
pub struct Call {
    answers: Subscriber,
    disconnects: watch::Receiver<()>,
    received: usize,
    is_undelivered: bool,
}

impl Bus {
    /// Sends a script to a worker, and subscribes to its output.
    pub async fn call(&self, worker: &str, script: &[u8]) -> Result<Call, String> {
        let client = self.client().await?;
        let subject = self.subject(&format!("call.{worker}"));
        let inbox = client.new_inbox();
        let disconnects = self.disconnects.subscribe();
        let answers = client.subscribe(inbox.clone()).await.map_err(describe)?;
        for (index, piece) in script.chunks(PIECE_BYTES).enumerate() {
            let headers = headers([(OFFSET, index * PIECE_BYTES), (LENGTH, script.len())]);
            let piece = piece.to_vec().into();
            client
                .publish_with_reply_and_headers(subject.clone(), inbox.clone(), headers, piece)
                .await
                .map_err(describe)?;
        }
        Ok(Call {
            answers,
            disconnects,
            received: 0,
            is_undelivered: false,
        })
    }
}

impl Call {
    /// Adds the next piece of output to `buffer`, or says why there is no more.
    pub async fn receive(&mut self, buffer: &mut Vec<u8>) -> Result<(), String> {
        let message = tokio::select! {
            biased;
            Some(message) = self.answers.next() => message,
            _ = self.disconnects.changed() => {
                return Err("the connection to the server broke".into());
            }
        };
        if message.status == Some(StatusCode::NO_RESPONDERS) {
            self.is_undelivered = true;
            return Err("the worker is not connected".into());
        }
        if header_number(&message, LAST).is_some() {
            return Err(String::from_utf8_lossy(&message.payload).into_owned());
        }
        if header_number(&message, OFFSET) != Some(self.received) {
            return Err("part of its answer was lost".into());
        }
        self.received += message.payload.len();
        buffer.extend_from_slice(&message.payload);
        Ok(())
    }

    /// Whether the server has said that a piece of the script reached no one.
    pub fn is_undelivered(&self) -> bool {
        self.is_undelivered
    }
}

/// The scripts that a worker has received a part of, each under the subject for its answer.
#[derive(Default)]
pub struct Uploads(BTreeMap<Subject, Upload>);

struct Upload {
    began: Instant,
    script: Vec<u8>,
}

impl Uploads {
    /// Takes in one piece, and returns the script once it is whole. A script that has lost a piece
    /// is dropped.
    pub fn add(&mut self, message: Message) -> Option<(Subject, Vec<u8>)> {
        self.0
            .retain(|_, upload| upload.began.elapsed() < UPLOAD_TIMEOUT);
        let offset = header_number(&message, OFFSET)?;
        let length = header_number(&message, LENGTH)?;
        let reply = message.reply?;
        let mut upload = self.0.remove(&reply).unwrap_or_else(|| Upload {
            began: Instant::now(),
            script: Vec::new(),
        });
        if upload.script.len() != offset {
            return None;
        }
        upload.script.extend_from_slice(&message.payload);
        if upload.script.len() == length {
            return Some((reply, upload.script));
        }
        self.0.insert(reply, upload);
        None
    }
}

/// The worker's end of a call. It gives the script to a shell, and sends the shell's output until
/// that ends or the caller has gone.
pub async fn answer(client: Client, reply: Subject, script: Vec<u8>) {
    let cause = relay(&client, &reply, script)
        .await
        .unwrap_or_else(describe);
    let _ = client
        .publish_with_headers(reply, headers([(LAST, 1)]), cause.into())
        .await;
}

/// Runs the script and sends its output. Returns why the output ended.
async fn relay(
    client: &Client,
    reply: &Subject,
    script: Vec<u8>,
) -> Result<String, async_nats::Error> {
    let mut command = process::command("sh", Path::new("/"));
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut shell = command.spawn()?;
    let mut stdin = shell.stdin.take().ok_or("the shell has no pipes")?;
    let mut stdout = shell.stdout.take().ok_or("the shell has no pipes")?;
    stdin.write_all(&script).await?;
    drop((stdin, script));
    // The server writes to this inbox when a piece reaches no one.
    let inbox = client.new_inbox();
    let mut hang_ups = client.subscribe(inbox.clone()).await?;
    let mut piece = vec![0; PIECE_BYTES];
    let mut sent = 0;
    loop {
        let count = tokio::select! {
            count = stdout.read(&mut piece) => count?,
            _ = hang_ups.next() => return Ok("the worker could not reach the daemon".into()),
        };
        if count == 0 {
            let output = shell.wait_with_output().await?;
            return Ok(last_complaint(&output.stderr)
                .unwrap_or_else(|| format!("its shell ended with {}", output.status)));
        }
        let headers = headers([(OFFSET, sent)]);
        let piece = piece[..count].to_vec().into();
        client
            .publish_with_reply_and_headers(reply.clone(), inbox.clone(), headers, piece)
            .await?;
        sent += count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn piece(offset: usize, text: &'static str) -> Message {
        Message {
            subject: "call".into(),
            reply: Some("inbox".into()),
            payload: text.into(),
            headers: Some(headers([(OFFSET, offset), (LENGTH, 6)])),
            status: None,
            description: None,
            length: 0,
        }
    }

    #[tokio::test]
    async fn a_script_with_a_piece_missing_is_never_run() {
        let mut uploads = Uploads::default();
        let mut send = |offset, text| uploads.add(piece(offset, text)).map(|(_, script)| script);
        assert_eq!(
            [send(0, "ab"), send(4, "ef"), send(2, "cd")],
            [None, None, None]
        );
        assert_eq!(
            [send(0, "ab"), send(2, "cd"), send(4, "ef")],
            [None, None, Some(b"abcdef".to_vec())]
        );
    }
}
