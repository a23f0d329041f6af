//! Collects a file's [`Provenance`] from the reflog, the index and the file's own times.

mod commits;
mod objects;

use std::{fs, ops::RangeInclusive, time::Duration};

use super::{
    Checkpoint, Error, LocalBranch, Oid, Provenance, Repository, Result,
    checkpoint::FileStamp,
    own_commits::OwnCommits,
    provenance::{Diff, Move, Steps, Uncommitted, UncommittedOrigin, VersionIndex},
    reflog::{HeadMove, Operation},
};
use crate::model::Time;

/// Each version is read and parsed, so these limits bound the work. A change that lies further back
/// is attributed to git.
const MAX_MOVES: usize = 50;
const MAX_COMMITS_ELSEWHERE: usize = 20;
/// Selects every commit but those of the stash, which holds what was written in a work tree and so
/// is nobody else's commit.
const ALL_BUT_THE_STASH: [&str; 4] = [
    "--ignore-missing",
    "--exclude=refs/stash",
    "--all",
    "FETCH_HEAD",
];
/// Git makes a file anew each time. One that was written this long after it was made was edited in
/// place.
const LONGEST_WRITE: Duration = Duration::from_secs(1);

/// The name of a blob, or `None` where there is no such file.
type Blob = Option<Oid>;

/// What is wanted of a file's past.
#[derive(Clone, Default)]
pub struct TraceQuery {
    pub since: Checkpoint,
    pub main: Option<LocalBranch>,
    /// Whether to read other branches' versions even for what looks like a plain edit, which may
    /// lie on top of one of them.
    pub is_wary_of_edits: bool,
    /// When jobs worked in this work tree, so that a commit may not have been a person's.
    pub job_periods: Vec<RangeInclusive<Time>>,
}

/// The state of one trace. It numbers each version of the file that it comes across.
struct Tracer<'a> {
    repository: &'a Repository,
    file: &'a String,
    /// The tip of the main branch's upstream.
    upstream: Option<&'a str>,
    own: OwnCommits,
    /// The blob of each version, by [`VersionIndex`].
    blobs: Vec<Blob>,
}

impl Repository {
    /// How `file` has come to be as it is. A version's text is absent where there was no such file.
    pub async fn trace(
        &self,
        file: &String,
        query: &TraceQuery,
    ) -> Result<Provenance<Option<String>>> {
        let main = query.main.as_ref();
        let upstream = main.and_then(LocalBranch::upstream_tip);
        let own = self.own_commits(&query.job_periods).await?;
        let mut tracer = Tracer {
            repository: self,
            file,
            upstream,
            own,
            blobs: Vec::new(),
        };
        let text = fs::read(self.top.join(file)).ok();
        let mut steps = tracer.steps(query, text.as_deref()).await?;
        let main_tip = main.map(|main| main.tip.as_str());
        for tip in main_tip.into_iter().chain(upstream) {
            steps.on_main.push(tracer.version_in(tip).await?);
        }
        let mut versions = Vec::new();
        for (version, blob) in tracer.blobs.iter().enumerate() {
            let bytes = if version == steps.unstaged.diff.after {
                text.clone()
            } else if let Some(blob) = blob {
                tracer.read(blob).await?
            } else {
                None
            };
            versions.push(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
        }
        Ok(Provenance { versions, steps })
    }
}

impl Tracer<'_> {
    /// Works out the steps that led to the file's present `text`.
    async fn steps(&mut self, query: &TraceQuery, text: Option<&[u8]>) -> Result<Steps> {
        let since = &query.since;
        let now = self.repository.checkpoint();
        let head_moves = self.repository.head_moves_since(since).unwrap_or_default();
        let (moves, is_cut_short) = self.moves(&head_moves, since).await?;
        let entry = self.index_entry().await?;
        let blob = self.hash(text).await?;

        let index = self.version(entry.blob.clone());
        let staged = Diff {
            before: self.version_in("HEAD").await?,
            after: index,
        };
        let unstaged = Diff {
            before: index,
            after: self.version(blob.clone()),
        };
        let is_staged = staged.before != staged.after;
        let may_be_written_by_git = !self.is_edited_in_place();
        let written_at =
            FileStamp::of(&self.repository.top.join(self.file)).map(|stamp| stamp.modified);
        let has_git_worked_since = now.folder.map(|folder| folder.modified) >= written_at;
        let is_unstaged = unstaged.before != unstaged.after;
        let unstaged_origin = if is_unstaged && may_be_written_by_git && has_git_worked_since {
            self.origin_of(&blob, since, &now).await?
        } else {
            UncommittedOrigin::Edit
        };
        let is_staged_restored = is_staged && self.is_in_a_commit(&entry.blob).await?;
        let staged_origin = if is_staged_restored {
            UncommittedOrigin::Restored
        } else {
            UncommittedOrigin::Edit
        };

        // `git restore FILE` leaves no trace but a new time in the index. So do `git add` and
        // `git commit`, which are a person's. So does `git status` after a person's edit, which can
        // be told apart only if the edit was made in place.
        let is_added = is_staged || moves.iter().any(|step| step.is_commit);
        let is_refreshed = entry.modified > since.index.map(|index| index.modified);
        let is_checked_out =
            is_refreshed && !is_added && (may_be_written_by_git || entry.modified != written_at);
        let is_reset = now.stash != since.stash
            || head_moves
                .iter()
                .any(|step| step.operation == Operation::Reset);

        let is_stashed = matches!(
            unstaged_origin,
            UncommittedOrigin::NewStash | UncommittedOrigin::OldStash
        );
        let has_brought_own = moves.iter().any(|step| !step.brought.is_empty());
        let may_be_from_elsewhere =
            is_added || has_brought_own || is_stashed || (is_unstaged && query.is_wary_of_edits);

        let written = if has_brought_own {
            self.diffs_written().await?
        } else {
            Vec::new()
        };
        let elsewhere = if may_be_from_elsewhere {
            self.diffs_elsewhere().await?
        } else {
            Vec::new()
        };
        let upstream = self.upstream.unwrap_or_default();
        let incoming = self.taken_from_upstream("HEAD", upstream).await?;

        Ok(Steps {
            moves,
            staged: Uncommitted {
                diff: staged,
                origin: staged_origin,
            },
            unstaged: Uncommitted {
                diff: unstaged,
                origin: unstaged_origin,
            },
            has_discarded: is_checked_out || is_reset || is_cut_short,
            is_squashing: self.repository.squashed_at().is_some(),
            written,
            elsewhere,
            incoming,
            on_main: Vec::new(),
        })
    }

