//! Puts what is not trusted into the snapshot: the changes that wait for a person, and the tasks
//! that they hold.

use std::collections::BTreeSet;

use super::{FileGuard, Loss, config};
use crate::{
    git::Branches,
    model::{
        Digest, Entry, Presence, Snapshot, TaskIx, Untrusted, UntrustedChange, UntrustedKind,
        branch_key,
        text::{counted, excerpt},
    },
    observe::{Result, commits::Commits},
    store::Store,
};

const LONGEST_TITLE: usize = 200;

impl FileGuard {
    /// What is not trusted, as of the observation that has just filled `snapshot`.
    pub fn untrusted(
        &self,
        store: &Store,
        config_name: &str,
        history: &Commits,
        snapshot: &Snapshot,
    ) -> Result<Untrusted> {
        let mut untrusted = Untrusted {
            branch_only: self.branch_only.clone().unwrap_or_default(),
            is_behind_main: self.is_behind_main,
            ..Untrusted::default()
        };
        untrusted
            .changes
            .extend(config::waiting_change(store, config_name)?);
        untrusted.changes.extend(self.scripts.change());
        add_losses(&mut untrusted, self);
        for &task in &self.obstacles.untraced {
            untrusted
                .holds
                .entry(task)
                .or_insert_with(|| "git has yet to say who changed what it waits for".into());
        }
        if let Some((_, summary)) = history.workspace() {
            add_branch(&mut untrusted, snapshot, &summary.branches);
        }
        Ok(untrusted)
    }
}

impl Loss {
    fn description(&self) -> String {
        match self.presence {
            Presence::Untraced => format!("{} is gone, and git has yet to say how", self.what),
            Presence::Lost | Presence::Present => format!("git took away {}", self.what),
        }
    }
}

fn add_losses(untrusted: &mut Untrusted, guard: &FileGuard) {
    let count = guard.losses().count();
    if count == 0 {
        return;
    }
    let change = UntrustedChange {
        kind: UntrustedKind::Release,
        token: UntrustedChange::token_for(Digest::of(
            guard.losses().map(|loss| loss.subject.to_bytes()),
        )),
        file: "git".into(),
        message: format!(
            "what held a task or kept a text private is gone from {} \
             through no edit, and still counts",
            counted(count, "place")
        ),
        details: guard
            .losses()
            .map(|loss| format!("{}: {}", loss.place, loss.description()))
            .collect(),
    };
    for loss in guard.losses() {
        let reason = || {
            format!(
                "{}; put that back, or {} goes on without",
                loss.description(),
                change.command()
            )
        };
        if let Some(task) = loss.task {
            untrusted.holds.entry(task).or_insert_with(reason);
        }
    }
    untrusted.changes.push(change);
}

/// The places of the tasks that this one comes after, and that only the branch has closed.
fn ticked_by_branch<'a>(
    untrusted: &'a Untrusted,
    snapshot: &'a Snapshot,
    entry: &'a Entry,
) -> impl Iterator<Item = TaskIx> {
    let is_ticked_there = |&at: &TaskIx| {
        untrusted
            .branch_only
            .contains(&branch_key(snapshot.board[at].task.revision, true))
    };
    snapshot.board.prerequisites(entry).filter(is_ticked_there)
}

/// Whether the branch has finished what a task comes after, or has a record that the judge took to
/// speak for the task.
fn is_released_by_branch(untrusted: &Untrusted, snapshot: &Snapshot, entry: &Entry) -> bool {
    let backing = snapshot
        .verdict_caches
        .get(&entry.key)
        .into_iter()
        .flat_map(|verdict_cache| &verdict_cache.backing);
    let mut backing = backing.filter_map(|&digest| snapshot.records.get(digest));
    ticked_by_branch(untrusted, snapshot, entry)
        .next()
        .is_some()
        || backing.any(|numbered| untrusted.has_branch_only(&numbered.record))
}

fn add_branch(untrusted: &mut Untrusted, snapshot: &Snapshot, branches: &Branches) {
    let keys = &untrusted.branch_only;
    if keys.is_empty() {
        return;
    }
    let entries = snapshot
        .board
        .entries()
        .iter()
        .filter(|entry| !entry.task.status.is_closed());
    let tasks: Vec<_> = entries
        .clone()
        .filter(|entry| keys.contains(&branch_key(entry.task.revision, false)))
        .collect();
    let records = snapshot
        .records
        .all()
        .iter()
        .map(|numbered| &numbered.record);
    let records: Vec<_> = records
        .filter(|record| record.kind.is_human_written() && keys.contains(&record.digest()))
        .collect();
    let released: Vec<_> = entries
        .filter(|entry| is_released_by_branch(untrusted, snapshot, entry))
        .collect();
    let ticked = released
        .iter()
        .flat_map(|entry| ticked_by_branch(untrusted, snapshot, entry));
    let ticked: BTreeSet<_> = ticked.collect();
    if tasks.is_empty() && records.is_empty() && ticked.is_empty() {
        return;
    }
    let name = branches
        .current
        .as_ref()
        .map_or("the commit that is checked out".into(), |branch| {
            format!("the branch {}", branch.name)
        });
    let main = branches
        .main
        .as_ref()
        .map_or("the main branch", |main| &main.name);
    let detail = |file: &str, line: u32, text: &str| {
        format!("{file}:{line}: {}", excerpt(text, LONGEST_TITLE))
    };
    let mut details = Vec::new();
    for Entry { task, .. } in &tasks {
        details.push(detail(&task.file, task.line, &task.text()));
    }
    for &index in &ticked {
        let task = &snapshot.board[index].task;
        details.push(detail(
            &task.file,
            task.line,
            &format!("closed: {}", task.text()),
        ));
    }
    for record in &records {
        details.push(detail(&record.file, record.line, &record.text));
    }
    let counts = format!(
        "{} and {}",
        counted(tasks.len() + ticked.len(), "task"),
        counted(records.len(), "record")
    );
    let change = UntrustedChange {
        kind: UntrustedKind::Branch,
        token: UntrustedChange::token_for(Digest::of(keys.iter().map(|key| key.to_bytes()))),
        file: "git".into(),
        message: format!("{name} has {counts} that {main} lacks, which start and close nothing"),
        details,
    };
    for entry in tasks {
        let reason = format!(
            "only {name} has it so; merge that into {main}, or {} lets it run",
            change.command()
        );
        untrusted.holds.entry(entry.key).or_insert(reason);
    }
    for entry in released {
        let reason = format!(
            "it rests on what only {name} says; merge that into {main}, or {} lets it run",
            change.command()
        );
        untrusted.holds.entry(entry.key).or_insert(reason);
    }
    untrusted.changes.push(change);
}
