//! The mark is an empty file in the workspace, by which the workspace is recognised after a move to
//! another file system.
//!
//! A copy of the workspace carries the mark too. The state folder therefore keeps a hard link to
//! the mark, whose count of links says whether the original is still somewhere on the disk.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{FileId, Owner, owner::owners};
use crate::config::Paths;

/// The folder for marks in a workspace that is the top of a repository.
const IN_GIT_FOLDER: &str = ".git/autopilot-marks";
/// The folder for marks in any other workspace. It holds a `.gitignore` that hides all of it.
const IN_WORKSPACE: &str = ".autopilot-marks";
/// The name of the hard link in the state folder.
const LINK: &str = "mark";

/// The path of this mark in the workspace at `root`, if it is there.
pub(super) fn find(root: &Path, mark: &str) -> Option<PathBuf> {
    [IN_GIT_FOLDER, IN_WORKSPACE]
        .into_iter()
        .map(|folder| root.join(folder).join(mark))
        .find(|path| path.is_file())
}

/// Whether this is the very file that the state folder has a link to, and not a copy of it.
pub(super) fn is_original(state: &Path, mark_file: &Path) -> bool {
    FileId::at(mark_file).is_some_and(|id| FileId::at(&state.join(LINK)) == Some(id))
}

/// Whether the original is known to be in a workspace still.
pub(super) fn original_exists(state: &Path) -> bool {
    fs::metadata(state.join(LINK)).is_ok_and(|link| link.nlink() > 1)
}

/// Marks the workspace. One that can't be written to stays unmarked, and is still followed within
/// its file system.
pub fn leave_mark(paths: &Paths) {
    let Some(owner) = Owner::read(&paths.state) else {
        return;
    };
    let marked = match find(&paths.root, &owner.mark) {
        Some(file) => Ok(file),
        None => create(paths, &owner.mark),
    };
    match marked {
        Ok(file) => link(&paths.state, &file),
        Err(error) => tracing::debug!("cannot mark the workspace: {error}"),
    }
}

fn create(paths: &Paths, mark: &str) -> io::Result<PathBuf> {
    // A copy has brought its original's mark along.
    for (_, other) in owners(paths.state.parent().unwrap_or(&paths.state)) {
        if let Some(copied) = find(&paths.root, &other.mark) {
            fs::remove_file(copied)?;
        }
    }
    let has_git_folder = paths.root.join(".git/HEAD").is_file();
    let folder = paths.root.join(if has_git_folder {
        IN_GIT_FOLDER
    } else {
        IN_WORKSPACE
    });
    if let Err(error) = fs::create_dir(&folder)
        && error.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(error);
    }
    // A repository could bring links of these names, so nothing is written through one.
    if fs::symlink_metadata(&folder)?.is_symlink() {
        return Err(io::Error::other(format!("{} is a link", folder.display())));
    }
    if let Ok(mut ignore) = File::create_new(folder.join(".gitignore")) {
        io::Write::write_all(
            &mut ignore,
            b"# autopilot finds this workspace's state by these files after a move.\n*\n",
        )?;
    }
    File::create_new(folder.join(mark))?;
    Ok(folder.join(mark))
}

/// Makes the state folder's hard link lead to this mark.
pub(super) fn link(state: &Path, mark_file: &Path) {
    if !is_original(state, mark_file) {
        let _ = fs::remove_file(state.join(LINK));
        // This fails where the state is on another file system. Then only the old place can show
        // that there is a copy.
        let _ = fs::hard_link(mark_file, state.join(LINK));
    }
}
