//! Collects a file's [`Provenance`] from the reflog, the index and the file's own times.

mod commits;

use std::{fs, ops::RangeInclusive, slice, time::Duration};

use chrono::DateTime;

use super::{
    Checkpoint, Error, LocalBranch, Oid, Provenance, Repository, Result,
    checkpoint::FileStamp,
    log::literally,
    own_commits::OwnCommits,
    provenance::{Diff, Move, Steps, Uncommitted, UncommittedOrigin, VersionIndex},
    reflog::{HeadMove, Operation},
};
use crate::model::Time;

/// Each version is read and parsed, so these bound the work. What lies further back is put down to git.
const MOST_MOVES: usize = 50;
const MOST_COMMITS_ELSEWHERE: usize = 20;
/// A stash holds what was written in a work tree, so it is nobody else's commit.
const ALL_BUT_THE_STASH: [&str; 4] = [
    "--ignore-missing",
    "--exclude=refs/stash",
    "--all",
    "FETCH_HEAD",
];
/// Git makes a file anew each time. One that was written this long after it was made was edited in place.
const LONGEST_WRITE: Duration = Duration::from_secs(1);

/// The name of a blob. Absent where there is no such file.
type Blob = Option<Oid>;

/// What the index says of a file.
#[derive(Default)]
struct IndexEntry {
    blob: Blob,
    /// The file's time when git last wrote it, or found it to be as the index has it.
    modified: Option<Time>,
}

/// What is wanted of a file's past.
#[derive(Clone, Default)]
pub struct TraceQuery {
    pub since: Checkpoint,
    pub main: Option<LocalBranch>,
    /// Other branches' versions are read even for what looks like a plain edit, which may lie on top of one of them.
    pub is_wary_of_edits: bool,
    /// When jobs worked in this work tree, so that a commit may not have been a person's.
    pub job_periods: Vec<RangeInclusive<Time>>,
}

struct Tracer<'a> {
    repository: &'a Repository,
    file: &'a String,
    upstream: Option<&'a str>,
    own: OwnCommits,
    /// One for each version.
    blobs: Vec<Blob>,
}

impl Repository {
    /// How `file` has come to be as it is. A version's text is absent where there was no such file.
    pub async fn trace(
        &self,
        file: &String,
        inquiry: &TraceQuery,
    ) -> Result<Provenance<Option<String>>> {
        let main = inquiry.main.as_ref();
        let upstream = main.and_then(|main| main.upstream.as_ref()?.tip.as_deref());
        let own = self.own_commits(&inquiry.job_periods).await?;
        let mut tracer = Tracer {
            repository: self,
            file,
            upstream,
            own,
            blobs: Vec::new(),
        };
        let text = fs::read(self.top.join(file)).ok();
        let mut steps = tracer.steps(inquiry, text.as_deref()).await?;
        for tip in main
            .map(|main| main.tip.as_str())
            .into_iter()
            .chain(upstream)
        {
            steps.on_main.push(tracer.version_in(tip).await?);
        }
        let mut versions = Vec::new();
        for (version, blob) in tracer.blobs.iter().enumerate() {
            let bytes = match blob {
                _ if version == steps.unstaged.diff.after => text.clone(),
                Some(blob) => tracer.read(blob).await?,
                None => None,
            };
            versions.push(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
        }
        Ok(Provenance { versions, steps })
    }
}

impl Tracer<'_> {
    async fn steps(&mut self, inquiry: &TraceQuery, text: Option<&[u8]>) -> Result<Steps> {
        let since = &inquiry.since;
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
        let may_be_gits = !self.is_edited_in_place();
        let written =
            FileStamp::of(&self.repository.top.join(self.file)).map(|stamp| stamp.modified);
        let has_git_worked_since = now.folder.map(|folder| folder.modified) >= written;
        let is_unstaged = unstaged.before != unstaged.after;
        let unstaged_source = if is_unstaged && may_be_gits && has_git_worked_since {
            self.source_of(&blob, since, &now).await?
        } else {
            UncommittedOrigin::Edit
        };
        let is_staged_restored = is_staged && self.is_in_a_commit(&entry.blob).await?;
        let staged_source = if is_staged_restored {
            UncommittedOrigin::Restored
        } else {
            UncommittedOrigin::Edit
        };

        // `git restore FILE` leaves no trace but a new time in the index. So do `git add` and `git commit`, which are a
        // person's, and `git status` after an edit by hand, which can be told only if that was made in place.
        let is_added = is_staged || moves.iter().any(|step| step.is_commit);
        let is_refreshed = entry.modified > since.index.map(|index| index.modified);
        let is_checked_out =
            is_refreshed && !is_added && (may_be_gits || entry.modified != written);
        let is_reset = now.stash != since.stash
            || head_moves.iter().any(|it| it.operation == Operation::Reset);

        let is_stashed = matches!(
            unstaged_source,
            UncommittedOrigin::NewStash | UncommittedOrigin::OldStash
        );
        let has_brought_own = moves.iter().any(|step| !step.brought.is_empty());
        let may_be_from_elsewhere =
            is_added || has_brought_own || is_stashed || (is_unstaged && inquiry.is_wary_of_edits);

        Ok(Steps {
            moves,
            staged: Uncommitted {
                diff: staged,
                source: staged_source,
            },
            unstaged: Uncommitted {
                diff: unstaged,
                source: unstaged_source,
            },
            has_discarded: is_checked_out || is_reset || is_cut_short,
            is_squashing: self.repository.own.join("SQUASH_MSG").exists(),
            written: if has_brought_own {
                self.diffs_written().await?
            } else {
                Vec::new()
            },
            elsewhere: if may_be_from_elsewhere {
                self.diffs_elsewhere().await?
            } else {
                Vec::new()
            },
            incoming: self
                .taken_from_upstream("HEAD", self.upstream.unwrap_or_default())
                .await?,
            on_main: Vec::new(),
        })
    }

