//! Makes our additions, edits and owner notes again on the upstream's own text, so that nothing else can be
//! pushed with them.

use std::collections::BTreeMap;

use super::{LocalState, SyncFailure, additions::add_to};
use crate::{
    git::{CommitDraft, Repository},
    markdown::{TaskFile, parse_tasks},
    model::{
        Change, NoteKind, Status, Task, TaskKey,
        text::{counted, excerpt},
    },
    workspace::List,
};

/// The commit that the upstream is to get, while it is put together.
pub(super) struct PreparedPush<'a> {
    repository: &'a Repository,
    tip: &'a str,
    local: &'a LocalState,
    /// Each file that changes, with its new text.
    files: BTreeMap<String, String>,
    /// A line for each change.
    lines: Vec<String>,
    /// It has more than the results of our own jobs, which no one else is waiting for.
    is_urgent: bool,
    /// For each wanted task, whether it is ours or why not. That holds once the draft has been
    /// pushed.
    pub ownership: BTreeMap<TaskKey, Result<(), String>>,
}

impl<'a> PreparedPush<'a> {
    /// `dispatchers` are those that have lately used the list, perhaps with this one among them.
    pub async fn on(
        repository: &'a Repository,
        tip: &'a str,
        local: &'a LocalState,
        dispatchers: &[String],
    ) -> Result<Self, SyncFailure> {
        let wanted = local.demand.wanted.iter();
        let mut push = Self {
            repository,
            tip,
            local,
            files: BTreeMap::new(),
            lines: Vec::new(),
            is_urgent: false,
            // No other dispatcher can start a task that has not been pushed.
            ownership: wanted.map(|&task| (task, Ok(()))).collect(),
        };
        let name = &local.owner_note.text;
        let is_alone = dispatchers.iter().all(|other| other == name);
        push.add_additions().await?;
        for (list, keys) in &local.lists {
            push.add_edits(list, keys, is_alone).await?;
        }
        // The other dispatcher may have claimed all the work, and gives some back on seeing this.
        if !is_alone && local.demand.is_dispatcher && !dispatchers.contains(name) {
            push.lines.push("Join the dispatchers of this list".into());
        }
        push.is_urgent |= !is_alone;
        Ok(push)
    }

    /// Whether all that the upstream lacks can go with a later commit.
    pub fn can_wait(&self) -> bool {
        self.local.may_postpone && !self.is_urgent && !self.lines.is_empty()
    }

    /// Absent if the upstream lacks nothing of ours.
    pub fn draft(&self) -> Option<CommitDraft> {
        let message = match &self.lines[..] {
            [] => return None,
            [one] => one.clone(),
            several => format!(
                "Update {}\n\n{}",
                counted(several.len(), "task"),
                several.join("\n")
            ),
        };
        Some(CommitDraft {
            dispatcher: self.local.owner_note.text.clone(),
            message,
            files: self.files.clone().into_iter().collect(),
        })
    }

    /// A file as the upstream has it, with the changes so far.
    async fn text_of(&self, file: &str) -> Result<Option<String>, SyncFailure> {
        match self.files.get(file) {
            Some(text) => Ok(Some(text.clone())),
            None => Ok(self.repository.stored(self.tip, file).await?),
        }
    }

    async fn add_additions(&mut self) -> Result<(), SyncFailure> {
        let local = self.local;
        for addition in local.additions.iter().filter(|it| !it.is_pushed) {
            let Some(file) = local.name_of(self.repository, addition) else {
                continue;
            };
            let old = self.text_of(&file).await?;
            // A task file that the upstream lacks is one that the user has not shared.
            let is_shared = old.is_some() || !addition.is_task;
            if !is_shared || !local.may_push(self.repository, addition).await? {
                continue;
            }
            let mut text = old.clone().unwrap_or_default();
            add_to(addition, &mut text, &local.layout.syntax)?;
            if Some(&text) != old.as_ref() {
                let first_line = addition.text.trim().lines().next().unwrap_or_default();
                let title = excerpt(first_line.trim_start_matches('#'), 60);
                let verb = if addition.is_task { "Add" } else { "Decide" };
                self.lines.push(format!("{verb} {title}"));
                self.files.insert(file, text);
                self.is_urgent = true;
            }
        }
        Ok(())
    }

    async fn add_edits(
        &mut self,
        list: &List,
        keys: &[TaskKey],
        is_alone: bool,
    ) -> Result<(), SyncFailure> {
        let local = self.local;
        let is_touched = |key| self.ownership.contains_key(key) || local.edits.contains_key(key);
        let file = self.repository.name_of(&list.path);
        let Some(file) = file.filter(|_| keys.iter().any(is_touched)) else {
            return Ok(());
        };
        let Some(text) = self.text_of(&file).await? else {
            return Ok(());
        };
        let theirs = parse_tasks(&list.parsed.file, &text, &local.layout.syntax)?;
        let indices = list.parsed.counterparts(&theirs);
        let pairs = keys.iter().zip(indices);
        let pairs: Vec<_> = pairs.filter_map(|(&key, at)| Some((key, at?))).collect();
        let changes = self.changes_to(&theirs, &pairs, is_alone);
        let changed = theirs.with_changes(&text, &changes)?;
        if changed == text {
            return Ok(());
        }
        for (index, change) in &changes {
            let task = &theirs.tasks[*index];
            let id = excerpt(&task.id, 40);
            self.lines.push(format!("{} {id}", verb(change)));
            self.is_urgent |= task.owner() != Some(&local.owner_note.text);
        }
        self.files.insert(file, changed);
        Ok(())
    }

    /// `pairs` give each of our tasks its index among the upstream's.
    fn changes_to(
        &mut self,
        theirs: &TaskFile,
        pairs: &[(TaskKey, usize)],
        is_alone: bool,
    ) -> Vec<(usize, Change)> {
        let local = self.local;
        let needs_claim = |&(key, index): &(TaskKey, usize)| {
            self.ownership.contains_key(&key) && theirs.tasks[index].owner().is_none()
        };
        let claims_ahead = is_alone && pairs.iter().any(needs_claim);
        let mut changes = Vec::new();
        for &(key, index) in pairs {
            let task = &theirs.tasks[index];
            let mut change = local.edited(key, task);
            if let Some(answer) = self.ownership.get_mut(&key) {
                *answer = local.take_ownership(&mut change);
            } else if claims_ahead && local.demand.later.contains(&key) {
                // A refusal matters only once the task is wanted, and is found again then.
                let _ = local.take_ownership(&mut change);
            }
            if change.status != task.status || change.note != task.our_note {
                changes.push((index, change));
            }
        }
        changes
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
            || Change::new(task.status, task.our_note.clone()),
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
                *task = Change::new(Status::InProgress, Some(self.owner_note.clone()));
            }
        }
        Ok(())
    }
}

fn verb(change: &Change) -> &'static str {
    match (change.status, change.note.as_ref().map(|note| note.kind)) {
        (_, Some(NoteKind::Claimed)) => "Claim",
        (_, Some(NoteKind::Closed)) | (Status::Cancelled, _) => "Close",
        (_, Some(NoteKind::NeedsYou)) => "Ask about",
        (Status::Done, None) => "Finish",
        (_, None) => "Reopen",
    }
}
