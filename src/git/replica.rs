//! Reads a repository as it was at an earlier commit, and makes a scratch copy that stands there.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs,
    path::Path,
};

use super::{Error, Oid, Repository, Result, log::literal_pathspecs};

impl Repository {
    /// The commit that a name such as `HEAD~20` stands for.
    pub async fn commit_named(&self, name: &str) -> Result<Oid> {
        self.git("rev-parse --verify --end-of-options")
            .args([format!("{name}^{{commit}}")])
            .text()
            .await
    }

    /// The commits before `tip` that changed any of these files, newest first.
    pub async fn versions_of(&self, tip: &str, files: &[String]) -> Result<Vec<Oid>> {
        let commits = self
            .git("rev-list --first-parent")
            .args([tip, "--"])
            .args(literal_pathspecs(files));
        Ok(commits.text().await?.lines().map(String::from).collect())
    }

    /// The last commit before `tip` in which a file had another name, if it ever had one.
    pub async fn last_before_rename(&self, tip: &str, file: &str) -> Result<Option<Oid>> {
        let parents = self
            .git("log -1 --follow --diff-filter=R --no-patch --format=%P")
            .args([tip, "--"])
            .args(literal_pathspecs(&[file.into()]));
        let parents = parents.text().await?;
        Ok(parents.split_whitespace().next().map(String::from))
    }

    /// The texts of a commit's files that `is_wanted`, by path.
    pub async fn texts_at(
        &self,
        commit: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, String>> {
        let mut texts = BTreeMap::new();
        for path in self.regular_files(commit, &[]).await?.into_keys() {
            if is_wanted(&path)
                && let Some(text) = self.stored(commit, &path).await?
            {
                texts.insert(path, text);
            }
        }
        Ok(texts)
    }

    /// Makes a repository in `folder` whose main branch is at `commit`. It borrows our objects, and
    /// has no remote and no files checked out.
    ///
    /// The files that may not be shown here are ignored there, since it lacks the work tree that
    /// says so. So are those that are `hidden_since` that commit.
    pub async fn replica(
        &self,
        commit: &str,
        hidden_since: &BTreeSet<String>,
        folder: &Path,
    ) -> Result<Self> {
        self.git("clone --quiet --shared --no-checkout --no-tags --template= --origin=origin --")
            .args([OsStr::new("."), folder.as_os_str()])
            .bytes()
            .await?;
        let missing = || Error::Scratch(std::io::ErrorKind::NotFound.into());
        let replica = Self::around(folder, self.timeout).ok_or_else(missing)?;
        replica.git("remote remove origin").bytes().await?;
        let branch = "refs/heads/main";
        let move_branch = replica.git("update-ref").args([branch, commit]);
        move_branch.bytes().await?;
        let switch = replica.git("symbolic-ref HEAD").args([branch]);
        switch.bytes().await?;

        let showable = self.showable_files(commit, &[]).await?;
        let all = self.regular_files(commit, &[]).await?.into_keys();
        let hidden = all.filter(|path| !showable.contains_key(path) || hidden_since.contains(path));
        let patterns: String = hidden.map(|path| ignore_pattern(&path)).collect();
        let info = replica.git_dir.join("info");
        fs::create_dir_all(&info).map_err(Error::Scratch)?;
        fs::write(info.join("exclude"), patterns).map_err(Error::Scratch)?;
        Ok(replica)
    }
}

/// The line of an ignore file that matches this path.
fn ignore_pattern(path: &str) -> String {
    let mut pattern = String::from("/");
    for c in path.chars() {
        match c {
            '\\' | '*' | '?' | '[' | ' ' => pattern.extend(['\\', c]),
            '\n' | '\r' => pattern.push('?'),
            _ => pattern.push(c),
        }
    }
    pattern + "\n"
}
