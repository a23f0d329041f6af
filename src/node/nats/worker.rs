//! `autopilot worker`: dials out, announces itself, asks for its queued runs and gives the daemon's scripts to a shell.
//!
//! It keeps nothing in memory that matters. Its runs have supervisors of their own, and go on if it is killed.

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
    bus::{Bus, text},
    call::{self, Uploads},
    discovery::{Announcement, Needs},
};
use crate::{
    config::{Server, expand_home},
    model::Worker,
    node::{Error, origin::lasting_id, remote::script},
    process,
};

const COOLDOWN: Duration = Duration::from_secs(1);
/// A ticket that no daemon is waiting for is tried this many times, in case the daemon is only reconnecting.
const MOST_DELIVERIES: i64 = 8;

/// Where a worker dials, and what it offers.
#[derive(Debug)]
pub struct WorkerOptions {
    pub server: Server,
    pub fleet: String,
    pub name: String,
    pub slots: NonZeroUsize,
    pub tags: Vec<String>,
}

struct Hand {
    bus: Arc<Bus>,
    name: String,
    worker: Worker,
    home: PathBuf,
}

/// Serves until `end`, through any outage, and tells `say` of each change. It fails only if it can't begin.
pub async fn serve(
    options: WorkerOptions,
    end: impl Future,
    mut say: impl FnMut(&str),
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
    let (id, lock) = (
        lasting_id(&path).map_err(unusable)?,
        File::open(&path).map_err(unusable)?,
    );
    lock.try_lock().map_err(|_| {
        format!("a worker named `{name}` is running here already; give another --name")
    })?;
    let hand = Hand {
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

    let mut said = String::new();
    let mut say = |news: &str| {
        if std::mem::replace(&mut said, news.to_owned()) != news {
            say(news);
        }
    };
    let work = async {
        loop {
            if let Err(cause) = hand.attend(&mut say).await {
                say(&format!("{cause}; trying again"));
                let _ = tokio::time::timeout(COOLDOWN, hand.bus.news.subscribe().changed()).await;
            }
        }
    };
    tokio::select! {
        () = work => {}
        _ = end => {}
    }
    let goodbye = async {
        let client = hand.bus.client().await?;
        hand.announce(client)
            .await
            .and(client.flush().await.map_err(text))
    };
    let _ = tokio::time::timeout(COOLDOWN, goodbye).await;
    Ok(())
}

impl Hand {
    /// Serves until the connection breaks.
    async fn attend(&self, say: &mut impl FnMut(&str)) -> Result<(), String> {
        let (bus, id) = (&self.bus, &self.worker.id);
        let (stream, client) = (bus.stream().await?, bus.client().await?);
        let mut breaks = bus.breaks.subscribe();
        let settings = pull::Config {
            durable_name: Some(id.clone()),
            filter_subject: bus.subject(&format!("queue.{id}")),
            ack_wait: COOLDOWN * 3,
            max_deliver: MOST_DELIVERIES,
            inactive_threshold: Duration::from_hours(24),
            ..Default::default()
        };
        let queue = stream
            .get_or_create_consumer(id, settings)
            .await
            .map_err(text)?;
        let mut calls = client
            .subscribe(bus.subject(&format!("call.{id}")))
            .await
            .map_err(text)?;
        let mut rolls = client.subscribe(bus.subject("roll")).await.map_err(text)?;
        let (mut tickets, mut uploads) =
            (queue.messages().await.map_err(text)?, Uploads::default());
        self.announce(client).await?;
        say(&format!("serving as {}.{}", bus.fleet, self.name));
        let mut days = tokio::time::interval(Duration::from_hours(24));
        loop {
            tokio::select! {
                Some(piece) = calls.next() => if let Some((reply, script)) = uploads.add(piece) {
                    tokio::spawn(call::answer(client.clone(), reply, script));
                },
                Some(roll) = rolls.next() => self.answer_roll(client, roll).await?,
                Some(ticket) = tickets.next() => drop(tokio::spawn(ask(bus.clone(), ticket.map_err(text)?))),
                _ = days.tick() => drop(tokio::spawn(tidy())),
                _ = breaks.changed() => return Ok(()),
            }
        }
    }

    async fn announce(&self, client: &Client) -> Result<(), String> {
        client
            .publish(self.bus.subject("hello"), self.name.clone().into())
            .await
            .map_err(text)
    }

    async fn answer_roll(&self, client: &Client, roll: Message) -> Result<(), String> {
        let (Some(reply), Ok(needs)) = (roll.reply, serde_json::from_slice(&roll.payload)) else {
            return Ok(());
        };
        let lack = self.check(needs).err().map(text);
        let announcement = Announcement {
            name: self.name.clone(),
            worker: self.worker.clone(),
            lack,
        };
        client
            .publish(
                reply,
                serde_json::to_vec(&announcement).map_err(text)?.into(),
            )
            .await
            .map_err(text)
    }

    fn check(&self, Needs { directory, program }: Needs) -> Result<(), Error> {
        let path = Some(self.home.join(expand_home(&directory))).filter(|path| path.is_dir());
        let path = path.ok_or(Error::NoFolder(directory))?;
        let Some(program) = program else {
            return Ok(());
        };
        let locate = |program: &str| process::locate(&expand_home(program), &path).map(drop);
        let is_added = script::ADDED_PATH
            .iter()
            .any(|folder| locate(&format!("{folder}/{program}")).is_ok());
        if is_added {
            Ok(())
        } else {
            Ok(locate(&program)?)
        }
    }
}

/// Asks the daemon for the run that a ticket names. If the gate passes it, the daemon calls with its script.
async fn ask(bus: Arc<Bus>, ticket: jetstream::Message) {
    let subject = bus.subject(&format!("ask.{}", String::from_utf8_lossy(&ticket.payload)));
    let Ok(client) = bus.client().await else {
        return;
    };
    let is_received = client.request(subject, "".into()).await.is_ok();
    let _ = ticket
        .ack_with(if is_received {
            AckKind::Ack
        } else {
            AckKind::Nak(Some(COOLDOWN))
        })
        .await;
}

async fn tidy() {
    let _ = process::run(
        process::command("sh", Path::new("/")),
        script::tidy().as_bytes(),
        COOLDOWN * 60,
    )
    .await;
}
