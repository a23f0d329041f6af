//! The part of the API that changes things: one address for each command of the terminal.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    routing::{MethodRouter, post},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Shared, Site,
    body::Object,
    reports::{Reply, reply},
};
use crate::{
    config::Paths,
    ops,
    session::{Result, Session, SessionMode},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

/// With a `token`, here and below, the command is refused unless the task still has that one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Target {
    id: String,
    token: Option<String>,
}

/// The token is not optional here, since what a page showed may be hours old.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Approval {
    id: String,
    token: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Dismissal {
    id: String,
    reason: Option<String>,
    token: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    id: String,
    text: String,
    token: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Words {
    text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Claimant {
    node: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lease {
    run: String,
    node: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReportRequest {
    run: String,
    node: Option<String>,
    result: serde_json::Value,
}

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route(
            "/api/add",
            command(|session, Words { text }| ops::add(session, &text)),
        )
        .route(
            "/api/keep",
            command(|session, Target { id, token }| ops::keep(session, &id, token.as_deref())),
        )
        .route(
            "/api/close",
            command(|session, Dismissal { id, reason, token }| {
                ops::close(session, &id, reason.as_deref(), token.as_deref())
            }),
        )
        .route(
            "/api/approve",
            command(|session, Approval { id, token }| ops::approve(session, &id, Some(&token))),
        )
        .route(
            "/api/reject",
            command(|session, Dismissal { id, reason, token }| {
                ops::reject(session, &id, reason.as_deref(), token.as_deref())
            }),
        )
        .route(
            "/api/retry",
            command(|session, Target { id, token }| ops::dispatch(session, &id, token.as_deref())),
        )
        .route(
            "/api/recover",
            command(|session, Target { id, token }| ops::recover(session, &id, token.as_deref())),
        )
        .route(
            "/api/answer",
            command(|session, Answer { id, text, token }| {
                ops::answer(session, &id, &text, token.as_deref())
            }),
        )
        .route(
            "/api/cancel",
            command(|session, Target { id, token }| ops::cancel(session, &id, token.as_deref())),
        )
        .route(
            "/api/pause",
            command(|session, Nothing {}| ops::pause(session)),
        )
        .route(
            "/api/resume",
            command(|session, Nothing {}| ops::resume(session)),
        )
        .route(
            "/api/renew",
            command(|session, Lease { run, node }| ops::renew(session, &run, node.as_deref())),
        )
        .route(
            "/api/report",
            command(|session, ReportRequest { run, node, result }| {
                ops::report_run(session, &run, node.as_deref(), &result.to_string())
            }),
        )
        .route("/api/claim", post(claim))
        .route("/api/check", post(check))
        .route("/api/decide", post(decide))
        .route("/api/preview", post(preview))
}

fn command<Body, Done>(work: fn(&mut Session, Body) -> Result<Done>) -> MethodRouter<Arc<Site>>
where
    Body: DeserializeOwned + Send + 'static,
    Done: Serialize + Send + 'static,
{
    post(move |State(site): Shared, Object(body)| async move {
        reply(&site, move |session| work(session, body)).await
    })
}

async fn claim(
    State(site): Shared,
    Object(Claimant { node }): Object<Claimant>,
) -> Reply<ops::Claimed> {
    site.session_thread
        .ask_on_own_thread(Session::beside_daemon, async move |session| {
            ops::claim(session, node.as_deref()).await
        })
        .await
        .map(Json)
}

/// What a person has just typed needs no time to settle.
fn as_it_is(paths: Paths) -> Result<Session> {
    Session::open(paths, SessionMode::Immediate)
}

async fn check(State(site): Shared, Object(Words { text }): Object<Words>) -> Reply<ops::TaskView> {
    site.session_thread
        .ask_on_own_thread(as_it_is, async move |session| {
            ops::check(session, &text, &mut |_| {}).await
        })
        .await
        .map(Json)
}

async fn decide(State(site): Shared, Object(Words { text }): Object<Words>) -> Reply<ops::Decided> {
    site.session_thread
        .ask_on_own_thread(as_it_is, async move |session| {
            ops::decide(session, &text, &mut |_| {}).await
        })
        .await
        .map(Json)
}

async fn preview(
    State(site): Shared,
    Object(Words { text }): Object<Words>,
) -> Reply<ops::Decided> {
    site.session_thread
        .ask_on_own_thread(as_it_is, async move |session| {
            ops::preview(session, &text).await
        })
        .await
        .map(Json)
}
