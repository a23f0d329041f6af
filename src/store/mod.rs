//! The SQLite database. It keeps what it is given, and decides nothing.
//!
//! Stored names never change, so some differ from the names in the code:
//!
//! | Stored as | Holds |
//! |---|---|
//! | `standings` | Task states |
//! | `memories` | Verdict caches |
//! | `vouched` | The texts that are exempt from settling |
//! | `episodes`, `telling` | Alerts, and what has been sent about each |
//! | `routes` | The states of the notification channels |
//! | `chore` | An activity in the timeline |
//! | `typed` | When a person last edited it |
//! | `terms` | A run's parameters |
//! | `ending` | A job's outcome |
//! | `delivery` | A task's work branch |

mod alerts;
mod columns;
mod events;
mod jobs;
mod kv;
mod proposals;
mod records;
mod retention;
mod rewind;
mod rule_notes;
mod seen;
mod spending;
mod task_days;
mod tasks;
#[cfg(test)]
mod tests;
mod timeline;
mod transaction;
mod trust;

use std::{
    fs::DirBuilder,
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::Duration,
};

pub use events::EventFilter;
pub use jobs::NewRun;
pub use kv::{ClockSeen, DaemonInfo, StoredPullRequest, Summarised, SyncHistory, setting};
use rusqlite::{Connection, ErrorCode, Params, Row};
pub use task_days::TaskDays;
pub use tasks::Choice;
pub use timeline::{TimelineFilter, TimelineRow};
pub use transaction::{SharedStore, Transaction};
pub use trust::{ConfigOrigin, ExaminedScripts, SideBranch, TrustedConfig, WaitingConfig};

/// Each entry takes the database from the format before it to the next. Released entries are never
/// changed.
const MIGRATIONS: &[&str] = &[
    include_str!("schema.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
];

pub const FILE_NAME: &str = "autopilot.db";
/// The file beside the database that a daemon holds locked.
pub const DAEMON_LOCK: &str = "daemon.lock";
const LONGEST_WAIT_FOR_A_WRITER: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot create the state folder {}: {source}; \
         set AUTOPILOT_STATE_DIR to one that you can write to",
        .path.display()
    )]
    Folder { path: PathBuf, source: io::Error },
    #[error(
        "{} has format {found}, and this release reads up to {}; upgrade autopilot",
        .path.display(),
        MIGRATIONS.len()
    )]
    TooNew { path: PathBuf, found: u32 },
    #[error(
        "the daemon of an older release (pid {pid}) is still using this workspace's state; \
         stop it, or restart its service"
    )]
    OlderDaemon { pid: u32 },
    #[error("{}: {source}{}", .path.display(), advice(.source))]
    Database {
        path: PathBuf,
        source: rusqlite::Error,
    },
}

impl Error {
    /// Whether another writer was in the way.
    pub fn is_busy(&self) -> bool {
        let Self::Database { source, .. } = self else {
            return false;
        };
        source.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
    }
}

fn advice(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "; free some disk space",
        Some(ErrorCode::DatabaseBusy) => "; another autopilot process is holding it, so try again",
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => {
            "; check the permissions of its folder"
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "; restore it from a backup, or move its folder away to start afresh \
             (the task files are unharmed)"
        }
        _ => "",
    }
}

