//! Finds what commits did to the file that is being traced, and whose they are.

use std::slice;

use super::{ALL_BUT_THE_STASH, Blob, MAX_COMMITS_ELSEWHERE, MAX_MOVES, Tracer};
use crate::git::{
    Checkpoint, Result,
    log::literal_pathspecs,
    provenance::{CommitDiff, Diff},
    reflog::{HeadMove, Operation},
};

struct CommitToFile {
    /// The file before and after the commit.
    blobs: [Blob; 2],
    is_own: bool,
}

impl Tracer<'_> {
    /// The index of each move that changed the file, with the file before and after it.
    pub(super) async fn moves_that_changed_file(
        &self,
        head_moves: &[HeadMove],
    ) -> Result<Vec<(usize, [Blob; 2])>> {
        let commits = head_moves.iter().flat_map(|step| [&step.from, &step.to]);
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
        let exclusion = format!("^{}", head_move.from);
        let selection = [
            "--ignore-missing",
            "--no-merges",
            "--topo-order",
            &head_move.to,
            &exclusion,
        ];
        let commits = self.commits(MAX_MOVES, &selection).await?;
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

    /// What the person's newest commits did to the file when they were written.
    pub(super) async fn diffs_written(&mut self) -> Result<Vec<Diff>> {
        let changes = self.moves_that_changed_file(&self.own.written).await?;
        Ok(changes
            .iter()
            .rev()
            .take(MAX_MOVES)
            .map(|(_, blobs)| self.diff(blobs))
            .collect())
    }

    /// What the newest commits of other people that `HEAD` lacks did to the file. They are on other
    /// branches, or a reset has left them behind, as `git reset --soft` does before a new commit.
    pub(super) async fn diffs_elsewhere(&mut self) -> Result<Vec<Diff>> {
        let head_moves = self
            .repository
            .head_moves_since(&Checkpoint::default())
            .unwrap_or_default();
        let left_behind = head_moves
            .iter()
            .rev()
            .filter(|step| step.operation == Operation::Reset && step.from != step.to)
            .take(MAX_MOVES)
            .map(|step| step.from.as_str());
        let mut selection = ALL_BUT_THE_STASH.to_vec();
        selection.extend(left_behind);
        selection.extend(["--not", "HEAD"]);
        let commits = self.commits(MAX_COMMITS_ELSEWHERE, &selection).await?;
        Ok(commits
            .iter()
            .filter(|commit| !commit.is_own)
            .map(|commit| self.diff(&commit.blobs))
            .collect())
    }

    /// The newest commits to the file, among those that these arguments of `git log` select.
    async fn commits(&self, limit: usize, selection: &[&str]) -> Result<Vec<CommitToFile>> {
        let log = self.repository.git(
            "log --format=%H --raw --no-abbrev --no-renames --full-history \
             --diff-merges=first-parent",
        );
        let log = log.args([format!("-{limit}")]).args(selection).args(["--"]);
        let listing = log
            .args(literal_pathspecs(slice::from_ref(self.file)))
            .text()
            .await?;
        // Git names a missing file with zeros.
        let blob = |id: &str| id.contains(|digit| digit != '0').then(|| id.to_owned());
        let mut commits = Vec::new();
        let mut is_own = false;
        // A line with a commit's name is followed by `:MODE MODE BEFORE AFTER STATUS\tFILE`.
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
