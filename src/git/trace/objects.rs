//! Asks git's object store and index about the file that is being traced.

use std::slice;

use chrono::DateTime;

use super::{ALL_BUT_THE_STASH, Blob, Tracer};
use crate::{
    git::{Error, Result, log::literal_pathspecs},
    model::Time,
};

/// What the index says of a file.
pub(super) struct IndexEntry {
    pub blob: Blob,
    /// The file's time when git last wrote it, or found it to be as the index has it.
    pub modified: Option<Time>,
}

impl Tracer<'_> {
    /// Whether any commit has given the file this blob.
    pub(super) async fn is_in_a_commit(&self, blob: &Blob) -> Result<bool> {
        let Some(blob) = blob else { return Ok(false) };
        let log = self
            .repository
            .git("log -1 --format=%H --full-history")
            .args(ALL_BUT_THE_STASH);
        // A commit that HEAD has lately left, as by a reset, may be on no branch.
        let log = log.args(["ORIG_HEAD", &format!("--find-object={blob}"), "--"]);
        let log = log.args(literal_pathspecs(slice::from_ref(self.file)));
        Ok(!log.bytes().await?.is_empty())
    }

    pub(super) async fn index_entry(&self) -> Result<IndexEntry> {
        let listing = self.repository.git("ls-files --stage --debug --");
        let listing = listing
            .args(literal_pathspecs(slice::from_ref(self.file)))
            .text()
            .await?;
        let time = |line: &str| {
            let (seconds, nanoseconds) = line.trim().strip_prefix("mtime: ")?.split_once(':')?;
            DateTime::from_timestamp(seconds.parse().ok()?, nanoseconds.parse().ok()?)
        };
        Ok(IndexEntry {
            blob: listing.split(' ').nth(1).map(String::from),
            modified: listing.lines().find_map(time),
        })
    }

    /// The blob that `git add` would make of this text.
    pub(super) async fn hash(&self, text: Option<&[u8]>) -> Result<Blob> {
        let Some(text) = text else { return Ok(None) };
        self.repository
            .git("hash-object --stdin --path")
            .args([self.file])
            .input(text)
            .text()
            .await
            .map(Some)
    }

    /// Looks up each of `names`, such as `HEAD:tasks.md`, in one call to git.
    pub(super) async fn blobs_named(
        &self,
        names: impl IntoIterator<Item = String>,
    ) -> Result<Vec<Blob>> {
        let names: String = names.into_iter().map(|name| name + "\n").collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let check = self
            .repository
            .git("cat-file --batch-check=%(objectname)")
            .env("GIT_NO_LAZY_FETCH", "1");
        let listing = check.input(names.as_bytes()).text().await?;
        Ok(listing
            .lines()
            .map(|line| (!line.ends_with(" missing")).then(|| line.to_owned()))
            .collect())
    }

    /// Reads a blob as it would be in the work tree. Returns `None` if a partial clone lacks it.
    pub(super) async fn read(&self, blob: &str) -> Result<Option<Vec<u8>>> {
        let read = self
            .repository
            .git("cat-file --filters")
            .env("GIT_NO_LAZY_FETCH", "1");
        let path = format!("--path={}", self.file);
        let result = read.args([&path, blob]).bytes().await;
        if matches!(result, Err(Error::Failed { .. })) {
            let is_missing = self.blobs_named([blob.to_owned()]).await? == [None];
            if is_missing {
                return Ok(None);
            }
        }
        result.map(Some)
    }
}
