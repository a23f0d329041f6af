//! Recovery copies, and the record of the one edit that is under way.
//!
//! The record is a single file, so that it costs one flush: the old text, the new text and a line
//! of JSON. When the edit is over, it is renamed and cut down to the old text, which makes it the
//! recovery copy.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::edit::ByteEdit;
use crate::clock;

/// Each folder of copies keeps this many, or as many as fit in `MAX_BYTES`, and always the newest.
pub const MAX_COPIES: usize = 20;
const MAX_BYTES: u64 = 64 << 20;

/// The end of a file's name is enough to tell its copies from others, and all of it might not fit.
const MAX_NAME_CHARS: usize = 50;

/// Copies of files that could not be repaired are kept apart, so that everyday edits do not push
/// them out.
#[derive(Clone, Copy)]
pub enum CopyKind {
    /// The copy that every rewrite leaves.
    Routine,
    /// The copy of a file that a crash may have left half written.
    Torn,
}

/// The line of JSON that ends the record.
#[derive(Serialize, Deserialize)]
struct Trailer {
    /// The path is kept as bytes, since it need not be UTF-8.
    path: Vec<u8>,
    name: Arc<str>,
    old_length: usize,
}

/// An edit that was begun and not finished.
pub struct PendingEdit {
    pub path: PathBuf,
    pub name: Arc<str>,
    pub edit: ByteEdit,
}

pub struct Journal {
    pub folder: PathBuf,
}

impl Journal {
    fn record_path(&self) -> PathBuf {
        self.folder.join("pending")
    }

    /// Puts the edit on the disk, in place of any earlier record.
    pub fn begin(&self, PendingEdit { path, name, edit }: &PendingEdit) -> io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        let trailer = serde_json::to_vec(&Trailer {
            path: path.as_os_str().as_bytes().to_vec(),
            name: name.clone(),
            old_length: edit.old_text().len(),
        })?;
        let draft = self.folder.join("draft");
        let mut file = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&draft)?;
        for part in [edit.old_text(), edit.new_text(), b"\n", &trailer] {
            file.write_all(part)?;
        }
        file.sync_data()?;
        fs::rename(draft, self.record_path())?;
        File::open(&self.folder)?.sync_all()
    }

    /// Reads the record of an unfinished edit, if there is one.
    pub fn pending(&self) -> io::Result<Option<PendingEdit>> {
        let record = match fs::read(self.record_path()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            record => record?,
        };
        let damaged =
            || io::Error::other("the file `pending` in it is damaged; move that file away");
        let trailer_start = memchr::memrchr(b'\n', &record).ok_or_else(damaged)?;
        let (texts, trailer) = record.split_at(trailer_start);
        let Trailer {
            path,
            name,
            old_length,
        } = serde_json::from_slice(trailer).map_err(|_| damaged())?;
        let (old, new) = texts.split_at_checked(old_length).ok_or_else(damaged)?;
        let path = std::ffi::OsStr::from_bytes(&path).into();
        Ok(Some(PendingEdit {
            path,
            name,
            edit: ByteEdit::between(old.to_vec(), new.to_vec()),
        }))
    }

    /// Turns the record into a copy of the text from before the edit, and returns the copy's path.
    pub fn finish(&self, pending: &PendingEdit, kind: CopyKind) -> io::Result<PathBuf> {
        let folder = self.folder.join(match kind {
            CopyKind::Routine => "copies",
            CopyKind::Torn => "torn",
        });
        fs::create_dir_all(&folder)?;
        let copy = folder.join(copy_name(&pending.name));
        fs::rename(self.record_path(), &copy)?;
        File::options()
            .write(true)
            .open(&copy)?
            .set_len(pending.edit.old_text().len() as u64)?;
        prune(&folder, &copy)?;
        Ok(copy)
    }
}

/// Names a copy of `file` so that copies sort by the time at which they were made.
fn copy_name(file: &str) -> String {
    let excess = file.chars().count().saturating_sub(MAX_NAME_CHARS);
    let name: String = file.replace('/', "_").chars().skip(excess).collect();
    format!("{}-{name}", clock::now().format("%Y%m%dT%H%M%S%.6fZ"))
}

/// Removes the oldest copies that are over the limits.
fn prune(folder: &Path, newest: &Path) -> io::Result<()> {
    let mut copies = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    // The copy that was just made comes first even if the clock has been set back.
    copies.sort_by(|a, b| (b == newest, b).cmp(&(a == newest, a)));
    let mut bytes = 0;
    for (index, copy) in copies.iter().enumerate() {
        bytes += fs::metadata(copy)?.len();
        if index >= MAX_COPIES || (index > 0 && bytes > MAX_BYTES) {
            fs::remove_file(copy)?;
        }
    }
    Ok(())
}
