//! Fetches the repositories that do not hold the list, but whose commits are records.

use futures_util::future::join_all;

use crate::{
    clock,
    model::{Event, EventKind, Time},
    observe::CommitUpstream,
    session::{Result, Tx},
    store::setting,
};

/// What came of one fetch.
pub(super) struct Fetch {
    key: String,
    name: String,
    began: Time,
    trouble: Option<String>,
}

pub(super) async fn fetch_all(upstreams: &[CommitUpstream]) -> Vec<Fetch> {
    let began = clock::now();
    let fetches = upstreams.iter().map(|target| async move {
        let result = target.repository.fetch(&target.upstream).await;
        Fetch {
            key: target.key.clone(),
            name: target.name.clone(),
            began,
            trouble: result.err().map(|error| error.to_string()),
        }
    });
    join_all(fetches).await
}

/// Stores how each fetch went, and logs those that begin or cease to fail.
pub(super) fn remember_fetches(tx: &Tx, fetches: &[Fetch]) -> Result<()> {
    if fetches.is_empty() {
        return Ok(());
    }
    let mut all = tx.store().get(setting::COMMIT_FETCHES)?;
    for Fetch {
        key,
        name,
        began,
        trouble,
    } in fetches
    {
        let known = all.entry(key.clone()).or_default();
        let change = match (&known.trouble, trouble) {
            (None, Some(trouble)) => Some(format!("fetching {name} failed: {trouble}")),
            (Some(_), None) => Some(format!("fetching {name} works again")),
            _ => None,
        };
        if let Some(change) = change {
            tx.log(Event::new(tx.now(), EventKind::Sync, change))?;
        }
        if trouble.is_none() {
            known.fetched = Some(*began);
        }
        known.trouble.clone_from(trouble);
    }
    Ok(tx.store().set(setting::COMMIT_FETCHES, &all)?)
}
