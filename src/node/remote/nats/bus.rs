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
use crate::{config::Server, model::local_network};

/// A run that its worker has not asked for within this time is taken back, to be gated again and go
/// elsewhere.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(15);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// The connection to one fleet's server.
#[derive(Debug)]
pub struct Bus {
    server: Server,
    pub(super) fleet: String,
    /// The client, with the task that listens for workers coming and going.
    client: OnceCell<(Client, JoinSet<()>)>,
    /// Changes when the connection breaks.
    pub(super) disconnects: watch::Sender<()>,
    /// Changes when the connection or a worker comes or goes.
    pub changes: watch::Sender<()>,
    /// Notified when a call to any of the fleet's workers has failed.
    pub call_failures: Notify,
    /// The ids of the workers that answered the last discovery.
    pub(super) present: Mutex<Vec<String>>,
}

/// Errors of this module are only ever shown, so they are passed on as text.
pub(super) fn describe(error: impl Display) -> String {
    error.to_string()
}

impl Bus {
    /// All the workers of a fleet are reached over one connection, which is made when it is first
    /// needed.
    pub fn shared(server: Server, fleet: String) -> Arc<Self> {
        static OPEN: Mutex<Vec<Weak<Bus>>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|bus| bus.strong_count() > 0);
        let same = open
            .iter()
            .filter_map(Weak::upgrade)
            .find(|bus| bus.server == server && bus.fleet == fleet);
        if let Some(bus) = same {
            return bus;
        }
        let bus = Arc::new(Self {
            server,
            fleet,
            client: OnceCell::new(),
            disconnects: watch::Sender::new(()),
            changes: watch::Sender::new(()),
            call_failures: Notify::new(),
            present: Mutex::default(),
        });
        open.push(Arc::downgrade(&bus));
        bus
    }

    pub(super) fn subject(&self, rest: &str) -> String {
        format!("autopilot.{}.{rest}", self.fleet)
    }

    /// Connects if need be. It fails while the connection is down, since a message sent then would
    /// be delivered at some unknown later time.
    pub(super) async fn client(&self) -> Result<&Client, String> {
        let failed = |cause| format!("cannot connect to {}: {cause}", self.server.url);
        let (client, _) = self
            .client
            .get_or_try_init(|| self.connect())
            .await
            .map_err(|cause| failed(local_network::with_hint(cause)))?;
        match client.connection_state() {
            State::Disconnected => Err(failed("the connection has broken".into())),
            State::Connected | State::Pending => Ok(client),
        }
    }

    async fn connect(&self) -> Result<(Client, JoinSet<()>), String> {
        let disconnects = self.disconnects.clone();
        let changes = self.changes.clone();
        let options = auth::options(&self.server)
            .await?
            .name("autopilot")
            .request_timeout(Some(REQUEST_TIMEOUT))
            .ping_interval(Duration::from_secs(10))
            .event_callback(move |event| {
                if matches!(event, Event::Disconnected) {
                    disconnects.send_replace(());
                }
                if matches!(event, Event::Connected | Event::Disconnected) {
                    changes.send_replace(());
                }
                async {}
            });
        let client = options.connect(&self.server.url).await.map_err(describe)?;
        let hellos = client
            .subscribe(self.subject("hello"))
            .await
            .map_err(describe)?;
        let changes = self.changes.clone();
        let listener = hellos.map(move |_| changes.send_replace(())).collect();
        Ok((client, JoinSet::from_iter([listener])))
    }

    /// The stream that holds the fleet's queue. The daemon or a worker creates it, whichever comes
    /// first.
    pub(super) async fn stream(&self) -> Result<Stream, String> {
        let settings = stream::Config {
            name: format!("autopilot-{}", self.fleet),
            subjects: vec![self.subject("queue.*")],
            retention: RetentionPolicy::WorkQueue,
            max_age: QUEUE_TIMEOUT * 2,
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
                .map_err(describe)?;
            let queue = jetstream::new(client.clone());
            let subject = self.subject(&format!("queue.{worker}"));
            let stored = queue
                .publish(subject, ticket.to_owned().into())
                .await
                .map_err(describe)?;
            stored.await.map_err(describe)?;
            let reply = asks
                .next()
                .await
                .and_then(|ask| ask.reply)
                .ok_or("the connection has closed")?;
            client
                .publish(reply, "heard".into())
                .await
                .map_err(describe)
        };
        let timed_out = |_| {
            format!(
                "it has not taken a queued run in {}s",
                QUEUE_TIMEOUT.as_secs()
            )
        };
        tokio::time::timeout(QUEUE_TIMEOUT, asked)
            .await
            .map_err(timed_out)?
    }
}
