//! What a person can do next about an item, as commands that can be pasted.

use super::item::{InboxItem, InboxKind};
use crate::model::{Choice, InboxCommand};

impl InboxItem {
    /// The commands that settle this item, the usual one first.
    pub fn next_steps(&self) -> String {
        let mut steps = Vec::from_iter(self.advice.clone());
        steps.extend(self.merge_by_hand().map(|merge| format!("`{merge}`")));
        steps.extend(self.offered().map(|choice| self.describe(choice)));
        steps.join("; or ")
    }

    /// The git command for work that no command of ours would merge.
    pub fn merge_by_hand(&self) -> Option<&str> {
        let usual = self.choices.first().map(|choice| choice.command);
        let is_left_to_git = usual == Some(InboxCommand::Approve);
        self.merge.as_deref().filter(|_| is_left_to_git)
    }

    fn describe(&self, choice: &Choice) -> String {
        let line = format!("autopilot {} {}", choice.command.name(), self.id);
        match (choice.command, self.kind) {
            (InboxCommand::Answer, InboxKind::Question | InboxKind::Vague) => {
                format!("`{line} TEXT`")
            }
            (InboxCommand::Retry, InboxKind::Vague) => format!("`{line}` starts it as it is"),
            (InboxCommand::Answer, _) => format!("`{line} TEXT` tries again with your words"),
            (InboxCommand::Merge, _) => {
                format!("`{line}` (`autopilot diff {}` shows it)", self.id)
            }
            (InboxCommand::Recover, _) => match &self.failure {
                Some(failure) => format!("`{line}` {}", failure.next_action.description()),
                None => format!("`{line}` goes on from where it stopped"),
            },
            (InboxCommand::Keep, InboxKind::Work) => format!("`{line}` lets it be merged again"),
            (InboxCommand::Retry, InboxKind::Work) => format!("`{line}` does it again"),
            (InboxCommand::Approve, InboxKind::Work) => format!("`{line}` ticks it unmerged"),
            (InboxCommand::Reject, InboxKind::Work) => {
                format!("`{line} --reason TEXT` sends it back")
            }
            (InboxCommand::Keep, InboxKind::Doubt) => format!("`{line}` overrules the gate"),
            (InboxCommand::Keep, InboxKind::Reopened) => format!("`{line}` runs it again"),
            (InboxCommand::Approve, InboxKind::ProposedTask) => format!("`{line}` adds it"),
            (InboxCommand::Approve, InboxKind::ProposedDecision) => format!("`{line}` records it"),
            _ => format!("`{line}`"),
        }
    }
}
