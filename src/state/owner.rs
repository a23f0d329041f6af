//! A state folder's record of the workspace that it belongs to, and the rules by which that workspace is recognised.

use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{FileId, FolderId, WorkspaceMove, mark};
use crate::{model::identity::SeenTask, store::Store};

const FILE_NAME: &str = "workspace.json";
/// Each task is searched for in the whole text of its file, so a long list is taken in parts of this size.
const MOST_TASKS_SOUGHT: usize = 200;

#[derive(Debug, Serialize, Deserialize)]
pub struct Owner {
    /// Not a `PathBuf`, which JSON can hold only if it is UTF-8.
    root: OsString,
    pub(super) folder: FolderId,
    /// The name of its mark, whether or not it has been marked yet.
    pub(super) mark: String,
    /// Oldest first.
    pub moves: Vec<WorkspaceMove>,
}

/// Why a folder is taken for a state's owner. The surest reason comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kinship {
    /// The owner is where it was, and a mount or another letter case leads to it too.
    SecondPath,
    /// It is the same folder, perhaps renamed.
    SameFolder,
    /// It has the owner's mark, and the owner is gone.
    SameMark,
    /// It has replaced the owner at its path and carries on its list, as a fresh clone or a restored backup does.
    Successor,
    /// The list has been moved into it, out of the owner, which is still there.
    NewHomeOfList,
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

    /// How the `folder` at `root` is related to this owner of `state`. `None` for a copy or a stranger.
    pub(super) fn kinship(&self, state: &Path, root: &Path, folder: FolderId) -> Option<Kinship> {
        let is_at_same_path = self.root() == root;
        let mark_file = mark::find(root, &self.mark);
        let is_marked_in_old_place = !is_at_same_path
            && self.is_real_path()
            && mark::find(self.root(), &self.mark).is_some();
        if self.folder == folder {
            if !is_at_same_path && self.is_in_place() {
                // A snapshot of a file system has the same inodes on another device.
                return (FileId::at(self.root()) == FileId::at(root))
                    .then_some(Kinship::SecondPath);
            }
            if folder.is_unique() || is_at_same_path || mark_file.is_some() {
                return Some(Kinship::SameFolder);
            }
        }
        if self.is_in_place() && has_list_moved(state, self.root(), root) {
            return Some(Kinship::NewHomeOfList);
        }
        if is_marked_in_old_place {
            return None;
        }
        if mark_file
            .as_ref()
            .is_some_and(|file| mark::is_original(state, file))
        {
            return Some(Kinship::SameMark);
        }
        if (mark_file.is_none() && !is_at_same_path) || self.still_exists(state) {
            return None;
        }
        if mark_file.is_some() {
            return Some(Kinship::SameMark);
        }
        carries_on_list(state, root).then_some(Kinship::Successor)
    }

    /// False once a link stands in the place of the folder or of a parent, as people leave behind after a move.
    fn is_real_path(&self) -> bool {
        self.root()
            .canonicalize()
            .is_ok_and(|real| real == self.root())
    }

    fn is_in_place(&self) -> bool {
        self.is_real_path() && self.folder.is_at(self.root())
    }

    /// Whether the owner is known to be somewhere: by its mark, or in its old parent folder under any name.
    fn still_exists(&self, state: &Path) -> bool {
        let mut neighbours = self
            .root()
            .parent()
            .and_then(|parent| parent.read_dir().ok())
            .into_iter()
            .flatten()
            .flatten();
        mark::original_exists(state)
            || (self.folder.is_unique()
                && neighbours.any(|neighbour| self.folder.is_at(&neighbour.path())))
    }

    /// Disowns the mark, which has stayed behind in a folder that is no longer the workspace.
    pub(super) fn without_mark(self) -> io::Result<Self> {
        Ok(Self {
            mark: Self::new(self.root(), self.folder)?.mark,
            ..self
        })
    }

    /// Makes the `folder` at `root` the owner of `state`.
    pub(super) fn hand_over(
        mut self,
        state: &Path,
        root: &Path,
        folder: FolderId,
    ) -> io::Result<()> {
        if let Some(mark_file) = mark::find(root, &self.mark) {
            mark::link(state, &mark_file);
        }
        if self.root() == root && self.folder == folder {
            return Ok(());
        }
        if self.root() != root {
            let moved = WorkspaceMove::new(self.root(), root);
            moved.repair_worktrees(state)?;
            self.moves
                .iter_mut()
                .for_each(|earlier| earlier.to = root.into());
            self.moves.push(moved);
        }
        self.root = root.into();
        self.folder = folder;
        self.write(state)
    }
}

/// Whether the files at `root` hold any task that `state` last saw. In doubt they do, since that lifts no pause.
fn carries_on_list(state: &Path, root: &Path) -> bool {
    let Ok(tasks) = Store::open(state).and_then(|store| store.seen_tasks()) else {
        return true;
    };
    tasks.is_empty()
        || tasks
            .chunks(MOST_TASKS_SOUGHT)
            .any(|some| count_found(some, root) > 0)
}

/// Whether the task files that `state` last saw have all left `old_root`, and most of their tasks are at `root`.
fn has_list_moved(state: &Path, old_root: &Path, root: &Path) -> bool {
    let mut tasks = Store::open(state)
        .and_then(|store| store.seen_tasks())
        .unwrap_or_default();
    tasks.truncate(MOST_TASKS_SOUGHT);
    tasks
        .iter()
        .all(|task| !old_root.join(&*task.file).exists())
        && count_found(&tasks, root) * 2 > tasks.len()
}

/// How many of these tasks are in the files of the same names at `root`.
fn count_found(tasks: &[SeenTask], root: &Path) -> usize {
    let in_file = |tasks: &[SeenTask]| {
        let text = fs::read_to_string(root.join(&*tasks[0].file)).unwrap_or_default();
        tasks
            .iter()
            .filter(|task| !task.title.is_empty() && text.contains(&task.title))
            .count()
    };
    tasks
        .chunk_by(|one, next| one.file == next.file)
        .map(in_file)
        .sum()
}
