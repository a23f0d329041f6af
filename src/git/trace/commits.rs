//! Finds what commits did to the file that is being traced, and whose they are.

use std::slice;

use super::{ALL_BUT_THE_STASH, Blob, MOST_COMMITS_ELSEWHERE, MOST_MOVES, Tracer};
use crate::git::{
    Result,
    log::literally,
    provenance::{CommitDiff, Diff},
    reflog::HeadMove,
};

struct CommitToFile {
    /// The file before and after it.
    blobs: [Blob; 2],
    is_own: bool,
}

impl Tracer<'_> {
    /// The place of each move that changed the file, with the file before and after it.
    pub(super) async fn changing(
        &self,
        head_moves: &[HeadMove],
    ) -> Result<Vec<(usize, [Blob; 2])>> {
        let commits = head_moves.iter().flat_map(|it| [&it.from, &it.to]);
        let names: Vec<_> = commits
            .map(|commit| format!("{commit}:{}", self.file))
            .collect();
        let blobs = self.blobs_named(names).await?;
        let pairs = blobs
            .chunks_exact(2)
            .map(|pair| [pair[0].clone(), pair[1].clone()]);
        Ok(pairs
            .enumerate()
            .filter(|(_, [before, after])| before != after)
            .collect())
    }

    /// The commits to the file that a move brought, if any of them is the person's own.
    pub(super) async fn brought_by(&mut self, head_move: &HeadMove) -> Result<Vec<CommitDiff>> {
        if self.own.all.is_empty() {
            return Ok(Vec::new());
        }
        let left = format!("^{}", head_move.from);
        let selection = [
            "--ignore-missing",
            "--no-merges",
            "--topo-order",
            &head_move.to,
            &left,
        ];
        let commits = self.commits(MOST_MOVES, &selection).await?;
        if !commits.iter().any(|commit| commit.is_own) {
            return Ok(Vec::new());
        }
        Ok(commits
            .iter()
            .map(|commit| CommitDiff {
                diff: self.diff(&commit.blobs),
                is_own: commit.is_own,
            })
            .collect())
    }

    pub(super) async fn diffs_written(&mut self) -> Result<Vec<Diff>> {
        let changing = self.changing(&self.own.written).await?;
        Ok(changing
            .iter()
            .rev()
            .take(MOST_MOVES)
            .map(|(_, blobs)| self.diff(blobs))
            .collect())
    }

    pub(super) async fn diffs_elsewhere(&mut self) -> Result<Vec<Diff>> {
        let selection = [&ALL_BUT_THE_STASH[..], &["--not", "HEAD"]].concat();
        let commits = self.commits(MOST_COMMITS_ELSEWHERE, &selection).await?;
        Ok(commits
            .iter()
            .filter(|commit| !commit.is_own)
            .map(|commit| self.diff(&commit.blobs))
            .collect())
    }

    /// The newest commits to the file, among those that these arguments of `git log` select.
    async fn commits(&self, most: usize, selection: &[&str]) -> Result<Vec<CommitToFile>> {
        let log = self
            .repository
            .git("log --format=%H --raw --no-abbrev --no-renames --full-history --diff-merges=first-parent");
        let log = log.args([format!("-{most}")]).args(selection).args(["--"]);
        let listing = log
            .args(literally(slice::from_ref(self.file)))
            .text()
            .await?;
        let blob = |id: &str| id.contains(|digit| digit != '0').then(|| id.to_owned());
        let mut commits = Vec::new();
        let mut is_own = false;
        for line in listing.lines().filter(|line| !line.is_empty()) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                [_, _, before, after, ..] => commits.push(CommitToFile {
                    blobs: [blob(before), blob(after)],
                    is_own,
                }),
                _ => is_own = self.own.all.contains(line),
            }
        }
        Ok(commits)
    }
}
