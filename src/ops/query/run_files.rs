//! Reads the files that a run left in its `outputs/` folder.

use std::io::{self, Read, Seek, SeekFrom};

use crate::{
    model::RunId,
    node::{Folder, Outputs},
    ops::{NotFound, Refused},
    session::{Error, Result, Session},
};

/// At most this many bytes from one end of a file.
#[derive(Clone, Copy, Debug)]
pub enum FileExcerpt {
    First(u64),
    Last(u64),
}

/// Returns an excerpt of a file that a run left, and the size of the whole file.
pub fn output_file(
    session: &Session,
    run: RunId,
    name: &str,
    excerpt: FileExcerpt,
) -> Result<(Vec<u8>, u64)> {
    let folder = Folder::of(&session.paths().runs(), run);
    let Outputs { files, refused } = folder.outputs();
    let name = name.to_owned();
    if refused.contains(&name) {
        return Err(Refused::FilePastLimits { name }.into());
    }
    if !files.contains(&name) {
        return Err(NotFound::RunFile { run, name }.into());
    }
    read_excerpt(&folder, &name, excerpt).map_err(Error::io(folder.path()))
}

fn read_excerpt(folder: &Folder, name: &str, excerpt: FileExcerpt) -> io::Result<(Vec<u8>, u64)> {
    let mut file = folder.output_file(name)?;
    let size = file.metadata()?.len();
    let (start, most) = match excerpt {
        FileExcerpt::First(most) => (0, most),
        FileExcerpt::Last(most) => (size.saturating_sub(most), most),
    };
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes)?;
    Ok((bytes, size))
}
