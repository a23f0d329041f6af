//! The types that prove that a transaction is open, and what can be done only inside one.

use std::ops::{Deref, DerefMut};

use super::{Result, Session};
use crate::{
    model::{Event, JudgeBackoffs, TaskKey, secrets::redact, text::excerpt},
    store::{Transaction, setting},
    workspace::Writer,
};

/// A session with a transaction open. Its snapshot may be from an earlier one.
pub struct Tx<'a> {
    pub(super) session: &'a mut Session,
    pub(super) store: &'a Transaction<'a>,
}

/// A transaction in which the snapshot has been read, so that what is decided from it still holds
/// at the commit.
pub struct Observed<'a>(pub(super) Tx<'a>);

impl<'a> Tx<'a> {
    /// The store, for writing as well as reading.
    pub fn store(&self) -> &'a Transaction<'a> {
        self.store
    }

    /// The writer of the user's files. The store's write lock keeps our other processes from
    /// writing them meanwhile.
    pub fn writer(&mut self) -> &mut Writer {
        &mut self.session.writer
    }

    /// Adds to the event log. Messages quote people and programs, so each is bounded and kept free
    /// of secrets.
    pub fn log(&self, event: Event) -> Result<()> {
        let event = Event {
            message: excerpt(&redact(&event.message), 600),
            ..event
        };
        self.store.insert_event(&event)?;
        self.session.events.borrow_mut().push(event);
        Ok(())
    }

    /// Brings the snapshot's jobs up to date after this transaction has changed some, without
    /// reading any file.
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