    /// Where a version came from that git may have written.
    async fn source_of(
        &self,
        blob: &Blob,
        since: &Checkpoint,
        now: &Checkpoint,
    ) -> Result<UncommittedOrigin> {
        let is_known = self
            .blobs_named(blob.iter().cloned())
            .await?
            .iter()
            .any(Option::is_some);
        if !is_known {
            return Ok(UncommittedOrigin::Edit);
        }
        if self.is_in_a_commit(blob).await? {
            return Ok(UncommittedOrigin::Restored);
        }
        // A stash that has been popped has no name left. But HEAD has moved, or the stash's log has come and gone.
        let logs_changed =
            FileStamp::of(&self.repository.common.join("logs/refs")).map(|stamp| stamp.modified);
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

    /// Those that changed the file, and whether older ones were left out.
    async fn moves(
        &mut self,
        head_moves: &[HeadMove],
        since: &Checkpoint,
    ) -> Result<(Vec<Move>, bool)> {
        let changing = self.changing(head_moves).await?;
        let left_out = changing.len().saturating_sub(MOST_MOVES);
        let mut moves = Vec::new();
        for (place, blobs) in &changing[left_out..] {
            let head_move = &head_moves[*place];
            let pulled = match head_move.operation {
                Operation::Merge => {
                    self.taken_from_upstream(&head_move.from, &head_move.to)
                        .await?
                }
                _ => None,
            };
            let diff = self.diff(blobs);
            // With no checkpoint there is no earlier look whose edits could have been undone.
            let base = match head_move.operation {
                Operation::Commit | Operation::Revert => None,
                _ if !since.has_reflog() => None,
                _ => {
                    self.version_in_common(&head_move.from, &head_move.to)
                        .await?
                }
            };
            let onward = base.map(|before| Diff {
                before,
                after: diff.after,
            });
            let is_commit = head_move.operation == Operation::Commit;
            let brought = if is_commit {
                Vec::new()
            } else {
                self.brought_by(head_move).await?
            };
            moves.push(Move {
                diff,
                is_commit,
                pulled,
                onward,
                brought,
            });
        }
        Ok((moves, left_out > 0))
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

    /// The version in the newest commit that both have. Absent if they have none in common.
    async fn version_in_common(&mut self, one: &str, other: &str) -> Result<Option<VersionIndex>> {
        match self
            .repository
            .git("merge-base")
            .args([one, other])
            .text()
            .await
        {
            Ok(base) => self.version_in(&base).await.map(Some),
            Err(Error::Failed { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn is_in_a_commit(&self, blob: &Blob) -> Result<bool> {
        let Some(blob) = blob else { return Ok(false) };
        let log = self
            .repository
            .git("log -1 --format=%H --full-history")
            .args(ALL_BUT_THE_STASH);
        // A commit that HEAD has lately left, as by a reset, may be on no branch.
        let log = log.args(["ORIG_HEAD", &format!("--find-object={blob}"), "--"]);
        Ok(!log
            .args(literally(slice::from_ref(self.file)))
            .bytes()
            .await?
            .is_empty())
    }

    async fn index_entry(&self) -> Result<IndexEntry> {
        let listing = self.repository.git("ls-files --stage --debug --");
        let listing = listing
            .args(literally(slice::from_ref(self.file)))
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

    fn is_edited_in_place(&self) -> bool {
        let age_when_written = || {
            let metadata = fs::metadata(self.repository.top.join(self.file)).ok()?;
            metadata
                .modified()
                .ok()?
                .duration_since(metadata.created().ok()?)
                .ok()
        };
        age_when_written().is_some_and(|age| age > LONGEST_WRITE)
    }

    /// The blob that `git add` would make of this text.
    async fn hash(&self, text: Option<&[u8]>) -> Result<Blob> {
        let Some(text) = text else { return Ok(None) };
        self.repository
            .git("hash-object --stdin --path")
            .args([self.file])
            .input(text)
            .text()
            .await
            .map(Some)
    }

    async fn blobs_named(&self, names: impl IntoIterator<Item = String>) -> Result<Vec<Blob>> {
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

    /// As it would be in the work tree. Absent if a partial clone lacks it.
    async fn read(&self, blob: &str) -> Result<Option<Vec<u8>>> {
        let read = self
            .repository
            .git("cat-file --filters")
            .env("GIT_NO_LAZY_FETCH", "1");
        match read
            .args([&format!("--path={}", self.file), blob])
            .bytes()
            .await
        {
            Err(Error::Failed { .. }) if self.blobs_named([blob.to_owned()]).await? == [None] => {
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    async fn version_in(&mut self, commit: &str) -> Result<VersionIndex> {
        let blob = self
            .blobs_named([format!("{commit}:{}", self.file)])
            .await?
            .pop()
            .flatten();
        Ok(self.version(blob))
    }

    fn diff(&mut self, [before, after]: &[Blob; 2]) -> Diff {
        Diff {
            before: self.version(before.clone()),
            after: self.version(after.clone()),
        }
    }

    fn version(&mut self, blob: Blob) -> VersionIndex {
        if let Some(version) = self.blobs.iter().position(|known| *known == blob) {
            return version;
        }
        self.blobs.push(blob);
        self.blobs.len() - 1
    }
}
