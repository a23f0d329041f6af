//! Fast-forwards the work tree, keeping the edits in its task files that no commit has.

use std::{collections::BTreeSet, time::Duration};

use super::{
    ListSync, LocalState, SyncFailure,
    additions::{add_to, is_in},
};
use crate::{
    git::{self, LocalBranch},
    markdown::{Splice, Versions},
    model::{Diagnostic, Task},
    store::Store,
    workspace::{Layout, Reader, Writer, Written},
};

/// How often a task file that someone keeps writing to is tried.
const ATTEMPTS: usize = 40;

impl ListSync {
    /// Moves the main branch to `tip`. `changed_by_others` are the files that others have changed.
    /// Returns `false` if the user has moved the branch first.
    ///
    /// The task files are merged before the branch moves: were it the other way round, a crash
    /// would leave them looking as if the user had undone the upstream's changes.
    pub(super) async fn pull(
        &self,
        local: &LocalState,
        main: &LocalBranch,
        tip: &str,
        changed_by_others: &[String],
    ) -> Result<bool, SyncFailure> {
        let repository = &self.repository;
        let head = main.tip.as_str();
        let changed = repository.differing(head, tip).await?;
        let mut merged = Vec::new();
        for name in local.files_that_we_write() {
            let file = repository.name_of(&local.layout.root.join(name));
            let Some(file) = file.filter(|file| changed.contains(file)) else {
                continue;
            };
            let Some((base, theirs)) = self.versions(local, name, &file, [head, tip]).await? else {
                continue;
            };
            if !repository
                .staged([head, tip], std::slice::from_ref(&file))
                .await?
                .is_empty()
            {
                return Err(Diagnostic::about(&name.into(), "it has staged changes").into());
            }
            if !self.is_still_on(main).await? {
                return Ok(false);
            }
            local
                .merge_into(name, &base, &theirs, changed_by_others.contains(&file))
                .await?;
            merged.push(file);
        }
        if !self.is_still_on(main).await? {
            return Ok(false);
        }
        // A thread of its own lets git finish even if the daemon stops. If git were killed, it
        // would leave its locks behind.
        let repository = repository.clone();
        let head = head.to_owned();
        let tip = tip.to_owned();
        let moved = tokio::task::spawn_blocking(move || {
            git::wait(repository.fast_forward(&head, &tip, &merged))
        });
        moved
            .await
            .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))?;
        Ok(true)
    }

    /// A file as the two commits have it. What we have added and pushed is in the work tree and
    /// upstream alike, so it is put into the older version too, or the merge would keep it twice.
    async fn versions(
        &self,
        local: &LocalState,
        name: &str,
        file: &str,
        [head, tip]: [&str; 2],
    ) -> Result<Option<(String, String)>, SyncFailure> {
        let mut base = self.repository.checked_out(head, file).await?;
        let Some(theirs) = self.repository.checked_out(tip, file).await? else {
            return Ok(None);
        };
        let syntax = &local.layout.syntax;
        for addition in local.additions.iter().filter(|it| it.file == name) {
            let base = base.get_or_insert_default();
            if is_in(addition, &theirs, syntax)? {
                add_to(addition, base, syntax)?;
            }
        }
        Ok(base.map(|base| (base, theirs)))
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
    /// The task files, and the decision logs that we have added to, by their paths from the workspace.
    fn files_that_we_write(&self) -> BTreeSet<&str> {
        let lists = self.lists.iter().map(|(list, _)| &*list.parsed.file);
        let logs = self.additions.iter().map(|addition| addition.file.as_str());
        lists.chain(logs).collect()
    }

    async fn merge_into(
        &self,
        name: &str,
        base: &str,
        theirs: &str,
        is_changed_by_others: bool,
    ) -> Result<(), SyncFailure> {
        let mut writer = Writer::new(self.state_folder.join("recovery"));
        // A decision log is read as a list with no tasks, which is merged line by line.
        let mut tasks = self.layout.tasks.clone();
        if self
            .lists
            .iter()
            .all(|(list, _)| *list.parsed.file != *name)
        {
            tasks = vec![name.into()];
        }
        let mut reader = Reader::new(Layout {
            tasks,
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
            let Some(list) = contents
                .lists
                .iter()
                .find(|read| *read.parsed.file == *name)
            else {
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
        Err(Diagnostic::about(&name.into(), "it keeps changing").into())
    }
}
