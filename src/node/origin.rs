//! Ids that last as long as the disk that holds them.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use crate::{clock, model::Digest};

/// What sets this workspace's runs apart from all others on a node, also from those of a state that was deleted.
pub fn origin(runs: &Path) -> io::Result<String> {
    lasting_id(&runs.join("origin"))
}

/// The id in a file, which is made up when it is first asked for.
pub fn lasting_id(path: &Path) -> io::Result<String> {
    if let Some(folder) = path.parent().filter(|_| !path.exists()) {
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        let id = Digest::of([format!("{:?} {}", draft.path(), clock::now())]).to_string();
        draft.write_all(format!("{id:.16}").as_bytes())?;
        draft.as_file().sync_all()?;
        // If another process was quicker, its id stands.
        let _ = draft.persist_noclobber(path);
        fs::File::open(folder)?.sync_all()?;
    }
    fs::read_to_string(path)
}
