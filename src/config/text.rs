//! Reads the text of the config file, and points at lines in it.

use std::{
    fs::File,
    io::{self, Read},
    ops::Range,
    sync::Arc,
};

use super::Paths;
use crate::model::Diagnostic;

/// This is far more than any real config holds.
const MAX_BYTES: u64 = 1 << 20;

const NOT_UTF8: &str =
    "it is not UTF-8; save it as UTF-8, or convert it with `iconv -f ITS-ENCODING -t UTF-8`";

/// The file that a config came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigText {
    /// The file's path as the user would type it.
    pub name: Arc<str>,
    /// The file's text, or `None` if the workspace has no config.
    pub text: Option<String>,
}

impl ConfigText {
    /// Reads the config file. Only the default one may be missing.
    pub fn read(paths: &Paths) -> Result<Self, Diagnostic> {
        let name: Arc<str> = paths.shown(&paths.config).into();
        let read = |file: File| io::read_to_string(file.take(MAX_BYTES + 1));
        let problem = match File::open(&paths.config).and_then(read) {
            Ok(text) if text.len() as u64 > MAX_BYTES => {
                "it is larger than 1 MiB; is this the right file?".into()
            }
            // UTF-16 without a byte-order mark can be valid UTF-8.
            Ok(text) if text.contains('\0') => NOT_UTF8.into(),
            Ok(text) => {
                return Ok(Self {
                    name,
                    text: Some(text),
                });
            }
            Err(error) => match error.kind() {
                io::ErrorKind::NotFound if paths.has_default_config() => {
                    return Ok(Self { name, text: None });
                }
                io::ErrorKind::NotFound => "there is no such file; check --config".into(),
                io::ErrorKind::InvalidData => NOT_UTF8.into(),
                _ => format!("it can't be read: {error}"),
            },
        };
        Err(Diagnostic::about(&name, problem))
    }

    /// A diagnostic for the line on which this range of bytes starts.
    pub(super) fn problem(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        let text = self.text.as_deref().unwrap_or_default();
        let before = text.bytes().take(span.start);
        let line = before.filter(|&byte| byte == b'\n').count() as u32 + 1;
        Diagnostic::at(&self.name, line, message)
    }
}
