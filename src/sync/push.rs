//! Makes our edits and claims again on the upstream's own text, so that nothing else can be pushed with them.

use std::collections::BTreeMap;

use super::{SyncFailure, Syncing};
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
    /// The answer to each claim, which holds once the draft has been pushed.
    pub ownership: BTreeMap<TaskKey, Result<(), String>>,
}

impl PreparedPush {
    pub async fn on(
        repository: &Repository,
        tip: &str,
        sync: &Syncing,
    ) -> Result<Self, SyncFailure> {
        // No other dispatcher can start a task that has not been pushed.
        let mut ownership: BTreeMap<_, _> =
            sync.ownership.iter().map(|&task| (task, Ok(()))).collect();
        let (mut files, mut lines) = (Vec::new(), Vec::new());
        for (list, keys) in &sync.lists {
            let is_touched = keys
                .iter()
                .any(|key| ownership.contains_key(key) || sync.edits.contains_key(key));
            let Some(file) = repository.name_of(&list.path).filter(|_| is_touched) else {
                continue;
            };
            let Some(text) = repository.stored(tip, &file).await? else {
                continue;
            };
            let theirs = parse_tasks(&list.parsed.file, &text, &sync.layout.syntax)?;
            let mut changes = Vec::new();
            for (key, index) in keys.iter().zip(list.parsed.counterparts(&theirs)) {
                let Some((index, task)) = index.map(|index| (index, &theirs.tasks[index])) else {
                    continue;
                };
                let mut change = sync.edited(*key, task);
                if let Some(answer) = ownership.get_mut(key) {
                    *answer = sync.claim_on(&mut change);
                }
                if change.status != task.status || change.note != task.our_note {
                    lines.push(format!("{} {}", verb(&change), excerpt(&task.id, 40)));
                    changes.push((index, change));
                }
            }
            let changed = theirs.with_changes(&text, &changes)?;
            files.extend((changed != text).then_some((file, changed)));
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
            dispatcher: sync.claim.text.clone(),
            message,
            files,
        });
        Ok(Self { draft, ownership })
    }
}

impl Syncing {
    /// How an upstream task reads after our edit. Only a close overrides another dispatcher's claim.
    fn edited(&self, key: TaskKey, task: &Task) -> Change {
        let is_taken = task.owner().is_some_and(|name| name != self.claim.text);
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

    /// Adds our claim to a task that reads so, if it is free.
    fn claim_on(&self, task: &mut Change) -> Result<(), String> {
        match task.note.as_ref().and_then(|note| note.owner(task.status)) {
            Some(name) if name == self.claim.text => {}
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
                    note: Some(self.claim.clone()),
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
