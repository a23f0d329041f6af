//! The transactions in which a session reads and writes. One that fails leaves no trace, in the store or in our copies.

use std::{cell::OnceCell, sync::Arc};

use super::{Carried, Error, Result, Session};
use crate::{
    model::{Event, secrets::redact, text::excerpt},
    plan::Plan,
};

impl Session {
    /// Runs `work` in one transaction, which no other process of ours can interleave with.
    pub fn transact<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.store.begin()?;
        self.see_through(work)
    }

    /// As [`Self::transact`], for what may be lost to a power cut that comes before anyone's next commit.
    pub fn transact_unsynced<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.store.sync_commits(false)?;
        let result = self.transact(work);
        self.store.sync_commits(true)?;
        result
    }

    /// Runs `work` in the transaction that has just begun, and ends it.
    fn see_through<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let logged = self.events.len();
        let result = self.at_present(work).and_then(|value| Ok(self.store.commit().map(|()| value)?));
        if result.is_err() {
            self.store.roll_back();
            self.events.truncate(logged);
            self.observer.forget();
        }
        let (value, jump) = result?;
        if !jump.is_zero() {
            self.rewind_leases(jump);
        }
        Ok(value)
    }

    /// Brings the snapshot up to date, then runs `work` in the same transaction.
    pub fn look<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.observer.await_history(&self.store, &self.config)?;
        self.transact(|session| {
            session.observe()?;
            work(session)
        })
    }

    /// As [`Self::look`], for `work` that writes nothing, and without the write lock.
    ///
    /// Glances within a glance all see the same moment.
    /// Only the first to see a change to the files has anything to save. If another writer is in its way, it queues.
    pub fn glance<T>(&mut self, work: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        if self.store.is_in_transaction() {
            return work(self);
        }
        let work = |session: &mut Self| {
            session.glanced = Some(OnceCell::new());
            let result = work(session);
            session.glanced = None;
            result
        };
        self.store.begin_reading()?;
        match self.see_through(|session| session.observe().and_then(|()| work(session))) {
            Err(Error::Store(error)) if error.is_busy() => self.look(work),
            result => result,
        }
    }

    /// The plan as an onlooker sees it. Within a glance it is made once.
    pub fn planned(&self) -> Arc<Plan> {
        let make = || Arc::new(self.plan(&Carried::default()));
        self.glanced.as_ref().map_or_else(make, |plan| plan.get_or_init(make).clone())
    }

    /// Adds to the event log. Messages quote people and programs, so each is bounded and kept free of secrets.
    pub fn log(&mut self, event: Event) -> Result<()> {
        let event = Event { message: excerpt(&redact(&event.message), 600), ..event };
        self.store.insert_event(&event)?;
        self.events.push(event);
        Ok(())
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }
}
