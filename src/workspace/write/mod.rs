//! Edits files that others write at the same time without a lock.
//!
//! Every edit is made in place, which keeps links, permissions and other people's open descriptors.
//! `docs/files.md` lists the races that remain.

mod edit;
mod file;
mod journal;
mod quiet;
mod shift;

#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    fs::{self, Permissions},
    io::{self, Write},
    mem,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use edit::ByteEdit;
use file::SharedFile;
use journal::{CopyKind, Journal, PendingEdit};
use quiet::WriteActivity;

use super::{
    Error, List,
    text::{decode, refuse_conflict},
};
use crate::{markdown::Splice, model::Diagnostic};

/// The result of an attempt to edit a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Written {
    Done,
    /// The file has changed since the splices were computed. Read it and try again.
    Changed,
    /// Someone else wrote to it a moment ago. Try again with the same [`Writer`], which remembers
    /// what it saw.
    Busy {
        retry_in: Duration,
    },
}

/// Edits the user's files. The caller holds a lock that keeps our own processes from writing at the
/// same time.
pub struct Writer {
    journal: Journal,
    activity: HashMap<PathBuf, WriteActivity>,
    /// Files that a crash may have damaged, which `recover` has yet to report.
    torn: Vec<Diagnostic>,
}

impl Writer {
    /// `recovery` is a private folder, made when it is first needed.
    pub fn new(recovery: PathBuf) -> Self {
        Self {
            journal: Journal { folder: recovery },
            activity: HashMap::new(),
            torn: Vec::new(),
        }
    }

    /// Applies splices that keep their length, without waiting for the file to be quiet. Text that
    /// was appended since the read is kept.
    pub fn overwrite(&mut self, list: &List, splices: &[Splice]) -> Result<Written, Error> {
        if splices
            .iter()
            .any(|splice| splice.range.len() != splice.text.len())
        {
            return Err(Error::BadEdit(list.path.clone()));
        }
        let Some((file, edit)) = self.prepare(list, splices)? else {
            return Ok(Written::Changed);
        };
        let failed = Error::writing(&list.path);
        if !file.read().map_err(&failed)?.starts_with(&edit.before) {
            return Ok(Written::Changed);
        }
        for splice in splices {
            file.write_at(splice.range.start, splice.text.as_bytes())
                .map_err(&failed)?;
        }
        Ok(self.conclude(&file, edit.after))
    }

    /// Applies splices of any length, all or none, once the file is quiet. It keeps a copy of the
    /// text as it was.
    pub fn rewrite(&mut self, list: &List, splices: &[Splice]) -> Result<Written, Error> {
        let Some((file, edit)) = self.prepare(list, splices)? else {
            return Ok(Written::Changed);
        };
        let activity = &self.activity[&list.path];
        let wait = if edit.slack > 0 {
            activity.wait_to_shrink(Instant::now())
        } else {
            activity.wait_to_grow(Instant::now())
        };
        if let Some(retry_in) = wait {
            return Ok(Written::Busy { retry_in });
        }
        self.commit(&file, list, edit)
    }

    /// Adds text at the end in one write, starting on a new line. It makes the file if there is
    /// none.
    pub fn append(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        self.repair_pending()?;
        let failed = Error::writing(path);
        make_parent(path).map_err(&failed)?;
        let mut bytes = SharedFile::create(path)
            .and_then(|file| self.observe(&file))
            .map_err(&failed)?;
        let old = decode(&path.to_string_lossy().into(), &bytes)?;
        let addition = [line_break_between(old, text), text].concat();
        // The file is opened again, in case an editor replaced it while we read.
        SharedFile::create(path)
            .and_then(|file| file.append(addition.as_bytes()))
            .map_err(&failed)?;
        bytes.extend_from_slice(addition.as_bytes());
        self.note_own_write(path, bytes);
        Ok(())
    }