/// SQLite's own waits begin at a millisecond, which is longer than most of our transactions.
fn wait_for_a_writer() -> impl FnMut(i32) -> bool {
    let mut waited = Duration::ZERO;
    move |tries| {
        if tries == 0 {
            waited = Duration::ZERO;
        }
        let pause = (waited / 8).clamp(Duration::from_micros(30), Duration::from_millis(20));
        std::thread::sleep(pause);
        waited += pause;
        waited < LONGEST_WAIT_FOR_A_WRITER
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The files of the database in `folder`, while it is open.
pub fn files_in(folder: &Path) -> [PathBuf; 3] {
    ["", "-wal", "-shm"].map(|suffix| folder.join(format!("{FILE_NAME}{suffix}")))
}

/// A connection to the database. Its own methods only read; those that write belong to
/// [`Transaction`].
pub struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    /// Opens the database in `folder`, creating both for this user alone, and brings its format up
    /// to date.
    pub fn open(folder: &Path) -> Result<Self> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        created.map_err(|source| Error::Folder {
            path: folder.into(),
            source,
        })?;
        let path = folder.join(FILE_NAME);
        let connection = Connection::open(&path).map_err(|source| Error::Database {
            path: path.clone(),
            source,
        })?;
        let mut store = Self { connection, path };
        store.connection.set_prepared_statement_cache_capacity(64);
        let handled = store.connection.busy_handler(Some(wait_for_a_writer()));
        store.with_path(handled)?;
        store.batch("PRAGMA foreign_keys = ON")?;
        // A commit must survive a power cut, or a run that began could begin again.
        store.sync_commits(true)?;
        if store.format()? < MIGRATIONS.len() {
            store.migrate(folder)?;
        }
        Ok(store)
    }

    /// Whether a commit waits until it is on the disk. One that does not is still whole or absent
    /// after a power cut.
    pub fn sync_commits(&self, is_synced: bool) -> Result<()> {
        self.batch(if is_synced {
            "PRAGMA synchronous = FULL"
        } else {
            "PRAGMA synchronous = NORMAL"
        })
    }

    fn format(&self) -> Result<usize> {
        match self.value::<u32>("PRAGMA user_version", [])? {
            found if found as usize > MIGRATIONS.len() => Err(Error::TooNew {
                path: self.path.clone(),
                found,
            }),
            found => Ok(found as usize),
        }
    }

    fn migrate(&mut self, folder: &Path) -> Result<()> {
        // Two processes that switch to WAL at once fail instead of waiting, so they take turns.
        let turn = std::fs::File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        let _turn = turn.map_err(|source| Error::Folder {
            path: folder.into(),
            source,
        })?;
        self.require_no_older_daemon(folder)?;
        self.batch("PRAGMA journal_mode = WAL")?;
        self.write(|tx| {
            for migration in &MIGRATIONS[tx.format()?..] {
                tx.batch(migration)?;
            }
            tx.batch(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))
        })
    }

    /// Fails if an older release's daemon is running. Its statements would fail on the new format,
    /// and it would go on running with no way to stop or close anything.
    fn require_no_older_daemon(&self, folder: &Path) -> Result<()> {
        if !(1..MIGRATIONS.len()).contains(&self.format()?) {
            return Ok(());
        }
        let lock = std::fs::File::open(folder.join(DAEMON_LOCK));
        let is_held = lock
            .is_ok_and(|lock| matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)));
        if is_held {
            return Err(Error::OlderDaemon {
                pid: self.get(setting::DAEMON)?.map_or(0, |daemon| daemon.pid),
            });
        }
        Ok(())
    }

    /// Leaves a copy of the database in `folder`, which has none.
    pub fn copy_into(&self, folder: &Path) -> Result<()> {
        self.run_statement("VACUUM INTO ?", [folder.join(FILE_NAME).to_string_lossy()])
            .map(drop)
    }

    /// How many rows this connection has ever changed.
    pub fn changes(&self) -> u64 {
        self.connection.total_changes()
    }

    /// Has SQLite look for damage.
    pub fn integrity(&self) -> Result<String> {
        self.value("PRAGMA quick_check(1)", [])
    }

    /// Adds the database's path to an error.
    fn with_path<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|source| Error::Database {
            path: self.path.clone(),
            source,
        })
    }

    fn batch(&self, sql: &str) -> Result<()> {
        self.with_path(self.connection.execute_batch(sql))
    }

    fn run_statement(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.with_path(
            self.connection
                .prepare_cached(sql)
                .and_then(|mut statement| statement.execute(params)),
        )
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.with_path(
            self.connection
                .prepare_cached(sql)
                .and_then(|mut statement| statement.query_map(params, read)?.collect()),
        )
    }

    /// The row that a query finds, if it finds one.
    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.rows(sql, params, read)?.pop())
    }

    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        self.with_path(
            self.connection
                .prepare_cached(sql)
                .and_then(|mut statement| statement.query_row(params, |row| row.get(0))),
        )
    }
}
