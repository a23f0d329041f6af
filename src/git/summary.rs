//! Gathers all that a pass needs from a repository's history, in a form that can be kept until a
//! ref or a named file changes.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Branches, Commit, Divergence, NamedFiles, Ours, Repository, Result};
use crate::model::{
    Time,
    secrets::redact,
    text::{composed, excerpt, has_private_tag},
};

/// Commits that are not evidence are skipped, so the search reads up to this many times the number
/// of commits that is wanted.
const SEARCH_DEPTH: usize = 4;
const SHORT_ID_LENGTH: usize = 8;
const MAX_SUBJECT_CHARS: usize = 200;
const MAX_BODY_CHARS: usize = 4000;
/// How many of a commit's files are named.
const MOST_FILES: usize = 5;

/// What is wanted of a repository.
pub struct SummaryQuery<'a> {
    pub branch: Option<&'a str>,
    pub most_commits: usize,
    /// The repository counts only if it holds one of these files. With none, it always counts.
    pub required: &'a [String],
    /// Its upstream matters only if it holds one of these files or folders.
    pub shared: &'a [String],
    pub ours: Ours<'a>,
    /// The paths of the config, which is never named.
    pub config_files: &'a [PathBuf],
    /// The commits of earlier summaries that the caller may still use as records.
    pub kept: &'a [Landed],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RepoSummary {
    pub branches: Branches,
    /// The commits that count as evidence, newest first.
    pub landed: Vec<Landed>,
    /// One for each upstream that shares the list.
    pub gaps: Vec<Divergence>,
    /// The list's files that the main branch has changed, and whose changes the checked-out commit
    /// lacks.
    pub behind_main_on: Vec<String>,
    /// The list's files that differ from the main branch's, while another branch or commit is
    /// checked out.
    #[serde(default)]
    pub ahead_of_main_on: Vec<String>,
    /// The short ids of the caller's kept commits that are no longer on the main branch.
    #[serde(default)]
    pub removed: BTreeSet<String>,
    /// The files of the landed and the kept commits.
    #[serde(default)]
    pub named_files: NamedFiles,
}

/// A commit on the main branch that changed something besides the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    pub short_id: String,
    pub at: Time,
    pub text: String,
    /// Whether the message holds `#private`, even if `text` was cut off before that.
    pub is_private: bool,
    /// The first few files that it changed, of those that could be shown when it was read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// How many files it changed in all.
    #[serde(default)]
    pub file_count: usize,
}

impl Repository {
    /// Summarises the repository, and reads only what is newer than the `last` answer to the same
    /// query. Returns `None` if the repository holds none of the required files.
    pub async fn summary(
        &self,
        query: &SummaryQuery<'_>,
        last: Option<&RepoSummary>,
    ) -> Result<Option<RepoSummary>> {
        let Some(mut summary) = self.history(query, last).await? else {
            return Ok(None);
        };
        let tips = summary.branches.main_tips();
        let commits = summary.landed.iter().chain(query.kept);
        let names = commits.flat_map(|commit| commit.files.clone()).collect();
        let last = last.map(|last| (&last.named_files, &last.branches));
        summary.named_files = self.named_files(names, &tips, last).await;
        Ok(Some(summary))
    }

    /// The part of a summary that changes only when a ref does.
    async fn history(
        &self,
        query: &SummaryQuery<'_>,
        last: Option<&RepoSummary>,
    ) -> Result<Option<RepoSummary>> {
        let branches = self.branches(query.branch).await?;
        if last.is_some_and(|last| last.branches == branches) {
            return Ok(last.cloned());
        }
        if !self.holds_required_file(query, &branches).await? {
            return Ok(None);
        }
        let tips = branches.main_tips();
        // After history has been rewritten, what was read before may be gone.
        let continued = match last {
            Some(last) if self.has_only_gained_commits(last, &tips).await => Some(last),
            _ => None,
        };
        let landed = self.landed(query, &tips, continued).await?;
        let mut removed = BTreeSet::new();
        if continued.is_none_or(|last| !last.removed.is_empty()) {
            removed = self.unreachable(query.kept, &landed, &tips).await?;
        }
        let gaps = self.gaps(query, &branches).await?;
        let mut summary = RepoSummary {
            landed,
            removed,
            gaps,
            ..RepoSummary::default()
        };
        if let Some((head, main)) = branches.head.as_ref().zip(branches.main.as_ref())
            && *head != main.tip
            && !query.shared.is_empty()
        {
            summary.behind_main_on = self.behind_on(head, &main.tip, &query.ours).await?;
            summary.ahead_of_main_on = self.differing_lists(head, &main.tip, &query.ours).await?;
        }
        Ok(Some(RepoSummary {
            branches,
            ..summary
        }))
    }

    /// Whether the `tips` reach every commit that the main branch had in the `last` summary.
    async fn has_only_gained_commits(&self, last: &RepoSummary, tips: &[&str]) -> bool {
        let known = last.branches.main_tips();
        known == tips || matches!(self.count(&known, tips).await, Ok(0))
    }

