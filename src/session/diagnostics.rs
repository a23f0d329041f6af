//! What is wrong with the user's files and nodes.

use foldhash::HashMap;

use super::{Result, Session};
use crate::{
    config::Node,
    gate,
    model::{Diagnostic, UntrustedChange},
};

impl Session {
    /// Everything that is wrong with the files as last observed.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.snapshot
            .blockers
            .iter()
            .cloned()
            .chain(
                self.snapshot
                    .untrusted
                    .changes
                    .iter()
                    .map(UntrustedChange::diagnostic)
                    .filter(|it| !self.snapshot.blockers.contains(it)),
            )
            .chain(self.observer.diagnostics().cloned())
            .chain(gate::outdated_notes(&self.snapshot))
            .collect()
    }

    /// Fails if not one task file could be read.
    pub fn require_tasks(&self) -> Result<()> {
        match self.snapshot.blockers.iter().chain(self.observer.diagnostics()).next() {
            Some(problem) if self.observer.lists().is_empty() => Err(problem.clone().into()),
            _ => Ok(()),
        }
    }

    /// Fails also if a file in which tasks have been seen is now missing or damaged.
    pub fn require_every_list(&self) -> Result<()> {
        for blocker in &self.snapshot.blockers {
            if self.store.has_seen_tasks_in(&blocker.file)? {
                return Err(blocker.clone().into());
            }
        }
        self.require_tasks()
    }

    /// Fails if a missing program leaves no node that could work. One node's is only that node's trouble.
    pub fn require_programs(&self) -> Result<()> {
        let find = |command| self.config.find_program(command, &self.paths.root);
        let found = self.config.nodes().map(|node| {
            let check = self.config.verify.as_ref().map(|verify| &verify.command).filter(|_| !node.kind.is_remote());
            node.local_command().into_iter().chain(check).try_for_each(find)
        });
        Ok(found.reduce(|one, other| one.or(other)).unwrap_or(Ok(()))?)
    }

    /// By node name: why it can't take work now.
    pub fn node_trouble(&self) -> HashMap<String, String> {
        let missing =
            |command: &_| self.config.find_program(command, &self.paths.root).err().map(|problem| problem.to_string());
        let check_trouble = self.config.verify.as_ref().and_then(|verify| missing(&verify.command));
        let trouble = |node: &Node| match node.kind.is_remote() {
            true => self.contact_trouble(node),
            false => node.local_command().and_then(missing).or(check_trouble.clone()),
        };
        self.config.nodes().filter_map(|node| Some((node.name.clone(), trouble(node)?))).collect()
    }
}
