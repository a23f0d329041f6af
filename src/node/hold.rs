//! Deletes the folders of old runs, except those that are still in use.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::{Folder, local::is_locked};
use crate::model::RunId;

/// Keeps a run's folder from being deleted, for as long as this value and its process live. It is
/// for a run that the store does not know.
#[derive(Debug)]
pub struct FolderHold {
    path: PathBuf,
    _lock: File,
}

impl FolderHold {
    pub fn new(runs: &Path, run: RunId) -> io::Result<Self> {
        fs::create_dir_all(runs)?;
        let path = hold_file(runs, run);
        let lock = File::create(&path)?;
        lock.lock()?;
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for FolderHold {
    fn drop(&mut self) {
        // A file that stays behind is deleted with its run's folder.
        let _ = fs::remove_file(&self.path);
    }
}

fn hold_file(runs: &Path, run: RunId) -> PathBuf {
    runs.join(format!("{run}.hold"))
}

/// Deletes the folders of the runs that are `unwanted`, unless they are held or still running. One
/// that can't be deleted is tried again next time.
pub fn remove_folders(runs: &Path, unwanted: impl Fn(RunId) -> bool) {
    for entry in fs::read_dir(runs).into_iter().flatten().flatten() {
        let Ok(run) = entry.file_name().to_string_lossy().parse::<RunId>() else {
            continue;
        };
        if unwanted(run) && !is_in_use(runs, run) {
            let _ = fs::remove_dir_all(entry.path());
            let _ = fs::remove_file(hold_file(runs, run));
        }
    }
}

fn is_in_use(runs: &Path, run: RunId) -> bool {
    is_locked(File::open(hold_file(runs, run))) || is_locked(Folder::of(runs, run).open_directory())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_stays_for_as_long_as_it_is_held() {
        let runs = tempfile::tempdir().unwrap();
        let runs = runs.path();
        let hold = FolderHold::new(runs, RunId(1)).unwrap();
        fs::create_dir(runs.join("r1")).unwrap();
        fs::create_dir(runs.join("r2")).unwrap();
        remove_folders(runs, |_| true);
        assert!(runs.join("r1").exists());
        assert!(!runs.join("r2").exists());

        drop(hold);
        remove_folders(runs, |_| true);
        assert_eq!(fs::read_dir(runs).unwrap().count(), 0);
    }
}
