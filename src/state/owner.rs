//! A state folder's record of the workspace that it belongs to.

use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{FolderId, WorkspaceMove};

const FILE_NAME: &str = "workspace.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Owner {
    /// The workspace's path. It is not a `PathBuf`, which JSON can hold only if it is UTF-8.
    root: OsString,
    pub(super) folder: FolderId,
    /// The name of the workspace's mark, whether or not that file has been made yet.
    pub(super) mark: String,
    /// The workspace's moves, oldest first.
    pub moves: Vec<WorkspaceMove>,
}

impl Owner {
    pub(super) fn new(root: &Path, folder: FolderId) -> io::Result<Self> {
        let mark = format!("{:016x}", getrandom::u64().map_err(io::Error::other)?);
        Ok(Self {
            root: root.into(),
            folder,
            mark,
            moves: Vec::new(),
        })
    }

    pub fn read(state: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(state.join(FILE_NAME)).ok()?).ok()
    }

    pub fn write(&self, state: &Path) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(state)?;
        draft.write_all(&serde_json::to_vec(self)?)?;
        draft.as_file().sync_data()?;
        draft.persist(state.join(FILE_NAME))?;
        Ok(())
    }

    pub fn root(&self) -> &Path {
        Path::new(&self.root)
    }

    /// Where the workspace was before any move.
    pub fn first_root(&self) -> &Path {
        self.moves
            .first()
            .map_or(self.root(), WorkspaceMove::old_root)
    }

    /// Picks a new name for the mark, since the old mark has stayed behind in a folder that is no
    /// longer the workspace.
    pub(super) fn with_new_mark(self) -> io::Result<Self> {
        Ok(Self {
            mark: Self::new(self.root(), self.folder)?.mark,
            ..self
        })
    }

    /// Makes the `folder` at `root` the owner of `state`.
    pub(super) fn transfer(
        mut self,
        state: &Path,
        root: &Path,
        folder: FolderId,
    ) -> io::Result<()> {
        if self.root() == root && self.folder == folder {
            return Ok(());
        }
        if self.root() != root {
            let moved = WorkspaceMove::new(self.root(), root);
            moved.repair_worktrees(state)?;
            for earlier in &mut self.moves {
                earlier.to = root.into();
            }
            self.moves.push(moved);
        }
        self.root = root.into();
        self.folder = folder;
        self.write(state)
    }
}

/// Each state folder under `base` that has an owner.
pub(super) fn owners(base: &Path) -> impl Iterator<Item = (PathBuf, Owner)> {
    let entries = fs::read_dir(base).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), Owner::read(&entry.path())?)))
}
