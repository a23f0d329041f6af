//! Serves files: the pages' own styles and scripts, which are in the binary, and those that runs
//! left.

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

const SCRIPTS: [(&str, &str); 8] = [
    ("/console.js", include_str!("assets/console.js")),
    ("/buttons.js", include_str!("assets/buttons.js")),
    ("/commands.js", include_str!("assets/commands.js")),
    ("/drafts.js", include_str!("assets/drafts.js")),
    ("/log.js", include_str!("assets/log.js")),
    ("/morph.js", include_str!("assets/morph.js")),
    ("/scrolling.js", include_str!("assets/scrolling.js")),
    ("/session.js", include_str!("assets/session.js")),
];

/// The routes of the styles and scripts. They need no token, because they are the same for every
/// workspace, and a browser needs them before it can send one.
pub(super) fn assets() -> Router<Arc<Site>> {
    let asset = |media_type: &'static str, text: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, media_type)], text) })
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

/// The route of the files that runs left.
pub(super) fn outputs() -> Router<Arc<Site>> {
    Router::new().route("/api/runs/{id}/files/{*name}", get(output))
}

/// The address of a run's file. It works without the token, until the token is replaced.
pub(super) fn signed_address(token: &Token, run: RunId, name: &str) -> String {
    let encoded =
        |part: &str| url::form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
    let segments: Vec<_> = name.split('/').map(encoded).collect();
    // Form encoding writes a space as a plus sign, but in a path that would stay a plus sign.
    let path = segments.join("/").replace('+', "%20");
    let signature = token.sign_file(&run.to_string(), name);
    format!("/api/runs/{run}/files/{path}?{SIGNATURE_PARAMETER}={signature}")
}

/// The media type of a picture that can hold no script.
pub(super) fn picture_type(name: &str) -> Option<&'static str> {
    let (_, extension) = name.rsplit_once('.')?;
    match extension.to_ascii_lowercase().as_str() {
        "png" => Some("image/png"),
        "jpg" | "jpeg" => Some("image/jpeg"),
        "gif" => Some("image/gif"),
        "webp" => Some("image/webp"),
        _ => None,
    }
}

/// Anything but a picture is a download, so that a worker's HTML or SVG never runs as one of our
/// pages.
async fn output(
    State(site): Shared,
    Path((id, name)): Path<(String, String)>,
) -> Result<impl IntoResponse, Problem> {
    let run = id
        .parse()
        .map_err(|()| Error::from(ops::NotFound::Run { id }))?;
    let (media_type, disposition) = match picture_type(&name) {
        Some(media_type) => (media_type, "inline"),
        None => ("application/octet-stream", "attachment"),
    };
    let (bytes, _) = site
        .session_thread
        .ask(move |session| {
            ops::output_file(session, run, &name, FileExcerpt::First(LARGEST_OUTPUTS))
        })
        .await?;
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    Ok((headers, bytes))
}
