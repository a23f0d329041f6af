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

/// How often the store is asked for news, while a browser is listening.
const POLL: Duration = Duration::from_millis(400);
/// Ages and durations change by themselves, so a listener is told to look again this often in any case.
const LONGEST_SILENCE_SECONDS: i64 = 10;
const USUAL_LINES: u32 = 200;
const EVENTS_IN_A_PAGE: u32 = 200;

pub(super) type Reply<T> = Result<Json<T>, Problem>;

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
    timeline(
        site,
        Query(TimelineQuery {
            kind: query.kind.or(Some(TimelineKind::Run)),
            ..query
        }),
    )
    .await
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

/// A stretch of a run's output.
#[derive(Serialize)]
pub(super) struct LogExcerpt {
    pub run: RunId,
    pub output: String,
    pub from: u64,
    pub next: u64,
    /// Whether asking again from `next` may bring more.
    pub more: bool,
}

impl LogExcerpt {
    pub fn read(session: &mut Session, id: &str, query: &LogQuery) -> session::Result<Self> {
        let reader = ops::output(session, id, query.lines.unwrap_or(USUAL_LINES))?;
        Self::from_reader(session, reader, query.from)
    }

    /// The last lines of a run's output.
    pub fn end_of(session: &Session, run: RunId) -> session::Result<Self> {
        Self::from_reader(
            session,
            ops::output_of_run(session, run, USUAL_LINES)?,
            None,
        )
    }

    fn from_reader(
        session: &Session,
        mut reader: ops::OutputReader,
        from: Option<u64>,
    ) -> session::Result<Self> {
        // No file is this long, and the system refuses to seek so far.
        let from = from.map_or(reader.offset, |from| from.min(1 << 40));
        reader.offset = from;
        let (text, more) = reader.read(session)?;
        Ok(Self {
            run: reader.run,
            output: harmless(&text),
            from,
            next: reader.offset,
            more,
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
    let (last, after) = (
        after.is_none().then_some(EVENTS_IN_A_PAGE),
        after.unwrap_or(0),
    );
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
        self.days.unwrap_or(14)
    }
}

async fn days(State(site): Shared, Query(query): Query<DaysQuery>) -> Reply<ops::Days> {
    reply(&site, move |session| ops::days(session, query.count())).await
}

/// Like the daemon's own wake-ups, these carry no data: the listener asks again for whatever it shows.
async fn changes(State(site): Shared) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    Sse::new(futures_util::stream::unfold(
        (site, None),
        async |(site, told)| {
            loop {
                if told.is_some() {
                    tokio::time::sleep(POLL).await;
                }
                let mark = site
                    .session_thread
                    .ask(|session| ops::change_mark(session))
                    .await
                    .ok()?;
                let mark = Some((mark, clock::now().timestamp() / LONGEST_SILENCE_SECONDS));
                if mark != told {
                    return Some((Ok(Event::default().data("changed")), (site, mark)));
                }
            }
        },
    ))
}
