//! Reads history: commits, the files that they changed, and the lines.

use std::ops::RangeInclusive;

use chrono::DateTime;

use super::{Oid, Repository, Result};
use crate::model::Time;

/// The trailer of the commits that a dispatcher makes, which is followed by its name.
pub(super) const TRAILER: &str = "Autopilot-Dispatcher: ";

/// The trailer of the merges that bring one task's work in, which is followed by the task's id.
pub const TASK_TRAILER: &str = "Autopilot-Task: ";

#[derive(Debug)]
pub struct Commit {
    pub id: Oid,
    pub committed: Time,
    pub message: String,
    /// The files that the commit changed. For a merge, these are the ones that it brought in.
    pub files: Vec<String>,
}

impl Commit {
    /// The dispatcher that made this commit, if one did.
    pub(super) fn dispatcher(&self) -> Option<&str> {
        self.message
            .lines()
            .find_map(|line| line.strip_prefix(TRAILER))
    }

    /// Whether we made it only to bring jobs' commits together. Those say what was done.
    pub(super) fn is_our_merge(&self) -> bool {
        let mut lines = self.message.lines();
        self.message.starts_with("Start from autopilot/")
            || lines.any(|line| line.starts_with(TASK_TRAILER))
    }

    /// Parses the fields that `git log -z` prints for one commit: its header, and then its files.
    fn parse(fields: &[String]) -> Option<Self> {
        let (header, files) = fields.split_first()?;
        let (id, rest) = header.split_once(' ')?;
        let (committed, message) = rest.split_once(' ')?;
        let files = files
            .iter()
            .map(|file| file.trim_start_matches('\n').to_owned())
            .collect();
        Some(Commit {
            id: id.into(),
            committed: parse_time(committed)?,
            message: message.into(),
            files,
        })
    }
}

/// What one commit did to some files.
#[derive(Debug)]
pub struct Patch {
    /// When the commit was authored or committed, whichever is earlier.
    pub written: Time,
    pub hunks: Vec<Hunk>,
}

/// One place in a file where lines were removed, added or both.
#[derive(Debug, Default)]
pub struct Hunk {
    pub is_new_file: bool,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

impl Repository {
    /// The newest commits that `tips` reach and `known` do not, newest first.
    pub async fn commits(
        &self,
        tips: &[&str],
        known: &[&str],
        limit: usize,
    ) -> Result<Vec<Commit>> {
        let log = self.git(
            "log -z --name-only --no-renames --diff-merges=first-parent \
             --format=%x00%H%x20%ct%x20%B",
        );
        let log = log
            .args([format!("-{limit}")])
            .args(tips)
            .args(["--not"])
            .args(known)
            .args(["--"]);
        // No path is empty, so an empty field is the start of a commit.
        let fields = log.fields().await?;
        Ok(fields
            .split(String::is_empty)
            .filter_map(Commit::parse)
            .collect())
    }

    /// How many commits `tips` reach and `others` do not.
    pub async fn count(&self, tips: &[&str], others: &[&str]) -> Result<usize> {
        let count = self
            .git("rev-list --count")
            .args(tips)
            .args(["--not"])
            .args(others)
            .args(["--"])
            .text()
            .await?;
        Ok(count.parse().unwrap_or_default())
    }

    /// The files that differ between two commits.
    pub async fn differing(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.git("diff-tree -r -z --name-only --no-renames")
            .args([from, to])
            .fields()
            .await
    }

    /// Whether a commit holds any of these files.
    pub async fn holds_any(&self, commit: &str, files: &[String]) -> Result<bool> {
        let listing = self
            .git("ls-tree --name-only")
            .args([commit, "--"])
            .args(literal_pathspecs(files));
        Ok(!files.is_empty() && !listing.bytes().await?.is_empty())
    }

    /// The texts that `file` was given by the commits which `tips` reach, and which were made in
    /// this span of time.
    pub async fn versions_committed(
        &self,
        tips: &[String],
        file: &str,
        span: RangeInclusive<Time>,
    ) -> Result<Vec<String>> {
        let limits = [
            format!("--max-age={}", span.start().timestamp()),
            format!("--min-age={}", span.end().timestamp()),
        ];
        let commits = self
            .git("rev-list --full-history")
            .args(limits)
            .args(tips)
            .args(["--"])
            .args(literal_pathspecs(&[file.into()]))
            .text()
            .await?;
        let mut texts = Vec::new();
        for commit in commits.lines() {
            texts.extend(self.stored(commit, file).await?);
        }
        Ok(texts)
    }

    /// The newest commits before `tip` that changed `files`, oldest first, with what they did to
    /// those files and to any Markdown that text may have been moved from.
    pub async fn patches(&self, tip: &str, files: &[String], limit: usize) -> Result<Vec<Patch>> {
        let commits = self.git("rev-list --full-history --no-merges --topo-order --reverse");
        let commits = commits
            .args([&format!("-{limit}"), tip, "--"])
            .args(literal_pathspecs(files))
            .bytes()
            .await?;
        let diffs = self.git(
            "diff-tree --stdin --root -p -U0 --no-renames --format=%x00%at%x20%ct -- :(icase)*.md",
        );
        // A partial clone would download each old version.
        let diffs = diffs.env("GIT_NO_LAZY_FETCH", "1");
        let listing = diffs
            .args(literal_pathspecs(files))
            .input(&commits)
            .text()
            .await?;
        Ok(parse_patches(&listing))
    }

    /// What the newest commits before `HEAD` did to one file.
    pub async fn patches_of_file(&self, file: &str) -> Result<Vec<Patch>> {
        let log = self.git(
            "log -1000 --no-merges -p -U0 --no-renames --no-ext-diff --no-textconv \
             --format=%x00%at%x20%ct HEAD --",
        );
        let log = log
            .env("GIT_NO_LAZY_FETCH", "1")
            .args(literal_pathspecs(&[file.into()]));
        Ok(parse_patches(&log.text().await?))
    }
}

/// Parses diffs without context lines. Each commit starts with a NUL byte and its two times.
fn parse_patches(listing: &str) -> Vec<Patch> {
    let mut patches: Vec<Patch> = Vec::new();
    let mut is_new_file = false;
    // A file's header also has lines that start with `-` and `+`.
    let mut is_in_hunk = false;
    for line in listing.lines() {
        if let Some(times) = line.strip_prefix('\0') {
            let written = times
                .split(' ')
                .filter_map(parse_time)
                .min()
                .unwrap_or_default();
            patches.push(Patch {
                written,
                hunks: Vec::new(),
            });
        }
        let Some(Patch { hunks, .. }) = patches.last_mut() else {
            continue;
        };
        if line.starts_with("diff ") {
            is_new_file = false;
            is_in_hunk = false;
        } else if line.starts_with("new file") {
            is_new_file = true;
        } else if line.starts_with('@') {
            hunks.push(Hunk {
                is_new_file,
                ..Hunk::default()
            });
            is_in_hunk = true;
        } else if is_in_hunk && let Some(hunk) = hunks.last_mut() {
            if let Some(text) = line.strip_prefix('-') {
                hunk.removed.push(text.into());
            } else if let Some(text) = line.strip_prefix('+') {
                hunk.added.push(text.into());
            }
        }
    }
    patches
}

/// Turns file names into pathspecs that match nothing else.
pub(super) fn literal_pathspecs(files: &[String]) -> impl Iterator<Item = String> {
    files.iter().map(|file| format!(":(literal){file}"))
}

pub(super) fn parse_time(seconds: &str) -> Option<Time> {
    DateTime::from_timestamp(seconds.parse().ok()?, 0)
}
