//! A route in use: all that differs between ssh and NATS.

use std::{sync::Arc, time::Duration};

use tokio::sync::{Notify, watch};

use super::{
    frames::{Call, Frames},
    route::Route,
    ssh::Host,
};
use crate::{model::RunId, node::nats::Bus};

#[derive(Debug)]
pub enum Link {
    Ssh { host: Host, doubts: Notify },
    Nats { bus: Arc<Bus>, worker: String },
}

impl Link {
    pub fn new(route: &Route) -> Self {
        match route.clone() {
            Route::Ssh(host) => Self::Ssh {
                host,
                doubts: Notify::new(),
            },
            Route::Nats {
                server,
                fleet,
                worker,
            } => Self::Nats {
                bus: Bus::shared(server, fleet),
                worker,
            },
        }
    }

    /// An error proves that the script was not sent. The user's `SendEnv` may send the withheld `secrets`.
    pub async fn call(&self, script: String, secrets: &[String]) -> Result<Frames, String> {
        let call = match self {
            Self::Ssh { host, .. } => Call::Ssh(host.call(&script, secrets)?.into()),
            Self::Nats { bus, worker } => Call::Nats(bus.call(worker, &script).await?.into()),
        };
        Ok(Frames::new(call, &script))
    }

    /// Waits until the node asks for a run, where it has a queue. True if the run has waited in one.
    pub async fn await_turn(&self, origin: &str, run: RunId) -> Result<bool, String> {
        match self {
            Self::Ssh { .. } => Ok(false),
            Self::Nats { bus, worker } => bus
                .queue(worker, &format!("{origin}-{run}"))
                .await
                .map(|()| true),
        }
    }

    /// Begins to listen for a reason to try again early: a worker or the connection has come or gone.
    pub fn news(&self) -> News {
        News(if let Self::Nats { bus, .. } = self {
            Some(bus.news.subscribe())
        } else {
            None
        })
    }

    /// Notified when a call has failed, so that whoever keeps contact looks again soon.
    pub fn doubts(&self) -> &Notify {
        match self {
            Self::Ssh { doubts, .. } => doubts,
            Self::Nats { bus, .. } => &bus.doubts,
        }
    }

    pub fn doubt(&self) {
        self.doubts().notify_one();
    }
}

pub struct News(Option<watch::Receiver<()>>);

impl News {
    /// Waits for news, or for `longest` at most.
    pub async fn within(self, longest: Duration) {
        match self.0 {
            Some(mut news) => drop(tokio::time::timeout(longest, news.changed()).await),
            None => tokio::time::sleep(longest).await,
        }
    }
}
