//! Prepares and makes one sync round with the upstreams, off the loop. A round fetches, and with
//! `sync` it also takes in what is new and pushes our edits.
//!
//! A round ends early if it brings changes, or if someone else pushes first. The loop gates the
//! tasks again before it asks for another round, so no task is ever taken on the strength of a list
//! that has not been read.

use super::{
    ListSync, LocalState, commits,
    ownership::{owner_note, unpushed},
    result::SyncResult,
};
use crate::{
    clock, git,
    model::{Blocker, TaskKey},
    observe::{
        CommitUpstream,
        upstream::{commit_upstreams, fetches_list},
    },
    session::{Result, Session},
};

/// A sync round that is ready to be made.
pub struct SyncRound {
    /// Absent unless the list has an upstream that we fetch.
    list: Option<ListSync>,
    commits: Vec<CommitUpstream>,
}

/// Absent unless there is an upstream that we fetch. A dry run passes no `ownership`, and only
/// fetches.
pub fn sync_round(session: &Session, ownership: Option<&[TaskKey]>) -> Result<Option<SyncRound>> {
    let sync_round = SyncRound {
        list: list_sync(session, ownership)?,
        commits: commit_upstreams(session.observer().history(), session.config()),
    };
    Ok(session
        .snapshot()
        .sync_state
        .is_some()
        .then_some(sync_round))
}

fn list_sync(session: &Session, ownership: Option<&[TaskKey]>) -> Result<Option<ListSync>> {
    let history = session.observer().history();
    let Some((repository, _)) = history.workspace() else {
        return Ok(None);
    };
    if !fetches_list(history, session.config()) {
        return Ok(None);
    }
    Ok(Some(ListSync {
        repository: repository.clone(),
        branch: session.config().git.branch.clone(),
        local: local_state(session, ownership)?,
    }))
}

/// Absent if the round may only fetch.
fn local_state(session: &Session, ownership: Option<&[TaskKey]>) -> Result<Option<LocalState>> {
    let snapshot = session.snapshot();
    let Some((owner_note, wanted_tasks)) = owner_note(session).zip(ownership) else {
        return Ok(None);
    };
    if snapshot.blockers.iter().any(Blocker::stops_writing) {
        return Ok(None);
    }
    // The board has the tasks of one file after another, in the order of the lists.
    let mut keys = snapshot.board.entries().iter().map(|entry| entry.key);
    let mut lists = Vec::new();
    for list in session.observer().lists() {
        let keys_of_list = keys.by_ref().take(list.parsed.tasks.len()).collect();
        lists.push((list.clone(), keys_of_list));
    }
    Ok(Some(LocalState {
        owner_note,
        layout: session.layout().clone(),
        state_folder: session.paths().state.clone(),
        lists,
        edits: unpushed(session)?,
        wanted_tasks: wanted_tasks.to_vec(),
    }))
}

/// Whether there are edits to push or changes to take in, with nothing in the way.
pub fn needs_sync(session: &Session) -> Result<bool> {
    let is_behind = session
        .snapshot()
        .sync_state
        .as_ref()
        .is_some_and(|sync_state| sync_state.last_sync.is_none());
    let may_sync =
        session.snapshot().owner_name().is_some() && session.snapshot().blockers.is_empty();
    Ok(may_sync && (is_behind || !unpushed(session)?.is_empty()))
}

impl SyncRound {
    pub async fn make(self) -> SyncResult {
        let mut sync_result = SyncResult::default();
        let began = clock::now();
        // The list comes last, so that what is known of it is fresh however long these take.
        sync_result.fetches = commits::fetch_all(&self.commits).await;
        if let Some(list) = &self.list {
            let result = list.sync(&mut sync_result).await;
            sync_result.trouble = result.err().map(|failure| failure.to_string());
        }
        sync_result.last_sync.began = began;
        sync_result.last_sync.ended = clock::now();
        sync_result
    }

    /// Only fetches, to see that it can be done.
    pub async fn try_out(&self) -> git::Result<()> {
        for CommitUpstream {
            repository,
            upstream,
            ..
        } in &self.commits
        {
            repository.fetch(upstream).await?;
        }
        if let Some(list) = &self.list {
            list.fetch().await?;
        }
        Ok(())
    }
}
