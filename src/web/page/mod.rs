//! The pages. Each is drawn whole on the server, and `maud` escapes all that is put into one.

mod actions;
mod charts;
mod gate;
mod inbox;
mod nodes;
mod outputs;
mod parts;
mod run;
mod runs;

use std::sync::Arc;

use axum::{
    Router,
    http::StatusCode,
    response::{Html, IntoResponse, Response},
    routing::get,
};
use maud::{DOCTYPE, Markup, html};

use self::parts::{ago, icon, prose};
use super::{Problem, Site};
use crate::{
    config::Paths,
    model::{Digest, text::counted},
    ops::{self, Inbox, Overview},
    session::{self, Session},
};

const MOST_DIAGNOSTICS: usize = 3;

type Page = Result<Html<String>, Problem>;

/// A view's name, which is also its icon's, and its address.
type Tab = (&'static str, &'static str);
const RUNS: Tab = ("Runs", "/");
const INBOX: Tab = ("Inbox", "/inbox");
const GATE: Tab = ("Gate", "/gate");
const NODES: Tab = ("Nodes", "/nodes");
const CHARTS: Tab = ("Charts", "/charts");

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route(RUNS.1, get(runs::latest))
        .route("/runs/{id}", get(runs::chosen))
        .route(INBOX.1, get(inbox::show))
        .route(GATE.1, get(gate::show))
        .route(NODES.1, get(nodes::show))
        .route(CHARTS.1, get(charts::show))
}

/// What every page shows around its own part.
struct Frame {
    status: Overview,
    inbox: Inbox,
}

async fn page(
    site: &Site,
    tab: Tab,
    content: impl Fn(&Session, &Frame) -> session::Result<Markup> + Send + 'static,
) -> Page {
    let draw = move |session: &mut Session| {
        // One moment for the whole page, or a node could be idle in one pane and working in the next.
        session.observe_and_read(|session| {
            let frame = Frame {
                status: ops::status_in(session)?,
                inbox: ops::inbox_in(session)?,
            };
            let content = content(session, &frame)?;
            Ok(Html(
                layout(session.paths(), tab, &frame, &content).into_string(),
            ))
        })
    };
    site.session_thread.ask(draw).await
}

fn head(paths: &Paths, title: &str) -> Markup {
    // Workspaces may take turns on one port, so the script stores each one's token under a name of its own.
    let storage_name = Digest::of([paths.state.as_os_str().as_encoded_bytes()]);
    html! {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover";
            meta name="workspace" content=(format!("{storage_name:?}"));
            title { (title) }
            link rel="icon" href="/icon.svg";
            link rel="stylesheet" href="/console.css";
            script type="module" src="/console.js" {}
        }
    }
}

fn layout(
    paths: &Paths,
    current: Tab,
    Frame { status, inbox }: &Frame,
    content: &Markup,
) -> Markup {
    let workspace = paths.root.file_name().unwrap_or_default().to_string_lossy();
    let waiting = inbox.count();
    let badge = if waiting > 0 {
        format!("({waiting}) ")
    } else {
        String::new()
    };
    html! {
        (DOCTYPE)
        html lang="en" {
            (head(paths, &format!("{badge}{} · {workspace} · autopilot", current.0)))
            body {
                a.skip href="#main" { "Skip to the content" }
                header.top {
                    a.brand href="/" {
                        img src="/icon.svg" alt="" width="22" height="22"; b { "autopilot" } span { (prose(&workspace)) }
                    }
                    nav aria-label="Views" {
                        @for (number, tab) in (1..).zip([RUNS, INBOX, GATE, NODES, CHARTS]) {
                            a href=(tab.1) aria-keyshortcuts=(number)
                                aria-current=[(tab == current).then_some("page")] {
                                (icon(tab.0)) (tab.0)
                                @if tab == INBOX && waiting > 0 { span.count { (waiting) } }
                            }
                        }
                    }
                    (mode(status))
                }
                div #notices { (notices(status)) }
                p #offline .notice data-keep hidden role="alert" {}
                main #main { (content) }
                p #toast data-keep role="status" {}
            }
        }
    }
}

fn mode(status: &Overview) -> Markup {
    let (tone, state, command, label) = match status.paused_since {
        Some(_) => ("hold", "Paused", "resume", "Resume"),
        None if status.blocked_by.is_some() => ("failed", "Blocked", "pause", "Pause"),
        None if status.dispatches_without_judge => {
            ("hold", "Dispatching unjudged", "pause", "Pause")
        }
        None => ("completed", "Dispatching", "pause", "Pause"),
    };
    html! {
        div.mode {
            span class={ "state " (tone) } { (state) }
            span.muted {
                @if status.closes_stale_tasks { "closes stale tasks" } @else { "holds stale tasks" }
                @if let Some(daemon) = &status.daemon { span.wide { " · heard " (ago(daemon.last_pass)) } }
            }
            form data-command=(command) { button { (label) } }
        }
    }
}

fn notices(status: &Overview) -> Markup {
    let daemon = status.daemon.as_ref();
    html! {
        @if daemon.is_none_or(|daemon| daemon.is_stuck(crate::clock::now())) {
            p.notice { (prose("The daemon's loop has stalled, so nothing starts. `autopilot doctor` may say why.")) }
        }
        @if let Some(problem) = daemon.and_then(|daemon| daemon.config_problem.as_ref()) {
            p.notice { "The old config stays in use: " (prose(problem)) }
        }
        @if let Some(trouble) = &status.judges.trouble { p.notice { "No judge can be asked: " (prose(trouble)) } }
        @for diagnostic in status.diagnostics.iter().take(MOST_DIAGNOSTICS) {
            p.notice { (prose(&diagnostic.to_string())) }
        }
        @if status.diagnostics.len() > MOST_DIAGNOSTICS {
            p.notice {
                (prose(&format!("`autopilot status` lists all {}.", counted(status.diagnostics.len(), "problem"))))
            }
        }
    }
}

/// An error as a page. Every page that a browser loads by itself begins as the one that asks for the token, whose
/// script then fetches the real page if it has the token stored.
pub(super) fn refusal(site: &Site, problem: &Problem) -> Response {
    let is_locked = problem.status == StatusCode::UNAUTHORIZED;
    let title = if is_locked {
        "Sign in"
    } else {
        problem.status.canonical_reason().unwrap_or("Error")
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            (head(&site.paths, &format!("{title} · autopilot")))
            body data-status=(problem.status.as_u16()) {
                main.refusal.card {
                    h1 { (title) }
                    p.sentence { (prose(&problem.message)) "." }
                    @if is_locked {
                        form.row {
                            input type="password" autocomplete="current-password" name="token" aria-label="Token"
                                placeholder="Or paste the token" required;
                            button.primary { "Sign in" }
                        }
                    } @else { a href="/" { "Back to the runs" } }
                }
            }
        }
    };
    Html(page.into_string()).into_response()
}
