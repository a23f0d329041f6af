//! Decides whether a folder is the workspace that a state folder belongs to.

use std::{fs, path::Path};

use super::{FileId, FolderId, Owner, mark};
use crate::{model::identity::SeenTask, store::Store};

/// Each task is searched for in the whole text of its file, so a long list is taken in parts of
/// this size.
const TASKS_PER_SEARCH: usize = 200;

/// Why a folder is taken to be the owner of a state folder. The surest reason comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    /// The owner is where it was, and a mount or another letter case leads to it too.
    SecondPath,
    /// It is the same folder, perhaps renamed.
    SameFolder,
    /// It has the owner's mark, and the owner is gone.
    SameMark,
    /// It has replaced the owner at its path and carries on its list, as a fresh clone or a
    /// restored backup does.
    Successor,
    /// The list has been moved into it, out of the owner, which is still there.
    NewHomeOfList,
}

impl Owner {
    /// How the `folder` at `root` is related to this owner of `state`. Returns `None` for a copy or
    /// an unrelated folder.
    pub(super) fn relation(&self, state: &Path, root: &Path, folder: FolderId) -> Option<Relation> {
        let is_at_same_path = self.root() == root;
        let mark_file = mark::find(root, &self.mark);
        let is_marked_in_old_place = !is_at_same_path
            && self.is_real_path()
            && mark::find(self.root(), &self.mark).is_some();
        if self.folder == folder {
            if !is_at_same_path && self.is_in_place() {
                // A snapshot of a file system has the same inodes on another device.
                return (FileId::at(self.root()) == FileId::at(root))
                    .then_some(Relation::SecondPath);
            }
            if folder.is_unique() || is_at_same_path || mark_file.is_some() {
                return Some(Relation::SameFolder);
            }
        }
        if self.is_in_place() && has_list_moved(state, self.root(), root) {
            return Some(Relation::NewHomeOfList);
        }
        if is_marked_in_old_place {
            return None;
        }
        if mark_file
            .as_ref()
            .is_some_and(|file| mark::is_original(state, file))
        {
            return Some(Relation::SameMark);
        }
        if (mark_file.is_none() && !is_at_same_path) || self.still_exists(state) {
            return None;
        }
        if mark_file.is_some() {
            return Some(Relation::SameMark);
        }
        carries_on_list(state, root).then_some(Relation::Successor)
    }

    /// Whether no symbolic link stands in the place of the folder or of a parent. People often
    /// leave one behind after a move.
    fn is_real_path(&self) -> bool {
        self.root()
            .canonicalize()
            .is_ok_and(|real| real == self.root())
    }

    /// Whether the owner is still where it was recorded.
    fn is_in_place(&self) -> bool {
        self.is_real_path() && self.folder.is_at(self.root())
    }

    /// Whether the owner is known to be somewhere: by its mark, or in its old parent folder under
    /// any name.
    fn still_exists(&self, state: &Path) -> bool {
        mark::original_exists(state) || (self.folder.is_unique() && self.is_in_old_parent())
    }

    fn is_in_old_parent(&self) -> bool {
        let Some(Ok(entries)) = self.root().parent().map(Path::read_dir) else {
            return false;
        };
        entries
            .flatten()
            .any(|entry| self.folder.is_at(&entry.path()))
    }
}

/// Whether the files at `root` hold any task that `state` last saw. In doubt the answer is yes,
/// because fresh state would forget a pause that the user has set.
fn carries_on_list(state: &Path, root: &Path) -> bool {
    let Ok(tasks) = Store::open(state).and_then(|store| store.seen_tasks()) else {
        return true;
    };
    tasks.is_empty()
        || tasks
            .chunks(TASKS_PER_SEARCH)
            .any(|part| count_found(part, root) > 0)
}

/// Whether the task files that `state` last saw have all left `old_root`, and most of their tasks
/// are at `root`.
fn has_list_moved(state: &Path, old_root: &Path, root: &Path) -> bool {
    let mut tasks = Store::open(state)
        .and_then(|store| store.seen_tasks())
        .unwrap_or_default();
    tasks.truncate(TASKS_PER_SEARCH);
    let have_files_left = tasks
        .iter()
        .all(|task| !old_root.join(&*task.file).exists());
    have_files_left && count_found(&tasks, root) * 2 > tasks.len()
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
