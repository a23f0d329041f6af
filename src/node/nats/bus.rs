//! The connection to a fleet's server, and its queue.

use std::{
    fmt::Display,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use async_nats::{
    Client, Event,
    connection::State,
    jetstream::{
        self,
        stream::{self, RetentionPolicy, Stream},
    },
};
use futures_util::StreamExt;
use tokio::{
    sync::{Notify, OnceCell, watch},
    task::JoinSet,
};

use super::auth;
use crate::config::Server;

/// A run that its worker has not asked for by then is taken back, to be gated again and go elsewhere.
const LONGEST_QUEUED: Duration = Duration::from_secs(15);
const LONGEST_REQUEST: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Bus {
    server: Server,
    pub(super) fleet: String,
    /// With the task that listens for workers coming and going.
    client: OnceCell<(Client, JoinSet<()>)>,
    /// Changes when the connection breaks.
    pub(super) breaks: watch::Sender<()>,
    /// Changes when the connection or a worker comes or goes.
    pub news: watch::Sender<()>,
    pub doubts: Notify,
    /// The ids of the workers that answered the last roll call.
    pub(super) present: Mutex<Vec<String>>,
}

pub(super) fn text(error: impl Display) -> String {
    error.to_string()
}

impl Bus {
    /// All the workers of a fleet are reached over one connection, which is made when it is first needed.
    pub fn shared(server: Server, fleet: String) -> Arc<Self> {
        static OPEN: Mutex<Vec<Weak<Bus>>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|bus| bus.strong_count() > 0);
        let same = open
            .iter()
            .filter_map(Weak::upgrade)
            .find(|bus| bus.server == server && bus.fleet == fleet);
        same.unwrap_or_else(|| {
            let (client, breaks, news, doubts, present) = Default::default();
            let bus = Arc::new(Self {
                server,
                fleet,
                client,
                breaks,
                news,
                doubts,
                present,
            });
            open.push(Arc::downgrade(&bus));
            bus
        })
    }

    pub(super) fn subject(&self, rest: &str) -> String {
        format!("autopilot.{}.{rest}", self.fleet)
    }

    /// Fails while the connection is down, since what was sent then would be delivered who knows when.
    pub(super) async fn client(&self) -> Result<&Client, String> {
        let failed = |cause| format!("cannot connect to {}: {cause}", self.server.url);
        let (client, _) = self
            .client
            .get_or_try_init(|| self.connect())
            .await
            .map_err(failed)?;
        match client.connection_state() {
            State::Disconnected => Err(failed("the connection has broken".into())),
            State::Connected | State::Pending => Ok(client),
        }
    }

    async fn connect(&self) -> Result<(Client, JoinSet<()>), String> {
        let (breaks, news) = (self.breaks.clone(), self.news.clone());
        let options = auth::options(&self.server)
            .await?
            .name("autopilot")
            .request_timeout(Some(LONGEST_REQUEST))
            .ping_interval(Duration::from_secs(10))
            .event_callback(move |event| {
                if matches!(event, Event::Disconnected) {
                    breaks.send_replace(());
                }
                if matches!(event, Event::Connected | Event::Disconnected) {
                    news.send_replace(());
                }
                async {}
            });
        let client = options.connect(&self.server.url).await.map_err(text)?;
        let (hellos, news) = (
            client
                .subscribe(self.subject("hello"))
                .await
                .map_err(text)?,
            self.news.clone(),
        );
        let listener = hellos.map(move |_| news.send_replace(())).collect();
        Ok((client, JoinSet::from_iter([listener])))
    }

    /// The fleet's queue, which whoever comes first creates.
    pub(super) async fn stream(&self) -> Result<Stream, String> {
        let settings = stream::Config {
            name: format!("autopilot-{}", self.fleet),
            subjects: vec![self.subject("queue.*")],
            retention: RetentionPolicy::WorkQueue,
            max_age: LONGEST_QUEUED * 2,
            ..Default::default()
        };
        let stream = jetstream::new(self.client().await?.clone())
            .get_or_create_stream(settings)
            .await;
        stream.map_err(|error| {
            format!("JetStream can't be used ({error}); start the server with --jetstream")
        })
    }

    /// Queues a ticket, and waits until the worker asks to start its run.
    pub async fn queue(&self, worker: &str, ticket: &str) -> Result<(), String> {
        let asked = async {
            let client = self.client().await?;
            let mut asks = client
                .subscribe(self.subject(&format!("ask.{ticket}")))
                .await
                .map_err(text)?;
            let (queue, subject) = (
                jetstream::new(client.clone()),
                self.subject(&format!("queue.{worker}")),
            );
            queue
                .publish(subject, ticket.to_owned().into())
                .await
                .map_err(text)?
                .await
                .map_err(text)?;
            let reply = asks
                .next()
                .await
                .and_then(|ask| ask.reply)
                .ok_or("the connection has closed")?;
            client.publish(reply, "heard".into()).await.map_err(text)
        };
        let late = |_| {
            format!(
                "it has not taken a queued run in {}s",
                LONGEST_QUEUED.as_secs()
            )
        };
        tokio::time::timeout(LONGEST_QUEUED, asked)
            .await
            .map_err(late)?
    }
}
