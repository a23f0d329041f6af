//! A reason why no task may start or be closed just now.

use std::fmt;

use super::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocker {
    pub kind: BlockerKind,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockerKind {
    /// The workspace's files or repositories can't be relied on as they are, so nothing is written
    /// to them either.
    Workspace,
    /// Records that are kept elsewhere may be missing. The results of jobs are still written.
    Upstream,
}

impl Blocker {
    pub fn workspace(diagnostic: Diagnostic) -> Self {
        Self {
            kind: BlockerKind::Workspace,
            diagnostic,
        }
    }

    /// Such a blocker is about no file, so the word "upstream" is shown in place of a file's name.
    pub fn upstream(message: String) -> Self {
        Self {
            kind: BlockerKind::Upstream,
            diagnostic: Diagnostic::about(&"upstream".into(), message),
        }
    }

    /// Whether it also keeps the task files from being written.
    pub fn stops_writing(&self) -> bool {
        self.kind == BlockerKind::Workspace
    }
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}
