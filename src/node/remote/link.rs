//! A route that is in use. It hides all that differs between ssh and NATS.

use std::{sync::Arc, time::Duration};

use tokio::sync::{Notify, watch};

use super::{
    frames::{Call, Frames},
    nats::Bus,
    route::Route,
    ssh::Host,
};
use crate::model::RunId;

#[derive(Debug)]
pub enum Link {
    Ssh { host: Host, call_failures: Notify },
    Nats { bus: Arc<Bus>, worker: String },
}

impl Link {
    pub fn new(route: &Route) -> Self {
        match route.clone() {
            Route::Ssh(host) => Self::Ssh {
                host,
                call_failures: Notify::new(),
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

    /// Sends a script. An error proves that it was not sent. The withheld `secrets` are given to
    /// ssh, so that the user's `SendEnv` can pass them on.
    pub async fn call(&self, script: &[u8], secrets: &[String]) -> Result<Frames, String> {
        let call = match self {
            Self::Ssh { host, .. } => Call::Ssh(host.call(script, secrets)?.into()),
            Self::Nats { bus, worker } => Call::Nats(bus.call(worker, script).await?.into()),
        };
        Ok(Frames::new(call, script))
    }

    /// Whether a run waits in a queue until its node asks for it.
    pub fn has_queue(&self) -> bool {
        matches!(self, Self::Nats { .. })
    }

    /// Waits until the node asks for the run. Without a queue it returns at once.
    pub async fn await_turn(&self, origin: &str, run: RunId) -> Result<(), String> {
        match self {
            Self::Ssh { .. } => Ok(()),
            Self::Nats { bus, worker } => bus.queue(worker, &format!("{origin}-{run}")).await,
        }
    }

    /// Begins to listen for a reason to try again early: a worker or the connection has come or
    /// gone.
    pub fn changes(&self) -> LinkChanges {
        match self {
            Self::Ssh { .. } => LinkChanges(None),
            Self::Nats { bus, .. } => LinkChanges(Some(bus.changes.subscribe())),
        }
    }

    /// Notified when a call has failed, so that the node is contacted again soon.
    pub fn call_failures(&self) -> &Notify {
        match self {
            Self::Ssh { call_failures, .. } => call_failures,
            Self::Nats { bus, .. } => &bus.call_failures,
        }
    }
}

/// A subscription to a link's changes. An ssh link reports none.
pub struct LinkChanges(Option<watch::Receiver<()>>);

impl LinkChanges {
    /// Waits for a change, or until the timeout.
    pub async fn wait(self, timeout: Duration) {
        match self.0 {
            Some(mut changes) => {
                let _ = tokio::time::timeout(timeout, changes.changed()).await;
            }
            None => tokio::time::sleep(timeout).await,
        }
    }
}
