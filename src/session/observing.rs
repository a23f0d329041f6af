//! Brings a session's snapshot up to date inside a transaction, and acts on what a person has
//! edited.

use super::{
    Observed, Result, Session, Tx,
    daemon_lock::running_daemon,
    manual_edits::{apply_user_edits, apply_user_ticks},
    policy,
    repositories::repositories_here,
    write_back::retire_edits,
};
use crate::observe::{UserEdits, nodes::Contacts, upstream::observe_sync_state};

impl Tx<'_> {
    /// Reads the files and the store into the snapshot. A `TaskIx` from before this call may now
    /// point to another task.
    pub fn observe(&mut self) -> Result<Observed<'_>> {
        let mut tx = Observed(Tx {
            session: self.session,
            store: self.store,
        });
        loop {
            let user_edits = tx.read_snapshot()?;
            tx.add_announced_workers();
            tx.session.snapshot.repositories = repositories_here(&tx);
            let has_ticks = apply_user_ticks(&mut tx, &user_edits.ticks)?;
            let has_edits = apply_user_edits(&tx, &user_edits.edited)?;
            let has_retired = retire_edits(&mut tx)?;
            if !has_ticks && !has_edits && !has_retired {
                return Ok(tx);
            }
            // Each of the three can close or reopen a task. Closed tasks are records, so the
            // snapshot is read again before any plan is made from it.
            tx.session.observer.forget();
        }
    }

    fn read_snapshot(&mut self) -> Result<UserEdits> {
        let store = self.store;
        let Session {
            observer,
            config,
            policy,
            snapshot,
            now,
            set_back,
            ..
        } = &mut *self.session;
        let user_edits = observer.observe(store, config, policy, snapshot, *now)?;
        snapshot.set_back = *set_back;
        snapshot.untrusted =
            observer
                .guard
                .untrusted(store, &config.source.name, observer.history(), snapshot)?;
        observe_sync_state(store, observer.history(), config, snapshot, *now)?;
        self.read_contacts()?;

        let session = &mut *self.session;
        session.keywords.follow(&session.snapshot.records);
        session.policy.gate.panel = session.panel.spec();
        Ok(user_edits)
    }

    fn read_contacts(&mut self) -> Result<()> {
        let session = &mut *self.session;
        let has_remote_nodes = session
            .config
            .declared_nodes()
            .any(|node| node.kind.is_remote());
        if has_remote_nodes {
            let daemon_began = running_daemon(session)?.map(|daemon| daemon.started);
            session.contacts = Contacts::read(self.store, daemon_began)?;
        }
        Ok(())
    }

    /// Makes a node of each worker that has announced itself, as of the last reading.
    ///
    /// This is the only change to a config after it has been parsed. Workers are put there because
    /// all that deals with nodes looks them up in the config.
    fn add_announced_workers(&mut self) {
        let session = &mut *self.session;
        let have_nodes_changed = session.config.add_workers(session.contacts.workers());
        if have_nodes_changed {
            session.policy.nodes = policy::of(&session.config, &session.panel, session.mode).nodes;
        }
    }
}
