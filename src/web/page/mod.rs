//! The pages. Each is drawn whole on the server, and `maud` escapes all that is put into one.

mod actions;
mod charts;
mod diff;
mod file_preview;
mod gate;
mod inbox;
mod layout;
mod nodes;
mod outputs;
mod parts;
mod run;
mod runs;
mod timeline;

use std::sync::Arc;

use axum::{Router, response::Html, routing::get};
use maud::Markup;

pub(super) use self::layout::error;
use self::layout::{CHARTS, Frame, GATE, INBOX, NODES, RUNS, Tab, layout};
use super::{Problem, Site};
use crate::{
    ops,
    session::{self, Session},
};

type Page = Result<Html<String>, Problem>;

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route(RUNS.path, get(runs::latest))
        .route("/runs/{id}", get(runs::chosen))
        .route(INBOX.path, get(inbox::show))
        .route(GATE.path, get(gate::show))
        .route(NODES.path, get(nodes::show))
        .route(CHARTS.path, get(charts::show))
}

/// Draws `content` inside the layout that all pages share.
async fn page(
    site: &Site,
    tab: Tab,
    content: impl Fn(&Session, &Frame) -> session::Result<Markup> + Send + 'static,
) -> Page {
    let draw = move |session: &mut Session| {
        // The whole page is drawn from one snapshot. Otherwise a node could be idle in one pane and
        // working in the next.
        session.observe_and_read(|session| {
            let frame = Frame {
                status: ops::status_in(session)?,
                inbox: ops::inbox_in(session)?,
            };
            let content = content(session, &frame)?;
            let page = layout(session.paths(), tab, &frame, &content);
            Ok(Html(page.into_string()))
        })
    };
    site.session_thread.ask(draw).await
}
