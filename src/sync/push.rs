//! Makes our edits and owner notes again on the upstream's own text, so that nothing else can be
//! pushed with them.

use std::collections::BTreeMap;

use super::{LocalState, SyncFailure};
use crate::{
    git::{CommitDraft, Repository},
    markdown::parse_tasks,
    model::{
        Change, NoteKind, Status, Task, TaskKey,
        text::{counted, excerpt},
    },
};

pub(super) struct PreparedPush {
    /// Absent if the upstream lacks nothing of ours.
    pub draft: Option<CommitDraft>,
    /// For each wanted task, whether it is ours or why not. That holds once the draft has been
    /// pushed.
    pub ownership: BTreeMap<TaskKey, Result<(), String>>,
}

impl PreparedPush {
    pub async fn on(
        repository: &Repository,
        tip: &str,
        local: &LocalState,
    ) -> Result<Self, SyncFailure> {
        // No other dispatcher can start a task that has not been pushed.
        let mut ownership: BTreeMap<_, _> = local
            .wanted_tasks
            .iter()
            .map(|&task| (task, Ok(())))
            .collect();
        let mut files = Vec::new();
        let mut lines = Vec::new();
        for (list, keys) in &local.lists {
            let is_touched = keys
                .iter()
                .any(|key| ownership.contains_key(key) || local.edits.contains_key(key));
            if !is_touched {
                continue;
            }
            let Some(file) = repository.name_of(&list.path) else {
                continue;
            };
            let Some(text) = repository.stored(tip, &file).await? else {
                continue;
            };
            let theirs = parse_tasks(&list.parsed.file, &text, &local.layout.syntax)?;
            let mut changes = Vec::new();
            for (key, index) in keys.iter().zip(list.parsed.counterparts(&theirs)) {
                let Some(index) = index else {
                    continue;
                };
                let task = &theirs.tasks[index];
                let mut change = local.edited(*key, task);
                if let Some(answer) = ownership.get_mut(key) {
                    *answer = local.take_ownership(&mut change);
                }
                if change.status != task.status || change.note != task.our_note {
                    lines.push(format!("{} {}", verb(&change), excerpt(&task.id, 40)));
                    changes.push((index, change));
                }
            }
            let changed = theirs.with_changes(&text, &changes)?;
            if changed != text {
                files.push((file, changed));
            }
        }
        let message = match &lines[..] {
            [one] => one.clone(),
            several => format!(
                "Update {}\n\n{}",
                counted(several.len(), "task"),
                several.join("\n")
            ),
        };
        let draft = (!files.is_empty()).then(|| CommitDraft {
            dispatcher: local.owner_note.text.clone(),
            message,
            files,
        });
        Ok(Self { draft, ownership })
    }
}

impl LocalState {
    /// How an upstream task reads after our edit. Only a close overrides another dispatcher's owner
    /// note.
    fn edited(&self, key: TaskKey, task: &Task) -> Change {
        let is_taken = task
            .owner()
            .is_some_and(|name| name != self.owner_note.text);
        let edit = self.edits.get(&key).filter(|edit| {
            edit.applies_to(task.status, task.revision)
                && (!is_taken || edit.change.status.is_closed())
        });
        edit.map_or_else(
            || Change {
                status: task.status,
                note: task.our_note.clone(),
            },
            |edit| edit.change.clone(),
        )
    }

    /// Adds our owner note to the task, if it is open and no one else owns it.
    fn take_ownership(&self, task: &mut Change) -> Result<(), String> {
        match task.note.as_ref().and_then(|note| note.owner(task.status)) {
            Some(name) if name == self.owner_note.text => {}
            Some(name) => {
                return Err(format!(
                    "upstream, the dispatcher {name} has claimed it; push your change to it"
                ));
            }
            None if !task.status.is_open() => {
                return Err("upstream, it is not open; push your change to it".into());
            }
            None => {
                *task = Change {
                    status: Status::InProgress,
                    note: Some(self.owner_note.clone()),
                }
            }
        }
        Ok(())
    }
}

fn verb(change: &Change) -> &'static str {
    match (change.status, change.note.as_ref().map(|note| note.kind)) {
        (_, Some(NoteKind::Claimed)) => "Claim",
        (_, Some(NoteKind::Closed)) | (Status::Cancelled, _) => "Close",
        (_, Some(NoteKind::NeedsYou)) => "Set aside",
        (Status::Done, None) => "Finish",
        (_, None) => "Reopen",
    }
}
