//! Finds the state folder of a workspace, wherever the workspace has been moved. It never knows
//! what the state means.
//!
//! A state folder keeps the name that it was first given, so that live runs and worktrees stay
//! where they are. Its [`Owner`] record says whose it is. A copy of a workspace is another
//! workspace, and gets a state folder of its own.

mod folder_id;
mod mark;
mod moves;
mod owner;
mod relation;
#[cfg(test)]
mod tests;

use std::{
    fs::{DirBuilder, File, TryLockError},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use self::{folder_id::FolderId, owner::owners, relation::Relation};
pub use self::{
    folder_id::{FileId, current_path},
    mark::leave_mark,
    moves::WorkspaceMove,
    owner::Owner,
};
use crate::{config::Paths, store};

const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// Replaces the state folder that the workspace's path suggests with the one that belongs to the
/// workspace, and makes that folder if there is none.
pub fn locate(paths: Paths) -> store::Result<Paths> {
    let path = paths.state.clone();
    find_or_create(paths).map_err(|source| store::Error::Folder { path, source })
}

fn find_or_create(paths: Paths) -> io::Result<Paths> {
    let folder = FolderId::of(&paths.root)?;
    if Owner::read(&paths.state)
        .is_some_and(|owner| owner.root() == paths.root && owner.folder == folder)
    {
        return Ok(paths);
    }
    let base = paths.state.parent().unwrap_or(&paths.state);
    create_private_folder(base)?;
    // Two commands that meet a new workspace at once must agree on its state, so they take turns.
    // Failing to get the lock is no reason to stop.
    let lock = File::open(base)?;
    let _ = lock_with_retry(&lock);

    let related = owners(base).filter_map(|(state, owner)| {
        let relation = owner.relation(&state, &paths.root, folder)?;
        Some((relation, state, owner))
    });
    match related.min_by_key(|(relation, ..)| *relation) {
        Some((Relation::SecondPath, state, owner)) => Ok(Paths {
            state,
            ..paths.moved_to(owner.root())
        }),
        Some((relation, state, owner)) => {
            let owner = if relation == Relation::NewHomeOfList {
                owner.with_new_mark()?
            } else {
                owner
            };
            if let Some(mark_file) = mark::find(&paths.root, &owner.mark) {
                mark::link(&state, &mark_file);
            }
            owner.transfer(&state, &paths.root, folder)?;
            Ok(Paths { state, ..paths })
        }
        None => {
            let earlier = paths.state_of_first_release();
            let state = if earlier.is_dir() && Owner::read(&earlier).is_none() {
                earlier
            } else {
                unowned_folder(&paths.state)
            };
            create_private_folder(&state)?;
            Owner::new(&paths.root, folder)?.write(&state)?;
            Ok(Paths { state, ..paths })
        }
    }
}

/// The suggested folder if it has no owner, or else a numbered one. State with no record of its
/// owner belongs to the workspace whose path suggests it.
fn unowned_folder(suggested: &Path) -> PathBuf {
    let mut state = suggested.to_owned();
    let mut number = 1;
    while Owner::read(&state).is_some() {
        number += 1;
        let mut name = suggested.as_os_str().to_owned();
        name.push(format!("-{number}"));
        state = name.into();
    }
    state
}

fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Takes a lock, and waits a moment if it is held. A process that is killed while it starts a
/// program leaves its locks with that child for a short time.
pub fn lock_with_retry(file: &File) -> Result<(), TryLockError> {
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_TIMEOUT => {
                std::thread::sleep(LOCK_TIMEOUT / 200);
            }
            result => return result,
        }
    }
}
