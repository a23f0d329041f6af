//! One sync round with the upstream, made off the loop: fetch, and with `sync` take in what is new and push our edits.
//!
//! A sync round that brings news, or whose push is beaten, ends there. The loop gates the tasks again before it asks
//! for another, so nothing is ever claimed against a list that has not been read.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    ListSync, SyncFailure, Syncing,
    commits::{self, remember_fetches},
    ownership::{owner_note, unpushed},
    push,
};
use crate::{
    clock,
    git::{self, Branches, Ours, Upstream},
    model::{Activity, ActivityKind, Edit, Event, EventKind, LastSync, TaskKey},
    observe::{
        CommitUpstream,
        upstream::{commit_upstreams, fetches_list, some_of},
    },
    session::{Result, Session, Tx},
    store::setting,
    workspace::{List, Members},
};

/// A sync round that is ready to be made.
pub struct SyncRound {
    /// Absent unless the list has an upstream that we fetch.
    list: Option<ListSync>,
    commits: Vec<CommitUpstream>,
}

/// What came of a sync round.
#[derive(Default)]
pub struct SyncResult {
    last_sync: LastSync,
    has_fetched: bool,
    /// The edits that are upstream now, or have no place there.
    delivered: BTreeMap<TaskKey, Edit>,
    news: Vec<String>,
    trouble: Option<String>,
    fetches: Vec<commits::Fetch>,
}

/// Absent unless there is an upstream that we fetch. A dry run passes no `ownership`, and only fetches.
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
    let Some((repository, _)) = history
        .workspace()
        .filter(|_| fetches_list(history, session.config()))
    else {
        return Ok(None);
    };
    let mut keys = session
        .snapshot()
        .board
        .entries()
        .iter()
        .map(|entry| entry.key);
    let with_keys = |list: &Arc<List>| {
        (
            list.clone(),
            keys.by_ref().take(list.parsed.tasks.len()).collect(),
        )
    };
    let are_files_sound = session
        .snapshot()
        .blockers
        .iter()
        .all(|blocker| !blocker.stops_writing());
    let sync = match owner_note(session)
        .zip(ownership)
        .filter(|_| are_files_sound)
    {
        Some((claim, ownership)) => Some(Syncing {
            claim,
            layout: session.layout().clone(),
            state: session.paths().state.clone(),
            lists: session.observer().lists().iter().map(with_keys).collect(),
            edits: unpushed(session)?,
            ownership: ownership.to_vec(),
        }),
        None => None,
    };
    Ok(Some(ListSync {
        repository: repository.clone(),
        branch: session.config().git.branch.clone(),
        sync,
    }))
}

/// Whether there are edits to push or changes to take in, with nothing in the way.
pub fn is_out_of_step(session: &Session) -> Result<bool> {
    let is_behind = session
        .snapshot()
        .sync_state
        .as_ref()
        .is_some_and(|sync_state| sync_state.last_sync.is_none());
    let may_sync =
        session.snapshot().claimant().is_some() && session.snapshot().blockers.is_empty();
    Ok(may_sync && (is_behind || !unpushed(session)?.is_empty()))
}

pub fn remember_sync(tx: &Tx, sync_result: &SyncResult) -> Result<()> {
    remember_fetches(tx, &sync_result.fetches)?;
    let (mut sync_history, mut last_sync) = (
        tx.store().get(setting::SYNC_HISTORY)?,
        sync_result.last_sync.clone(),
    );
    if !last_sync.ownership.is_empty() {
        // Refusals stand while others are asked for, so that two refused tasks do not take turns for ever.
        let refusals = sync_history
            .last_sync
            .iter()
            .flat_map(|last| last.ownership.clone())
            .filter(|(task, answer)| answer.is_err() && !sync_result.delivered.contains_key(task));
        last_sync.ownership = refusals.chain(last_sync.ownership).collect();
    }
    let change = match (&sync_history.trouble, &sync_result.trouble) {
        (None, Some(trouble)) => Some(format!("the exchange with the upstream failed: {trouble}")),
        (Some(_), None) => Some("the exchange with the upstream works again".into()),
        _ => None,
    };
    for message in sync_result.news.iter().chain(&change) {
        tx.log(Event::new(tx.now(), EventKind::Sync, message))?;
    }
    if change.is_some() || !sync_result.news.is_empty() {
        let title = if sync_result.news.is_empty() {
            "exchange with the upstream"
        } else {
            &sync_result.news.join("; ")
        };
        let (span, failure) = ((last_sync.began, tx.now()), sync_result.trouble.as_deref());
        tx.store()
            .insert_activity(&Activity::new(ActivityKind::Sync, title, span, failure))?;
    }
    sync_history.fetched = sync_result
        .has_fetched
        .then_some(last_sync.began)
        .or(sync_history.fetched);
    (sync_history.last_sync, sync_history.trouble) = (Some(last_sync), sync_result.trouble.clone());
    tx.store().set(setting::SYNC_HISTORY, &sync_history)?;

    let mut unpushed = tx.store().get(setting::UNPUSHED)?;
    for (task, delivered) in &sync_result.delivered {
        if let Some(later) = unpushed.remove(task).filter(|edit| edit != delivered) {
            unpushed.insert(
                *task,
                Edit {
                    from: delivered.change.status,
                    ..later
                },
            );
        }
    }
    Ok(tx.store().set(setting::UNPUSHED, &unpushed)?)
}

