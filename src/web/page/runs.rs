//! The three panes: the timeline, the chosen run, and what it made and needs.

use axum::extract::{Path, Query, State};
use maud::{Markup, html};

use super::{
    Frame, Page, RUNS, outputs, page,
    parts::{address, empty, mark, progress, prose, search, took, when},
    run,
};
use crate::{
    model::{
        Action, ActivityKind, RunStatus,
        text::{counted, word},
    },
    ops::{self, CaseQuery, Detail, RunView, Timeline, TimelineItem, TimelineKind, TimelineQuery},
    session::{Result, Session},
    web::{Shared, metrics::STATUSES},
};

const MOST_QUEUED: u32 = 3;
const KINDS: [(TimelineKind, &str); 8] = [
    (TimelineKind::Run, "Runs only"),
    (TimelineKind::Work, "Work"),
    (TimelineKind::Check, "Checks"),
    (TimelineKind::Review, "Reviews"),
    (TimelineKind::Rework, "Rework"),
    (TimelineKind::Gate, "Gate passes"),
    (TimelineKind::Probe, "Probes"),
    (TimelineKind::Sync, "Syncs"),
];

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

/// The list's filters, and the entry that is shown beside it.
struct List<'a> {
    query: &'a TimelineQuery,
    shown: Option<String>,
}

fn panes(
    session: &Session,
    frame: &Frame,
    query: &TimelineQuery,
    chosen: Option<&str>,
) -> Result<Markup> {
    let timeline = ops::timeline(session, query)?;
    let is_whole = query.q.is_empty()
        && query.status.is_none()
        && query.kind.is_none()
        && query.before.is_none();
    let live = if is_whole {
        &frame.status.running[..]
    } else {
        &[]
    };
    let listed = timeline.runs.iter().filter_map(|entry| {
        if let TimelineItem::Run(run) = entry {
            Some(&**run)
        } else {
            None
        }
    });
    // After a check that passed, it is the work that people want to see.
    let telling = listed
        .clone()
        .find(|run| run.kind.is_work() || run.status != RunStatus::Completed);
    let first = live.first().or(telling).or(listed.clone().next());
    let shown = chosen
        .map(String::from)
        .or_else(|| first.map(|run| run.id.to_string()));
    let detail = shown
        .as_ref()
        .map(|id| ops::detail_in(session, id))
        .transpose()?;
    let ready = CaseQuery {
        action: Some(Action::Dispatch),
        limit: Some(MOST_QUEUED),
        ..CaseQuery::default()
    };
    let ready = (is_whole || query.status == Some(RunStatus::Queued))
        .then(|| ops::cases_in(session, &ready))
        .transpose()?;
    let list = List { query, shown };
    Ok(html! {
        div.panes.chosen[chosen.is_some()] {
            section.list aria-label="Runs" {
                (list.filters(&chosen.map_or("/".into(), |id| format!("/runs/{id}"))))
                div.scroll {
                    @if !live.is_empty() { h2 { "Now" span { (live.len()) } } @for run in live { (list.run(run)) } }
                    @if let Some(ready) = ready.filter(|ready| ready.total > 0) { (queue(&ready)) }
                    (list.history(&timeline, is_whole))
                }
                p.keys { kbd { "j" } kbd { "k" } " move " kbd { "/" } " search " kbd { "1" } "–" kbd { "5" } " views" }
            }
            section.centre aria-label="The chosen run" {
                a.back href=(list.link("/", query.before)) { "← All runs" }
                @match &detail {
                    Some(Detail::Run(detail)) => (run::in_full(session, detail)?),
                    Some(Detail::Activity(activity)) => (run::activity(activity)),
                    None => (empty("No run to show", &why_idle(frame))),
                }
            }
            aside.side aria-label="Outputs and actions"
                data-permalink=[list.shown.as_ref().map(|id| list.link(&format!("/runs/{id}"), query.before))] {
                @if let Some(Detail::Run(detail)) = &detail { (outputs::pane(session, detail)?) }
                (super::inbox::digest(frame, detail.as_ref()))
            }
        }
    })
}

fn why_idle(frame: &Frame) -> String {
    match frame.status.nodes.first() {
        None => {
            "No node is configured. Add a `[[node]]` to the config, and tasks that pass the gate will run on it.".into()
        }
        Some(node) => match &node.idle_because {
            Some(why) => format!("`{}` is idle: {why}. The Gate view gives each task's reason.", node.name),
            None => "Choose one from the list.".into(),
        },
    }
}

