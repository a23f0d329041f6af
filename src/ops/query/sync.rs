//! How a shared list stands with its upstream, as `status` and `doctor` show it.

use std::fmt;

use serde::Serialize;

use crate::{
    model::{Time, text::counted},
    observe::upstream::{fetches_list, last_fetch, shared, some_of},
    session::{Result, Session},
    store::setting,
    sync,
};

/// The state of a shared list, for people.
#[derive(Debug, Serialize)]
pub struct SyncView {
    pub upstream: String,
    /// The name on this dispatcher's claims. Absent unless `sync` is on.
    pub dispatcher: Option<String>,
    pub fetched: Option<Time>,
    pub behind_on: Vec<String>,
    /// Other people's local commits, which we never push.
    pub unpushed_commits: usize,
    pub unpushed_edits: usize,
    /// Why the last sync round failed.
    pub trouble: Option<String>,
}

impl fmt::Display for SyncView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            Some(match &self.dispatcher {
                Some(name) => format!("syncs with {} as {name}", self.upstream),
                None => format!("follows {}", self.upstream),
            }),
            Some(last_fetch(self.fetched)),
            (!self.behind_on.is_empty()).then(|| format!("behind on {}", some_of(&self.behind_on))),
            (self.unpushed_edits > 0).then(|| {
                format!(
                    "{} of ours not pushed",
                    counted(self.unpushed_edits, "edit")
                )
            }),
            (self.unpushed_commits > 0).then(|| {
                format!(
                    "{} not pushed",
                    counted(self.unpushed_commits, "local commit")
                )
            }),
            self.trouble.clone(),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}

impl SyncView {
    /// Absent unless the list has an upstream.
    pub(crate) fn of(session: &Session) -> Result<Option<Self>> {
        let history = session.observer().history();
        let Some(gaps) = shared(history).map(|summary| &summary.gaps) else {
            return Ok(None);
        };
        let (gap, sync_history) = (
            gaps.iter()
                .find(|gap| !gap.behind_on.is_empty())
                .unwrap_or(&gaps[0]),
            session.store().get(setting::SYNC_HISTORY)?,
        );
        Ok(Some(Self {
            upstream: gap.upstream.clone(),
            dispatcher: session.snapshot().claimant().map(String::from),
            fetched: sync_history.fetched,
            behind_on: gap.behind_on.clone(),
            unpushed_commits: gap.ahead,
            unpushed_edits: sync::unpushed(session)?.len(),
            trouble: sync_history
                .trouble
                .filter(|_| fetches_list(history, session.config())),
        }))
    }
}
