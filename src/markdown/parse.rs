//! Reads a whole task file: its tasks, and the notes between them.

use std::sync::Arc;

use super::{
    Syntax,
    records::notes,
    syntax::document,
    tasks::{self, Purpose, TaskFile},
};
use crate::model::Diagnostic;

/// Reads a task file. `text` is the file exactly as it is saved. Fails only if it exceeds a limit.
pub fn parse_tasks(file: &Arc<str>, text: &str, syntax: &Syntax) -> Result<TaskFile, Diagnostic> {
    let empty = TaskFile {
        file: file.clone(),
        ..TaskFile::default()
    };
    empty.reread(text, syntax)
}

impl TaskFile {
    /// Like [`parse_tasks`], for a later `text` of this file under the same `syntax`. Tasks that
    /// have not changed are reused.
    pub fn reread(&self, text: &str, syntax: &Syntax) -> Result<Self, Diagnostic> {
        let lines = document::read(&self.file, text)?;
        let (mut list, outline) =
            tasks::read(&self.file, &lines, syntax, Purpose::List, &self.as_written)?;
        let notes = notes::read(&self.file, &lines, &outline, &list.tasks);
        list.notes = notes.into_iter().map(Arc::new).collect();
        Ok(list)
    }
}
