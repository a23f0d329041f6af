//! Looks at the workspace without taking the write lock, so that those who only read keep no one waiting.

use super::{Error, Result, Session};

impl Session {
    /// As [`Self::look`], for `work` that writes nothing. Glances within a glance all see the same moment.
    ///
    /// Only the first to see a change to the files has anything to save. If another writer is in its way, it queues.
    pub fn glance<T>(&mut self, work: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        if self.store.is_in_transaction() {
            return work(self);
        }
        self.store.begin_reading()?;
        match self.see_through(|session| session.observe().and_then(|()| work(session))) {
            Err(Error::Store(error)) if error.is_busy() => self.look(work),
            result => result,
        }
    }
}
