//! Finds the files of a commit that have since become private or ignored, also under another name.

use std::collections::BTreeSet;

use super::{Repository, Result};
use crate::model::secrets::is_secret_file;

/// A file counts as renamed if this much of it is left. Git's own 50% misses a short file that gains
/// a few lines, and a wrong guess here only hides a file.
const RENAMES: [&str; 4] = ["-M20%", "--diff-filter=R", "--name-status", "-z"];

impl Repository {
    /// The paths of `commit` whose files may not be shown today, by what the work tree or the main
    /// `branch` says of them. With any `paths`, only those files and folders are looked at.
    pub async fn hidden_since(
        &self,
        commit: &str,
        branch: Option<&str>,
        paths: &[String],
    ) -> Result<BTreeSet<String>> {
        let branches = self.branches(branch).await?;
        let mut tips = BTreeSet::from_iter(branches.main_tips());
        tips.remove(commit);
        let head = branches.head.as_deref().filter(|&head| head != commit);
        let renames = self.renames_since(commit, head, &tips).await?;
        let new_names = || renames.iter().map(|(_, new)| new.clone());

        let mut paths = paths.to_vec();
        if !renames.is_empty() {
            // A file may have left these paths.
            paths.clear();
        }
        let mut hidden = BTreeSet::from_iter(self.ignored_files(commit, &paths).await?);
        hidden.extend(self.private_files(None, &paths).await?);
        for tip in tips {
            hidden.extend(self.private_files(Some(tip), &paths).await?);
        }
        hidden.extend(new_names().filter(|name| is_secret_file(name)));

        // A file may have been renamed several times.
        while let Some((old, _)) = renames
            .iter()
            .find(|(old, new)| hidden.contains(new) && !hidden.contains(old))
        {
            hidden.insert(old.clone());
        }
        Ok(hidden)
    }

    /// The old and the new name of each file that later commits or the work tree have renamed.
    async fn renames_since(
        &self,
        commit: &str,
        head: Option<&str>,
        tips: &BTreeSet<&str>,
    ) -> Result<Vec<(String, String)>> {
        let mut fields = Vec::new();
        for base in head.into_iter().chain([commit]) {
            let diff = self.git("diff-index").args(RENAMES).args([base, "--"]);
            fields.extend(diff.fields().await?);
        }
        let later: Vec<_> = tips.iter().copied().chain(head).collect();
        if !later.is_empty() {
            let log = self.git("log --format=").args(RENAMES).args(later);
            fields.extend(log.args(["--not", commit, "--"]).fields().await?);
        }
        // Each rename has three fields: its score and the two names.
        let renames = fields.chunks_exact(3);
        Ok(renames
            .map(|rename| (rename[1].clone(), rename[2].clone()))
            .collect())
    }
}
