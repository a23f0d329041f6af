//! What a monitor asks for: `/healthz`, and `/metrics` in Prometheus's text format.

use std::{fmt::Display, sync::Arc};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};

use super::{Problem, Shared, Site};
use crate::{
    model::{RunStatus, text::word},
    ops::{self, TimelineKind, TimelineQuery},
    session::{Error, Result, Session},
};

const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(super) const STATUSES: [RunStatus; 5] = [
    RunStatus::Queued,
    RunStatus::Running,
    RunStatus::Completed,
    RunStatus::Failed,
    RunStatus::Cancelled,
];

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new().route("/metrics", get(metrics))
}

/// Says whether the daemon's loop is alive. It needs no token, so it opens no session and names no
/// path.
pub(super) async fn health(State(site): Shared) -> std::result::Result<&'static str, Problem> {
    let status = StatusCode::SERVICE_UNAVAILABLE;
    let code = "stalled";
    match tokio::task::spawn_blocking(move || ops::heartbeat(&site.paths)).await {
        Ok(Ok(())) => Ok("ok\n"),
        Ok(Err(error @ Error::Refused(_))) => Err(Problem {
            status,
            code,
            ..error.into()
        }),
        _ => {
            let message = "the state cannot be read; `autopilot doctor` says why";
            Err(Problem::new(status, code, message))
        }
    }
}

async fn metrics(State(site): Shared) -> std::result::Result<impl IntoResponse, Problem> {
    let text = site.session_thread.ask(exposition).await?;
    Ok(([(header::CONTENT_TYPE, MEDIA_TYPE)], text))
}

/// Every metric, in Prometheus's text format.
fn exposition(session: &mut Session) -> Result<String> {
    let status = ops::status(session)?;
    let today = ops::days(session, 1)?;
    let runs = runs_by_status(session)?;
    let spent = today
        .days
        .iter()
        .flat_map(|day| [("judges", day.judge_usd), ("workers", day.worker_usd)]);
    let actions = status
        .actions
        .iter()
        .map(|(action, count)| (action.label(), count));
    let last_pass = status
        .daemon
        .as_ref()
        .map_or(0, |daemon| daemon.last_pass.timestamp());
    Ok([
        gauge(
            "last_pass_timestamp_seconds",
            "When the loop last reported a pass.",
            last_pass,
        ),
        gauge(
            "paused",
            "1 while dispatch is paused.",
            u8::from(status.paused_since.is_some()),
        ),
        gauges(
            "open_tasks",
            "Open tasks, by what is happening to them.",
            "action",
            actions,
        ),
        gauge("inbox", "Matters that wait for a person.", status.inbox),
        gauge("records", "Records that can close a task.", status.records),
        gauge(
            "diagnostics",
            "Problems in the workspace's files.",
            status.diagnostics.len(),
        ),
        gauges("runs", "Runs in the store.", "status", runs),
        gauges(
            "node_slots",
            "Each node's slots.",
            "node",
            status.nodes.iter().map(|node| (&node.name, node.slots)),
        ),
        gauges(
            "node_busy",
            "Slots in use.",
            "node",
            status.nodes.iter().map(|node| (&node.name, node.busy)),
        ),
        gauge(
            "judges_failing",
            "1 while no judge can be asked.",
            u8::from(status.judges.trouble.is_some()),
        ),
        gauge(
            "judge_tokens_today",
            "Tokens that the judges have used today.",
            status.judges.today.tokens(),
        ),
        gauges("spent_today_usd", "US dollars spent today.", "by", spent),
    ]
    .concat())
}

/// How many runs of each status are in the store.
fn runs_by_status(session: &Session) -> Result<Vec<(String, impl Display + use<>)>> {
    let mut counts = Vec::new();
    for status in STATUSES {
        let query = TimelineQuery {
            status: Some(status),
            kind: Some(TimelineKind::Run),
            ..TimelineQuery::default()
        };
        counts.push((word(status), ops::timeline(session, &query)?.total));
    }
    Ok(counts)
}

fn heading(name: &str, help: &str) -> String {
    format!("# HELP autopilot_{name} {help}\n# TYPE autopilot_{name} gauge\n")
}

fn gauge(name: &str, help: &str, value: impl Display) -> String {
    format!("{}autopilot_{name} {value}\n", heading(name, help))
}

/// A gauge with one line for each value of a label. Those values are our own words or the names of
/// nodes, so none needs escaping.
fn gauges(
    name: &str,
    help: &str,
    label: &str,
    values: impl IntoIterator<Item = (impl Display, impl Display)>,
) -> String {
    let lines = values.into_iter().map(|(label_value, value)| {
        format!("autopilot_{name}{{{label}=\"{label_value}\"}} {value}\n")
    });
    std::iter::once(heading(name, help)).chain(lines).collect()
}
