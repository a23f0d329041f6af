//! Fast-forwards the work tree, keeping the edits in its task files that no commit has.

use std::time::Duration;

use super::{ListSync, LocalState, SyncFailure};
use crate::{
    git::{self, LocalBranch},
    markdown::{Splice, Versions},
    model::{Diagnostic, Task},
    store::Store,
    workspace::{Layout, List, Reader, Writer, Written},
};

/// How often a task file that someone keeps writing to is tried.
const ATTEMPTS: usize = 40;

impl ListSync {
    /// Moves the main branch to `tip`. `changed_by_others` are the files that others have changed.
    /// The task files are merged before the branch moves: were it the other way round, a crash
    /// would leave them looking as if the user had undone the upstream's changes.
    pub(super) async fn pull(
        &self,
        local: &LocalState,
        main: &LocalBranch,
        tip: &str,
        changed_by_others: &[String],
    ) -> Result<(), SyncFailure> {
        let repository = &self.repository;
        let head = main.tip.as_str();
        let changed = repository.differing(head, tip).await?;
        let mut merged = Vec::new();
        for (list, _) in &local.lists {
            let Some(file) = repository
                .name_of(&list.path)
                .filter(|file| changed.contains(file))
            else {
                continue;
            };
            let base = repository.checked_out(head, &file).await?;
            let theirs = repository.checked_out(tip, &file).await?;
            let Some((base, theirs)) = base.zip(theirs) else {
                continue;
            };
            if !repository
                .staged([head, tip], std::slice::from_ref(&file))
                .await?
                .is_empty()
            {
                return Err(Diagnostic::about(&list.parsed.file, "it has staged changes").into());
            }
            if !self.is_still_on(main).await? {
                return Ok(());
            }
            local
                .merge_into(list, &base, &theirs, changed_by_others.contains(&file))
                .await?;
            merged.push(file);
        }
        if !self.is_still_on(main).await? {
            return Ok(());
        }
        // A thread of its own lets git finish even if the daemon stops. If git were killed, it
        // would leave its locks behind.
        let repository = repository.clone();
        let head = head.to_owned();
        let tip = tip.to_owned();
        let moved = tokio::task::spawn_blocking(move || {
            git::wait(repository.fast_forward(&head, &tip, &merged))
        });
        Ok(moved
            .await
            .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))?)
    }

    /// Whether the user has left the branch as it was, and has begun no merge or the like.
    async fn is_still_on(&self, main: &LocalBranch) -> git::Result<bool> {
        let current = self
            .repository
            .branches(self.branch.as_deref())
            .await?
            .current;
        Ok(
            current.is_some_and(|current| current.tip == main.tip && current.name == main.name)
                && self.repository.under_way().is_none(),
        )
    }
}

impl LocalState {
    async fn merge_into(
        &self,
        list: &List,
        base: &str,
        theirs: &str,
        is_changed_by_others: bool,
    ) -> Result<(), SyncFailure> {
        let mut writer = Writer::new(self.state_folder.join("recovery"));
        let mut reader = Reader::new(Layout {
            archives: Vec::new(),
            decisions: Vec::new(),
            ..self.layout.clone()
        });
        // A closed task wins over one that is open or begun. What we pushed ourselves is older than
        // what is here.
        let prefers_theirs = |ours: &Task, theirs: &Task| {
            let is_owned_by_us = theirs.owner() == Some(&self.owner_note.text);
            is_changed_by_others
                && !is_owned_by_us
                && (theirs.status.is_closed() || !ours.status.is_closed())
        };
        let mut merge = || -> Result<Written, SyncFailure> {
            let contents = reader.read();
            let Some(list) = contents.lists.iter().find(|read| read.path == list.path) else {
                return Ok(Written::Changed);
            };
            let versions = Versions {
                base,
                ours: &list.text,
                theirs,
            };
            let text = versions.merge(&list.parsed.file, &self.layout.syntax, prefers_theirs)?;
            if text == list.text {
                return Ok(Written::Done);
            }
            Ok(writer.rewrite(
                list,
                &[Splice {
                    range: 0..list.text.len(),
                    text,
                }],
            )?)
        };
        for _ in 0..ATTEMPTS {
            // The store's write lock is the lock among our own writers.
            let written = Store::open(&self.state_folder)?.write(|_| merge())?;
            let pause = match written {
                Written::Done => return Ok(()),
                Written::Changed => Duration::from_millis(50),
                Written::Busy { retry_in } => retry_in,
            };
            tokio::time::sleep(pause).await;
        }
        Err(Diagnostic::about(&list.parsed.file, "it keeps changing").into())
    }
}
