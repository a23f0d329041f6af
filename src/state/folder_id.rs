//! Identifies files and folders regardless of their names.

use std::{
    fs::{self, File, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};

/// Identifies a file for as long as it exists or is held open, and until the machine restarts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(Self::from)
    }

    pub fn of(file: &File) -> Option<Self> {
        file.metadata().ok().map(Self::from)
    }
}

impl From<Metadata> for FileId {
    fn from(metadata: Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
        }
    }
}

/// Identifies a folder through renames and restarts. It leaves out the device, whose number may
/// change with a restart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FolderId {
    inode: u64,
    /// The time of creation, since 1970. A deleted folder's inode is soon given to another, and
    /// only this tells the two apart.
    created: Option<Duration>,
}

impl FolderId {
    pub fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        let created = metadata
            .created()
            .ok()
            .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Ok(Self {
            inode: metadata.ino(),
            created: created.filter(|created| !created.is_zero()),
        })
    }

    /// Whether no other folder can have had this id. Some file systems keep no time of creation.
    pub fn is_unique(self) -> bool {
        self.created.is_some()
    }

    pub fn is_at(self, path: &Path) -> bool {
        Self::of(path).is_ok_and(|found| found == self)
    }
}

/// Where an open folder is now. `None` if it has been deleted, as by a move to another file system.
pub fn current_path(folder: &File) -> Option<PathBuf> {
    reported_path(folder).filter(|path| FileId::at(path) == FileId::of(folder))
}

#[cfg(target_vendor = "apple")]
fn reported_path(folder: &File) -> Option<PathBuf> {
    use std::{ffi::OsString, os::unix::ffi::OsStringExt};

    let path = rustix::fs::getpath(folder).ok()?;
    Some(OsString::from_vec(path.into_bytes()).into())
}

#[cfg(not(target_vendor = "apple"))]
fn reported_path(folder: &File) -> Option<PathBuf> {
    use std::os::fd::AsRawFd;

    fs::read_link(format!("/proc/self/fd/{}", folder.as_raw_fd())).ok()
}
