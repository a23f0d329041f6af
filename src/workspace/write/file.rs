//! One open descriptor of a file that others may be writing too.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    os::unix::fs::FileExt,
    path::Path,
    time::{Duration, SystemTime},
};

use rustix::fs::{OFlags, fcntl_setfl};

use crate::{
    clock,
    workspace::{stamp::Identity, text},
};

/// The byte that fills space which is reserved or about to be cut off. If a crash leaves it behind,
/// it is only blank lines.
pub const PADDING: u8 = b'\n';

pub struct SharedFile<'a> {
    file: File,
    pub path: &'a Path,
    pub identity: Identity,
}

impl<'a> SharedFile<'a> {
    /// Opens the file. Returns `None` if there is no such file.
    pub fn open(path: &'a Path) -> io::Result<Option<Self>> {
        match Self::open_with(path, &mut File::options()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Opens the file, and creates it first if there is none.
    pub fn create(path: &'a Path) -> io::Result<Self> {
        Self::open_with(path, File::options().create(true).truncate(false))
    }

    fn open_with(path: &'a Path, options: &mut fs::OpenOptions) -> io::Result<Self> {
        let file = options.read(true).write(true).open(path)?;
        Ok(Self {
            identity: Identity::of(&file.metadata()?),
            file,
            path,
        })
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        (&self.file).rewind()?;
        text::read(&self.file)
    }

    /// How long ago the file was last written.
    pub fn age(&self) -> io::Result<Duration> {
        let now = SystemTime::from(clock::now());
        let modified = self.file.metadata()?.modified()?;
        Ok(now.duration_since(modified).unwrap_or_default())
    }

    /// Whether the path still leads to this file. Once an editor has renamed another file over it,
    /// nobody sees what we write.
    pub fn is_in_place(&self) -> bool {
        fs::metadata(self.path).is_ok_and(|metadata| Identity::of(&metadata) == self.identity)
    }

    pub fn write_at(&self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, offset as u64)
    }

    /// Turns the start of the file from `before` into `after`, writing only the range in which they
    /// differ.
    pub fn replace(&self, before: &[u8], after: &[u8]) -> io::Result<()> {
        let differs = |(old, new): (&u8, &u8)| old != new;
        let pairs = || before.iter().zip(after);
        match pairs().position(differs).zip(pairs().rposition(differs)) {
            Some((first, last)) => self.write_at(first, &after[first..=last]),
            None => Ok(()),
        }
    }

    /// Appends bytes in one write, which the kernel keeps apart from every other, and returns the
    /// offset at which they end.
    pub fn append(&self, bytes: &[u8]) -> io::Result<usize> {
        fcntl_setfl(&self.file, OFlags::APPEND)?;
        let written = (&self.file).write(bytes);
        fcntl_setfl(&self.file, OFlags::empty())?;
        let written = written?;
        let end = (&self.file).stream_position()? as usize;
        if written < bytes.len() {
            self.remove_tail(&bytes[..written], end)?;
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(end)
    }

    /// Removes `ours`, which we wrote up to `end`, if it is still the last thing in the file.
    pub fn remove_tail(&self, ours: &[u8], end: usize) -> io::Result<()> {
        let start = (end - ours.len()) as u64;
        // Asking for one byte more shows in a single call that the bytes are ours and that nothing
        // follows them.
        let mut found = vec![0; ours.len() + 1];
        let length = self.file.read_at(&mut found, start)?;
        if found[..length] == *ours {
            self.file.set_len(start)
        } else {
            Ok(())
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}
