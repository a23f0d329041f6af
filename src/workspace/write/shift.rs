//! Changes a file's length in place, in steps after any of which a crash can be repaired.
//!
//! A file grows by first appending padding and then shifting text into it: whatever others append
//! lands after the padding, and a full disk shows before anything is overwritten.

use std::io;

use super::{
    edit::ByteEdit,
    file::{PADDING, SharedFile},
    journal::{Journal, PendingEdit},
};
use crate::workspace::Error;

/// Records the edit in the journal and makes it. Returns `false`, with no text changed, if someone
/// else changed the file first.
pub fn apply(
    journal: &Journal,
    file: &SharedFile,
    pending: &mut PendingEdit,
) -> Result<bool, Error> {
    let failed = Error::writing(file.path);
    let not_recorded = Error::writing(&journal.folder);
    journal.begin(pending).map_err(&not_recorded)?;
    // Flushing the journal took milliseconds, so the file is read again.
    let found = file.read().map_err(&failed)?;
    let edit = &pending.edit;
    let would_cut_appended_text = edit.slack > 0 && found.len() > edit.before.len();
    if !found.starts_with(edit.old_text()) || would_cut_appended_text {
        return Ok(false);
    }
    if edit.growth > 0 {
        let padding = vec![PADDING; edit.growth];
        let end = file.append(&padding).map_err(&failed)?;
        let mut found = file.read().map_err(&failed)?;
        if let Some(appended) = found.get(edit.old_text().len()..end.saturating_sub(edit.growth))
            && !appended.is_empty()
        {
            // Lines arrived before the padding. They have to move too, so the record must hold
            // them.
            pending.edit = ByteEdit::between(
                [edit.old_text(), appended].concat(),
                [edit.new_text(), appended].concat(),
            );
            journal.begin(pending).map_err(&not_recorded)?;
            found = file.read().map_err(&failed)?;
        }
        if end != pending.edit.before.len() || !found.starts_with(&pending.edit.before) {
            file.remove_tail(&padding, end).map_err(&failed)?;
            return Ok(false);
        }
    }
    complete(file, &pending.edit.before, &pending.edit).map_err(&failed)?;
    Ok(true)
}

/// Finishes the edit in a file that holds `found` and already has room for the new text.
fn complete(file: &SharedFile, found: &[u8], edit: &ByteEdit) -> io::Result<()> {
    file.replace(found, &edit.after)?;
    if edit.slack > 0 {
        // The shifted text must be on the disk before its old place is given up.
        file.sync()?;
        file.remove_tail(&edit.after[edit.new_text().len()..], edit.after.len())?;
    }
    file.sync()
}

/// Completes an interrupted edit where that is safe, and says whether the file is known to be
/// whole.
pub fn repair(PendingEdit { path, name, edit }: &PendingEdit) -> io::Result<bool> {
    let Some(file) = SharedFile::open(path)? else {
        return Ok(false);
    };
    let found = file.read()?;
    if !edit.is_under_way_in(&found) {
        return Ok(found.starts_with(edit.old_text()) || found.starts_with(edit.new_text()));
    }
    if found.len() < edit.before.len() {
        // The padding did not reach the disk, so it is appended again.
        let end = file.append(&edit.before[found.len()..])?;
        if end != edit.before.len() {
            return Ok(false);
        }
    }
    complete(&file, &file.read()?, edit)?;
    tracing::warn!("{name}: completed a write that had been cut short");
    Ok(true)
}
