//! A script and its output, in numbered pieces. NATS may drop a message, and a gap ends the call.

use std::{collections::BTreeMap, path::Path, process::Stdio, time::Duration};

use async_nats::{Client, HeaderMap, Message, StatusCode, Subject, Subscriber};
use futures_util::StreamExt;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::watch,
    time::Instant,
};

use super::bus::{Bus, text};
use crate::{node::remote::frames::last_words, process};

/// Well within a server's usual limit of 1 MiB.
const PIECE: usize = 128 << 10;
const OFFSET: &str = "Autopilot-Offset";
/// On each piece of a script, the length of the whole.
const LENGTH: &str = "Autopilot-Length";
/// On the last piece of output, which holds why there is no more.
const LAST: &str = "Autopilot-Last";
const LONGEST_UPLOAD: Duration = Duration::from_secs(600);

fn headers<const COUNT: usize>(numbers: [(&'static str, usize); COUNT]) -> HeaderMap {
    let mut headers = HeaderMap::new();
    numbers
        .into_iter()
        .for_each(|(name, number)| headers.insert(name, number.to_string()));
    headers
}

fn number(message: &Message, name: &'static str) -> Option<usize> {
    message.headers.as_ref()?.get(name)?.as_str().parse().ok()
}

/// The daemon's end.
pub struct Call {
    answers: Subscriber,
    breaks: watch::Receiver<()>,
    received: usize,
    is_undelivered: bool,
}

impl Bus {
    pub async fn call(&self, worker: &str, script: &str) -> Result<Call, String> {
        let (client, subject) = (
            self.client().await?,
            self.subject(&format!("call.{worker}")),
        );
        let (inbox, breaks) = (client.new_inbox(), self.breaks.subscribe());
        let answers = client.subscribe(inbox.clone()).await.map_err(text)?;
        for (index, piece) in script.as_bytes().chunks(PIECE).enumerate() {
            let headers = headers([(OFFSET, index * PIECE), (LENGTH, script.len())]);
            let piece = piece.to_vec().into();
            client
                .publish_with_reply_and_headers(subject.clone(), inbox.clone(), headers, piece)
                .await
                .map_err(text)?;
        }
        Ok(Call {
            answers,
            breaks,
            received: 0,
            is_undelivered: false,
        })
    }
}

impl Call {
    pub async fn receive(&mut self, buffer: &mut Vec<u8>) -> Result<(), String> {
        let message = tokio::select! {
            biased;
            Some(message) = self.answers.next() => message,
            _ = self.breaks.changed() => return Err("the connection to the server broke".into()),
        };
        if message.status == Some(StatusCode::NO_RESPONDERS) {
            self.is_undelivered = true;
            return Err("the worker is not connected".into());
        }
        if number(&message, LAST).is_some() {
            return Err(String::from_utf8_lossy(&message.payload).into_owned());
        }
        if number(&message, OFFSET) != Some(self.received) {
            return Err("part of its answer was lost".into());
        }
        self.received += message.payload.len();
        buffer.extend_from_slice(&message.payload);
        Ok(())
    }

    /// The server has said that a piece of the script reached no one.
    pub fn is_undelivered(&self) -> bool {
        self.is_undelivered
    }
}

/// The scripts that a worker has received a part of, each under the subject for its answer.
#[derive(Default)]
pub struct Uploads(BTreeMap<Subject, (Instant, Vec<u8>)>);

impl Uploads {
    /// Gives a script once it is whole.
    pub fn add(&mut self, message: Message) -> Option<(Subject, Vec<u8>)> {
        self.0
            .retain(|_, (began, _)| began.elapsed() < LONGEST_UPLOAD);
        let (offset, length, reply) = (
            number(&message, OFFSET)?,
            number(&message, LENGTH)?,
            message.reply?,
        );
        let upload = self
            .0
            .remove(&reply)
            .unwrap_or((Instant::now(), Vec::new()));
        let (began, mut script) = Some(upload).filter(|(_, script)| script.len() == offset)?;
        script.extend_from_slice(&message.payload);
        if script.len() == length {
            return Some((reply, script));
        }
        self.0.insert(reply, (began, script));
        None
    }
}

/// The worker's end: gives a script to a shell, and sends its output until that ends or the caller has gone.
pub async fn answer(client: Client, reply: Subject, script: Vec<u8>) {
    let cause = relay(&client, &reply, script).await.unwrap_or_else(text);
    let _ = client
        .publish_with_headers(reply, headers([(LAST, 1)]), cause.into())
        .await;
}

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
    let (mut stdin, mut stdout) = shell
        .stdin
        .take()
        .zip(shell.stdout.take())
        .ok_or("the shell has no pipes")?;
    stdin.write_all(&script).await?;
    drop((stdin, script));
    // The server writes to this when a piece reaches no one.
    let inbox = client.new_inbox();
    let mut hang_ups = client.subscribe(inbox.clone()).await?;
    let (mut piece, mut sent) = (vec![0; PIECE], 0);
    loop {
        let count = tokio::select! {
            count = stdout.read(&mut piece) => count?,
            _ = hang_ups.next() => return Ok("the worker could not reach the daemon".into()),
        };
        if count == 0 {
            let output = shell.wait_with_output().await?;
            return Ok(last_words(&output.stderr)
                .unwrap_or_else(|| format!("its shell ended with {}", output.status)));
        }
        let (headers, piece) = (headers([(OFFSET, sent)]), piece[..count].to_vec().into());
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
