//! Finds the commits that a person made in this work tree, and the copies that a rebase has made of
//! them.
//!
//! Each work tree has its own log of `HEAD`, so what was fetched, or committed in a job's worktree,
//! is not among them.

use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};

use super::{
    Checkpoint, Oid, Repository, Result,
    reflog::{self, Entry, HeadMove, Operation},
};
use crate::model::Time;

#[derive(Default)]
pub(super) struct OwnCommits {
    /// Each `git commit`, oldest first. The difference between its two sides is what the person
    /// wrote, even where they amended someone else's commit.
    pub written: Vec<HeadMove>,
    /// The commits that the person started, and every amended, picked or rebased copy of them.
    pub all: HashSet<Oid>,
}

impl Repository {
    /// Reads the person's commits from the reflog. One that was made during any of `job_periods`
    /// may be a job's, and is left out.
    pub(super) async fn own_commits(
        &self,
        job_periods: &[RangeInclusive<Time>],
    ) -> Result<OwnCommits> {
        let log = self
            .reflog_since(&Checkpoint::default())
            .unwrap_or_default();
        let mut entries = reflog::entries(&log);
        entries.retain(|entry| makes_a_commit(entry) && !may_be_during(entry, job_periods));
        let authorships = self.authorships(&entries).await?;

        // In a rebase, `git commit` may only record someone else's commit again after a conflict.
        let written = entries.iter().filter(|entry| {
            reflog::operation(entry.action) == Operation::Commit && !entry.continues_rebase
        });
        let begun = written
            .clone()
            .filter(|entry| entry.action != "commit (amend)");
        let own_authorships: HashSet<_> = begun
            .filter_map(|entry| authorships.get(entry.to))
            .collect();
        let all = authorships
            .iter()
            .filter(|(_, authorship)| own_authorships.contains(authorship));
        let as_move = |entry: &Entry| HeadMove {
            from: entry.from.into(),
            to: entry.to.into(),
            operation: Operation::Commit,
        };
        Ok(OwnCommits {
            written: written.map(as_move).collect(),
            all: all.map(|(commit, _)| commit.clone()).collect(),
        })
    }

    /// The author and the author's date of each commit, which stay the same when it is amended,
    /// picked or rebased.
    async fn authorships(&self, entries: &[Entry<'_>]) -> Result<HashMap<Oid, String>> {
        if entries.is_empty() {
            return Ok(HashMap::default());
        }
        let commits: String = entries
            .iter()
            .map(|entry| format!("{}\n", entry.to))
            .collect();
        let log =
            self.git("log --no-walk=unsorted --ignore-missing --format=%H%x20%at%x20%ae --stdin");
        let listing = log.input(commits.as_bytes()).text().await?;
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs
            .map(|(commit, authorship)| (commit.to_owned(), authorship.to_owned()))
            .collect())
    }
}

fn makes_a_commit(entry: &Entry) -> bool {
    entry.continues_rebase || entry.action.starts_with("commit") || entry.action == "cherry-pick"
}

/// Whether the entry may lie in one of the periods. The reflog has only whole seconds, and an entry
/// without a time may lie anywhere.
fn may_be_during(entry: &Entry, periods: &[RangeInclusive<Time>]) -> bool {
    let seconds =
        |period: &RangeInclusive<Time>| period.start().timestamp()..=period.end().timestamp();
    periods.iter().any(|period| {
        entry
            .time
            .is_none_or(|time| seconds(period).contains(&time))
    })
}
