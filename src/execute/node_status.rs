//! What is known of the nodes on other machines. It is kept in the store, so every view gives the same reason.

use std::{collections::BTreeMap, time::Duration};

use chrono::TimeDelta;

use super::{Result, Session, policy};
use crate::{
    config::{self, NodeKind},
    model::{Event, EventKind, NodeContact, Reach, Time, secrets::redact},
    store::setting,
};

/// A worker that has been away this long is no longer counted as missing.
const WORKERS_REMEMBERED_FOR: TimeDelta = TimeDelta::days(7);

#[derive(Default)]
pub(super) struct Contacts {
    by_node: BTreeMap<String, NodeContact>,
    /// When the daemon began, if one is running. It does not rely on what was seen before.
    daemon_began: Option<Time>,
}

impl Session {
    /// Reads the contacts, and makes a node of each worker that has announced itself.
    pub(super) fn observe_contacts(&mut self) -> Result<()> {
        if self.config.declared_nodes().any(|node| node.kind.is_remote()) {
            let daemon = self.daemon()?;
            let by_node = self.store.get(setting::CONTACTS)?;
            if self.config.enlist(by_node.iter().filter_map(|(name, contact)| Some((name, contact.worker.as_ref()?)))) {
                self.policy.nodes = policy::of(&self.config, &self.jury, self.mode).nodes;
            }
            self.contacts = Contacts { by_node, daemon_began: daemon.map(|daemon| daemon.started) };
        }
        Ok(())
    }

    /// What was last seen of a remote node, unless the daemon is still on its first look.
    pub fn contact(&self, node: &config::Node) -> Option<&NodeContact> {
        let contact = self.contacts.by_node.get(&node.name).filter(|_| node.kind.is_remote());
        contact.filter(|contact| Some(contact.at) >= self.contacts.daemon_began)
    }

    pub fn is_making_contact(&self, node: &config::Node) -> bool {
        node.kind.is_remote() && self.contacts.daemon_began.is_some() && self.contact(node).is_none()
    }

    /// Why a remote node can't take work now, with the age of that knowledge.
    pub fn contact_trouble(&self, node: &config::Node) -> Option<String> {
        if self.is_making_contact(node) {
            return Some(format!("{} is being contacted", node.name));
        }
        let contact = self.contact(node)?;
        let trouble = match describe(&node.name, &contact.reach) {
            None if node.kind == NodeKind::Nats && node.worker.is_none() => {
                format!("{} has no workers; start one with `autopilot worker`", node.name)
            }
            trouble => trouble?,
        };
        let age = (self.now - contact.at).num_seconds().max(0).cast_unsigned();
        let age = Duration::from_secs(if age < 120 { age } else { age / 60 * 60 });
        Some(format!("{trouble} (checked {} ago)", humantime::format_duration(age)))
    }

    /// Records how a node stands. Those of its workers that were not found are unreachable.
    pub fn record_contact(&mut self, node: &str, found: &BTreeMap<String, NodeContact>) -> Result<()> {
        let mut contacts = self.store.get(setting::CONTACTS)?;
        let absence = match found.get(node).map(|fleet| &fleet.reach) {
            Some(reach @ Reach::Unreachable(_)) => reach.clone(),
            _ => Reach::Unreachable("the worker does not answer".into()),
        };
        let absent = contacts.iter().filter(|(name, contact)| {
            !found.contains_key(*name) && contact.worker.as_ref().is_some_and(|worker| worker.fleet == node)
        });
        let absent =
            absent.map(|(name, last)| (name.clone(), NodeContact::new(self.now, absence.clone(), last.worker.clone())));
        for (name, contact) in absent.chain(found.clone()).collect::<Vec<_>>() {
            self.update(&mut contacts, name, contact)?;
        }
        contacts.retain(|_, contact| {
            contact.worker.is_none() || contact.is_reachable() || self.now - contact.since < WORKERS_REMEMBERED_FOR
        });
        Ok(self.store.set(setting::CONTACTS, &contacts)?)
    }

    /// Records that a call to a node has failed.
    pub fn record_loss(&mut self, node: &str, cause: &str) -> Result<()> {
        let mut contacts = self.store.get(setting::CONTACTS)?;
        let worker = contacts.get(node).and_then(|contact| contact.worker.clone());
        self.update(
            &mut contacts,
            node.to_owned(),
            NodeContact::new(self.now, Reach::Unreachable(cause.into()), worker),
        )?;
        Ok(self.store.set(setting::CONTACTS, &contacts)?)
    }

    /// Each episode of trouble is logged when it begins and when it ends.
    fn update(
        &mut self,
        contacts: &mut BTreeMap<String, NodeContact>,
        name: String,
        mut new: NodeContact,
    ) -> Result<()> {
        let last = contacts.get(&name);
        new.since = last.filter(|last| last.is_reachable() == new.is_reachable()).map_or(new.at, |last| last.since);
        let was = std::mem::discriminant(last.map_or(&Reach::Ready, |last| &last.reach));
        if was != std::mem::discriminant(&new.reach) {
            self.log(match describe(&name, &new.reach) {
                Some(trouble) => Event::new(self.now, EventKind::Trouble, trouble),
                None => Event::new(self.now, EventKind::Daemon, format!("{name} can take work again")),
            })?;
        }
        contacts.insert(name, new);
        Ok(())
    }
}

fn describe(name: &str, reach: &Reach) -> Option<String> {
    match reach {
        Reach::Ready => None,
        Reach::Unfit(lack) => Some(format!("on {name}, {}", redact(lack))),
        Reach::Unreachable(cause) => Some(format!("{name} is unreachable: {}", redact(cause))),
    }
}
