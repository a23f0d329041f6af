//! Finds the upstreams that are fetched only because their commits are records.

use super::Commits;
use crate::git::{Repository, Upstream};

/// The upstream of a project's main branch, or of the workspace's where the list is not tracked.
pub struct CommitUpstream {
    /// What the store keeps its fetches under.
    pub key: String,
    /// As people say it: `origin/main of shop`.
    pub name: String,
    pub repository: Repository,
    pub upstream: Upstream,
}

impl Commits {
    /// The upstreams whose commits are records, besides the one that the list is shared through.
    pub fn commit_upstreams(&self) -> Vec<CommitUpstream> {
        let mut seen = Vec::new();
        let mut upstreams = Vec::new();
        for followed in &self.followed {
            let Some(summary) = &followed.known.summary else {
                continue;
            };
            let main = summary.branches.main.as_ref();
            let Some(upstream) = main.and_then(|main| main.upstream.as_ref()) else {
                continue;
            };
            // Several projects may be folders of one repository.
            let identity = (&followed.repository.top, upstream.name());
            let shares_the_list = !summary.gaps.is_empty();
            if !shares_the_list && !seen.contains(&identity) {
                let owner = followed
                    .folder
                    .project
                    .as_deref()
                    .unwrap_or("the workspace");
                upstreams.push(CommitUpstream {
                    key: followed.folder.key(),
                    name: format!("{} of {owner}", upstream.name()),
                    repository: followed.repository.clone(),
                    upstream: upstream.clone(),
                });
            }
            seen.push(identity);
        }
        upstreams
    }
}
