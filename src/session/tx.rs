//! The transactions of a session. One that fails leaves no trace, in the store or in our copies.

use std::{
    cell::OnceCell,
    ops::{Deref, DerefMut},
};

use chrono::TimeDelta;

use super::{
    Error, Result, Session,
    clock_jump::{rewind_leases, with_clock_check},
    daemon_lock::running_daemon,
    manual_edits::{apply_user_edits, apply_user_ticks},
    policy,
    write_back::retire_edits,
};
use crate::{
    model::{Event, JudgeBackoffs, TaskKey, secrets::redact, text::excerpt},
    observe::{UserEdits, nodes::Contacts, upstream::observe_sync_state},
    store::{Transaction, setting},
    workspace::Writer,
};

/// A session with a transaction open. Its snapshot may be from an earlier one.
pub struct Tx<'a> {
    pub(super) session: &'a mut Session,
    store: &'a Transaction<'a>,
}

/// A transaction in which the snapshot has been read, so that what is decided from it still holds at the commit.
pub struct Observed<'a>(Tx<'a>);

/// When a transaction takes the write lock.
#[derive(Clone, Copy)]
enum Locking {
    AtOnce,
    OnFirstWrite,
}

impl Session {
    /// Runs `work` in one transaction, which no other process of ours can interleave with.
    pub fn write<T>(&mut self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        run_transaction(self, Locking::AtOnce, work)
    }

    /// As [`Self::write`], for what may be lost to a power cut that comes before anyone's next commit.
    pub fn write_unsynced<T>(&mut self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.store.sync_commits(false)?;
        let result = self.write(work);
        self.store.sync_commits(true)?;
        result
    }

    /// Brings the snapshot up to date, then runs `work` in the same transaction.
    pub fn observe_and_write<T>(
        &mut self,
        work: impl FnOnce(&mut Observed) -> Result<T>,
    ) -> Result<T> {
        self.await_sources()?;
        self.write(|tx| work(&mut tx.observe()?))
    }

    /// Waits for the slow sources, so that a command does not hold the write lock meanwhile.
    pub fn await_sources(&mut self) -> Result<()> {
        self.observer.read_ahead(&self.store, &self.config)?;
        Ok(())
    }

    /// As [`Self::observe_and_write`], for `work` that only reads, and without the write lock.
    ///
    /// Observing saves something only if it is the first to see a change to the files. If another writer is then in
    /// the way, it starts again and waits for the lock.
    pub fn observe_and_read<T>(&mut self, work: impl Fn(&Session) -> Result<T>) -> Result<T> {
        let read = |tx: &mut Observed| {
            tx.session.shared_plan = Some(OnceCell::new());
            let result = work(tx);
            tx.session.shared_plan = None;
            result
        };
        match run_transaction(self, Locking::OnFirstWrite, |tx| read(&mut tx.observe()?)) {
            Err(Error::Store(error)) if error.is_busy() => self.observe_and_write(read),
            result => result,
        }
    }

    /// What has been logged and committed since the last call.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.events.take()
    }
}

fn run_transaction<T>(
    session: &mut Session,
    locking: Locking,
    work: impl FnOnce(&mut Tx) -> Result<T>,
) -> Result<T> {
    let store = session.store.clone();
    let logged = session.events.get_mut().len();
    let mut has_begun = false;
    let run = |store: &Transaction| -> Result<(T, TimeDelta)> {
        has_begun = true;
        with_clock_check(&mut Tx { session, store }, work)
    };
    let result = match locking {
        Locking::AtOnce => store.write(run),
        Locking::OnFirstWrite => store.write_deferred(run),
    };
    if result.is_err() && has_begun {
        session.events.get_mut().truncate(logged);
        session.observer.forget();
    }
    let (value, jump) = result?;
    if !jump.is_zero() {
        rewind_leases(session, jump);
    }
    Ok(value)
}

impl<'a> Tx<'a> {
    /// The store, for writing as well as reading.
    pub fn store(&self) -> &'a Transaction<'a> {
        self.store
    }

    /// The writer of the user's files. The store's write lock keeps our other processes from writing them meanwhile.
    pub fn writer(&mut self) -> &mut Writer {
        &mut self.session.writer
    }

    /// Adds to the event log. Messages quote people and programs, so each is bounded and kept free of secrets.
    pub fn log(&self, event: Event) -> Result<()> {
        let event = Event {
            message: excerpt(&redact(&event.message), 600),
            ..event
        };
        self.store.insert_event(&event)?;
        self.session.events.borrow_mut().push(event);
        Ok(())
    }

    /// Reads the files and the store into the snapshot. Places on the board from before may no longer hold.
    pub fn observe(&mut self) -> Result<Observed<'_>> {
        let mut tx = Observed(Tx {
            session: self.session,
            store: self.store,
        });
        loop {
            let user_edits = tx.read_snapshot()?;
            tx.add_announced_workers();
            let has_ticks = apply_user_ticks(&mut tx, &user_edits.ticks)?;
            let has_edits = apply_user_edits(&tx, &user_edits.edited)?;
            let has_retired = retire_edits(&mut tx)?;
            if !has_ticks && !has_edits && !has_retired {
                return Ok(tx);
            }
            // What these find can change which tasks are records, and no plan may be made without those.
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

    /// Brings the snapshot's jobs up to date after this transaction has changed some, without reading any file.
    pub fn reload_jobs(&mut self) -> Result<()> {
        self.session.snapshot.jobs = self.store.live_jobs()?;
        Ok(())
    }

    /// Stores the judges' failures, and has the snapshot show them at once.
    pub fn save_judge_backoffs(&mut self, judge_backoffs: JudgeBackoffs) -> Result<()> {
        self.store.set(setting::JUDGE_BACKOFFS, &judge_backoffs)?;
        self.session.snapshot.judge_backoffs = judge_backoffs;
        Ok(())
    }

    /// Tells the next observation that a tick on this task may be its worker's.
    pub fn note_run_ended(&mut self, task: TaskKey) {
        self.session.just_ended.push(task);
    }
}

impl Deref for Tx<'_> {
    type Target = Session;

    fn deref(&self) -> &Session {
        self.session
    }
}

impl<'a> Deref for Observed<'a> {
    type Target = Tx<'a>;

    fn deref(&self) -> &Tx<'a> {
        &self.0
    }
}

impl<'a> DerefMut for Observed<'a> {
    fn deref_mut(&mut self) -> &mut Tx<'a> {
        &mut self.0
    }
}
