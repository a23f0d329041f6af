//! The part of a prompt that says why the merge queue has sent finished work back.

use std::fmt;

use super::quote::quoted;
use crate::model::{MisfitCause, Rework, Task};

pub struct ReworkPrompt<'a> {
    pub rework: &'a Rework,
    /// The tasks whose work it does not fit with.
    pub others: Vec<&'a Task>,
}

impl fmt::Display for ReworkPrompt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(misfit) = self.rework.misfit() else {
            return writeln!(
                f,
                "\n## Its base has changed\n\nThe earlier work on this task was built on work that \
                 has been dropped. That has been taken out of your worktree, and this task's own \
                 changes have been applied to what is left. Make the task complete without the \
                 dropped work, and do not bring that back."
            );
        };
        writeln!(
            f,
            "\n## It does not fit with other work\n\nThe earlier work on this task is in your \
             worktree. The main branch has been merged into it, and so has any work that is named \
             here. Make them work together, and keep what each of them does."
        )?;
        for task in self.others.iter().filter(|task| !task.attributes.private) {
            let name = format!("{} {}", task.id, task.title);
            writeln!(f, "\nThe work of this task:\n{}", quoted(&name))?;
        }
        match &misfit.cause {
            // The run wrapper adds the conflicts, as it finds them in the worktree.
            MisfitCause::Conflict { .. } => Ok(()),
            MisfitCause::FailedCheck { output, .. } => writeln!(
                f,
                "\nTogether they fail the check, whose output ended with:\n{}",
                quoted(output)
            ),
        }
    }
}
