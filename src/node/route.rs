//! The way to another machine, and what differs between ssh and NATS.

use std::{
    fs,
    io::{self, Write},
    path::Path,
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

use super::{
    Folder,
    frames::{Call, Frames},
    nats::Bus,
    ssh::Host,
};
use crate::{
    clock,
    config::{self, NodeKind, Server},
    model::{Digest, RunId},
};

/// It is kept with each run, so that the run can be found again whatever has become of the config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Route {
    Ssh(Host),
    /// Without a worker's id, it leads to the fleet as a whole.
    Nats {
        server: Server,
        fleet: String,
        worker: String,
    },
}

impl Route {
    pub fn of(node: &config::Node, workspace: &Path) -> Option<Self> {
        match node.kind {
            NodeKind::Local | NodeKind::Pull => None,
            NodeKind::Ssh => {
                let options = node.ssh_options.iter().map(|word| config::expand_home(word)).collect();
                Some(Self::Ssh(Host { name: node.host.clone()?, options }))
            }
            NodeKind::Nats => {
                let worker = node.worker.as_ref();
                let fleet = worker.map_or(&node.name, |worker| &worker.fleet).clone();
                let worker = worker.map(|worker| worker.id.clone()).unwrap_or_default();
                Some(Self::Nats { server: node.server(workspace)?, fleet, worker })
            }
        }
    }

    pub fn recorded(folder: &Folder) -> Option<Self> {
        serde_json::from_str(&folder.note("route")?).ok()
    }

    pub fn record(&self, folder: &Folder) -> io::Result<()> {
        folder.write("route", &serde_json::to_vec(self)?)
    }

    /// Whether the other leads to the same machine, though perhaps with other options or credentials.
    pub fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Ssh(host), Self::Ssh(other)) => host.name == other.name,
            (Self::Nats { worker, .. }, Self::Nats { worker: other, .. }) => worker == other,
            _ => false,
        }
    }
}

#[derive(Debug)]
pub enum Link {
    Ssh { host: Host, doubts: Notify },
    Nats { bus: Arc<Bus>, worker: String },
}

impl Link {
    pub fn new(route: &Route) -> Self {
        match route.clone() {
            Route::Ssh(host) => Self::Ssh { host, doubts: Notify::new() },
            Route::Nats { server, fleet, worker } => Self::Nats { bus: Bus::shared(server, fleet), worker },
        }
    }

    /// An error proves that the script was not sent.
    pub async fn call(&self, script: String) -> Result<Frames, String> {
        let call = match self {
            Self::Ssh { host, .. } => Call::Ssh(host.call(&script)?.into()),
            Self::Nats { bus, worker } => Call::Nats(bus.call(worker, &script).await?.into()),
        };
        Ok(Frames::new(call, &script))
    }

    /// Waits until the node asks for a run, where it has a queue. True if the run has waited in one.
    pub async fn await_turn(&self, origin: &str, run: RunId) -> Result<bool, String> {
        match self {
            Self::Ssh { .. } => Ok(false),
            Self::Nats { bus, worker } => bus.queue(worker, &format!("{origin}-{run}")).await.map(|()| true),
        }
    }

    /// Begins to listen for a reason to try again early: a worker or the connection has come or gone.
    pub fn news(&self) -> News {
        News(if let Self::Nats { bus, .. } = self { Some(bus.news.subscribe()) } else { None })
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

/// What sets this workspace's runs apart from all others on a node, also from those of a state that was deleted.
pub fn origin(runs: &Path) -> io::Result<String> {
    lasting_id(&runs.join("origin"))
}

/// The id in a file, which is made up when it is first asked for.
pub fn lasting_id(path: &Path) -> io::Result<String> {
    if let Some(folder) = path.parent().filter(|_| !path.exists()) {
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        let id = Digest::of([format!("{:?} {}", draft.path(), clock::now())]).to_string();
        draft.write_all(format!("{id:.16}").as_bytes())?;
        draft.as_file().sync_all()?;
        // If another process was quicker, its id stands.
        let _ = draft.persist_noclobber(path);
        fs::File::open(folder)?.sync_all()?;
    }
    fs::read_to_string(path)
}
