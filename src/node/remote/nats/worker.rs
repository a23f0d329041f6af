//! `autopilot worker` connects to the server, announces itself, asks for its queued runs and gives
//! the daemon's scripts to a shell.
//!
//! It keeps nothing in memory that matters. Its runs have supervisors of their own, and go on if it
//! is killed.

use std::{
    fs::File,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_nats::{
    Client, Message,
    jetstream::{self, AckKind, consumer::pull},
};
use futures_util::StreamExt;

use super::{
    bus::{Bus, describe},
    call::{self, Uploads},
    discovery::{Announcement, Requirements},
};
use crate::{
    config::{Server, expand_home},
    model::Worker,
    node::{Error, origin::persistent_id, remote::script},
    process,
};

/// How long to wait before connecting again, or before a ticket is delivered again.
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How long JetStream waits for a ticket to be acknowledged.
const ACK_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a worker that is stopping tries to tell the daemon so.
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);
const TIDY_TIMEOUT: Duration = Duration::from_mins(1);
/// A ticket that no daemon is waiting for is tried this many times, in case the daemon is only
/// reconnecting.
const MAX_DELIVERIES: i64 = 8;

/// Where a worker connects, and what it offers.
#[derive(Debug)]
pub struct WorkerOptions {
    pub server: Server,
    pub fleet: String,
    pub name: String,
    pub slots: NonZeroUsize,
    pub tags: Vec<String>,
}

/// A running `autopilot worker`.
struct WorkerProcess {
    bus: Arc<Bus>,
    name: String,
    worker: Worker,
    home: PathBuf,
}

/// Serves until `end`, through any outage, and passes each change of state to `report`. It fails
/// only if it can't begin.
pub async fn serve(
    options: WorkerOptions,
    end: impl Future,
    mut report: impl FnMut(&str),
) -> Result<(), String> {
    let WorkerOptions {
        server,
        fleet,
        name,
        slots,
        tags,
    } = options;
    let home = std::env::home_dir().ok_or("there is no home folder to keep runs in; set HOME")?;
    // The id ties runs to the disk that holds them. A name could be given to another machine.
    let path = home.join(format!(".autopilot/workers/{fleet}.{name}"));
    let unusable = |error| format!("cannot use {}: {error}", path.display());
    let id = persistent_id(&path).map_err(unusable)?;
    let lock = File::open(&path).map_err(unusable)?;
    lock.try_lock().map_err(|_| {
        format!("a worker named `{name}` is running here already; give another --name")
    })?;
    let running = WorkerProcess {
        bus: Bus::shared(server, fleet.clone()),
        name,
        worker: Worker {
            fleet,
            id,
            slots,
            tags,
        },
        home,
    };

    let mut last_message = String::new();
    let mut report = |message: &str| {
        if last_message != message {
            message.clone_into(&mut last_message);
            report(message);
        }
    };
    let work = async {
        loop {
            if let Err(cause) = running.serve_connection(&mut report).await {
                report(&format!("{cause}; trying again"));
                let mut changes = running.bus.changes.subscribe();
                let _ = tokio::time::timeout(RETRY_PAUSE, changes.changed()).await;
            }
        }
    };
    tokio::select! {
        () = work => {}
        _ = end => {}
    }
    let goodbye = async {
        let client = running.bus.client().await?;
        let announced = running.announce(client).await;
        let flushed = client.flush().await.map_err(describe);
        announced.and(flushed)
    };
    let _ = tokio::time::timeout(GOODBYE_TIMEOUT, goodbye).await;
    Ok(())
}

