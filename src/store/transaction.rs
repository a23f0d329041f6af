//! Transactions. Every method that writes belongs to [`Transaction`], so nothing is written outside
//! one.

use std::{ops::Deref, rc::Rc};

use rusqlite::Params;

use super::{Error, Result, Store};

/// An open transaction. It is committed if the closure that it is lent to succeeds, and is
/// otherwise rolled back.
pub struct Transaction<'a> {
    store: &'a Store,
}

/// A store that its owner can go on reading while it has a transaction open.
///
/// It lends out only `&Store`, through which no transaction can be begun.
#[derive(Clone)]
pub struct SharedStore(Rc<Store>);

impl Store {
    /// Runs `work` in one transaction. It holds the write lock, which is also the lock among our
    /// own writers of the user's files.
    pub fn write<T, E: From<Error>>(
        &mut self,
        work: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        Transaction::begin_with_lock(self)?.run(work)
    }
}

impl SharedStore {
    /// The same as [`Store::write`].
    pub fn write<T, E: From<Error>>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        Transaction::begin_with_lock(self)?.run(work)
    }

    /// Runs `work` in a transaction that takes the write lock only when it first writes. That write
    /// fails as busy if the lock can't be had at once.
    pub fn write_deferred<T, E: From<Error>>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        self.run_statement("BEGIN", [])?;
        Transaction { store: self }.run(work)
    }
}

impl<'a> Transaction<'a> {
    fn begin_with_lock(store: &'a Store) -> Result<Self> {
        #[cfg(test)]
        crate::fakes::with(|fakes| fakes.may_crash());
        store.run_statement("BEGIN IMMEDIATE", [])?;
        Ok(Self { store })
    }

    fn run<T, E: From<Error>>(
        self,
        work: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        let value = work(&self)?;
        #[cfg(test)]
        self.with_path(crate::fakes::with(|fakes| fakes.commit()).unwrap_or(Ok(())))?;
        self.execute("COMMIT", [])?;
        Ok(value)
    }

    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.run_statement(sql, params)
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        // There is nothing to do after a commit, or after one of the errors on which SQLite rolls
        // back by itself.
        if !self.connection.is_autocommit() {
            let _ = self.batch("ROLLBACK");
        }
    }
}

impl Deref for Transaction<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}

impl From<Store> for SharedStore {
    fn from(store: Store) -> Self {
        Self(Rc::new(store))
    }
}

impl Deref for SharedStore {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0
    }
}
