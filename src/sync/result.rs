//! Stores and logs what came of a sync round.

use std::collections::BTreeMap;

use super::commits::{Fetch, remember_fetches};
use crate::{
    model::{Activity, ActivityKind, Addition, Edit, Event, EventKind, LastSync, TaskKey},
    session::{Result, Tx},
    store::setting,
};

/// What came of a sync round.
#[derive(Default)]
pub struct SyncResult {
    pub(super) last_sync: LastSync,
    pub(super) has_fetched: bool,
    /// The edits that are upstream now, or have no place there.
    pub(super) pushed_edits: BTreeMap<TaskKey, Edit>,
    pub(super) pushed_additions: Vec<Addition>,
    /// The edits that it has left for a later commit.
    pub(super) postponed: BTreeMap<TaskKey, Edit>,
    pub(super) has_pushed: bool,
    /// The branch here has moved up to all that was pushed.
    pub(super) is_level: bool,
    /// The other dispatchers, if it got far enough to look for them.
    pub(super) others: Option<Vec<String>>,
    /// What the round did, in words for the event log.
    pub(super) messages: Vec<String>,
    /// Why the list's part of the round failed.
    pub(super) trouble: Option<String>,
    /// The fetches of the other repositories.
    pub(super) fetches: Vec<Fetch>,
}

pub fn remember_sync(tx: &Tx, result: &SyncResult) -> Result<()> {
    remember_fetches(tx, &result.fetches)?;
    let mut history = tx.store().get(setting::SYNC_HISTORY)?;
    log_round(tx, result, history.trouble.is_some())?;

    let mut last_sync = result.last_sync.clone();
    if !last_sync.ownership.is_empty() {
        // Earlier refusals stand while other tasks are asked for, so that two refused tasks do not
        // take turns for ever.
        let earlier_answers = history
            .last_sync
            .into_iter()
            .flat_map(|last| last.ownership);
        let refusals = earlier_answers
            .filter(|(task, answer)| answer.is_err() && !result.pushed_edits.contains_key(task));
        last_sync.ownership = refusals.chain(last_sync.ownership).collect();
    }
    if result.has_fetched {
        history.fetched = Some(last_sync.began);
    }
    if result.has_pushed {
        history.pushed = Some(last_sync.ended);
    }
    if let Some(others) = &result.others {
        history.others.clone_from(others);
    }
    history.postponed.clone_from(&result.postponed);
    history.last_sync = Some(last_sync);
    history.trouble = result.trouble.clone();
    tx.store().set(setting::SYNC_HISTORY, &history)?;
    note_pushed_additions(tx, result)?;
    forget_pushed_edits(tx, &result.pushed_edits)
}

fn note_pushed_additions(tx: &Tx, result: &SyncResult) -> Result<()> {
    if result.pushed_additions.is_empty() {
        return Ok(());
    }
    Ok(tx.store().update(setting::ADDITIONS, |all| {
        for addition in all.iter_mut() {
            addition.is_pushed |= result.pushed_additions.contains(addition);
        }
        all.retain(|addition| !(addition.is_pushed && result.is_level));
    })?)
}

/// Logs what the round did, and whether syncing has begun or ceased to fail.
fn log_round(tx: &Tx, result: &SyncResult, was_failing: bool) -> Result<()> {
    let change = match &result.trouble {
        Some(trouble) if !was_failing => {
            Some(format!("the exchange with the upstream failed: {trouble}"))
        }
        None if was_failing => Some("the exchange with the upstream works again".into()),
        _ => None,
    };
    if change.is_none() && result.messages.is_empty() {
        return Ok(());
    }
    for message in result.messages.iter().chain(&change) {
        tx.log(Event::new(tx.now(), EventKind::Sync, message))?;
    }
    let title = if result.messages.is_empty() {
        "exchange with the upstream"
    } else {
        &result.messages.join("; ")
    };
    let span = (result.last_sync.began, tx.now());
    let activity = Activity::new(ActivityKind::Sync, title, span, result.trouble.as_deref());
    Ok(tx.store().insert_activity(&activity)?)
}

/// An edit that was made during the round still waits, and now starts from what was pushed.
fn forget_pushed_edits(tx: &Tx, pushed_edits: &BTreeMap<TaskKey, Edit>) -> Result<()> {
    let mut unpushed = tx.store().get(setting::UNPUSHED)?;
    for (task, pushed) in pushed_edits {
        let waiting = unpushed.remove(task);
        if let Some(mut later) = waiting.filter(|edit| edit != pushed) {
            later.from = pushed.change.status;
            unpushed.insert(*task, later);
        }
    }
    Ok(tx.store().set(setting::UNPUSHED, &unpushed)?)
}
