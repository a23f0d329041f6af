//! Makes sure that the files and the refs were read at a moment when git was changing neither.
//!
//! A list from before a `git pull` must not be paired with the refs from after it, nor the other
//! way round.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use chrono::TimeDelta;

use crate::{
    clock,
    config::Git,
    git::{Checkpoint, Lock, Repository},
    model::Time,
};

/// How long a reading waits for git to finish. That covers an editor's `git status`, and most
/// switches.
const GIT_SETTLE_TIMEOUT: TimeDelta = TimeDelta::milliseconds(250);
const POLL: Duration = Duration::from_millis(2);
/// A reading can take longer than the time limit, so it is always tried this often.
const FEWEST_ATTEMPTS: u32 = 3;
/// How long git may take to move `HEAD` once it has written the index or the stash.
const HEAD_FOLLOWS_WITHIN: TimeDelta = TimeDelta::milliseconds(100);
/// `run --once` does not stay for a lock that is older than this.
const LOCK_AWAITED: TimeDelta = TimeDelta::seconds(3);

/// The work tree that the workspace is in, during and after one reading of its files.
pub struct WorkTree {
    pub repository: Repository,
    /// From just before the files were read.
    pub checkpoint: Checkpoint,
    /// Present if the files may be between two states.
    pub activity: Option<GitActivity>,
    began: Instant,
    attempts: u32,
}

/// How git was seen to be at work.
pub enum GitActivity {
    Locked(Lock),
    Changing,
}

impl WorkTree {
    /// Called before the files are read. Absent outside a repository.
    pub fn before_reading(folder: &Path, git: &Git) -> Option<Self> {
        if !git.enabled {
            return None;
        }
        let repository = Repository::around(folder, git.timeout)?;
        let checkpoint = repository.checkpoint();
        Some(Self {
            repository,
            checkpoint,
            activity: None,
            began: Instant::now(),
            attempts: 0,
        })
    }

    /// Called after the files and the refs were read. If git was at work, it waits a little and
    /// asks for another reading.
    pub fn must_read_again(&mut self, has_new_text: bool) -> bool {
        self.attempts += 1;
        self.activity = self.current_activity(has_new_text);
        if self.activity.is_none() && self.has_changed() {
            self.activity = Some(GitActivity::Changing);
        }
        if self.activity.is_none() || (self.attempts >= FEWEST_ATTEMPTS && !self.has_time_left()) {
            return false;
        }
        while let Some(activity) = self.current_activity(has_new_text) {
            if !self.has_time_left() || activity.is_older_than(GIT_SETTLE_TIMEOUT) {
                self.activity = Some(activity);
                return false;
            }
            std::thread::sleep(POLL);
        }
        self.checkpoint = self.repository.checkpoint();
        true
    }

    /// Whether git has done anything since the files were read.
    pub fn has_changed(&self) -> bool {
        self.repository.checkpoint() != self.checkpoint
    }

    fn has_time_left(&self) -> bool {
        TimeDelta::from_std(self.began.elapsed()).is_ok_and(|elapsed| elapsed < GIT_SETTLE_TIMEOUT)
    }

    fn current_activity(&self, has_new_text: bool) -> Option<GitActivity> {
        if let Some(lock) = self.repository.lock() {
            return Some(GitActivity::Locked(lock));
        }
        let is_recent = |written: Time| (clock::now() - written).abs() < HEAD_FOLLOWS_WITHIN;
        let checkpoint = self.repository.checkpoint();
        let may_move_head = has_new_text && checkpoint.index_ahead_since().is_some_and(is_recent);
        let may_be_stashing = checkpoint.stash_ahead_since().is_some_and(is_recent);
        (may_move_head || may_be_stashing).then_some(GitActivity::Changing)
    }
}

impl GitActivity {
    fn is_older_than(&self, age: TimeDelta) -> bool {
        matches!(self, Self::Locked(lock) if (clock::now() - lock.since).abs() > age)
    }

    /// Whether it is worth looking again soon. The end of an older lock is left to the file
    /// watcher.
    pub fn may_end_soon(&self) -> bool {
        !self.is_older_than(LOCK_AWAITED)
    }

    pub fn lock_path(&self) -> Option<PathBuf> {
        match self {
            Self::Locked(lock) => Some(lock.path.clone()),
            Self::Changing => None,
        }
    }

    pub fn describe(&self) -> String {
        let held = "git is changing the work tree, so nothing is started or written";
        match self {
            Self::Locked(lock) => format!(
                "{held}; if no git command is running, delete {}",
                lock.path.display()
            ),
            Self::Changing => held.into(),
        }
    }
}
