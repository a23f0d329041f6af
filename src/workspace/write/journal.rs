//! Recovery copies, and the record of the one edit that is under way.
//!
//! The record is a single file, so that it costs one flush: the old text, the new text and a line of JSON. When the
//! edit is over, it is renamed and cut down to the old text, which makes it the recovery copy.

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

use super::edit::Edit;
use crate::clock;

/// Each shelf keeps this many copies, or as many as fit in `MOST_BYTES`, and always the newest.
pub const MOST_COPIES: usize = 20;
const MOST_BYTES: u64 = 64 << 20;

/// Copies of files that could not be repaired are kept apart, so that everyday edits do not push them out.
#[derive(Clone, Copy)]
pub enum Shelf {
    Routine,
    Torn,
}

#[derive(Serialize, Deserialize)]
struct Trailer {
    /// Bytes, since a path need not be UTF-8.
    path: Vec<u8>,
    name: Arc<str>,
    old_length: usize,
}

/// An edit that was begun and not finished.
pub struct Pending {
    pub path: PathBuf,
    pub name: Arc<str>,
    pub edit: Edit,
}

pub struct Journal {
    pub folder: PathBuf,
}

impl Journal {
    fn record(&self) -> PathBuf {
        self.folder.join("pending")
    }

    /// Puts the edit on the disk, in place of any earlier record.
    pub fn begin(&self, Pending { path, name, edit }: &Pending) -> io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        let (path, old_length) = (path.as_os_str().as_bytes().to_vec(), edit.old_text().len());
        let trailer = serde_json::to_vec(&Trailer {
            path,
            name: name.clone(),
            old_length,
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
        fs::rename(draft, self.record())?;
        File::open(&self.folder)?.sync_all()
    }

    pub fn pending(&self) -> io::Result<Option<Pending>> {
        let record = match fs::read(self.record()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            record => record?,
        };
        let damaged =
            || io::Error::other("the file `pending` in it is damaged; move that file away");
        let (texts, trailer) =
            record.split_at(memchr::memrchr(b'\n', &record).ok_or_else(damaged)?);
        let Trailer {
            path,
            name,
            old_length,
        } = serde_json::from_slice(trailer).map_err(|_| damaged())?;
        let (old, new) = texts.split_at_checked(old_length).ok_or_else(damaged)?;
        let path = std::ffi::OsStr::from_bytes(&path).into();
        Ok(Some(Pending {
            path,
            name,
            edit: Edit::between(old.to_vec(), new.to_vec()),
        }))
    }

    /// Ends the record, and says where the text from before the edit now is.
    pub fn finish(&self, pending: &Pending, shelf: Shelf) -> io::Result<PathBuf> {
        let shelf = self.folder.join(match shelf {
            Shelf::Routine => "copies",
            Shelf::Torn => "torn",
        });
        fs::create_dir_all(&shelf)?;
        // The end of the name is enough to tell files apart, and all of it might not fit.
        let name: Vec<_> = pending
            .name
            .chars()
            .map(|it| if it == '/' { '_' } else { it })
            .collect();
        let name = String::from_iter(&name[name.len().saturating_sub(50)..]);
        let copy = shelf.join(format!(
            "{}-{name}",
            clock::now().format("%Y%m%dT%H%M%S%.6fZ")
        ));
        fs::rename(self.record(), &copy)?;
        File::options()
            .write(true)
            .open(&copy)?
            .set_len(pending.edit.old_text().len() as u64)?;
        prune(&shelf, &copy)?;
        Ok(copy)
    }
}

fn prune(shelf: &Path, newest: &Path) -> io::Result<()> {
    let mut copies = fs::read_dir(shelf)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    copies.sort_by(|a, b| (b == newest, b).cmp(&(a == newest, a)));
    let mut bytes = 0;
    for (newer, copy) in copies.iter().enumerate() {
        bytes += fs::metadata(copy)?.len();
        if newer >= MOST_COPIES || newer > 0 && bytes > MOST_BYTES {
            fs::remove_file(copy)?;
        }
    }
    Ok(())
}
