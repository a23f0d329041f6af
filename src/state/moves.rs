//! Records a move of a workspace, and corrects the paths that were stored before it.

use std::{
    ffi::{OsStr, OsString},
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// A job's worktree is directly in the folder for them, and a review's copy one level further down.
const DEEPEST_WORKTREE: usize = 2;
const GIT_FILE_PREFIX: &[u8] = b"gitdir: ";

#[derive(Debug, Serialize, Deserialize)]
pub struct WorkspaceMove {
    from: OsString,
    /// Where the workspace is now, after any later moves too.
    pub(super) to: OsString,
    /// The numbers of the runs that were live, and will still report the old paths. It is `None`
    /// until the database has been corrected.
    pub live_runs: Option<Vec<i64>>,
}

impl WorkspaceMove {
    pub(super) fn new(from: &Path, to: &Path) -> Self {
        Self {
            from: from.into(),
            to: to.into(),
            live_runs: None,
        }
    }

    pub fn old_root(&self) -> &Path {
        Path::new(&self.from)
    }

    /// Where a path is now, if it has moved too: inside the workspace, or beside it under a parent
    /// that was renamed.
    pub fn new_path(&self, path: &Path) -> Option<PathBuf> {
        if !path.starts_with(self.old_root()) && path.exists() {
            return None;
        }
        let mut parents = self
            .old_root()
            .ancestors()
            .zip(Path::new(&self.to).ancestors());
        let moved = parents.find_map(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?)))?;
        // Collecting the components drops the trailing slash that joining an empty path leaves.
        moved.exists().then(|| moved.components().collect())
    }

    /// Joins each worktree in the state folder to its repository again, as `git worktree repair`
    /// would. That takes the two files that gitrepository-layout(5) describes, each of which names
    /// the other.
    pub(super) fn repair_worktrees(&self, state: &Path) -> io::Result<()> {
        let folders = walkdir::WalkDir::new(state.join("worktrees"))
            .min_depth(1)
            .max_depth(DEEPEST_WORKTREE);
        for folder in folders.into_iter().flatten() {
            let git_file = folder.path().join(".git");
            let Some(git_folder) = named_git_folder(&git_file).and_then(|old| self.new_path(&old))
            else {
                continue;
            };
            let write = |file: &Path, prefix: &[u8], path: &Path| {
                fs::write(file, [prefix, path.as_os_str().as_bytes(), b"\n"].concat())
            };
            write(&git_file, GIT_FILE_PREFIX, &git_folder)?;
            // This one changes only if the state folder has moved as well, and the workspace may be
            // read-only.
            let _ = write(&git_folder.join("gitdir"), b"", &git_file.canonicalize()?);
        }
        Ok(())
    }
}

/// The folder in a repository that a worktree's `.git` file points to.
fn named_git_folder(git_file: &Path) -> Option<PathBuf> {
    let text = fs::read(git_file).ok()?;
    let path = Path::new(OsStr::from_bytes(
        text.strip_prefix(GIT_FILE_PREFIX)?.trim_ascii_end(),
    ));
    // A submodule has such a file too.
    path.parent()?
        .ends_with("worktrees")
        .then(|| path.to_owned())
}
