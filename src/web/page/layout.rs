//! What surrounds the content of every page: the head, the tabs, the daemon's state and warnings.

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};

use super::parts::{ago, icon, prose, sentence};
use crate::{
    clock,
    config::Paths,
    model::{Digest, text::counted},
    ops::{Inbox, Overview},
    plan::Standstill,
    web::{Problem, Site},
};

const MOST_DIAGNOSTICS: usize = 3;

/// One of the views in the navigation bar.
#[derive(Clone, Copy, PartialEq)]
pub struct Tab {
    /// The view's label, which is also the name of its icon.
    name: &'static str,
    pub path: &'static str,
}

impl Tab {
    const fn new(name: &'static str, path: &'static str) -> Self {
        Self { name, path }
    }
}

pub const RUNS: Tab = Tab::new("Runs", "/");
pub const INBOX: Tab = Tab::new("Inbox", "/inbox");
pub const GATE: Tab = Tab::new("Gate", "/gate");
pub const NODES: Tab = Tab::new("Nodes", "/nodes");
pub const CHARTS: Tab = Tab::new("Charts", "/charts");

/// The data that the layout shows, which a page's content may use too.
pub struct Frame {
    pub status: Overview,
    pub inbox: Inbox,
}

fn head(paths: &Paths, title: &str) -> Markup {
    // Workspaces may take turns on one port, so the script stores each one's token under a name of
    // its own.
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

pub fn layout(paths: &Paths, current: Tab, frame: &Frame, content: &Markup) -> Markup {
    let Frame { status, inbox } = frame;
    let workspace = paths.root.file_name().unwrap_or_default().to_string_lossy();
    let waiting = inbox.count();
    let badge = if waiting > 0 {
        format!("({waiting}) ")
    } else {
        String::new()
    };
    let title = format!("{badge}{} · {workspace} · autopilot", current.name);
    html! {
        (DOCTYPE)
        html lang="en" {
            (head(paths, &title))
            body {
                a.skip href="#main" { "Skip to the content" }
                header.top {
                    a.brand href="/" {
                        img src="/icon.svg" alt="" width="22" height="22";
                        b { "autopilot" }
                        span { (prose(&workspace)) }
                    }
                    nav aria-label="Views" {
                        @for (number, tab) in (1..).zip([RUNS, INBOX, GATE, NODES, CHARTS]) {
                            a href=(tab.path) aria-keyshortcuts=(number)
                                aria-current=[(tab == current).then_some("page")] {
                                (icon(tab.name)) (tab.name)
                                @if tab == INBOX && waiting > 0 { span.count { (waiting) } }
                            }
                        }
                    }
                    (dispatch_state(status))
                }
                div #notices { (notices(status)) }
                p #offline .notice data-keep hidden role="alert" {}
                main #main { (content) }
                p #toast data-keep role="status" {}
            }
        }
    }
}

/// Whether tasks are being dispatched, with the button that pauses or resumes that.
fn dispatch_state(status: &Overview) -> Markup {
    let is_paused = status.paused_since.is_some();
    let (tone, state) = if is_paused {
        ("hold", "Paused")
    } else if status.blocked_by.is_some() || status.standstill.is_some() {
        ("failed", "Blocked")
    } else if status.dispatches_without_judge {
        ("hold", "Dispatching unjudged")
    } else {
        ("completed", "Dispatching")
    };
    let (command, label) = if is_paused {
        ("resume", "Resume")
    } else {
        ("pause", "Pause")
    };
    html! {
        div.mode {
            span class={ "state " (tone) } { (state) }
            span.muted {
                @if status.closes_stale_tasks { "closes stale tasks" } @else { "holds stale tasks" }
                @if let Some(daemon) = &status.daemon {
                    span.wide { " · heard " (ago(daemon.last_pass)) }
                }
            }
            form data-command=(command) { button { (label) } }
        }
    }
}

/// Warnings about the daemon, the config, the judges and the files.
fn notices(status: &Overview) -> Markup {
    let daemon = status.daemon.as_ref();
    let problems = &status.diagnostics[..status.diagnostics.len() - status.leftovers];
    html! {
        @if daemon.is_none_or(|daemon| daemon.is_stuck(clock::now())) {
            p.notice {
                (prose(
                    "The daemon's loop has stalled, so nothing starts. \
                     `autopilot doctor` may say why.",
                ))
            }
        }
        @if let Some(problem) = daemon.and_then(|daemon| daemon.config_problem.as_ref()) {
            p.notice { "The old config stays in use: " (prose(problem)) }
        }
        @if let Some(Standstill { cause, next }) = &status.standstill {
            p.notice { "Nothing can start: " (prose(cause)) ". Next: " (prose(next)) "." }
        } @else if let Some(trouble) = &status.judges.trouble {
            p.notice { "No judge can be asked: " (prose(trouble)) }
        }
        @for diagnostic in problems.iter().take(MOST_DIAGNOSTICS) {
            p.notice { (prose(&diagnostic.to_string())) }
        }
        @if problems.len() > MOST_DIAGNOSTICS {
            @let problems = counted(problems.len(), "problem");
            p.notice {
                (prose(&format!("`autopilot status` lists all {problems}.")))
            }
        }
    }
}

/// An error as a page.
///
/// A browser can't send the token when it loads an address by itself, so it first gets the page
/// that asks for the token. That page's script fetches the real one if it has the token stored.
pub(in crate::web) fn error(site: &Site, problem: &Problem) -> Response {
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
                    p role="alert" { (sentence(&problem.message)) "." }
                    @if is_locked {
                        form.row {
                            input type="password" autocomplete="current-password" name="token"
                                aria-label="Token" placeholder="Paste the token or the address" required;
                            button.primary { "Sign in" }
                        }
                    } @else {
                        a href="/" { "Back to the runs" }
                    }
                }
            }
        }
    };
    Html(page.into_string()).into_response()
}
