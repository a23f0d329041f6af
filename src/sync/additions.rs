//! The tasks and decisions that commands have added here, and that the upstream is to get too.

use super::{LocalState, SyncFailure};
use crate::{
    git::Repository,
    markdown::{Syntax, parse_tasks},
    model::{Addition, Diagnostic},
    session::{self, Tx},
    store::setting,
};

pub fn queue_addition(tx: &Tx, addition: Addition) -> session::Result<()> {
    if tx.config().git.sync {
        tx.store()
            .update(setting::ADDITIONS, |all| all.push(addition))?;
    }
    Ok(())
}

/// Whether some version of the addition's file has it.
pub(super) fn is_in(addition: &Addition, text: &str, syntax: &Syntax) -> Result<bool, Diagnostic> {
    if !addition.is_task {
        let plain = |text: &str| text.replace("\r\n", "\n");
        return Ok(plain(text).contains(plain(&addition.text).trim()));
    }
    let file = addition.file.as_str().into();
    let first_line = addition.text.lines().next().unwrap_or_default();
    let alone = parse_tasks(&file, &format!("- [ ] {first_line}"), syntax)?;
    let all = parse_tasks(&file, text, syntax)?.tasks;
    let is_there = alone.tasks.first().is_some_and(|added| {
        let mut tasks = all.iter();
        tasks.any(|task| task.id == added.id && task.title == added.title)
    });
    Ok(is_there)
}

/// Adds it to a version of its file, unless that has it already.
pub(super) fn add_to(
    addition: &Addition,
    text: &mut String,
    syntax: &Syntax,
) -> Result<(), Diagnostic> {
    if is_in(addition, text, syntax)? {
        return Ok(());
    }
    if addition.is_task {
        let list = parse_tasks(&addition.file.as_str().into(), text, syntax)?;
        *text += &list.addition(text, syntax, &addition.text)?;
    } else if text.contains("\r\n") {
        *text += &addition.text;
    } else {
        // Git may store a file with other line ends than the work tree has.
        *text += &addition.text.replace("\r\n", "\n");
    }
    Ok(())
}

impl LocalState {
    /// The name that git has for an addition's file, if that is in the repository.
    pub(super) fn name_of(&self, repository: &Repository, addition: &Addition) -> Option<String> {
        repository.name_of(&self.layout.root.join(&addition.file))
    }

    /// Whether an addition may be pushed. One that the user has changed since is their own edit.
    pub(super) async fn may_push(
        &self,
        repository: &Repository,
        addition: &Addition,
    ) -> Result<bool, SyncFailure> {
        let path = self.layout.root.join(&addition.file);
        let text = tokio::fs::read_to_string(&path).await.unwrap_or_default();
        Ok(is_in(addition, &text, &self.layout.syntax)? && !repository.ignores(&path).await?)
    }
}
