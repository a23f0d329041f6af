//! Reads what is known of the nodes on other machines. It is kept in the store, so every view gives
//! the same reason.

use std::{collections::BTreeMap, time::Duration};

use super::Result;
use crate::{
    config::{self, NodeKind},
    model::{NodeContact, Reachability, Time, Worker, secrets::redact},
    store::{Store, setting},
};

#[derive(Default)]
pub struct Contacts {
    by_node: BTreeMap<String, NodeContact>,
    /// When the daemon began, if one is running. It does not rely on what was seen before.
    daemon_began: Option<Time>,
}

impl Contacts {
    pub fn read(store: &Store, daemon_began: Option<Time>) -> Result<Self> {
        Ok(Self {
            by_node: store.get(setting::CONTACTS)?,
            daemon_began,
        })
    }

    /// The workers that have announced themselves, by name.
    pub fn workers(&self) -> impl Iterator<Item = (&String, &Worker)> {
        self.by_node
            .iter()
            .filter_map(|(name, contact)| Some((name, contact.worker.as_ref()?)))
    }

    /// What was last seen of a remote node, unless the running daemon has yet to contact it.
    pub fn of(&self, node: &config::Node) -> Option<&NodeContact> {
        if !node.kind.is_remote() {
            return None;
        }
        let contact = self.by_node.get(&node.name);
        contact.filter(|contact| Some(contact.at) >= self.daemon_began)
    }

    pub fn is_making_contact(&self, node: &config::Node) -> bool {
        node.kind.is_remote() && self.daemon_began.is_some() && self.of(node).is_none()
    }

    /// Why a remote node can't take work now, with the age of that knowledge.
    pub fn trouble(&self, node: &config::Node, now: Time) -> Option<String> {
        if self.is_making_contact(node) {
            return Some(format!("{} is being contacted", node.name));
        }
        let contact = self.of(node)?;
        let trouble = match describe(&node.name, &contact.reach) {
            None if node.kind == NodeKind::Nats && node.worker.is_none() => {
                format!(
                    "{} has no workers; start one with `autopilot worker`",
                    node.name
                )
            }
            trouble => trouble?,
        };
        let age = (now - contact.at).num_seconds().max(0).cast_unsigned();
        let age = Duration::from_secs(if age < 120 { age } else { age / 60 * 60 });
        Some(format!(
            "{trouble} (checked {} ago)",
            humantime::format_duration(age)
        ))
    }
}

/// Why a node with this reachability can't take work. Absent if it can.
pub fn describe(name: &str, reach: &Reachability) -> Option<String> {
    match reach {
        Reachability::Ready => None,
        Reachability::Unfit(lack) => Some(format!("on {name}, {}", redact(lack))),
        Reachability::Unreachable(cause) => {
            Some(format!("{name} is unreachable: {}", redact(cause)))
        }
    }
}
