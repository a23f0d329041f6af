//! Finds a repository, and tells what can be told from its files without starting git.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

/// The file or folder that git keeps for as long as each operation lasts.
pub(super) const OPERATIONS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
];

/// The operations that detach a work tree from its branch, by the file that names that branch.
const DETACHING_OPERATIONS: [(&str, &str); 3] = [
    ("rebase-merge/head-name", "rebase"),
    ("rebase-apply/head-name", "rebase"),
    ("BISECT_START", "bisect"),
];

/// A work tree. The paths of its files are given from its top, with `/`.
#[derive(Clone, Debug)]
pub struct Repository {
    pub top: PathBuf,
    /// The deadline of each call to git.
    pub(super) timeout: Duration,
    /// The folder of what belongs to this work tree alone, such as `HEAD`.
    pub(super) git_dir: PathBuf,
    /// The folder of what linked work trees share, such as branches.
    pub(super) common_dir: PathBuf,
}

impl Repository {
    /// The work tree that `folder` is in, if any.
    pub fn around(folder: &Path, timeout: Duration) -> Option<Self> {
        folder.canonicalize().ok()?.ancestors().find_map(|top| {
            let git_dir = git_dir_of(top)?;
            let to_common = fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
            let common_dir = git_dir.join(to_common.trim_end());
            let common_dir = common_dir.canonicalize().unwrap_or(common_dir);
            Some(Self {
                top: top.to_owned(),
                timeout,
                git_dir,
                common_dir,
            })
        })
    }

    /// What git calls a file, if it is in this work tree.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        let path = path.canonicalize().ok()?;
        let name = path.strip_prefix(&self.top).ok()?;
        name.to_str().map(String::from)
    }

    /// Like [`Self::name_of`], for a file that may be gone along with its folder.
    pub fn name_of_possibly_deleted(&self, path: &Path) -> Option<String> {
        let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
        let mut name = PathBuf::from(self.name_of(existing)?);
        name.extend(path.strip_prefix(existing).ok()?);
        name.to_str().map(String::from)
    }

    /// The operation that has been begun and not finished, such as "merge".
    pub fn under_way(&self) -> Option<&'static str> {
        OPERATIONS
            .iter()
            .find(|(marker, _)| self.git_dir.join(marker).exists())
            .map(|&(_, name)| name)
    }

    /// The operation in any of the repository's work trees that has left `branch` and will return
    /// to it. Git lists no work tree as being on the branch meanwhile.
    pub(super) fn under_way_on(&self, branch: &str) -> Option<&'static str> {
        let linked = fs::read_dir(self.common_dir.join("worktrees"));
        let linked = linked.into_iter().flatten().flatten();
        let mut git_dirs = vec![self.common_dir.clone()];
        git_dirs.extend(linked.map(|entry| entry.path()));
        let names_branch = |file: PathBuf| {
            let name = fs::read_to_string(file).unwrap_or_default();
            name.trim_end().trim_start_matches("refs/heads/") == branch
        };
        DETACHING_OPERATIONS
            .iter()
            .find(|(file, _)| git_dirs.iter().any(|dir| names_branch(dir.join(file))))
            .map(|&(_, name)| name)
    }
}

/// The git folder of the work tree whose top is `top`. In a linked work tree or a submodule, `.git`
/// is a file that names that folder.
fn git_dir_of(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    match fs::read_to_string(&dot_git) {
        Ok(link) => Some(top.join(link.strip_prefix("gitdir: ")?.trim_end())),
        Err(_) => dot_git.join("HEAD").exists().then_some(dot_git),
    }
}
