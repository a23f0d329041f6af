//! Merges commits without a work tree, so that no checkout is touched.

use std::collections::BTreeMap;

use super::{Error, Oid, Repository, Result, log::literal_pathspecs, run::Call};
use crate::model::Point;

#[derive(Debug, PartialEq)]
pub enum MergedTree {
    Clean(Oid),
    /// These files conflict.
    Conflict(Vec<String>),
}

/// Whose name goes on the commits that we make.
#[derive(Clone, Copy, Debug)]
pub enum Committer {
    User,
    /// The user has told git no name.
    Autopilot,
}

impl Repository {
    /// The commit and the tree of each of these revisions that exists.
    pub async fn points(&self, revisions: &[String]) -> Result<BTreeMap<String, Point>> {
        let queries: String = revisions
            .iter()
            .map(|revision| format!("{revision}^{{commit}}\n{revision}^{{tree}}\n"))
            .collect();
        let call = self.git("cat-file --batch-check=%(objectname)");
        let answer = call.input(queries.as_bytes()).text().await?;
        let lines: Vec<_> = answer.lines().collect();
        let mut points = BTreeMap::new();
        for (revision, &[commit, tree]) in revisions.iter().zip(lines.as_chunks().0) {
            // Of a revision that does not exist, git prints the name and then `missing`.
            if !commit.contains(' ') && !tree.contains(' ') {
                let point = Point {
                    commit: commit.into(),
                    tree: tree.into(),
                };
                points.insert(revision.clone(), point);
            }
        }
        Ok(points)
    }

    /// Whether `commit` has `ancestor` in its history, or is that commit.
    pub async fn has_ancestor(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(commit == ancestor || self.count(&[ancestor], &[commit]).await? == 0)
    }

    pub async fn merge_trees(&self, ours: &str, theirs: &str) -> Result<MergedTree> {
        Ok(match self.merge_tree(&[ours, theirs]).await? {
            (tree, None) => MergedTree::Clean(tree),
            (_, Some(conflicts)) => MergedTree::Conflict(conflicts),
        })
    }

    /// The merged tree, and the files that conflict unless the merge is clean.
    async fn merge_tree(&self, arguments: &[&str]) -> Result<(Oid, Option<Vec<String>>)> {
        let call = self.git("merge-tree --write-tree --name-only --no-messages -z");
        let answer = match call.args(arguments).fields_even_if_no().await {
            Err(Error::Failed { said, .. }) if said.contains("usage:") => {
                return Err(Error::TooOld);
            }
            answer => answer?,
        };
        let (is_clean, mut fields) = answer;
        let tree = fields.remove(0);
        Ok((tree, (!is_clean).then_some(fields)))
    }

    /// Makes a commit with the work of both, which is only for reading and which no branch gets.
    /// Where they conflict it has both sides, between git's markers.
    ///
    /// Its dates are fixed, so the same two commits give the same merge. The author's date is the
    /// earliest possible, so that the markers never count as new lines.
    pub async fn merge_for_reading(&self, ours: &str, theirs: &str) -> Result<Oid> {
        let arguments = ["--allow-unrelated-histories", ours, theirs];
        let (tree, _) = self.merge_tree(&arguments).await?;
        let newest = self.git("log -1 --format=%ct").args([ours, theirs, "--"]);
        let newest = newest.text().await?;
        self.commit_call(&tree, &[ours, theirs], Committer::Autopilot)
            .env("GIT_AUTHOR_DATE", "@1 +0000")
            .env("GIT_COMMITTER_DATE", format!("@{newest} +0000"))
            .text()
            .await
    }

    /// Merges `theirs` as if `ours` had the commit `base` already, so that only what was changed
    /// since then is brought in.
    pub async fn merge_changes_since(
        &self,
        base: &str,
        ours: &Point,
        theirs: &str,
    ) -> Result<MergedTree> {
        let parents = [&ours.commit, base];
        let on_base = self
            .commit_tree(&ours.tree, &parents, "", Committer::Autopilot)
            .await?;
        self.merge_trees(&on_base, theirs).await
    }

    pub async fn committer(&self) -> Committer {
        match self.git("var GIT_COMMITTER_IDENT").bytes().await {
            Ok(_) => Committer::User,
            Err(_) => Committer::Autopilot,
        }
    }

    /// Makes a commit that no branch has yet. It is not signed, since that could wait for a person.
    pub async fn commit_tree(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
        committer: Committer,
    ) -> Result<Oid> {
        let call = self.commit_call(tree, parents, committer);
        call.input(message.as_bytes()).text().await
    }

    fn commit_call(&self, tree: &str, parents: &[&str], committer: Committer) -> Call<'_> {
        let mut call = self.git("commit-tree --no-gpg-sign").args([tree]);
        call = call.args(parents.iter().flat_map(|&parent| ["-p", parent]));
        if matches!(committer, Committer::Autopilot) {
            for role in ["AUTHOR", "COMMITTER"] {
                call = call.env(&format!("GIT_{role}_NAME"), "autopilot");
                call = call.env(&format!("GIT_{role}_EMAIL"), "autopilot@localhost");
            }
        }
        call
    }

    /// The commits on the first-parent line from `bottom` up to `top` that change one of the files.
    pub async fn commits_changing(
        &self,
        bottom: &str,
        top: &str,
        files: &[String],
    ) -> Result<Vec<Oid>> {
        let call = self.git("rev-list --first-parent");
        let call = call.args([top, "--not", bottom, "--"]);
        let listing = call.args(literal_pathspecs(files)).text().await?;
        Ok(listing.lines().map(String::from).collect())
    }

    /// Whether two trees differ in any of these files.
    pub async fn differs_in(&self, one: &str, other: &str, files: &[String]) -> Result<bool> {
        if files.is_empty() {
            return Ok(false);
        }
        let call = self.git("diff-tree -r --name-only --no-renames");
        let call = call.args([one, other, "--"]).args(literal_pathspecs(files));
        Ok(!call.bytes().await?.is_empty())
    }

    /// The patch from one commit to another. With `only_summary`, just the size of each file's.
    pub async fn diff(&self, from: &str, to: &str, only_summary: bool) -> Result<String> {
        let call = self.git("diff-tree -r --find-renames");
        // Names in Korean would otherwise be printed as octal escapes.
        let call = call.env("GIT_CONFIG_PARAMETERS", "'core.quotePath=false'");
        let format = if only_summary { "--stat" } else { "--patch" };
        let patch = call.args([format, from, to]).bytes().await?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }
}
