//! Runs, gate passes, probes and syncs in one list and one form, searched and in pages.

use serde::{Deserialize, Serialize};

use crate::{
    model::{Activity, ActivityKind, Output, Run, RunProgress, RunStatus, Time, text::word},
    node::Folder,
    ops::{Invalid, RunView},
    session::{Result, Session},
    store::{TimelineFilter, TimelineRow},
};

const USUAL_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 1_000;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TimelineQuery {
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
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum TimelineItem {
    Run(Box<RunView>),
    Activity(ActivityView),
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
    /// Always, since each is tried again by itself.
    pub recoverable: bool,
}

impl ActivityView {
    pub(crate) fn of(
        place: i64,
        Activity {
            kind,
            title,
            started,
            ended,
            cost_usd,
            failure,
        }: Activity,
    ) -> Self {
        let error = |message| ActivityError {
            code: format!("{}_failed", word(kind)),
            message,
            recoverable: true,
        };
        let status = if failure.is_some() {
            RunStatus::Failed
        } else {
            RunStatus::Completed
        };
        let (id, error) = (format!("e{place}"), failure.map(error));
        Self {
            id,
            title,
            kind,
            status,
            started,
            ended,
            progress: None,
            error,
            outputs: Vec::new(),
            cost_usd,
        }
    }
}

impl RunView {
    /// A run, with what it last said of its progress if it is live.
    pub(super) fn current(session: &Session, run: Run) -> Self {
        let said = run
            .end
            .is_none()
            .then(|| Folder::of(&session.paths().runs(), run.id).progress())
            .flatten();
        Self {
            progress: said.and_then(|said| RunProgress::parse(&said)),
            ..run.into()
        }
    }
}

/// The size of a page, from what was asked for.
pub(super) fn page_size(limit: Option<u32>) -> Result<u32> {
    match limit.unwrap_or(USUAL_PAGE) {
        size @ 1..=LARGEST_PAGE => Ok(size),
        _ => Err(Invalid::PageSize { most: LARGEST_PAGE }.into()),
    }
}

pub fn timeline(session: &Session, query: &TimelineQuery) -> Result<Timeline> {
    let (size, kind) = (
        page_size(query.limit)?,
        word(query.kind.unwrap_or(TimelineKind::All)),
    );
    let filter = TimelineFilter {
        words: &query.q,
        status: query.status,
        kind: &kind,
    };
    let mut found = session
        .store()
        .timeline(filter, query.before.unwrap_or(i64::MAX), size + 1)?;
    let has_more = found.len() > size as usize;
    found.truncate(size as usize);
    let next = found.last().map(|&(place, _)| place).filter(|_| has_more);
    let view = |(place, timeline_row)| match timeline_row {
        TimelineRow::Run(run) => TimelineItem::Run(RunView::current(session, *run).into()),
        TimelineRow::Activity(activity) => {
            TimelineItem::Activity(ActivityView::of(place, activity))
        }
    };
    Ok(Timeline {
        runs: found.into_iter().map(view).collect(),
        total: session.store().count_in_timeline(filter)?,
        next,
    })
}

/// A value that differs whenever a view may: after any write to the store, or any word of progress.
pub fn change_mark(session: &Session) -> Result<String> {
    let jobs = session.store().live_jobs()?;
    let live = jobs.values().flat_map(|job| job.live_runs());
    let progress: Vec<_> = live
        .map(|run| RunView::current(session, run.clone()).progress)
        .collect();
    Ok(format!("{:?} {progress:?}", session.store().change_mark()?))
}
