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
    /// The name under which this dispatcher owns tasks. Absent unless `sync` is on.
    pub dispatcher: Option<String>,
    /// The others that have lately dispatched from the list.
    pub other_dispatchers: Vec<String>,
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
        match &self.dispatcher {
            Some(name) => write!(f, "syncs with {} as {name}", self.upstream)?,
            None => write!(f, "follows {}", self.upstream)?,
        }
        if !self.other_dispatchers.is_empty() {
            write!(f, ", beside {}", self.other_dispatchers.join(", "))?;
        }
        write!(f, "; {}", last_fetch(self.fetched))?;
        if !self.behind_on.is_empty() {
            write!(f, "; behind on {}", some_of(&self.behind_on))?;
        }
        if self.unpushed_edits > 0 {
            let edits = counted(self.unpushed_edits, "edit");
            write!(f, "; {edits} of ours not pushed")?;
        }
        if self.unpushed_commits > 0 {
            let commits = counted(self.unpushed_commits, "local commit");
            write!(f, "; {commits} not pushed")?;
        }
        if let Some(trouble) = &self.trouble {
            write!(f, "; {trouble}")?;
        }
        Ok(())
    }
}

impl SyncView {
    /// Absent unless the list has an upstream.
    pub(crate) fn of(session: &Session) -> Result<Option<Self>> {
        let history = session.observer().history();
        let Some(gaps) = shared(history).map(|summary| &summary.gaps) else {
            return Ok(None);
        };
        let gap = gaps
            .iter()
            .find(|gap| !gap.behind_on.is_empty())
            .unwrap_or(&gaps[0]);
        let sync_history = session.store().get(setting::SYNC_HISTORY)?;
        // An old failure no longer matters once fetching has been turned off.
        let trouble = if fetches_list(history, session.config()) {
            sync_history.trouble
        } else {
            None
        };
        Ok(Some(Self {
            upstream: gap.upstream.clone(),
            dispatcher: session.snapshot().owner_name().map(String::from),
            other_dispatchers: sync_history.others,
            fetched: sync_history.fetched,
            behind_on: gap.behind_on.clone(),
            unpushed_commits: gap.ahead,
            unpushed_edits: sync::unpushed_count(session)?,
            trouble,
        }))
    }
}
