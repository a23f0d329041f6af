//! Fetches the repositories that do not hold the list, but whose commits are records.

use futures_util::future::join_all;

use crate::{
    clock,
    git::{Repository, Upstream},
    model::{Event, EventKind, Time},
    pass::{Result, Session},
    store::setting,
};

/// The upstream of a project's main branch, or of the workspace's where the list is not tracked.
pub(in crate::pass) struct CommitUpstream {
    /// What the store keeps its fetches under.
    pub key: String,
    /// As people say it: `origin/main of shop`.
    pub name: String,
    pub repository: Repository,
    pub upstream: Upstream,
}

/// What came of one fetch.
pub(super) struct Fetch {
    key: String,
    name: String,
    began: Time,
    trouble: Option<String>,
}

pub(super) async fn fetch_all(upstreams: &[CommitUpstream]) -> Vec<Fetch> {
    let began = clock::now();
    let fetches = upstreams.iter().map(|it| async move {
        let trouble = it.repository.fetch(&it.upstream).await.err().map(|error| error.to_string());
        Fetch { key: it.key.clone(), name: it.name.clone(), began, trouble }
    });
    join_all(fetches).await
}

impl Session {
    pub(super) fn remember_fetches(&mut self, fetches: &[Fetch]) -> Result<()> {
        if fetches.is_empty() {
            return Ok(());
        }
        let mut all = self.store.get(setting::COMMIT_FETCHES)?;
        for Fetch { key, name, began, trouble } in fetches {
            let known = all.entry(key.clone()).or_default();
            let change = match (&known.trouble, trouble) {
                (None, Some(trouble)) => Some(format!("fetching {name} failed: {trouble}")),
                (Some(_), None) => Some(format!("fetching {name} works again")),
                _ => None,
            };
            if let Some(change) = change {
                self.log(Event::new(self.now, EventKind::Sync, change))?;
            }
            if trouble.is_none() {
                known.fetched = Some(*began);
            }
            known.trouble.clone_from(trouble);
        }
        Ok(self.store.set(setting::COMMIT_FETCHES, &all)?)
    }
}
