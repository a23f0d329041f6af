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

/// Anyone may ask, so it opens no session and names no path.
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
    Ok((
        [(
            header::CONTENT_TYPE,
            "text/plain; version=0.0.4; charset=utf-8",
        )],
        site.session_thread.ask(exposition).await?,
    ))
}

fn exposition(session: &mut Session) -> Result<String> {
    let (status, today) = (ops::status(session)?, ops::days(session, 1)?);
    let stored = |status| {
        let query = TimelineQuery {
            status: Some(status),
            kind: Some(TimelineKind::Run),
            ..TimelineQuery::default()
        };
        Ok((word(status), ops::timeline(session, &query)?.total))
    };
    let runs = STATUSES
        .into_iter()
        .map(stored)
        .collect::<Result<Vec<_>>>()?;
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

fn heading(name: &str, help: &str) -> String {
    format!("# HELP autopilot_{name} {help}\n# TYPE autopilot_{name} gauge\n")
}

fn gauge(name: &str, help: &str, value: impl Display) -> String {
    format!("{}autopilot_{name} {value}\n", heading(name, help))
}

/// Each label's value is our own word or a node's name, and neither can hold anything that needs escaping.
fn gauges(
    name: &str,
    help: &str,
    label: &str,
    values: impl IntoIterator<Item = (impl Display, impl Display)>,
) -> String {
    let lines = values
        .into_iter()
        .map(|(which, value)| format!("autopilot_{name}{{{label}=\"{which}\"}} {value}\n"));
    std::iter::once(heading(name, help)).chain(lines).collect()
}
