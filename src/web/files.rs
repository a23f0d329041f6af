//! Files as they are: the page's own, from the binary, and those that runs left.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, State},
    http::header,
    response::IntoResponse,
    routing::get,
};

use super::{
    Problem, Shared, Site,
    access::{SIGNATURE_PARAMETER, Token},
};
use crate::{
    model::RunId,
    node::LARGEST_OUTPUTS,
    ops::{self, FileExcerpt},
    session::Error,
};

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/runs.css"),
    include_str!("assets/views.css"),
    include_str!("assets/phone.css")
);

const SCRIPTS: [(&str, &str); 7] = [
    ("/console.js", include_str!("assets/console.js")),
    ("/buttons.js", include_str!("assets/buttons.js")),
    ("/commands.js", include_str!("assets/commands.js")),
    ("/drafts.js", include_str!("assets/drafts.js")),
    ("/log.js", include_str!("assets/log.js")),
    ("/morph.js", include_str!("assets/morph.js")),
    ("/session.js", include_str!("assets/session.js")),
];

/// They are the same for every workspace, and a browser needs them before it can send the token.
pub(super) fn assets() -> Router<Arc<Site>> {
    let asset = |kind: &'static str, text: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind)], text) })
    };
    let mut router = Router::new()
        .route("/console.css", asset("text/css; charset=utf-8", STYLE))
        .route(
            "/icon.svg",
            asset("image/svg+xml", include_str!("assets/icon.svg")),
        );
    for (path, script) in SCRIPTS {
        router = router.route(path, asset("text/javascript; charset=utf-8", script));
    }
    router
}

pub(super) fn outputs() -> Router<Arc<Site>> {
    Router::new().route("/api/runs/{id}/files/{*name}", get(output))
}

/// The address of a run's file, which works without the token until that is replaced.
pub(super) fn signed_address(token: &Token, run: RunId, name: &str) -> String {
    let encoded =
        |part: &str| url::form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
    // In a path a plus sign is itself, and a real one has been encoded already.
    let path = name
        .split('/')
        .map(encoded)
        .collect::<Vec<_>>()
        .join("/")
        .replace('+', "%20");
    let signature = token.sign_file(&run.to_string(), name);
    format!("/api/runs/{run}/files/{path}?{SIGNATURE_PARAMETER}={signature}")
}

/// The media type of a picture that can hold no script.
pub(super) fn picture_type(name: &str) -> Option<&'static str> {
    match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "png" => Some("image/png"),
        "jpg" | "jpeg" => Some("image/jpeg"),
        "gif" => Some("image/gif"),
        "webp" => Some("image/webp"),
        _ => None,
    }
}

/// Anything but a picture is a download, so that a worker's HTML or SVG never runs as one of our pages.
async fn output(
    State(site): Shared,
    Path((id, name)): Path<(String, String)>,
) -> Result<impl IntoResponse, Problem> {
    let run = id
        .parse()
        .map_err(|()| Error::from(ops::NotFound::Run { id }))?;
    let (kind, disposition) = picture_type(&name)
        .map_or(("application/octet-stream", "attachment"), |kind| {
            (kind, "inline")
        });
    let (bytes, _) = site
        .session_thread
        .ask(move |session| {
            ops::output_file(session, run, &name, FileExcerpt::First(LARGEST_OUTPUTS))
        })
        .await?;
    Ok((
        [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_DISPOSITION, disposition),
        ],
        bytes,
    ))
}
