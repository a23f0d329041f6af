//! Changes a file's length in place, in steps after any of which a crash can be repaired.
//!
//! A file grows by first appending padding and then shifting text into it: whatever others append lands after the
//! padding, and a full disk shows before anything is overwritten.

use std::io;

use super::{
    edit::Edit,
    file::{PADDING, Shared},
    journal::{Journal, Pending},
};
use crate::workspace::Error;

/// Records the edit and makes it. Gives `false`, with no text changed, if someone else got in the way.
pub fn apply(journal: &Journal, file: &Shared, pending: &mut Pending) -> Result<bool, Error> {
    let (failed, not_recorded) = (Error::writing(file.path), Error::writing(&journal.folder));
    journal.begin(pending).map_err(&not_recorded)?;
    // The flush took milliseconds, so look again.
    let (found, edit) = (file.read().map_err(&failed)?, &pending.edit);
    if !found.starts_with(edit.old_text()) || edit.slack > 0 && found.len() > edit.before.len() {
        return Ok(false);
    }
    if edit.growth > 0 {
        let padding = vec![PADDING; edit.growth];
        let end = file.push(&padding).map_err(&failed)?;
        let mut found = file.read().map_err(&failed)?;
        if let Some(appended) = found.get(edit.old_text().len()..end.saturating_sub(edit.growth))
            && !appended.is_empty()
        {
            // Lines arrived before the padding. They have to move too, so the record must hold them.
            pending.edit = Edit::between(
                [edit.old_text(), appended].concat(),
                [edit.new_text(), appended].concat(),
            );
            journal.begin(pending).map_err(&not_recorded)?;
            found = file.read().map_err(&failed)?;
        }
        if end != pending.edit.before.len() || !found.starts_with(&pending.edit.before) {
            file.cut(&padding, end).map_err(&failed)?;
            return Ok(false);
        }
    }
    complete(file, &pending.edit.before, &pending.edit).map_err(&failed)?;
    Ok(true)
}

/// Takes a file that has room for the edit, and holds `found`, to the edit's end.
fn complete(file: &Shared, found: &[u8], edit: &Edit) -> io::Result<()> {
    file.replace(found, &edit.after)?;
    if edit.slack > 0 {
        // The shifted text must be on the disk before its old place is given up.
        file.sync()?;
        file.cut(&edit.after[edit.new_text().len()..], edit.after.len())?;
    }
    file.sync()
}

/// Completes an interrupted edit where that is safe, and says whether the file is known to be whole.
pub fn repair(Pending { path, name, edit }: &Pending) -> io::Result<bool> {
    let Some(file) = Shared::open(path)? else {
        return Ok(false);
    };
    let found = file.read()?;
    if !edit.is_under_way_in(&found) {
        return Ok(found.starts_with(edit.old_text()) || found.starts_with(edit.new_text()));
    }
    if found.len() < edit.before.len()
        && file.push(&edit.before[found.len()..])? != edit.before.len()
    {
        return Ok(false);
    }
    complete(&file, &file.read()?, edit)?;
    tracing::warn!("{name}: completed a write that had been cut short");
    Ok(true)
}