    /// Makes a new file, whole or not at all, with the folders above it. It never replaces one.
    pub fn create(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        let failed = Error::writing(path);
        let folder = make_parent(path).map_err(&failed)?;
        // The draft's name is hidden so that no reader picks it up. The umask decides its
        // permissions.
        let draft = tempfile::Builder::new()
            .prefix(".")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder);
        let mut draft = draft.map_err(&failed)?;
        draft
            .write_all(text.as_bytes())
            .and_then(|()| draft.as_file().sync_data())
            .map_err(&failed)?;
        match draft.persist_noclobber(path) {
            Ok(_) => Ok(()),
            Err(refusal) if refusal.error.kind() == io::ErrorKind::AlreadyExists => {
                Err(Error::Exists(path.to_owned()))
            }
            Err(refusal) => Err(failed(refusal.error)),
        }
    }

    /// Completes an edit that a crash cut short. If the file has been edited since, this reports
    /// once where a copy of the whole text is.
    pub fn recover(&mut self) -> Result<Vec<Diagnostic>, Error> {
        self.repair_pending()?;
        Ok(mem::take(&mut self.torn))
    }

    /// Lets an edit that a crash cut short be completed in the place that its file has been moved
    /// to.
    pub fn relocate(&self, new_path: impl Fn(&Path) -> Option<PathBuf>) -> Result<(), Error> {
        let failed = Error::writing(&self.journal.folder);
        let Some(pending) = self.journal.pending().map_err(&failed)? else {
            return Ok(());
        };
        let Some(path) = new_path(&pending.path) else {
            return Ok(());
        };
        self.journal
            .begin(&PendingEdit { path, ..pending })
            .map_err(&failed)
    }

    /// Opens the list and works out the edit. Returns `None` if the file has changed in any way
    /// other than growing at its end.
    fn prepare<'a>(
        &mut self,
        list: &'a List,
        splices: &[Splice],
    ) -> Result<Option<(SharedFile<'a>, ByteEdit)>, Error> {
        refuse_conflict(&list.parsed.file, list.parsed.conflict)?;
        let new = Splice::apply_all(splices, &list.text)
            .ok_or_else(|| Error::BadEdit(list.path.clone()))?;
        self.repair_pending()?;
        let failed = Error::writing(&list.path);
        let Some(file) = SharedFile::open(&list.path).map_err(&failed)? else {
            return Ok(None);
        };
        let bytes = self.observe(&file).map_err(&failed)?;
        let Some(appended) = bytes.strip_prefix(list.text.as_bytes()) else {
            return Ok(None);
        };
        // What was the end of the last line when it was read may now be its middle.
        let has_last_line_grown =
            !list.text.ends_with(['\r', '\n']) && !matches!(appended, [] | [b'\r' | b'\n', ..]);
        let reaches_the_end = |splice: &Splice| splice.range.end == list.text.len();
        if has_last_line_grown && splices.iter().any(reaches_the_end) {
            return Ok(None);
        }
        let new = [new.as_bytes(), appended].concat();
        Ok(Some((file, ByteEdit::between(bytes, new))))
    }

    /// Makes an edit under the protection of the journal.
    fn commit(&mut self, file: &SharedFile, list: &List, edit: ByteEdit) -> Result<Written, Error> {
        let mut pending = PendingEdit {
            path: list.path.clone(),
            name: list.parsed.file.clone(),
            edit,
        };
        let applied = shift::apply(&self.journal, file, &mut pending);
        if applied.is_err() {
            // If the repair fails too, the record stays for the next write or `recover` to act on.
            let _ = self.repair_pending();
        }
        let is_applied = applied?;
        self.finish(&pending, CopyKind::Routine)?;
        if !is_applied {
            return Ok(Written::Changed);
        }
        Ok(self.conclude(file, pending.edit.new_text().to_vec()))
    }

    /// Completes the unfinished edit in the journal, if there is one, or notes that it cannot be
    /// completed.
    fn repair_pending(&mut self) -> Result<(), Error> {
        let Some(pending) = self
            .journal
            .pending()
            .map_err(Error::writing(&self.journal.folder))?
        else {
            return Ok(());
        };
        let is_whole = shift::repair(&pending).map_err(Error::writing(&pending.path))?;
        if is_whole {
            self.finish(&pending, CopyKind::Routine)?;
        } else {
            let copy = self.finish(&pending, CopyKind::Torn)?;
            let message = format!(
                "a write was cut short and the file has changed since, so it may be damaged; \
                 compare it with {}, which holds the whole text from before that write",
                copy.display()
            );
            self.torn.push(Diagnostic::about(&pending.name, message));
        }
        Ok(())
    }

    fn finish(&self, pending: &PendingEdit, kind: CopyKind) -> Result<PathBuf, Error> {
        self.journal
            .finish(pending, kind)
            .map_err(Error::writing(&self.journal.folder))
    }

    /// Reads the file, and notes whether someone else has been writing to it.
    fn observe(&mut self, file: &SharedFile) -> io::Result<Vec<u8>> {
        let bytes = file.read()?;
        let age = file.age()?;
        let last = self.activity.remove(file.path);
        let activity = WriteActivity::observe(last, file.identity, &bytes, age, Instant::now());
        self.activity.insert(file.path.to_owned(), activity);
        Ok(bytes)
    }

    fn note_own_write(&mut self, path: &Path, bytes: Vec<u8>) {
        if let Some(activity) = self.activity.get_mut(path) {
            activity.note_own_write(bytes);
        }
    }

    /// Notes a finished write, which counts only if the file was not replaced meanwhile.
    fn conclude(&mut self, file: &SharedFile, bytes: Vec<u8>) -> Written {
        self.note_own_write(file.path, bytes);
        if file.is_in_place() {
            Written::Done
        } else {
            Written::Changed
        }
    }
}

/// The line ending that must come between `old` and `addition` for the addition to start on a new
/// line. It is empty if none is needed.
fn line_break_between(old: &str, addition: &str) -> &'static str {
    let is_mid_line =
        !old.trim_start_matches('\u{feff}').is_empty() && !old.ends_with(['\r', '\n']);
    if !is_mid_line || addition.starts_with(['\r', '\n']) {
        ""
    } else if old.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    }
}

/// Makes the folder that is to hold `path`, and returns it.
fn make_parent(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map(|()| folder)
}
