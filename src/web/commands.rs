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
struct EmptyRequest {}

/// A command about one task. In this and the following requests, a `token` has the command refused
/// unless the task is still as it was when that token was shown.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TaskRequest {
    id: String,
    token: Option<String>,
}

/// The token is not optional here, since what a page showed may be hours old.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ApproveRequest {
    id: String,
    token: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BatchRequest {
    token: String,
}

/// With `text`, the job goes on as after an answer.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecoverRequest {
    id: String,
    #[serde(default)]
    text: String,
    token: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReasonRequest {
    id: String,
    reason: Option<String>,
    token: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AnswerRequest {
    id: String,
    text: String,
    token: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TextRequest {
    text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClaimRequest {
    node: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RenewRequest {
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
        .route("/api/add", post(add))
        .route(
            "/api/approve-batch",
            command(|session, BatchRequest { token }| ops::approve_batch(session, Some(&token))),
        )
        .route(
            "/api/keep",
            command(|session, TaskRequest { id, token }| ops::keep(session, &id, token.as_deref())),
        )
        .route(
            "/api/close",
            command(|session, ReasonRequest { id, reason, token }| {
                ops::close(session, &id, reason.as_deref(), token.as_deref())
            }),
        )
        .route(
            "/api/approve",
            command(|session, ApproveRequest { id, token }| {
                ops::approve(session, &id, Some(&token))
            }),
        )
        .route(
            "/api/reject",
            command(|session, ReasonRequest { id, reason, token }| {
                ops::reject(session, &id, reason.as_deref(), token.as_deref())
            }),
        )
        .route(
            "/api/retry",
            command(|session, TaskRequest { id, token }| {
                ops::dispatch(session, &id, token.as_deref())
            }),
        )
        .route("/api/recover", command(recover))
        .route(
            "/api/answer",
            command(|session, AnswerRequest { id, text, token }| {
                ops::answer(session, &id, &text, token.as_deref())
            }),
        )
        .route(
            "/api/cancel",
            command(|session, TaskRequest { id, token }| {
                ops::cancel(session, &id, token.as_deref())
            }),
        )
        .route(
            "/api/pause",
            command(|session, EmptyRequest {}| ops::pause(session)),
        )
        .route(
            "/api/resume",
            command(|session, EmptyRequest {}| ops::resume(session)),
        )
        .route(
            "/api/renew",
            command(|session, RenewRequest { run, node }| {
                ops::renew(session, &run, node.as_deref())
            }),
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

/// A POST handler that parses the body, runs `work` on the session thread, and replies with JSON.
fn command<Body, Output>(work: fn(&mut Session, Body) -> Result<Output>) -> MethodRouter<Arc<Site>>
where
    Body: DeserializeOwned + Send + 'static,
    Output: Serialize + Send + 'static,
{
    post(move |State(site): Shared, Object(body)| async move {
        reply(&site, move |session| work(session, body)).await
    })
}

fn recover(session: &mut Session, request: RecoverRequest) -> Result<ops::Done> {
    let RecoverRequest { id, text, token } = request;
    match text.trim() {
        "" => ops::recover(session, &id, token.as_deref()),
        advice => ops::answer(session, &id, advice, token.as_deref()),
    }
}

async fn add(
    State(site): Shared,
    Object(TextRequest { text }): Object<TextRequest>,
) -> Reply<ops::Done> {
    site.session_thread
        .ask_on_own_thread(Session::beside_daemon, async move |session| {
            ops::add(session, &text).await
        })
        .await
        .map(Json)
}

async fn claim(
    State(site): Shared,
    Object(ClaimRequest { node }): Object<ClaimRequest>,
) -> Reply<ops::Claimed> {
    site.session_thread
        .ask_on_own_thread(Session::beside_daemon, async move |session| {
            ops::claim(session, node.as_deref()).await
        })
        .await
        .map(Json)
}

/// Opens a session that judges a text at once, since what a person has just sent is complete.
fn open_without_settling(paths: Paths) -> Result<Session> {
    Session::open(paths, SessionMode::Immediate)
}

async fn check(
    State(site): Shared,
    Object(TextRequest { text }): Object<TextRequest>,
) -> Reply<ops::TaskView> {
    site.session_thread
        .ask_on_own_thread(open_without_settling, async move |session| {
            ops::check(session, &text, &mut |_| {}).await
        })
        .await
        .map(Json)
}

async fn decide(
    State(site): Shared,
    Object(TextRequest { text }): Object<TextRequest>,
) -> Reply<ops::Decided> {
    site.session_thread
        .ask_on_own_thread(open_without_settling, async move |session| {
            ops::decide(session, &text, &mut |_| {}).await
        })
        .await
        .map(Json)
}

async fn preview(
    State(site): Shared,
    Object(TextRequest { text }): Object<TextRequest>,
) -> Reply<ops::Decided> {
    site.session_thread
        .ask_on_own_thread(open_without_settling, async move |session| {
            ops::preview(session, &text).await
        })
        .await
        .map(Json)
}
