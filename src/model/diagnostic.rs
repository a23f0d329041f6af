//! A problem at a place in one of the user's files.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

/// What is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    /// The file's path, which is relative to the workspace if the file is inside it.
    pub file: Arc<str>,
    /// The line, counted from 1, or `None` if the problem is with the whole file.
    pub line: Option<u32>,
    /// The cause, then the next step.
    pub message: String,
}

impl Diagnostic {
    pub fn at(file: &Arc<str>, line: u32, message: impl Into<String>) -> Self {
        Self {
            file: file.clone(),
            line: Some(line),
            message: message.into(),
        }
    }

    pub fn about(file: &Arc<str>, message: impl Into<String>) -> Self {
        Self {
            file: file.clone(),
            line: None,
            message: message.into(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for Diagnostic {}
