//! Describes how another machine is reached, in a form that can be stored.

use std::{io, path::Path};

use serde::{Deserialize, Serialize};

use super::ssh::Host;
use crate::{
    config::{self, NodeKind, Server},
    node::Folder,
};

/// How a node is reached. It is stored with each run, so that the run can be found again whatever
/// has become of the config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Route {
    Ssh(Host),
    /// A worker of a fleet. If `worker` is empty, the route leads to the fleet as a whole.
    Nats {
        server: Server,
        fleet: String,
        worker: String,
    },
}

impl Route {
    /// The route to a configured node, or `None` for one on this machine.
    pub fn of(node: &config::Node, workspace: &Path) -> Option<Self> {
        match node.kind {
            NodeKind::Local | NodeKind::Pull => None,
            NodeKind::Ssh => {
                let options = node
                    .ssh_options
                    .iter()
                    .map(|word| config::expand_home(word))
                    .collect();
                Some(Self::Ssh(Host {
                    name: node.host.clone()?,
                    options,
                }))
            }
            NodeKind::Nats => {
                let worker = node.worker.as_ref();
                let fleet = worker.map_or(&node.name, |worker| &worker.fleet).clone();
                let worker = worker.map(|worker| worker.id.clone()).unwrap_or_default();
                Some(Self::Nats {
                    server: node.server(workspace)?,
                    fleet,
                    worker,
                })
            }
        }
    }

    /// The route that was stored with a run, if it ran on another machine.
    pub fn recorded(folder: &Folder) -> Option<Self> {
        serde_json::from_str(&folder.read_text("route")?).ok()
    }

    pub fn record(&self, folder: &Folder) -> io::Result<()> {
        folder.write("route", &serde_json::to_vec(self)?)
    }

    /// Whether the other leads to the same machine, though perhaps with other options or
    /// credentials.
    pub fn leads_to_same_machine(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Ssh(host), Self::Ssh(other)) => host.name == other.name,
            (Self::Nats { worker, .. }, Self::Nats { worker: other, .. }) => worker == other,
            _ => false,
        }
    }
}
