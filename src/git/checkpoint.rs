//! Reads the traces that git leaves when it works on a work tree, without starting git.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use chrono::DateTime;
use serde::{Deserialize, Serialize};

use super::Repository;
use crate::model::Time;

/// Git holds the first while it writes files, and the second while it moves `HEAD`.
const LOCKS: [&str; 2] = ["index.lock", "HEAD.lock"];

/// How far git had got with a work tree at one moment. If two are equal, git changed no file in
/// between.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub(super) reflog: Option<FileStamp>,
    pub(super) stash: Option<FileStamp>,
    pub(super) index: Option<FileStamp>,
    /// The git folder itself, which changes whenever a lock is taken or released.
    pub(super) folder: Option<FileStamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FileStamp {
    pub inode: u64,
    pub length: u64,
    pub modified: Time,
}

/// A lock file that git has taken, or has left behind.
#[derive(Clone, Debug)]
pub struct Lock {
    pub path: PathBuf,
    pub since: Time,
}

impl FileStamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let modified =
            DateTime::from_timestamp(metadata.mtime(), metadata.mtime_nsec().try_into().ok()?)?;
        Some(Self {
            inode: metadata.ino(),
            length: metadata.len(),
            modified,
        })
    }
}

impl Checkpoint {
    /// Whether `HEAD` and the stash were left alone between the two.
    pub fn has_same_logs(&self, other: &Self) -> bool {
        self.reflog == other.reflog && self.stash == other.stash
    }

    pub fn has_reflog(&self) -> bool {
        self.reflog.is_some()
    }

    pub fn has_stash(&self) -> bool {
        self.stash_length() > 0
    }

    /// The size of the stash's log, which grows with each entry that is made and shrinks with each
    /// that is dropped.
    pub(super) fn stash_length(&self) -> u64 {
        self.stash.map_or(0, |stash| stash.length)
    }

    /// When the index was written, unless `HEAD` has moved since. Git writes the files, then the
    /// index, and then moves `HEAD`, and it holds no lock between the last two steps.
    pub fn index_ahead_since(&self) -> Option<Time> {
        self.newer_than_reflog(self.index?)
    }

    /// When the stash was written, unless `HEAD` has moved since. Git saves a stash before it
    /// clears the work tree, and holds no lock between those steps either.
    pub fn stash_ahead_since(&self) -> Option<Time> {
        self.newer_than_reflog(self.stash?)
    }

    fn newer_than_reflog(&self, file: FileStamp) -> Option<Time> {
        let written = file.modified;
        self.reflog
            .is_none_or(|reflog| reflog.modified < written)
            .then_some(written)
    }
}

impl Repository {
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            reflog: FileStamp::of(&self.reflog_path()),
            stash: FileStamp::of(&self.common_dir.join("logs/refs/stash")),
            index: FileStamp::of(&self.git_dir.join("index")),
            folder: FileStamp::of(&self.git_dir),
        }
    }

    /// When `git merge --squash` staged changes that have yet to be committed.
    pub fn squashed_at(&self) -> Option<Time> {
        FileStamp::of(&self.git_dir.join("SQUASH_MSG")).map(|stamp| stamp.modified)
    }

    /// Whether the file at `path` may have been written since `HEAD` last moved.
    pub fn is_newer_than_head(&self, path: &Path) -> bool {
        let modified = |path: &Path| FileStamp::of(path).map(|stamp| stamp.modified);
        modified(path) >= modified(&self.reflog_path())
    }

    pub(super) fn reflog_path(&self) -> PathBuf {
        self.git_dir.join("logs/HEAD")
    }

    /// The lock that git holds on this work tree, if any.
    pub fn lock(&self) -> Option<Lock> {
        LOCKS.iter().find_map(|name| {
            let path = self.git_dir.join(name);
            let since = FileStamp::of(&path)?.modified;
            Some(Lock { path, since })
        })
    }
}
