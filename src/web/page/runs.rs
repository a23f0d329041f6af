//! The runs view, with its three panes: the timeline, the chosen run, and what it made and needs.

use axum::extract::{Path, Query, State};
use maud::{Markup, html};

use super::{
    Frame, Page, RUNS, inbox, outputs, page,
    parts::{address, empty, mark, prose},
    run,
    timeline::List,
};
use crate::{
    model::{Action, RunStatus},
    ops::{self, Detail, RunView, Timeline, TimelineItem, TimelineQuery},
    session::{Result, Session},
    web::Shared,
};

const MOST_QUEUED: usize = 3;

pub async fn latest(State(site): Shared, Query(query): Query<TimelineQuery>) -> Page {
    page(&site, RUNS, move |session, frame| {
        panes(session, frame, &query, None)
    })
    .await
}

pub async fn chosen(
    State(site): Shared,
    Path(id): Path<String>,
    Query(query): Query<TimelineQuery>,
) -> Page {
    page(&site, RUNS, move |session, frame| {
        panes(session, frame, &query, Some(&id))
    })
    .await
}

fn panes(
    session: &Session,
    frame: &Frame,
    query: &TimelineQuery,
    chosen: Option<&str>,
) -> Result<Markup> {
    let timeline = ops::timeline(session, query)?;
    let is_unfiltered = query.q.is_empty()
        && query.status.is_none()
        && query.kind.is_none()
        && query.before.is_none();
    let live = if is_unfiltered {
        &frame.status.running[..]
    } else {
        &[]
    };
    let shown = match chosen {
        Some(id) => Some(id.to_owned()),
        None => default_run(live, &timeline).map(|run| run.id.to_string()),
    };
    let detail = match &shown {
        Some(id) => Some(ops::detail_in(session, id)?),
        None => None,
    };
    let queued = if is_unfiltered || query.status == Some(RunStatus::Queued) {
        queue(session, frame)
    } else {
        Markup::default()
    };
    let list = List { query, shown };
    let path = chosen.map_or("/".into(), |id| format!("/runs/{id}"));
    let permalink = list.shown.as_ref().map(|id| list.link_to_entry(id));
    Ok(html! {
        div.panes.chosen[chosen.is_some()] {
            section.list aria-label="Runs" {
                (list.filters(&path))
                div.scroll {
                    @if !live.is_empty() {
                        h2 { "Now" span { (live.len()) } }
                        @for run in live { (list.run(run)) }
                    }
                    (queued)
                    (list.history(&timeline, is_unfiltered))
                }
                p.keys {
                    kbd { "j" } kbd { "k" } " move "
                    kbd { "/" } " search "
                    kbd { "1" } "–" kbd { "5" } " views"
                }
            }
            section.centre aria-label="The chosen run" {
                a.back href=(list.link("/", query.before)) { "← All runs" }
                @match &detail {
                    Some(Detail::Run(detail)) => (run::pane(session, detail)?),
                    Some(Detail::Activity(activity)) => (run::activity(activity)),
                    None => (empty("No run to show", &why_idle(frame))),
                }
            }
            aside.side aria-label="Outputs and actions" data-permalink=[permalink] {
                @if let Some(Detail::Run(detail)) = &detail { (outputs::pane(session, detail)?) }
                (inbox::preview(frame, detail.as_ref()))
            }
        }
    })
}

/// The run that is shown when none has been chosen.
fn default_run<'a>(live: &'a [RunView], timeline: &'a Timeline) -> Option<&'a RunView> {
    let listed = timeline.runs.iter().filter_map(TimelineItem::run);
    let newest = listed.clone().next().map(|run| run.job);
    let of_newest_job = listed.filter(move |run| Some(run.job) == newest);
    live.first().or(RunView::worth_reading(of_newest_job))
}

fn why_idle(frame: &Frame) -> String {
    let Some(node) = frame.status.nodes.first() else {
        return "No node is configured. Add a `[[node]]` to the config, \
                and tasks that pass the gate will run on it."
            .into();
    };
    match &node.idle_because {
        Some(why) => format!(
            "`{}` is idle: {why}. The Gate view gives each task's reason.",
            node.name
        ),
        None => "Choose one from the list.".into(),
    }
}

/// The first few tasks that are ready to start, or that Resume would start.
fn queue(session: &Session, frame: &Frame) -> Markup {
    let ready = ops::up_next(session, MOST_QUEUED);
    let (heading, action) = match frame.status.paused_since {
        Some(_) => ("Starts when you resume", Action::Wait),
        None => ("Queued", Action::Dispatch),
    };
    html! {
        @if ready.total > 0 {
            h2 {
                (heading)
                a href={ "/gate?action=" (action.label()) } {
                    (ready.tasks.len()) " of " (ready.total)
                }
            }
            @for task in &ready.tasks {
                a.entry href=(address("/gate", &[("q", &task.id)])) {
                    (mark("queued"))
                    b { (prose(&task.title)) }
                    small { (task.id) " · " (prose(&task.reason)) }
                }
            }
        }
    }
}
