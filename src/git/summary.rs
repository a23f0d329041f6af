//! All that a pass needs from a repository's history, in a form that can be kept until a ref changes.

use serde::{Deserialize, Serialize};

use super::{Branches, Commit, Divergence, Ours, Repository, Result};
use crate::model::{
    Time,
    secrets::redact,
    text::{composed, excerpt, has_private_tag},
};

/// The trailer of the commits that a dispatcher makes, which is followed by its name.
pub(super) const TRAILER: &str = "Autopilot-Dispatcher: ";

/// Commits that are no evidence do not count, but the search ends after this many times the number wanted.
const SEARCH_DEPTH: usize = 4;
const SHORT_ID: usize = 8;
const LONGEST_SUBJECT: usize = 200;
const LONGEST_BODY: usize = 4000;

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
    /// Newest first.
    pub landed: Vec<Landed>,
    /// One for each upstream that shares the list.
    pub gaps: Vec<Divergence>,
    /// The list's files that the main branch has changed, and that are not so in what is checked out.
    pub behind_main_on: Vec<String>,
    /// The list's files that differ from the main branch's, while another branch or commit is checked out.
    #[serde(default)]
    pub ahead_of_main_on: Vec<String>,
}

/// A commit on the main branch that changed something besides the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    pub short_id: String,
    pub at: Time,
    pub text: String,
    /// Its message holds `#private`, though the text may have been cut before that.
    pub is_private: bool,
}

impl Repository {
    /// Reads only what is newer than the `last` answer to the same query. Absent if the repository does not count.
    pub async fn summary(
        &self,
        query: &SummaryQuery<'_>,
        last: Option<&RepoSummary>,
    ) -> Result<Option<RepoSummary>> {
        let branches = self.branches(query.branch).await?;
        if last.is_some_and(|last| last.branches == branches) {
            return Ok(last.cloned());
        }
        let mut counts = query.required.is_empty();
        for commit in branches
            .head
            .iter()
            .chain(branches.main.as_ref().map(|main| &main.tip))
        {
            counts = counts || self.holds_any(commit, query.required).await?;
        }
        if !counts {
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

    async fn gaps(&self, query: &SummaryQuery<'_>, branches: &Branches) -> Result<Vec<Divergence>> {
        let (mut gaps, Some(head)) = (Vec::new(), &branches.head) else {
            return Ok(Vec::new());
        };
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
        // After history has been rewritten, what was read before may be gone.
        let last = match last {
            Some(last) if known == tips => return Ok(last.landed.clone()),
            Some(last) if matches!(self.count(&known, tips).await, Ok(0)) => Some(last),
            _ => None,
        };
        let known = if last.is_some() { &known[..] } else { &[] };
        let commits = self
            .commits(tips, known, query.most_commits * SEARCH_DEPTH)
            .await?;
        let is_evidence = |commit: &&Commit| {
            let is_list = |file: &String| (query.ours.is_list)(&self.top.join(file));
            commit.dispatcher().is_none()
                && (commit.files.is_empty() || !commit.files.iter().all(is_list))
        };
        let new: Vec<_> = commits
            .iter()
            .filter(is_evidence)
            .map(Landed::from)
            .collect();
        // However many have landed since the last reading, any of them may have killed a task.
        let most = if last.is_some() {
            query.most_commits.max(new.len())
        } else {
            query.most_commits
        };
        Ok(new
            .into_iter()
            .chain(last.into_iter().flat_map(|last| last.landed.clone()))
            .take(most)
            .collect())
    }
}

impl Commit {
    /// The dispatcher that made it, if one did.
    pub(super) fn dispatcher(&self) -> Option<&str> {
        self.message
            .lines()
            .find_map(|line| line.strip_prefix(TRAILER))
    }
}

impl From<&Commit> for Landed {
    fn from(commit: &Commit) -> Self {
        // A secret that is cut first would no longer be recognised.
        let message = redact(&commit.message);
        let (message, is_private) = (composed(&message), has_private_tag(&commit.message));
        let (subject, body) = message.split_once('\n').unwrap_or((&message, ""));
        let is_credit = |line: &str| {
            line.split_once(": ")
                .is_some_and(|(key, _)| key.to_lowercase().ends_with("-by"))
        };
        let body: Vec<_> = body.lines().filter(|line| !is_credit(line)).collect();
        let text = format!(
            "{}\n{}",
            excerpt(subject, LONGEST_SUBJECT),
            excerpt(&body.join(" "), LONGEST_BODY)
        );
        Self {
            short_id: commit.id.chars().take(SHORT_ID).collect(),
            at: commit.committed,
            text: text.trim().into(),
            is_private,
        }
    }
}
