//! Prepares and makes one sync round with the upstreams, off the loop. A round fetches, and with
//! `sync` it also takes in what is new and pushes our edits.
//!
//! A round ends early if it brings changes, or if someone else pushes first. The loop gates the
//! tasks again before it asks for another round, so no task is ever taken on the strength of a list
//! that has not been read.

use chrono::TimeDelta;

use super::{
    ListSync, LocalState, commits,
    ownership::{owner_note, unpushed, unpushed_count},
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
    store::setting,
};

/// A sync round that is ready to be made.
pub struct SyncRound {
    /// Absent unless the list has an upstream that we fetch.
    list: Option<ListSync>,
    commits: Vec<CommitUpstream>,
}

/// A dispatcher that has the list to itself pushes its jobs' results at least this often.
const LONGEST_POSTPONEMENT: TimeDelta = TimeDelta::hours(1);

/// What the loop wants of a round, besides pushing our edits.
#[derive(Clone, Default)]
pub struct SyncDemand {
    /// The tasks that this dispatcher wants to own, so that it may start them.
    pub wanted: Vec<TaskKey>,
    /// Those that it will want next. One that has the list to itself claims them in the same commit.
    pub later: Vec<TaskKey>,
    /// It has work under way, so more results are coming.
    pub is_busy: bool,
    /// It is a loop that takes any task, and not a command.
    pub is_dispatcher: bool,
}

/// Absent unless there is an upstream that we fetch. A dry run passes no `demand`, and only fetches.
pub fn sync_round(session: &Session, demand: Option<SyncDemand>) -> Result<Option<SyncRound>> {
    let sync_round = SyncRound {
        list: list_sync(session, demand)?,
        commits: commit_upstreams(session.observer().history(), session.config()),
    };
    Ok(session
        .snapshot()
        .sync_state
        .is_some()
        .then_some(sync_round))
}

fn list_sync(session: &Session, demand: Option<SyncDemand>) -> Result<Option<ListSync>> {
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
        local: local_state(session, demand)?,
    }))
}

/// Absent if the round may only fetch.
fn local_state(session: &Session, demand: Option<SyncDemand>) -> Result<Option<LocalState>> {
    let snapshot = session.snapshot();
    let Some((owner_note, demand)) = owner_note(session).zip(demand) else {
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
        additions: session.store().get(setting::ADDITIONS)?,
        may_postpone: may_postpone(session, &demand)?,
        demand,
    }))
}

fn may_postpone(session: &Session, demand: &SyncDemand) -> Result<bool> {
    let pushed = session.store().get(setting::SYNC_HISTORY)?.pushed;
    let is_recent = pushed.is_some_and(|at| (session.now() - at).abs() < LONGEST_POSTPONEMENT);
    Ok(demand.is_busy && is_recent)
}

/// The dispatcher that last took a task from the list, if that is another. It fetches only if none is
/// known yet, and knows of none if git fails.
pub async fn other_dispatcher(session: &Session) -> Option<String> {
    let list = list_sync(session, None).ok()??;
    let find = async || {
        let branches = list.repository.branches(list.branch.as_deref()).await;
        let tip = branches.ok()?.main?.upstream?.tip?;
        let mut names = list.repository.dispatchers(&tip).await.ok()?.into_iter();
        names.find(|name| Some(name.as_str()) != session.snapshot().owner_name())
    };
    if let Some(name) = find().await {
        return Some(name);
    }
    list.fetch().await.ok()?;
    find().await
}

/// Whether there are edits to push or changes to take in, with nothing in the way.
pub fn needs_sync(session: &Session, demand: &SyncDemand) -> Result<bool> {
    let is_behind = session
        .snapshot()
        .sync_state
        .as_ref()
        .is_some_and(|sync_state| sync_state.last_sync.is_none());
    let may_sync =
        session.snapshot().owner_name().is_some() && session.snapshot().blockers.is_empty();
    if !may_sync || is_behind {
        return Ok(may_sync);
    }
    let edits = unpushed(session)?;
    let postponed = session.store().get(setting::SYNC_HISTORY)?.postponed;
    let can_wait = edits == postponed && may_postpone(session, demand)?;
    Ok(unpushed_count(session)? > if can_wait { edits.len() } else { 0 })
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
