//! The one way to open a file of a run's folder. Its worker can put a link or a pipe in the place of any.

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

const CAUTIOUS: OFlags = OFlags::NOFOLLOW
    .union(OFlags::NONBLOCK)
    .union(OFlags::NOCTTY)
    .union(OFlags::CLOEXEC);
const NOT_REGULAR: io::ErrorKind = io::ErrorKind::InvalidInput;

impl Folder {
    pub(super) fn open_itself(&self) -> io::Result<File> {
        let folder = openat(
            CWD,
            self.path(),
            CAUTIOUS | OFlags::DIRECTORY,
            Mode::empty(),
        );
        folder
            .map(File::from)
            .map_err(|error| explained(".", error))
    }

    /// Opens a regular file, without waiting and without following a link in any part of its name.
    fn open_as(&self, name: &str, access: OFlags) -> io::Result<File> {
        let (path, mut folder) = (Path::new(inside(name)?), OwnedFd::from(self.open_itself()?));
        let explained = |error| explained(name, error);
        for part in path.parent().into_iter().flatten() {
            if access.contains(OFlags::CREATE) {
                // If it is still missing, opening it says so.
                let _ = mkdirat(&folder, part, Mode::from_raw_mode(0o777));
            }
            folder = openat(&folder, part, CAUTIOUS | OFlags::DIRECTORY, Mode::empty())
                .map_err(explained)?;
        }
        let file = openat(
            &folder,
            path.file_name().unwrap_or_default(),
            CAUTIOUS | access,
            Mode::from_raw_mode(0o666),
        );
        let file = File::from(file.map_err(explained)?);
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(explained(Errno::ISDIR))
        }
    }

    pub(super) fn open(&self, name: &str) -> io::Result<File> {
        self.open_as(name, OFlags::RDONLY)
    }

    /// Makes the file and its subfolders if they are missing.
    pub(super) fn open_to_append(&self, name: &str) -> io::Result<File> {
        self.open_as(name, OFlags::RDWR | OFlags::APPEND | OFlags::CREATE)
    }

    pub(super) fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let mut file = self.open_to_append(name)?;
        file.set_len(0)?;
        file.write_all(contents)
    }
}

fn explained(name: &str, error: Errno) -> io::Error {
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

pub(super) fn inside(name: &str) -> io::Result<&str> {
    match Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
    {
        true => Ok(name),
        false => Err(io::Error::other(format!(
            "the file name `{name}` leads out of the run's folder"
        ))),
    }
}
