//! Looks at the workspace without taking the write lock, so that those who only read keep no one waiting.

use std::{cell::OnceCell, sync::Arc};

use super::{Carried, Error, Result, Session};
use crate::plan::Plan;

impl Session {
    /// As [`Self::look`], for `work` that writes nothing. Glances within a glance all see the same moment.
    ///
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
}
