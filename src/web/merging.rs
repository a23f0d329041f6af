//! The addresses of `merge` and `diff`. Both wait for git, and a merge for the judge and the check
//! too, so each request has a thread of its own.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;

use super::{Problem, Shared, Site, body::Object, reports::Reply};
use crate::{
    ops::{self, DiffOptions, MergeTarget},
    session::Session,
};

/// The token is optional. Unlike an approval, a merge passes the gate and the check as things stand
/// now, and can be reverted. The console always sends one.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct MergeRequest {
    id: Option<String>,
    ids: Vec<String>,
    all: bool,
    token: Option<String>,
    /// One for each of the `ids`.
    tokens: Vec<String>,
    pr: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DiffQuery {
    id: Option<String>,
    stat: bool,
    own: bool,
}

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/api/merge", post(merge))
        .route("/api/diff", get(diff))
}

impl MergeRequest {
    fn target(&self) -> Result<MergeTarget, &'static str> {
        let names = match (&self.id, &self.ids[..], self.all) {
            (Some(id), [], false) => vec![id.clone()],
            (None, [_, ..], false) => self.ids.clone(),
            (None, [], true) => Vec::new(),
            _ => return Err("give exactly one of `id`, `ids` and `all`"),
        };
        if self.token.is_some() && names.len() != 1 {
            return Err("a `token` is for one task, so name exactly one");
        }
        if !self.tokens.is_empty() && self.tokens.len() != self.ids.len() {
            return Err("give one of the `tokens` for each of the `ids`");
        }
        Ok(if self.all {
            MergeTarget::All
        } else {
            MergeTarget::Tasks(names)
        })
    }
}

async fn merge(
    State(site): Shared,
    Object(request): Object<MergeRequest>,
) -> Result<Response, Problem> {
    let target = request.target().map_err(bad_request)?;
    let work = async move |session: &mut Session| {
        let seen = &[request.token.as_slice(), &request.tokens].concat();
        Ok(if request.pr {
            let proposed = ops::merge_by_pull_request(session, &target, seen, &mut |_| {}).await?;
            Json(proposed).into_response()
        } else {
            Json(ops::merge(session, &target, seen, &mut |_| {}).await?).into_response()
        })
    };
    site.session_thread
        .ask_on_own_thread(Session::beside_daemon, work)
        .await
}

async fn diff(State(site): Shared, Query(query): Query<DiffQuery>) -> Reply<ops::Diff> {
    let DiffQuery { id, stat, own } = query;
    if own && id.is_none() {
        return Err(bad_request("`own` needs an `id`"));
    }
    site.session_thread
        .ask_on_own_thread(Session::beside_daemon, async move |session| {
            ops::diff(session, id.as_deref(), DiffOptions { stat, own }).await
        })
        .await
        .map(Json)
}

fn bad_request(message: &'static str) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "bad_request", message)
}