impl SyncRound {
    pub async fn make(self) -> SyncResult {
        let mut sync_result = SyncResult::default();
        let began = clock::now();
        // The list comes last, so that what is known of it is fresh however long these take.
        sync_result.fetches = commits::fetch_all(&self.commits).await;
        if let Some(list) = &self.list {
            sync_result.trouble = list
                .attempt(&mut sync_result)
                .await
                .err()
                .map(|trouble| trouble.to_string());
        }
        (sync_result.last_sync.began, sync_result.last_sync.ended) = (began, clock::now());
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

impl ListSync {
    /// Gives the branches as they were before and are after.
    async fn fetch(&self) -> git::Result<[Branches; 2]> {
        let before = self.repository.branches(self.branch.as_deref()).await?;
        let main = before.main.as_ref().and_then(|main| main.upstream.as_ref());
        for upstream in before.upstreams() {
            match self.repository.fetch(upstream).await {
                // A side branch is deleted upstream once it has been merged.
                Err(error) if error.is_branch_gone() && Some(upstream) != main => {}
                result => result?,
            }
        }
        Ok([
            before,
            self.repository.branches(self.branch.as_deref()).await?,
        ])
    }

    async fn attempt(&self, sync_result: &mut SyncResult) -> std::result::Result<(), SyncFailure> {
        let [before, branches] = self.fetch().await?;
        sync_result.has_fetched = true;
        let moved = branches
            .upstreams()
            .filter(|&upstream| before.upstreams().all(|old| old != upstream));
        let told = |it: &Upstream| {
            Some(format!(
                "fetched new commits from {}, up to {:.8}",
                it.name(),
                it.tip.as_ref()?
            ))
        };
        sync_result.news.extend(moved.filter_map(told));

        // What keeps us from syncing here is a blocker, which the next pass will name.
        let is_on_main = branches.main == branches.current && self.repository.under_way().is_none();
        let Some((sync, main)) = self
            .sync
            .as_ref()
            .zip(branches.main.as_ref())
            .filter(|_| is_on_main)
        else {
            return Ok(());
        };
        let Some((upstream, tip)) = main
            .upstream
            .as_ref()
            .and_then(|it| Some((it, it.tip.as_deref()?)))
        else {
            return Ok(());
        };
        let members = Members::of(&sync.layout);
        let ours = Ours {
            dispatcher: &sync.claim.text,
            is_list: &|path| members.contains(path),
        };
        let gap = self.repository.gap(&main.tip, upstream, &ours).await?;
        if !gap.behind_on.is_empty() {
            if gap.ahead == 0 {
                self.pull(sync, main, tip, &gap.behind_on).await?;
                sync_result.news.push(format!(
                    "took in the changes to {}",
                    some_of(&gap.behind_on)
                ));
            }
            return Ok(());
        }

        let prepared = push::PreparedPush::on(&self.repository, tip, sync).await?;
        let mut newest = tip.to_owned();
        if let Some(draft) = &prepared.draft {
            newest = self.repository.commit(tip, draft).await?;
            if let Err(error) = self.repository.push(&newest, upstream).await {
                let [_, now] = self.fetch().await?;
                let was_beaten = now.upstreams().next() != Some(upstream);
                return if was_beaten {
                    Ok(())
                } else {
                    Err(error.into())
                };
            }
            sync_result.news.push(format!(
                "pushed {newest:.8}: {}",
                draft.message.lines().next().unwrap_or_default()
            ));
        }
        (sync_result.last_sync.ownership, sync_result.delivered) =
            (prepared.ownership, sync.edits.clone());
        if gap.ahead == 0 && newest != main.tip {
            // The list lacks nothing, so work in progress that is in the way can stay there.
            if let Err(trouble) = self.pull(sync, main, &newest, &[]).await {
                tracing::debug!("{} stays behind: {trouble}", main.name);
            }
        }
        Ok(())
    }
}