fn queue(ready: &ops::Cases) -> Markup {
    html! {
        h2 { "Queued" a href="/gate?action=dispatch" { (ready.tasks.len()) " of " (ready.total) } }
        @for task in ready.tasks.iter().map(|case| &case.task) {
            a.entry href=(address("/gate", &[("q", &task.id)])) {
                (mark(RunStatus::Queued)) b { (prose(&task.title)) } small { (task.id) " · " (prose(&task.reason)) }
            }
        }
    }
}

impl List<'_> {
    fn link(&self, path: &str, before: Option<i64>) -> String {
        let TimelineQuery {
            q, status, kind, ..
        } = self.query;
        let before = before.map(|place| place.to_string()).unwrap_or_default();
        address(
            path,
            &[
                ("q", q),
                ("status", &word(status)),
                ("type", &word(kind)),
                ("before", &before),
            ],
        )
    }

    fn filters(&self, path: &str) -> Markup {
        html! {
            form.filters action=(path) role="search" {
                (search("Search runs", &self.query.q))
                select name="status" aria-label="Status" {
                    option value="" { "Any status" }
                    @for status in STATUSES { option selected[self.query.status == Some(status)] { (word(status)) } }
                }
                select name="type" aria-label="Type" {
                    option value="" { "Any type" }
                    @for (kind, label) in KINDS {
                        option value=(word(kind)) selected[self.query.kind == Some(kind)] { (label) }
                    }
                }
            }
        }
    }

    fn history(&self, timeline: &Timeline, is_whole: bool) -> Markup {
        // Live runs stand above the unfiltered list.
        let listed = timeline.runs.iter().filter(|entry| {
            !(is_whole && matches!(entry, TimelineItem::Run(run) if run.ended.is_none()))
        });
        let listed: Vec<_> = listed.collect();
        let is_routine = |entry: &TimelineItem| matches!(entry, TimelineItem::Activity(activity) if activity.kind == ActivityKind::Gate && activity.error.is_none());
        let is_filtered = self.query.kind.is_some() || !self.query.q.is_empty();
        let rows = listed.chunk_by(|one, next| !is_filtered && is_routine(one) && is_routine(next));
        html! {
            @match (timeline.total, is_whole) {
                (0, true) => (empty(
                    "Nothing has run yet",
                    "Runs appear here as they start. `autopilot add` gives it a task.",
                )),
                (0, false) => (empty(
                    "Nothing matches",
                    "Search finds the beginnings of words in ids, titles, nodes and errors.",
                )),
                (total, _) => h2 { "Timeline" span { (timeline.runs.len()) " of " (total) } },
            }
            @for (above, row) in std::iter::once(None).chain(rows.clone().map(|row| Some(row[0]))).zip(rows.clone()) {
                @match row[0] {
                    TimelineItem::Run(run) if matches!(above, Some(TimelineItem::Run(above)) if above.task == run.task) => {
                        (self.step(run))
                    }
                    TimelineItem::Run(run) => (self.run(run)),
                    TimelineItem::Activity(activity) if row.len() > 1 => a.entry.chore href="/?type=gate" {
                        (mark(activity.status)) b { (row.len()) " gate passes" } (when(activity.started))
                    },
                    TimelineItem::Activity(activity) => (self.entry(&activity.id, "entry chore", &html! {
                        (mark(activity.status)) b { (word(activity.kind)) ": " (prose(&activity.title)) } (when(activity.started))
                    })),
                }
            }
            @if timeline.next.is_some() { a.more href=(self.link("/", timeline.next)) { "Older" } }
        }
    }

    fn run(&self, run: &RunView) -> Markup {
        let content = html! {
            (mark(run.status)) b { (prose(&run.title)) } (when(run.started))
            small {
                (run.task) " · " (run.step) " · " (run.node) " · " (took(run.started, run.ended))
                @if !run.outputs.is_empty() { " · " (counted(run.outputs.len(), "output")) }
            }
            @if let Some(said) = &run.progress { (progress(said)) }
        };
        self.entry(&run.id.to_string(), "entry", &content)
    }

    /// A run of the same task as the one above it, without the title again.
    fn step(&self, run: &RunView) -> Markup {
        let content = html! {
            (mark(run.status)) b { (run.step) " · " (run.node) " · " (took(run.started, run.ended)) }
            (when(run.started))
        };
        self.entry(&run.id.to_string(), "entry step", &content)
    }

    fn entry(&self, id: &str, class: &str, content: &Markup) -> Markup {
        let link = self.link(&format!("/runs/{id}"), self.query.before);
        html! {
            a id=(id) class=(class) data-item href=(link)
                aria-current=[(self.shown.as_deref() == Some(id)).then_some("true")] {
                (content)
            }
        }
    }
}