    /// The short ids of the `kept` commits that the `tips` do not reach. They do reach the `landed`.
    async fn unreachable(
        &self,
        kept: &[Landed],
        landed: &[Landed],
        tips: &[&str],
    ) -> Result<BTreeSet<String>> {
        let mut ids: BTreeSet<_> = kept.iter().map(|commit| commit.short_id.clone()).collect();
        for commit in landed {
            ids.remove(&commit.short_id);
        }
        if ids.is_empty() || tips.is_empty() {
            return Ok(ids);
        }
        // Git can't be asked by short id, since that may be ambiguous or name a deleted object.
        let all = self.git("rev-list").args(tips).args(["--"]).text().await?;
        for short_id in all.lines().filter_map(|id| id.get(..SHORT_ID_LENGTH)) {
            ids.remove(short_id);
        }
        Ok(ids)
    }

    /// Whether the checked-out commit or the main branch holds a required file, if any is required.
    async fn holds_required_file(
        &self,
        query: &SummaryQuery<'_>,
        branches: &Branches,
    ) -> Result<bool> {
        if query.required.is_empty() {
            return Ok(true);
        }
        let main_tip = branches.main.as_ref().map(|main| &main.tip);
        for commit in branches.head.iter().chain(main_tip) {
            if self.holds_any(commit, query.required).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Compares the work tree with each upstream that shares the list.
    async fn gaps(&self, query: &SummaryQuery<'_>, branches: &Branches) -> Result<Vec<Divergence>> {
        let Some(head) = &branches.head else {
            return Ok(Vec::new());
        };
        let mut gaps = Vec::new();
        for upstream in branches.upstreams() {
            let newest = upstream.tip.as_ref().unwrap_or(head);
            if self.holds_any(head, query.shared).await?
                || self.holds_any(newest, query.shared).await?
            {
                gaps.push(self.gap(head, upstream, &query.ours).await?);
            }
        }
        Ok(gaps)
    }

    /// The newest commits that `tips` reach and that count as evidence. They reach all the commits
    /// of the `last` summary, which are not read again.
    async fn landed(
        &self,
        query: &SummaryQuery<'_>,
        tips: &[&str],
        last: Option<&RepoSummary>,
    ) -> Result<Vec<Landed>> {
        if tips.is_empty() || query.most_commits == 0 {
            return Ok(Vec::new());
        }
        let known = last
            .map(|last| last.branches.main_tips())
            .unwrap_or_default();
        if let Some(last) = last
            && known == tips
        {
            return Ok(last.landed.clone());
        }
        let commits = self
            .commits(tips, &known, query.most_commits * SEARCH_DEPTH)
            .await?;
        let is_list = |file: &String| (query.ours.is_list)(&self.top.join(file));
        let is_evidence = |commit: &&Commit| {
            commit.dispatcher().is_none()
                && !commit.is_our_merge()
                && (commit.files.is_empty() || !commit.files.iter().all(is_list))
        };
        let commits: Vec<_> = commits.iter().filter(is_evidence).collect();
        let changed = commits.iter().flat_map(|commit| commit.files.clone());
        let mut nameable = self.showable_among(changed.collect(), tips).await;
        nameable
            .retain(|file| !is_list(file) && !query.config_files.contains(&self.top.join(file)));
        let mut landed = Vec::new();
        for commit in commits {
            let files = commit.files.iter().filter(|&file| nameable.contains(file));
            landed.push(Landed {
                files: files.take(MOST_FILES).cloned().collect(),
                ..Landed::from(commit)
            });
        }
        let mut limit = query.most_commits;
        if let Some(last) = last {
            // However many have landed since the last read, any of them may have killed a task.
            limit = limit.max(landed.len());
            landed.extend_from_slice(&last.landed);
        }
        landed.truncate(limit);
        Ok(landed)
    }
}

impl From<&Commit> for Landed {
    fn from(commit: &Commit) -> Self {
        // Secrets are redacted before the text is cut, since half of one would not be recognised.
        let message = redact(&commit.message);
        let message = composed(&message);
        let (subject, body) = message.split_once('\n').unwrap_or((&message, ""));
        // Trailers such as `Signed-off-by` say nothing about the change.
        let is_credit = |line: &str| {
            line.split_once(": ")
                .is_some_and(|(key, _)| key.to_lowercase().ends_with("-by"))
        };
        let body: Vec<_> = body.lines().filter(|line| !is_credit(line)).collect();
        let text = format!(
            "{}\n{}",
            excerpt(subject, MAX_SUBJECT_CHARS),
            excerpt(&body.join(" "), MAX_BODY_CHARS)
        );
        Self {
            short_id: commit.id.chars().take(SHORT_ID_LENGTH).collect(),
            at: commit.committed,
            text: text.trim().into(),
            is_private: has_private_tag(&commit.message),
            files: Vec::new(),
            file_count: commit.files.len(),
        }
    }
}
