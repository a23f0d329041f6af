//! What a person can do next about a task, as commands that can be pasted.

use super::inbox::{self, InboxCommand, InboxItem, InboxKind};
use crate::{
    plan::Row,
    session::{Result, Session},
};

impl InboxItem {
    /// The commands that settle this item, the usual one first.
    pub fn next_steps(&self) -> String {
        let mut steps = Vec::new();
        if let Some(merge) = &self.merge {
            steps.push(format!("`{merge}`"));
        }
        steps.extend(self.commands.iter().map(|&command| self.describe(command)));
        if let (Some(failure), Some(first)) = (&self.failure, steps.first_mut()) {
            *first = format!("{first} {}", failure.next_action.description());
        }
        steps.join("; or ")
    }

    fn describe(&self, command: InboxCommand) -> String {
        let line = format!("autopilot {} {}", command.name(), self.id);
        match (command, self.kind) {
            (InboxCommand::Answer, _) => format!("`{line} TEXT`"),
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
