//! A file that a command reads, or standard input.

use std::{
    fs::File,
    io::{self, Read},
    path::PathBuf,
};

use crate::session::{Error, Result};

#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    /// The path is `-`, or ssh brings the file from another machine.
    pub is_piped: bool,
}

impl From<&std::ffi::OsStr> for Input {
    fn from(path: &std::ffi::OsStr) -> Self {
        Self {
            path: path.into(),
            is_piped: path == "-",
        }
    }
}

impl Input {
    pub fn open(&self) -> Result<Box<dyn Read>> {
        if self.is_piped {
            return Ok(Box::new(io::stdin()));
        }
        Ok(Box::new(self.open_file()?))
    }

    pub fn open_file(&self) -> Result<File> {
        File::open(&self.path).map_err(Error::io(&self.path))
    }

    /// Its name for a person, without its folders.
    pub fn name(&self) -> String {
        match self.path.file_name().filter(|name| *name != "-") {
            Some(name) => name.to_string_lossy().into_owned(),
            None => "a conversation".into(),
        }
    }
}
