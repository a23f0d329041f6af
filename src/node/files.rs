//! Opens the files of a run's folder safely. A worker can put a link or a pipe in the place of any
//! of them, so they are never opened in another way.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::OwnedFd,
    path::{Component, Path},
};

use rustix::{
    fs::{CWD, Mode, OFlags, mkdirat, openat},
    io::Errno,
};

use super::Folder;

/// These keep an open from following a link, blocking on a pipe or taking over a terminal.
const SAFE_FLAGS: OFlags = OFlags::NOFOLLOW
    .union(OFlags::NONBLOCK)
    .union(OFlags::NOCTTY)
    .union(OFlags::CLOEXEC);
/// The kind of the error for a name that is there but is not a regular file.
const NOT_REGULAR: io::ErrorKind = io::ErrorKind::InvalidInput;

impl Folder {
    /// Opens the folder itself, which is what a run's lock is taken on.
    pub(super) fn open_directory(&self) -> io::Result<File> {
        let folder = openat(
            CWD,
            self.path(),
            SAFE_FLAGS | OFlags::DIRECTORY,
            Mode::empty(),
        );
        folder.map(File::from).map_err(|error| explain(".", error))
    }

    /// Opens a regular file, without waiting and without following a link in any part of its name.
    fn open_as(&self, name: &str, access: OFlags) -> io::Result<File> {
        let path = Path::new(checked_name(name)?);
        let mut folder = OwnedFd::from(self.open_directory()?);
        let explain = |error| explain(name, error);
        for part in path.parent().into_iter().flatten() {
            if access.contains(OFlags::CREATE) {
                // If the subfolder could not be made, opening it reports that.
                let _ = mkdirat(&folder, part, Mode::from_raw_mode(0o777));
            }
            folder = openat(&folder, part, SAFE_FLAGS | OFlags::DIRECTORY, Mode::empty())
                .map_err(explain)?;
        }
        let file = openat(
            &folder,
            path.file_name().unwrap_or_default(),
            SAFE_FLAGS | access,
            Mode::from_raw_mode(0o666),
        );
        let file = File::from(file.map_err(explain)?);
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(explain(Errno::ISDIR))
        }
    }

    pub(super) fn open(&self, name: &str) -> io::Result<File> {
        self.open_as(name, OFlags::RDONLY)
    }

    /// Opens a file for appending, and makes it and its subfolders if they are missing.
    pub(super) fn open_to_append(&self, name: &str) -> io::Result<File> {
        self.open_as(name, OFlags::RDWR | OFlags::APPEND | OFlags::CREATE)
    }

    pub(super) fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let mut file = self.open_to_append(name)?;
        file.set_len(0)?;
        file.write_all(contents)
    }
}

fn explain(name: &str, error: Errno) -> io::Error {
    match error {
        Errno::LOOP | Errno::NOTDIR | Errno::ISDIR | Errno::NXIO | Errno::OPNOTSUPP => {
            io::Error::new(NOT_REGULAR, format!("`{name}` is not a regular file"))
        }
        error => error.into(),
    }
}

/// Whether opening failed because no regular file has that name.
pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | NOT_REGULAR)
}

/// Returns the name if it stays inside the run's folder.
pub(super) fn checked_name(name: &str) -> io::Result<&str> {
    let mut parts = Path::new(name).components();
    if !parts.all(|part| matches!(part, Component::Normal(_))) {
        let message = format!("the file name `{name}` leads out of the run's folder");
        return Err(io::Error::other(message));
    }
    Ok(name)
}
