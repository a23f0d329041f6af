//! Everything that waits for a person, in one list.

mod item;
mod next_steps;
mod proposals;
mod tasks;

use foldhash::HashMap;
use serde::Serialize;

pub use self::item::{CheckView, InboxItem, InboxKind};
pub(crate) use self::{proposals::proposal_items, tasks::item};
use crate::{
    model::{Digest, Time, UntrustedChange},
    ops::token,
    plan::{PendingApproval, Plan, RedMainNeed, Row, red_main_needs},
    session::{Result, Session},
    store::setting,
};

#[derive(Debug, Serialize)]
pub struct Inbox {
    /// What git or a job has changed, which `trust` accepts.
    pub changes: Vec<UntrustedChange>,
    /// The projects whose main branch fails its check.
    pub red_main: Vec<RedMainItem>,
    /// The most urgent first.
    pub items: Vec<InboxItem>,
    /// The gate's recent closes that no person has looked at. They wait for no one, so they are not
    /// counted.
    pub closed: Vec<InboxItem>,
    /// The others that dispatch from this list, each of which has an inbox of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_dispatchers: Vec<String>,
    /// For `approve --batch`, if closes are held. It changes whenever they do.
    pub batch_token: Option<Digest>,
    /// How many closes that makes.
    pub batch_size: usize,
}

#[derive(Debug, Serialize)]
pub struct RedMainItem {
    pub project: Option<String>,
    pub repository: String,
    pub main: String,
    pub since: Time,
    /// The check's error line.
    pub error: String,
    pub message: String,
    /// The id of the task whose finished work mends it.
    pub repair: Option<String>,
    /// What a person can do about it, in words.
    pub next: String,
}

impl Inbox {
    pub fn count(&self) -> usize {
        self.changes.len() + self.red_main.len() + self.items.len()
    }

    /// The finished work that can be merged, each after what it builds on.
    pub fn mergeable(&self) -> impl Iterator<Item = &InboxItem> {
        self.items.iter().filter(|item| item.is_mergeable())
    }
}

impl From<RedMainNeed<'_>> for RedMainItem {
    fn from(need: RedMainNeed) -> Self {
        Self {
            project: need.project.map(String::from),
            repository: need.queue.repository.clone(),
            main: need.queue.main.clone(),
            since: need.red.since,
            error: need.red.error.clone(),
            message: need.message,
            repair: need.repair.map(String::from),
            next: need.advice,
        }
    }
}

pub fn inbox(session: &mut Session) -> Result<Inbox> {
    session.observe_and_read(inbox_in)
}

/// As [`inbox`], in the snapshot that the session has already.
pub fn inbox_in(session: &Session) -> Result<Inbox> {
    let snapshot = session.snapshot();
    let plan = session.plan_for_views();
    let mut items = proposal_items(session);
    for row in &plan.rows {
        items.extend(item(session, row)?);
    }
    sort_by_urgency(&mut items, &plan);
    let batch = held_closes(&plan.rows);
    let batch_token = if batch.is_empty() {
        None
    } else {
        Some(token::of_batch(session, &batch)?)
    };
    let red_main = red_main_needs(snapshot, session.policy(), &plan.finished);
    let mut other_dispatchers = session.store().get(setting::SYNC_HISTORY)?.others;
    other_dispatchers.retain(|_| snapshot.owner_name().is_some());
    Ok(Inbox {
        red_main: red_main.into_iter().map(RedMainItem::from).collect(),
        changes: snapshot.untrusted.changes.clone(),
        items,
        closed: tasks::unreviewed_closes(session)?,
        other_dispatchers,
        batch_token,
        batch_size: batch.len(),
    })
}

/// Finished work keeps the order of its queue, and everything else that of its file.
fn sort_by_urgency(items: &mut [InboxItem], plan: &Plan) {
    let places: HashMap<_, _> = plan.finished.tasks().zip(0_usize..).collect();
    items.sort_by_cached_key(|item| {
        let task = item.key.filter(|_| item.kind == InboxKind::Work);
        (item.kind, task.and_then(|task| places.get(&task).copied()))
    });
}

/// The closes that `approve --batch` makes.
pub(crate) fn held_closes(rows: &[Row]) -> Vec<&Row> {
    rows.iter()
        .filter(|row| row.pending_approval == Some(PendingApproval::Close))
        .collect()
}
