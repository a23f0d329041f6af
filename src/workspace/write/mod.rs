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

use edit::Edit;
use file::Shared;
use journal::{Journal, Pending, Shelf};
use quiet::WriteActivity;

use super::{
    Error, List,
    text::{decode, refuse_conflict},
};
use crate::{markdown::Splice, model::Diagnostic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Written {
    Done,
    /// The file no longer is what the splices were computed from. Read it and try again.
    Changed,
    /// Someone else wrote to it a moment ago. Try again with the same [`Writer`], which remembers what it saw.
    Busy {
        retry_in: Duration,
    },
}

/// The caller holds a lock that keeps our own processes from writing at once.
pub struct Writer {
    journal: Journal,
    activity: HashMap<PathBuf, WriteActivity>,
    /// Torn files that `recover` has yet to report.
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

    /// Applies splices that keep their length, at once. Text appended since the read is no obstacle.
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

    /// Applies splices of any length, all or none, once the file is quiet. It keeps a copy of the text as it was.
    pub fn rewrite(&mut self, list: &List, splices: &[Splice]) -> Result<Written, Error> {
        let Some((file, edit)) = self.prepare(list, splices)? else {
            return Ok(Written::Changed);
        };
        if let Some(retry_in) = self.activity[&list.path].wait(edit.slack > 0, Instant::now()) {
            return Ok(Written::Busy { retry_in });
        }
        self.commit(&file, list, edit)
    }

    /// Adds text at the end in one write, starting on a new line. It makes the file if there is none.
    pub fn append(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        self.mend()?;
        let failed = Error::writing(path);
        make_parent(path).map_err(&failed)?;
        let mut bytes = Shared::create(path)
            .and_then(|file| self.observe(&file))
            .map_err(&failed)?;
        let old = decode(&path.to_string_lossy().into(), &bytes)?;
        let ending = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let line_is_open =
            !old.trim_start_matches('\u{feff}').is_empty() && !old.ends_with(['\r', '\n']);
        let addition = [
            if line_is_open && !text.starts_with(['\r', '\n']) {
                ending
            } else {
                ""
            },
            text,
        ]
        .concat();
        // It is opened again, in case a rename-save replaced it while we read.
        Shared::create(path)
            .and_then(|file| file.push(addition.as_bytes()))
            .map_err(&failed)?;
        bytes.extend_from_slice(addition.as_bytes());
        self.wrote(path, bytes);
        Ok(())
    }

    /// Makes a new file, whole or not at all, with the folders above it. It never replaces one.
    pub fn create(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        let failed = Error::writing(path);
        let folder = make_parent(path).map_err(&failed)?;
        // The name is hidden, so that no reader takes it up, and the umask decides the permissions.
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

    /// Completes an edit that a crash cut short. If the file has been edited since, it says, once, where the whole text is.
    pub fn recover(&mut self) -> Result<Vec<Diagnostic>, Error> {
        self.mend()?;
        Ok(mem::take(&mut self.torn))
    }

    /// Lets an edit that a crash cut short be completed in the place that its file has been moved to.
    pub fn relocate(&self, new_path: impl Fn(&Path) -> Option<PathBuf>) -> Result<(), Error> {
        let failed = Error::writing(&self.journal.folder);
        let Some(pending) = self.journal.pending().map_err(&failed)? else {
            return Ok(());
        };
        let Some(path) = new_path(&pending.path) else {
            return Ok(());
        };
        self.journal
            .begin(&Pending { path, ..pending })
            .map_err(&failed)
    }

    /// Opens the list and works out the edit, unless the file has changed in more than growing at its end.
    fn prepare<'a>(
        &mut self,
        list: &'a List,
        splices: &[Splice],
    ) -> Result<Option<(Shared<'a>, Edit)>, Error> {
        refuse_conflict(&list.parsed.file, list.parsed.conflict)?;
        let new = Splice::apply_all(splices, &list.text)
            .ok_or_else(|| Error::BadEdit(list.path.clone()))?;
        self.mend()?;
        let failed = Error::writing(&list.path);
        let Some(file) = Shared::open(&list.path).map_err(&failed)? else {
            return Ok(None);
        };
        let bytes = self.observe(&file).map_err(&failed)?;
        let Some(appended) = bytes.strip_prefix(list.text.as_bytes()) else {
            return Ok(None);
        };
        // What was the end of the last line when it was read may now be its middle.
        let line_went_on =
            !list.text.ends_with(['\r', '\n']) && !matches!(appended, [] | [b'\r' | b'\n', ..]);
        if line_went_on
            && splices
                .iter()
                .any(|splice| splice.range.end == list.text.len())
        {
            return Ok(None);
        }
        let new = [new.as_bytes(), appended].concat();
        Ok(Some((file, Edit::between(bytes, new))))
    }

    fn commit(&mut self, file: &Shared, list: &List, edit: Edit) -> Result<Written, Error> {
        let mut pending = Pending {
            path: list.path.clone(),
            name: list.parsed.file.clone(),
            edit,
        };
        // If mending fails too, the record stays for the next write or `recover` to act on.
        let applied =
            shift::apply(&self.journal, file, &mut pending).inspect_err(|_| drop(self.mend()))?;
        self.finish(&pending, Shelf::Routine)?;
        Ok(if applied {
            self.conclude(file, pending.edit.new_text().to_vec())
        } else {
            Written::Changed
        })
    }

    /// Deals with the record of an unfinished edit, if there is one.
    fn mend(&mut self) -> Result<(), Error> {
        let Some(pending) = self
            .journal
            .pending()
            .map_err(Error::writing(&self.journal.folder))?
        else {
            return Ok(());
        };
        if shift::repair(&pending).map_err(Error::writing(&pending.path))? {
            self.finish(&pending, Shelf::Routine)?;
        } else {
            let copy = self.finish(&pending, Shelf::Torn)?;
            let message = format!(
                "a write was cut short and the file has changed since, so it may be damaged; compare it with {}, \
                 which holds the whole text from before that write",
                copy.display()
            );
            self.torn.push(Diagnostic::about(&pending.name, message));
        }
        Ok(())
    }

    fn finish(&self, pending: &Pending, shelf: Shelf) -> Result<PathBuf, Error> {
        self.journal
            .finish(pending, shelf)
            .map_err(Error::writing(&self.journal.folder))
    }

    fn observe(&mut self, file: &Shared) -> io::Result<Vec<u8>> {
        let (bytes, age, last) = (file.read()?, file.age()?, self.activity.remove(file.path));
        self.activity.insert(
            file.path.to_owned(),
            WriteActivity::observe(last, file.identity, &bytes, age, Instant::now()),
        );
        Ok(bytes)
    }

    fn wrote(&mut self, path: &Path, bytes: Vec<u8>) {
        if let Some(activity) = self.activity.get_mut(path) {
            activity.wrote(bytes);
        }
    }

    fn conclude(&mut self, file: &Shared, bytes: Vec<u8>) -> Written {
        self.wrote(file.path, bytes);
        if file.is_in_place() {
            Written::Done
        } else {
            Written::Changed
        }
    }
}

fn make_parent(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map(|()| folder)
}
