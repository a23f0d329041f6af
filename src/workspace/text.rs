//! Turns a file into text, or says why it is not text.

use std::{
    fs::File,
    io::{self, Read},
    sync::Arc,
};

use crate::{markdown::MAX_FILE_BYTES, model::Diagnostic};

/// Reads a file's bytes. A file that is over the size limit is refused without being read.
pub fn read(file: &File) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    if size > MAX_FILE_BYTES {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is over {} MiB", MAX_FILE_BYTES >> 20),
        ));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    // If the file grows past the limit meanwhile, the one extra byte makes the parser refuse it.
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Decodes a file as UTF-8. UTF-16 without a byte-order mark can be valid UTF-8, so a NUL byte is
/// refused as well.
pub fn decode<'a>(file: &Arc<str>, bytes: &'a [u8]) -> Result<&'a str, Diagnostic> {
    let (offset, fault) = match (str::from_utf8(bytes), memchr::memchr(0, bytes)) {
        (Ok(text), None) => return Ok(text),
        (Ok(_), Some(nul)) => (nul, "has a NUL byte, so it is damaged or not UTF-8"),
        (Err(error), _) => (error.valid_up_to(), "is not UTF-8"),
    };
    let line = memchr::memchr_iter(b'\n', &bytes[..offset]).count() + 1;
    let remedy = "save it as UTF-8, or convert it with `iconv -f ENCODING -t UTF-8` \
                  (such as CP949 or UTF-16)";
    Err(Diagnostic::at(
        file,
        line.try_into().unwrap_or(u32::MAX),
        format!("{fault}; {remedy}"),
    ))
}

/// Fails if the file has a merge conflict. `marker` is the line of the first conflict marker.
pub fn refuse_conflict(file: &Arc<str>, marker: Option<u32>) -> Result<(), Diagnostic> {
    let message = "has merge conflict markers; resolve the conflict";
    match marker {
        Some(line) => Err(Diagnostic::at(file, line, message)),
        None => Ok(()),
    }
}
