//! The timeline: runs, gate passes, probes and syncs in one list, searched and in pages.

use serde::{Deserialize, Serialize};

use super::paging::page_size;
use crate::{
    model::{Activity, ActivityKind, Output, RunProgress, RunStatus, Time, text::word},
    ops::RunView,
    session::{Result, Session},
    store::{TimelineFilter, TimelineRow},
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TimelineQuery {
    /// Words that an entry must hold. Each may be the start of a longer word.
    pub q: String,
    pub status: Option<RunStatus>,
    #[serde(rename = "type")]
    pub kind: Option<TimelineKind>,
    /// The `next` of the page before.
    pub before: Option<i64>,
    pub limit: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimelineKind {
    All,
    /// Any of the next four.
    Run,
    Work,
    Check,
    Review,
    Rework,
    Gate,
    Probe,
    Sync,
}

#[derive(Debug, Serialize)]
pub struct Timeline {
    /// Newest first.
    pub runs: Vec<TimelineItem>,
    /// How many match, on all pages.
    pub total: u32,
    pub next: Option<i64>,
    /// The `before` of the page before this one, unless that is the first.
    pub previous: Option<i64>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum TimelineItem {
    Run(Box<RunView>),
    Activity(ActivityView),
}

impl TimelineItem {
    pub fn run(&self) -> Option<&RunView> {
        match self {
            Self::Run(run) => Some(run),
            Self::Activity(_) => None,
        }
    }
}

/// An activity, under the names that a run's fields have.
#[derive(Debug, Serialize)]
pub struct ActivityView {
    /// Shown as `e12`.
    pub id: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: ActivityKind,
    pub status: RunStatus,
    pub started: Time,
    pub ended: Time,
    pub progress: Option<RunProgress>,
    pub error: Option<ActivityError>,
    pub outputs: Vec<Output>,
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct ActivityError {
    pub code: String,
    pub message: String,
    /// This is always true, since the daemon tries each kind of activity again by itself.
    pub recoverable: bool,
}

impl ActivityView {
    /// `place` is the activity's number in the timeline.
    pub(super) fn of(place: i64, activity: Activity) -> Self {
        let status = if activity.failure.is_some() {
            RunStatus::Failed
        } else {
            RunStatus::Completed
        };
        let error = activity.failure.map(|message| ActivityError {
            code: format!("{}_failed", word(activity.kind)),
            message,
            recoverable: true,
        });
        Self {
            id: format!("e{place}"),
            title: activity.title,
            kind: activity.kind,
            status,
            started: activity.started,
            ended: activity.ended,
            progress: None,
            error,
            outputs: Vec::new(),
            cost_usd: activity.cost_usd,
        }
    }
}

pub fn timeline(session: &Session, query: &TimelineQuery) -> Result<Timeline> {
    let size = page_size(query.limit)?;
    let kind = word(query.kind.unwrap_or(TimelineKind::All));
    let filter = TimelineFilter {
        words: &query.q,
        status: query.status,
        kind: &kind,
    };
    // One more is fetched, to learn whether another page follows.
    let mut found = session
        .store()
        .timeline(filter, query.before.unwrap_or(i64::MAX), size + 1)?;
    let has_more = found.len() > size as usize;
    found.truncate(size as usize);
    let next = if has_more {
        found.last().map(|&(place, _)| place)
    } else {
        None
    };
    let view = |(place, timeline_row)| match timeline_row {
        TimelineRow::Run(run) => TimelineItem::Run(RunView::current(session, *run).into()),
        TimelineRow::Activity(activity) => {
            TimelineItem::Activity(ActivityView::of(place, activity))
        }
    };
    let previous = match query.before {
        Some(before) => session.store().place_in_timeline(filter, before, size)?,
        None => None,
    };
    Ok(Timeline {
        previous,
        runs: found.into_iter().map(view).collect(),
        total: session.store().count_in_timeline(filter)?,
        next,
    })
}

/// A value that changes whenever a report may have: after any write to the store, and whenever a
/// live run reports progress.
pub fn change_mark(session: &Session) -> Result<String> {
    let jobs = session.store().live_jobs()?;
    let live = jobs.values().flat_map(|job| job.live_runs());
    let progress: Vec<_> = live
        .map(|run| RunView::current(session, run.clone()).progress)
        .collect();
    Ok(format!("{:?} {progress:?}", session.store().change_mark()?))
}
