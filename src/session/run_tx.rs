//! Runs the transactions of a session. One that fails leaves no trace, in the store or in our
//! copies.

use std::cell::OnceCell;

use chrono::TimeDelta;

use super::{
    Error, Observed, Result, Session, Tx,
    clock_jump::{rewind_leases, with_clock_check},
};
use crate::{model::Event, store::Transaction};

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

    /// As [`Self::write`], but without waiting for the disk. A power cut may lose these writes,
    /// until any later commit has been synced.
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
    /// Observing saves something only if it is the first to see a change to the files. If another
    /// writer is then in the way, it starts again and waits for the lock.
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
