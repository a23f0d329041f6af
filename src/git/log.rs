//! Reads history: commits, the files that they changed, and the lines.

use std::ops::RangeInclusive;

use chrono::DateTime;

use super::{Oid, Repository, Result};
use crate::model::Time;

#[derive(Debug)]
pub struct Commit {
    pub id: Oid,
    pub committed: Time,
    pub message: String,
    /// For a merge, those that it brought in.
    pub files: Vec<String>,
}

/// What one commit did to some files.
#[derive(Debug)]
pub struct Patch {
    /// When it was written or committed, whichever is earlier.
    pub written: Time,
    pub hunks: Vec<Hunk>,
}

/// Lines that stand in place of others.
#[derive(Debug, Default)]
pub struct Hunk {
    pub is_new_file: bool,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

impl Repository {
    /// The newest commits that `tips` reach and `known` do not, newest first.
    pub async fn commits(&self, tips: &[&str], known: &[&str], most: usize) -> Result<Vec<Commit>> {
        let log = self.git("log -z --name-only --no-renames --diff-merges=first-parent --format=%x00%H%x20%ct%x20%B");
        let log = log
            .args([format!("-{most}")])
            .args(tips)
            .args(["--not"])
            .args(known)
            .args(["--"]);
        // No path is empty, so an empty field is the start of a commit.
        let fields = log.fields().await?;
        let read = |fields: &[String]| {
            let ((id, rest), files) = (fields.first()?.split_once(' ')?, &fields[1..]);
            let (committed, message) = rest.split_once(' ')?;
            let files = files
                .iter()
                .map(|file| file.trim_start_matches('\n').to_owned())
                .collect();
            Some(Commit {
                id: id.into(),
                committed: time(committed)?,
                message: message.into(),
                files,
            })
        };
        Ok(fields.split(String::is_empty).filter_map(read).collect())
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
            .args(literally(files));
        Ok(!files.is_empty() && !listing.bytes().await?.is_empty())
    }

    /// The texts that `file` was given by the commits which `tips` reach, and which were made in this span of time.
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
            .args(["--"]);
        let mut texts = Vec::new();
        for commit in commits
            .args(literally(&[file.into()]))
            .text()
            .await?
            .lines()
        {
            texts.extend(self.stored(commit, file).await?);
        }
        Ok(texts)
    }

    /// The newest commits before `tip` that changed `files`, oldest first, with what they did to those files and to
    /// any Markdown that text may have been moved from.
    pub async fn patches(&self, tip: &str, files: &[String], most: usize) -> Result<Vec<Patch>> {
        let commits = self.git("rev-list --full-history --no-merges --topo-order --reverse");
        let commits = commits
            .args([&format!("-{most}"), tip, "--"])
            .args(literally(files))
            .bytes()
            .await?;
        let diffs = self.git(
            "diff-tree --stdin --root -p -U0 --no-renames --format=%x00%at%x20%ct -- :(icase)*.md",
        );
        // A partial clone would download each old version.
        let diffs = diffs.env("GIT_NO_LAZY_FETCH", "1");
        let mut patches: Vec<Patch> = Vec::new();
        let (mut is_new_file, mut is_in_hunk) = (false, false);
        for line in diffs
            .args(literally(files))
            .input(&commits)
            .text()
            .await?
            .lines()
        {
            if let Some(times) = line.strip_prefix('\0') {
                let written = times.split(' ').filter_map(time).min().unwrap_or_default();
                patches.push(Patch {
                    written,
                    hunks: Vec::new(),
                });
            }
            let Some(Patch { hunks, .. }) = patches.last_mut() else {
                continue;
            };
            match (
                line.split_at_checked(1),
                hunks.last_mut().filter(|_| is_in_hunk),
            ) {
                (Some(("-", text)), Some(hunk)) => hunk.removed.push(text.into()),
                (Some(("+", text)), Some(hunk)) => hunk.added.push(text.into()),
                (Some(("@", _)), _) => {
                    hunks.push(Hunk {
                        is_new_file,
                        ..Hunk::default()
                    });
                    is_in_hunk = true;
                }
                _ if line.starts_with("diff ") => (is_new_file, is_in_hunk) = (false, false),
                _ => is_new_file |= line.starts_with("new file"),
            }
        }
        Ok(patches)
    }
}

/// File names as patterns that match nothing else.
pub(super) fn literally(files: &[String]) -> impl Iterator<Item = String> {
    files.iter().map(|file| format!(":(literal){file}"))
}

fn time(seconds: &str) -> Option<Time> {
    DateTime::from_timestamp(seconds.parse().ok()?, 0)
}