impl WorkerProcess {
    /// Serves until the connection breaks.
    async fn serve_connection(&self, report: &mut impl FnMut(&str)) -> Result<(), String> {
        let bus = &self.bus;
        let id = &self.worker.id;
        let stream = bus.stream().await?;
        let client = bus.client().await?;
        let mut disconnects = bus.disconnects.subscribe();
        let settings = pull::Config {
            durable_name: Some(id.clone()),
            filter_subject: bus.subject(&format!("queue.{id}")),
            ack_wait: ACK_TIMEOUT,
            max_deliver: MAX_DELIVERIES,
            inactive_threshold: Duration::from_hours(24),
            ..Default::default()
        };
        let queue = stream
            .get_or_create_consumer(id, settings)
            .await
            .map_err(describe)?;
        let mut calls = client
            .subscribe(bus.subject(&format!("call.{id}")))
            .await
            .map_err(describe)?;
        let mut discoveries = client
            .subscribe(bus.subject("roll"))
            .await
            .map_err(describe)?;
        let mut tickets = queue.messages().await.map_err(describe)?;
        let mut uploads = Uploads::default();
        self.announce(client).await?;
        report(&format!("serving as {}.{}", bus.fleet, self.name));
        let mut days = tokio::time::interval(Duration::from_hours(24));
        loop {
            tokio::select! {
                Some(piece) = calls.next() => {
                    if let Some((reply, script)) = uploads.add(piece) {
                        tokio::spawn(call::answer(client.clone(), reply, script));
                    }
                }
                Some(request) = discoveries.next() => self.answer_discovery(client, request).await?,
                Some(ticket) = tickets.next() => {
                    tokio::spawn(ask_to_start(bus.clone(), ticket.map_err(describe)?));
                }
                _ = days.tick() => {
                    tokio::spawn(tidy());
                }
                _ = disconnects.changed() => return Ok(()),
            }
        }
    }

    /// Tells the daemon that this worker has come or is going, so that it runs a discovery.
    async fn announce(&self, client: &Client) -> Result<(), String> {
        client
            .publish(self.bus.subject("hello"), self.name.clone().into())
            .await
            .map_err(describe)
    }

    async fn answer_discovery(&self, client: &Client, request: Message) -> Result<(), String> {
        let (Some(reply), Ok(requirements)) =
            (request.reply, serde_json::from_slice(&request.payload))
        else {
            return Ok(());
        };
        let problem = self.check(requirements).err().map(describe);
        let announcement = Announcement {
            name: self.name.clone(),
            worker: self.worker.clone(),
            problem,
        };
        let payload = serde_json::to_vec(&announcement).map_err(describe)?;
        client
            .publish(reply, payload.into())
            .await
            .map_err(describe)
    }

    /// Checks that this machine has the folder and the program that the fleet's runs need.
    fn check(&self, Requirements { directory, program }: Requirements) -> Result<(), Error> {
        let path = self.home.join(expand_home(&directory));
        if !path.is_dir() {
            return Err(Error::NoFolder(directory));
        }
        let Some(program) = program else {
            return Ok(());
        };
        let locate = |program: &str| process::locate(&expand_home(program), &path).map(drop);
        let is_on_added_path = script::ADDED_PATH
            .iter()
            .any(|folder| locate(&format!("{folder}/{program}")).is_ok());
        if !is_on_added_path {
            locate(&program)?;
        }
        Ok(())
    }
}

/// Asks the daemon for the run that a ticket names. If the gate passes it, the daemon calls with
/// its script.
async fn ask_to_start(bus: Arc<Bus>, ticket: jetstream::Message) {
    let subject = bus.subject(&format!("ask.{}", String::from_utf8_lossy(&ticket.payload)));
    let Ok(client) = bus.client().await else {
        return;
    };
    let is_received = client.request(subject, "".into()).await.is_ok();
    let ack = if is_received {
        AckKind::Ack
    } else {
        AckKind::Nak(Some(RETRY_PAUSE))
    };
    let _ = ticket.ack_with(ack).await;
}

/// Deletes the folders of old runs. If that fails, it is tried again the next day.
async fn tidy() {
    let shell = process::command("sh", Path::new("/"));
    let _ = process::run(shell, script::tidy().as_bytes(), TIDY_TIMEOUT).await;
}
