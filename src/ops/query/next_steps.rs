//! What a person can do next about a task, as commands that can be pasted.

use super::inbox::{self, InboxCommand, InboxItem, InboxKind};
use crate::{
    plan::Row,
    session::{Result, Session},
};

impl InboxItem {
    /// The commands that settle this item, the usual one first.
    pub fn next_steps(&self) -> String {
        let mut steps = Vec::from_iter(self.advice.clone());
        steps.extend(self.merge_by_hand().map(|merge| format!("`{merge}`")));
        steps.extend(self.commands.iter().map(|&command| self.describe(command)));
        if let (Some(failure), Some(first)) = (&self.failure, steps.first_mut()) {
            *first = format!("{first} {}", failure.next_action.description());
        }
        steps.join("; or ")
    }

    /// The git command for work that no command of ours would merge.
    pub fn merge_by_hand(&self) -> Option<&str> {
        let is_left_to_git = self.commands.first() == Some(&InboxCommand::Approve);
        self.merge.as_deref().filter(|_| is_left_to_git)
    }

    fn describe(&self, command: InboxCommand) -> String {
        let line = format!("autopilot {} {}", command.name(), self.id);
        match (command, self.kind) {
            (InboxCommand::Answer, _) => format!("`{line} TEXT`"),
            (InboxCommand::Merge, _) => {
                format!("`{line}` (`autopilot diff {}` shows it)", self.id)
            }
            (InboxCommand::Keep, InboxKind::Work) => format!("`{line}` lets it be merged again"),
            (InboxCommand::Approve, InboxKind::Work) => format!("`{line}` ticks it unmerged"),
            (InboxCommand::Reject, InboxKind::Work) => format!("`{line} --reason TEXT`"),
            (InboxCommand::Keep, InboxKind::Doubt) => format!("`{line}` overrules the gate"),
            (InboxCommand::Keep, InboxKind::Reopened) => format!("`{line}` runs it again"),
            _ => format!("`{line}`"),
        }
    }
}

/// The next steps for any task. It returns `None` where no command of ours settles what the task
/// waits for.
pub(crate) fn for_row(session: &Session, row: &Row) -> Result<Option<String>> {
    Ok(inbox::item(session, row)?.map(|item| item.next_steps()))
}
