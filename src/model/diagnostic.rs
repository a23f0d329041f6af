//! A problem at a place in one of the user's files.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

/// What is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    /// Relative to the workspace, where the file is inside it.
    pub file: Arc<str>,
    /// Counted from 1. Absent when the whole file is meant.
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