    /// Where a version came from that git may have written.
    async fn origin_of(
        &self,
        blob: &Blob,
        since: &Checkpoint,
        now: &Checkpoint,
    ) -> Result<UncommittedOrigin> {
        let stored = self.blobs_named(blob.iter().cloned()).await?;
        let is_known_to_git = stored.iter().any(Option::is_some);
        if !is_known_to_git {
            return Ok(UncommittedOrigin::Edit);
        }
        if self.is_in_a_commit(blob).await? {
            return Ok(UncommittedOrigin::Restored);
        }
        // A stash that has been popped has no name left, but it shows in that `HEAD` has moved, or
        // that the stash's log has come and gone.
        let logs_changed = FileStamp::of(&self.repository.common_dir.join("logs/refs"))
            .map(|stamp| stamp.modified);
        let may_have_stashed =
            !now.has_same_logs(since) || logs_changed > since.folder.map(|folder| folder.modified);
        let has_dropped_older = now.stash_length() < since.stash_length();
        Ok(if may_have_stashed && !has_dropped_older {
            UncommittedOrigin::NewStash
        } else if since.has_stash() {
            UncommittedOrigin::OldStash
        } else {
            UncommittedOrigin::Restored
        })
    }

    /// The newest moves that changed the file, and whether older ones were left out.
    async fn moves(
        &mut self,
        head_moves: &[HeadMove],
        since: &Checkpoint,
    ) -> Result<(Vec<Move>, bool)> {
        let changes = self.moves_that_changed_file(head_moves).await?;
        let left_out = changes.len().saturating_sub(MAX_MOVES);
        let mut moves = Vec::new();
        for (index, blobs) in &changes[left_out..] {
            moves.push(
                self.describe_move(&head_moves[*index], blobs, since)
                    .await?,
            );
        }
        Ok((moves, left_out > 0))
    }

    /// Describes a move of `HEAD` that took the file from the first of `blobs` to the second.
    async fn describe_move(
        &mut self,
        head_move: &HeadMove,
        blobs: &[Blob; 2],
        since: &Checkpoint,
    ) -> Result<Move> {
        let HeadMove {
            from,
            to,
            operation,
        } = head_move;
        let is_commit = *operation == Operation::Commit;
        let pulled = if *operation == Operation::Merge {
            self.taken_from_upstream(from, to).await?
        } else {
            None
        };
        let diff = self.diff(blobs);
        // Without a checkpoint there is no earlier read whose edits could have been undone.
        let base = if is_commit || *operation == Operation::Revert || !since.has_reflog() {
            None
        } else {
            self.version_in_common(from, to).await?
        };
        let onward = base.map(|before| Diff {
            before,
            after: diff.after,
        });
        let brought = if is_commit {
            Vec::new()
        } else {
            self.brought_by(head_move).await?
        };
        Ok(Move {
            diff,
            is_commit,
            pulled,
            onward,
            brought,
        })
    }

    /// What the upstream's commits that `to` has, and `from` lacks, did to the file.
    async fn taken_from_upstream(&mut self, from: &str, to: &str) -> Result<Option<Diff>> {
        let Some(upstream) = self.upstream else {
            return Ok(None);
        };
        let Some(before) = self.version_in_common(from, upstream).await? else {
            return Ok(None);
        };
        let after = self.version_in_common(to, upstream).await?;
        Ok(after.map(|after| Diff { before, after }))
    }

    /// The version in the newest commit that both have. Returns `None` if they have none in common.
    async fn version_in_common(&mut self, one: &str, other: &str) -> Result<Option<VersionIndex>> {
        let merge_base = self.repository.git("merge-base").args([one, other]);
        match merge_base.text().await {
            Ok(base) => self.version_in(&base).await.map(Some),
            Err(Error::Failed { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether the file was written long after it was made, which git never does.
    fn is_edited_in_place(&self) -> bool {
        let age_when_written = || {
            let metadata = fs::metadata(self.repository.top.join(self.file)).ok()?;
            let created = metadata.created().ok()?;
            metadata.modified().ok()?.duration_since(created).ok()
        };
        age_when_written().is_some_and(|age| age > LONGEST_WRITE)
    }

    async fn version_in(&mut self, commit: &str) -> Result<VersionIndex> {
        let name = format!("{commit}:{}", self.file);
        let blob = self.blobs_named([name]).await?.pop().flatten();
        Ok(self.version(blob))
    }

    fn diff(&mut self, [before, after]: &[Blob; 2]) -> Diff {
        Diff {
            before: self.version(before.clone()),
            after: self.version(after.clone()),
        }
    }

    /// The index of this blob's version, which is added if it is new.
    fn version(&mut self, blob: Blob) -> VersionIndex {
        if let Some(version) = self.blobs.iter().position(|known| *known == blob) {
            return version;
        }
        self.blobs.push(blob);
        self.blobs.len() - 1
    }
}
