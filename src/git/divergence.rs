//! Measures how far a work tree and an upstream have drifted apart.

use std::{collections::BTreeSet, path::Path};

use serde::{Deserialize, Serialize};

use super::{Repository, Result, Upstream};

/// Past this many commits, who made them no longer matters: every change counts as someone else's.
const MAX_COMMITS: usize = 2000;

/// Tells our files and commits from the rest.
pub struct Ours<'a> {
    pub dispatcher: &'a str,
    /// Whether a file, by its absolute path, is a task file, an archive or a decision.
    pub is_list: &'a (dyn Fn(&Path) -> bool + Sync),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    pub upstream: String,
    /// Commits that only the work tree has.
    pub ahead: usize,
    /// The list's files that others have changed upstream, and whose changes are not here yet.
    pub behind_on: Vec<String>,
}

impl Repository {
    /// Compares `head` with the upstream as it was last fetched.
    pub async fn gap(
        &self,
        head: &str,
        upstream: &Upstream,
        ours: &Ours<'_>,
    ) -> Result<Divergence> {
        let mut gap = Divergence {
            upstream: upstream.name().into(),
            ..Divergence::default()
        };
        let Some(tip) = upstream.tip.as_deref().filter(|&tip| tip != head) else {
            return Ok(gap);
        };
        gap.ahead = self.count(&[head], &[tip]).await?;
        gap.behind_on = self.behind_on(head, tip, ours).await?;
        Ok(gap)
    }

    /// The list's files that differ between two commits.
    pub(super) async fn differing_lists(
        &self,
        from: &str,
        to: &str,
        ours: &Ours<'_>,
    ) -> Result<Vec<String>> {
        let mut files = self.differing(from, to).await?;
        files.retain(|file| (ours.is_list)(&self.top.join(file)));
        Ok(files)
    }

    /// The list's files that others have changed on the way to `tip`, and whose changes `head`
    /// lacks.
    pub(super) async fn behind_on(
        &self,
        head: &str,
        tip: &str,
        ours: &Ours<'_>,
    ) -> Result<Vec<String>> {
        let mut files = self.differing_lists(head, tip, ours).await?;
        if files.is_empty() {
            return Ok(files);
        }
        let incoming = self.commits(&[tip], &[head], MAX_COMMITS).await?;
        // What this dispatcher pushed came from the files here, so they do not lack it.
        let by_others = incoming
            .iter()
            .filter(|commit| commit.dispatcher() != Some(ours.dispatcher));
        let changed: BTreeSet<_> = by_others.flat_map(|commit| &commit.files).collect();
        files.retain(|file| changed.contains(file) || incoming.len() == MAX_COMMITS);
        Ok(files)
    }
}
