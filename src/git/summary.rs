//! Gathers all that a pass needs from a repository's history, in a form that can be kept until a
//! ref changes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Branches, Commit, Divergence, Ours, Repository, Result};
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
/// Git compares every file with every path that it is given, so beyond this it is given none.
const MOST_PATHSPECS: usize = 200;

/// What is wanted of a repository.
pub struct SummaryQuery<'a> {
    pub branch: Option<&'a str>,
    pub most_commits: usize,
    /// The repository counts only if it holds one of these files. With none, it always counts.
    pub required: &'a [String],
    /// Its upstream matters only if it holds one of these files or folders.
    pub shared: &'a [String],
    pub ours: Ours<'a>,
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
}

/// A commit on the main branch that changed something besides the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    pub short_id: String,
    pub at: Time,
    pub text: String,
    /// Whether the message holds `#private`, even if `text` was cut off before that.
    pub is_private: bool,
    /// Names the first few files that it changed, and counts the rest.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub changed_files: String,
}

impl Repository {
    /// Summarises the repository, and reads only what is newer than the `last` answer to the same
    /// query. Returns `None` if the repository holds none of the required files.
    pub async fn summary(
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
        let landed = self.landed(query, &branches.main_tips(), last).await?;
        let gaps = self.gaps(query, &branches).await?;
        let mut summary = RepoSummary {
            landed,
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

    /// The newest commits that `tips` reach and that count as evidence.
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
        // After history has been rewritten, what was read before may be gone.
        let is_continued = last.is_some() && matches!(self.count(&known, tips).await, Ok(0));
        let already_read = if is_continued { &known[..] } else { &[] };
        let commits = self
            .commits(tips, already_read, query.most_commits * SEARCH_DEPTH)
            .await?;
        let is_list = |file: &String| (query.ours.is_list)(&self.top.join(file));
        let is_evidence = |commit: &&Commit| {
            commit.dispatcher().is_none()
                && !commit.is_our_merge()
                && (commit.files.is_empty() || !commit.files.iter().all(is_list))
        };
        let commits: Vec<_> = commits.iter().filter(is_evidence).collect();
        let mut nameable = self.showable_among(&commits, tips).await;
        nameable.retain(|file| !is_list(file));
        let mut landed: Vec<_> = commits
            .iter()
            .map(|&commit| Landed {
                changed_files: name_files(&commit.files, &nameable),
                ..Landed::from(commit)
            })
            .collect();
        let mut limit = query.most_commits;
        if is_continued && let Some(last) = last {
            // However many have landed since the last read, any of them may have killed a task.
            limit = limit.max(landed.len());
            landed.extend_from_slice(&last.landed);
        }
        landed.truncate(limit);
        Ok(landed)
    }

    /// The files of these commits that may be shown at one of the `tips`. They are only a hint, so
    /// if git fails there are none.
    async fn showable_among(&self, commits: &[&Commit], tips: &[&str]) -> BTreeSet<String> {
        let changed: BTreeSet<_> = commits.iter().flat_map(|commit| &commit.files).collect();
        let paths: Vec<_> = match changed.len() {
            0 => return BTreeSet::new(),
            1..=MOST_PATHSPECS => changed.into_iter().cloned().collect(),
            _ => Vec::new(),
        };
        let mut showable = BTreeSet::new();
        for tip in BTreeSet::from_iter(tips) {
            let files = self.showable_files(tip, &paths).await;
            showable.extend(files.unwrap_or_default().into_keys());
        }
        showable
    }
}

/// Names the first few `files` that are `nameable`, and counts the rest.
fn name_files(files: &[String], nameable: &BTreeSet<String>) -> String {
    let named = files.iter().filter(|&file| nameable.contains(file));
    let named: Vec<_> = named
        .take(MOST_FILES)
        .map(|file| excerpt(file, 100))
        .collect();
    match files.len() - named.len() {
        rest if rest == 0 || named.is_empty() => named.join(", "),
        rest => format!("{} and {rest} more", named.join(", ")),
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
            changed_files: String::new(),
        }
    }
}
