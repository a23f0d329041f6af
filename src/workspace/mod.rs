//! Reads, watches and edits the user's files. It is synchronous and knows nothing of the store.

mod discover;
mod members;
mod pattern;
mod read;
mod stamp;
mod text;
mod watch;
mod write;

#[cfg(test)]
mod testing;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use members::Members;
pub use pattern::is_glob;
pub use read::{Contents, List, Reader};
pub use watch::Watcher;
pub use write::{Writer, Written};

use crate::{markdown::Syntax, model::Diagnostic};

/// Where the user's files are. Each entry is a path or a glob, absolute or relative to the root.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// The project's folder, as a canonical path.
    pub root: PathBuf,
    pub tasks: Vec<String>,
    pub archives: Vec<String>,
    /// Unlike the other entries, these may also be folders.
    pub decisions: Vec<String>,
    pub syntax: Syntax,
}

impl Layout {
    /// Splits an entry into its plain start and the glob that follows. An entry that is the name of
    /// an existing file, such as `[work] tasks.md`, is not treated as a glob.
    fn split<'a>(&self, entry: &'a str) -> (PathBuf, Option<&'a str>) {
        if self.root.join(entry).exists() {
            (entry.into(), None)
        } else {
            pattern::split(entry)
        }
    }

    /// The name by which messages and records refer to a file. It is relative to the root if the
    /// file is inside the root.
    fn name(&self, path: &Path) -> Arc<str> {
        path.strip_prefix(&self.root)
            .unwrap_or(path)
            .to_string_lossy()
            .into()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {}: {source}; {}", .path.display(), remedy(.source))]
    Write { path: PathBuf, source: io::Error },
    #[error("{} exists already and was left as it is", .0.display())]
    Exists(PathBuf),
    /// The file is in no state to be edited.
    #[error(transparent)]
    Refused(#[from] Diagnostic),
    #[error(
        "an edit does not fit {}, so nothing was written; please report this as a bug",
        .0.display()
    )]
    BadEdit(PathBuf),
    #[error(
        "cannot watch for changes to files: {0}; on Linux, raise the fs.inotify limits with sysctl"
    )]
    Watch(#[from] notify::Error),
}

impl Error {
    /// Makes a function for `map_err` that names the file which could not be written.
    fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Write {
            path: path.to_owned(),
            source,
        }
    }
}

/// What the user can do about an I/O error.
fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "free some space on that disk",
        io::ErrorKind::FileTooLarge => "split it into smaller files",
        _ => "check that the path is right and that you have permission",
    }
}
