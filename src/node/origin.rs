//! Makes up ids and keeps them in files, so that they last as long as the disk does.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use crate::{clock, model::Digest};

/// The id that sets this workspace's runs apart from all others on a node, including those of an
/// earlier state folder that was deleted.
pub fn origin(runs: &Path) -> io::Result<String> {
    persistent_id(&runs.join("origin"))
}

/// Reads the id in a file, and makes one up first if there is no such file.
pub fn persistent_id(path: &Path) -> io::Result<String> {
    if !path.exists()
        && let Some(folder) = path.parent()
    {
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        let id = Digest::of([format!("{:?} {}", draft.path(), clock::now())]).to_string();
        draft.write_all(format!("{id:.16}").as_bytes())?;
        draft.as_file().sync_all()?;
        // If another process was quicker, its id is kept.
        let _ = draft.persist_noclobber(path);
        fs::File::open(folder)?.sync_all()?;
    }
    fs::read_to_string(path)
}
