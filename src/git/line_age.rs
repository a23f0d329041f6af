//! Tells whether lines of code were written after a given time.

use std::{collections::BTreeSet, ops::RangeInclusive};

use super::{Error, Oid, Repository, Result, log::parse_time};
use crate::model::Time;

/// A search for a line uses the words among this many of its first characters.
const SEARCHED_CHARS: usize = 120;

impl Repository {
    /// Whether one of these lines was written after `time`, and was in no file then.
    ///
    /// `git blame` alone takes a line for new if it was copied, restored, or moved in a way that git
    /// does not follow. The search alone would take old work that was merged later for new.
    pub async fn has_new_line(
        &self,
        commit: &str,
        path: &str,
        lines: RangeInclusive<usize>,
        time: Time,
    ) -> Result<bool> {
        let blame = self.blame(commit, path, lines).await?;
        let later = lines_written_after(&blame, time);
        if later.is_empty() {
            return Ok(false);
        }
        let earlier = match self.commit_at(commit, time).await? {
            Some(earlier) => earlier,
            // What the first commit has may be of any age.
            None => self.first_commit(commit).await?,
        };
        let existing = self.lines_like(&earlier, &later).await?;
        Ok(later
            .iter()
            .any(|line| !existing.contains(&without_spaces(line))))
    }

    /// The commit that the branch of `tip` was at then, if it had begun.
    pub(super) async fn commit_at(&self, tip: &str, time: Time) -> Result<Option<Oid>> {
        let age = format!("--min-age={}", time.timestamp());
        let call = self.git("rev-list -1 --first-parent");
        let commit = call.args([&age, tip, "--"]).text().await?;
        Ok(Some(commit).filter(|commit| !commit.is_empty()))
    }

    async fn first_commit(&self, tip: &str) -> Result<Oid> {
        let call = self.git("rev-list -1 --first-parent --max-parents=0");
        call.args([tip, "--"]).text().await
    }

    /// The user's `blame.ignoreRevsFile` keeps reformatted lines old, so it is tried first. But git
    /// fails if that file is missing, which is common where the setting is global.
    async fn blame(
        &self,
        commit: &str,
        path: &str,
        lines: RangeInclusive<usize>,
    ) -> Result<String> {
        let range = format!("-L{},{}", lines.start(), lines.end());
        let blame = |option: Option<&str>| {
            self.git("blame --line-porcelain -w -M -C --no-root --no-textconv")
                .args(option)
                .args([&range, commit, "--", path])
        };
        match blame(None).text().await {
            Err(Error::Failed { .. }) => blame(Some("--no-ignore-revs-file")).text().await,
            result => result,
        }
    }

    /// The lines in any file of a commit that may be the same as one of these, without their spaces.
    async fn lines_like(&self, commit: &str, lines: &[&str]) -> Result<BTreeSet<String>> {
        // Attributes can make git take text for binary, so binary files are searched too.
        let grep = self
            .git("grep --no-color --no-line-number --no-column -h -a -E")
            .args(lines.iter().map(|line| format!("-e{}", pattern_of(line))))
            .args([commit, "--"]);
        Ok(grep.matches().await?.lines().map(without_spaces).collect())
    }
}

/// A regular expression for a line's first words, whatever is between them.
fn pattern_of(line: &str) -> String {
    let is_separator = |c: char| !c.is_alphanumeric();
    let from_first_word = line.trim_start_matches(is_separator);
    let start: String = from_first_word.chars().take(SEARCHED_CHARS).collect();
    let words = start.split(is_separator).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("[^A-Za-z0-9]+")
}

fn without_spaces(line: &str) -> String {
    line.split_whitespace().collect()
}

/// Each line of the file comes after the headers of its commit, and begins with a tab. A rebase
/// changes only one of a commit's two times, so the earlier is taken.
fn lines_written_after(blame: &str, time: Time) -> Vec<&str> {
    let mut later = Vec::new();
    let mut times = Vec::new();
    let mut is_first_commit = false;
    for line in blame.lines() {
        if let Some(text) = line.strip_prefix('\t') {
            let is_later = !is_first_commit && times.iter().min() > Some(&time);
            // A new brace or blank line among old code is not new work.
            if is_later && text.contains(char::is_alphanumeric) {
                later.push(text);
            }
            times.clear();
            is_first_commit = false;
        } else if line == "boundary" {
            is_first_commit = true;
        } else if let Some(("author-time" | "committer-time", seconds)) = line.split_once(' ') {
            times.extend(parse_time(seconds));
        }
    }
    later
}
