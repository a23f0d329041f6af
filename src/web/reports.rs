//! The part of the API that changes nothing.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    response::sse::{Event, Sse},
    routing::get,
};
use futures_util::Stream;
use serde::{Deserialize, Serialize};

use super::{Problem, Shared, Site};
use crate::{
    clock,
    model::{self, RunId, text::harmless},
    ops::{self, CaseQuery, TimelineKind, TimelineQuery},
    session::{self, Session},
};

/// How often the store is checked for changes while a browser is listening.
const POLL_INTERVAL: Duration = Duration::from_millis(400);
/// Ages and durations change by themselves, so a listener is told to look again this often in any
/// case.
const LONGEST_SILENCE_SECONDS: i64 = 10;
const DEFAULT_LOG_LINES: u32 = 200;
/// No log is this long, and the system refuses to seek much further.
const LARGEST_OFFSET: u64 = 1 << 40;
const DEFAULT_DAYS: u32 = 14;
const EVENTS_IN_A_PAGE: u32 = 200;

pub(super) type Reply<T> = Result<Json<T>, Problem>;

/// Runs `work` on the session thread, and replies with its result as JSON.
pub(super) async fn reply<T: Send + 'static>(
    site: &Site,
    work: impl FnOnce(&mut Session) -> session::Result<T> + Send + 'static,
) -> Reply<T> {
    site.session_thread.ask(work).await.map(Json)
}

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route(
            "/api/status",
            get(async |State(site): Shared| reply(&site, ops::status).await),
        )
        .route(
            "/api/inbox",
            get(async |State(site): Shared| reply(&site, ops::inbox).await),
        )
        .route(
            "/api/nodes",
            get(async |State(site): Shared| reply(&site, ops::node_list).await),
        )
        .route("/api/tasks", get(tasks))
        .route("/api/tasks/{*id}", get(task))
        .route("/api/runs", get(runs))
        .route("/api/runs/{id}", get(run))
        .route("/api/runs/{id}/log", get(log))
        .route("/api/timeline", get(timeline))
        .route("/api/events", get(events))
        .route("/api/days", get(days))
        .route("/api/changes", get(changes))
}

async fn tasks(State(site): Shared, Query(query): Query<CaseQuery>) -> Reply<ops::Cases> {
    reply(&site, move |session| ops::cases(session, &query)).await
}

async fn task(State(site): Shared, Path(id): Path<String>) -> Reply<ops::Explanation> {
    reply(&site, move |session| ops::why(session, &id)).await
}

async fn runs(site: Shared, Query(query): Query<TimelineQuery>) -> Reply<ops::Timeline> {
    let kind = query.kind.or(Some(TimelineKind::Run));
    timeline(site, Query(TimelineQuery { kind, ..query })).await
}

async fn timeline(State(site): Shared, Query(query): Query<TimelineQuery>) -> Reply<ops::Timeline> {
    reply(&site, move |session| ops::timeline(session, &query)).await
}

async fn run(State(site): Shared, Path(id): Path<String>) -> Reply<ops::Detail> {
    reply(&site, move |session| ops::detail(session, &id)).await
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LogQuery {
    pub from: Option<u64>,
    pub lines: Option<u32>,
}

/// A part of a run's output.
#[derive(Serialize)]
pub(super) struct LogExcerpt {
    pub run: RunId,
    pub output: String,
    /// The byte offset at which this part begins.
    pub from: u64,
    /// The byte offset at which the next part begins.
    pub next: u64,
    /// Whether asking again from `next` may bring more.
    pub more: bool,
    /// The line that follows `output` and has not ended. A later part has it whole.
    pub unfinished: String,
}

impl LogExcerpt {
    pub fn read(session: &mut Session, id: &str, query: &LogQuery) -> session::Result<Self> {
        let reader = ops::output(session, id, query.lines.unwrap_or(DEFAULT_LOG_LINES))?;
        Self::from_reader(session, reader, query.from)
    }

    /// The last lines of a run's output.
    pub fn end_of(session: &Session, run: RunId) -> session::Result<Self> {
        let reader = ops::output_of_run(session, run, DEFAULT_LOG_LINES)?;
        Self::from_reader(session, reader, None)
    }

    fn from_reader(
        session: &Session,
        mut reader: ops::OutputReader,
        from: Option<u64>,
    ) -> session::Result<Self> {
        let from = from.map_or(reader.offset, |from| from.min(LARGEST_OFFSET));
        reader.offset = from;
        let (text, more) = reader.read(session)?;
        Ok(Self {
            run: reader.run,
            output: harmless(&text),
            from,
            next: reader.offset,
            more,
            unfinished: harmless(&reader.unfinished_line()),
        })
    }
}

async fn log(
    State(site): Shared,
    Path(id): Path<String>,
    Query(query): Query<LogQuery>,
) -> Reply<LogExcerpt> {
    reply(&site, move |session| LogExcerpt::read(session, &id, &query)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EventsQuery {
    after: Option<i64>,
}

#[derive(Serialize)]
struct Events {
    events: Vec<model::Event>,
    next: i64,
}

async fn events(
    State(site): Shared,
    Query(EventsQuery { after }): Query<EventsQuery>,
) -> Reply<Events> {
    // A request that names no place to begin gets the newest events.
    let last = after.is_none().then_some(EVENTS_IN_A_PAGE);
    let after = after.unwrap_or(0);
    let mut events = site
        .session_thread
        .ask(move |session| ops::events(session, after, last))
        .await?;
    events.truncate(EVENTS_IN_A_PAGE as usize);
    let next = events.last().map_or(after, |&(number, _)| number);
    Ok(Json(Events {
        events: events.into_iter().map(|(_, event)| event).collect(),
        next,
    }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DaysQuery {
    days: Option<u32>,
}

impl DaysQuery {
    pub fn count(&self) -> u32 {
        self.days.unwrap_or(DEFAULT_DAYS)
    }
}

async fn days(State(site): Shared, Query(query): Query<DaysQuery>) -> Reply<ops::Days> {
    reply(&site, move |session| ops::days(session, query.count())).await
}

/// Sends an event whenever the workspace may have changed. Like the daemon's own wake-ups, the
/// events carry no data: the listener asks again for whatever it shows.
async fn changes(State(site): Shared) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let events = futures_util::stream::unfold((site, None), async |(site, last_sent)| {
        loop {
            if last_sent.is_some() {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            let mark = site
                .session_thread
                .ask(|session| ops::change_mark(session))
                .await
                .ok()?;
            let period = clock::now().timestamp() / LONGEST_SILENCE_SECONDS;
            let current = Some((mark, period));
            if current != last_sent {
                let event = Event::default().data("changed");
                return Some((Ok(event), (site, current)));
            }
        }
    });
    Sse::new(events)
}
