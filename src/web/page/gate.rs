//! The gate view: each task beside the record that speaks against it, and a box for new decisions.

use axum::extract::{Query, State};
use maud::{Markup, html};

use super::{
    Frame, GATE, Page, actions, page,
    parts::{address, empty, language, pill, prose, search, when},
};
use crate::{
    model::{
        Action, DecidedBy, Evidence, Status,
        text::{counted, excerpt, word},
    },
    ops::{self, Case, CaseQuery, Cases, Cited, InboxKind},
    web::Shared,
};

const LONGEST_NOTES: usize = 400;
const SHELVES: [(Action, &str); 5] = [
    (Action::Close, "Closing"),
    (Action::Hold, "Held"),
    (Action::Dispatch, "Queued"),
    (Action::Wait, "Waiting"),
    (Action::Skip, "Skipped"),
];

pub async fn show(State(site): Shared, Query(query): Query<CaseQuery>) -> Page {
    page(&site, GATE, move |session, frame| {
        Ok(view(frame, &query, &ops::cases_in(session, &query)?))
    })
    .await
}

fn view(frame: &Frame, query: &CaseQuery, cases: &Cases) -> Markup {
    let (action, closed) = (word(query.action), if query.closed { "true" } else { "" });
    html! {
        div.sheet.split {
            div {
                h1 { "Gate" }
                p.muted { "Each open task is read against " (counted(frame.status.records, "record")) " before it may start." }
                (shelves(query, cases))
                form.filters action="/gate" role="search" {
                    (search("Search tasks", &query.q))
                    input type="hidden" name="action" value=(action);
                    input type="hidden" name="closed" value=(closed);
                }
                @for case in &cases.tasks { (card(frame, case)) }
                @match (cases.total, query.closed) {
                    (0, _) if frame.status.blocked_by.is_some() => (empty(
                        "No task can be shown",
                        "See to the problem that is named above. Tasks in a file that can't be read are not listed.",
                    )),
                    (0, _) if !query.q.is_empty() => (empty(
                        "No task matches",
                        "What the gate has closed is under Closed. What was finished is only in its file.",
                    )),
                    (0, true) => (empty(
                        "Nothing has been closed",
                        "A task that a later decision kills appears here with the quote, and can be reopened.",
                    )),
                    (0, false) => (empty(
                        "No task here",
                        "Add one beside this list, or write a checkbox in your task file.",
                    )),
                    (total, _) => p.muted { (cases.tasks.len()) " of " (total) },
                }
                @if let Some(next) = cases.next.map(|next| next.to_string()) {
                    @let kept = [("q", &*query.q), ("action", &action), ("closed", closed), ("offset", &next)];
                    a.more href=(address("/gate", &kept)) { "Next" }
                }
            }
            aside { (forms()) }
        }
    }
}

fn shelves(query: &CaseQuery, cases: &Cases) -> Markup {
    let shelf = |label: &str, count: usize, parameter: (&str, &str), is_current: bool| {
        html! {
            a href=(address("/gate", &[parameter, ("q", &query.q)])) aria-current=[is_current.then_some("true")] {
                (label) span { (count) }
            }
        }
    };
    html! {
        nav.shelves aria-label="Which tasks" {
            (shelf("Open", cases.actions.values().sum(), ("", ""), !query.closed && query.action.is_none()))
            @for (action, label) in SHELVES {
                @let count = cases.actions.get(&action).copied().unwrap_or(0);
                @let is_current = query.action == Some(action);
                @if count > 0 || is_current { (shelf(label, count, ("action", action.label()), is_current)) }
            }
            (shelf("Closed", cases.closed, ("closed", "true"), query.closed))
        }
    }
}

fn card(frame: &Frame, case: &Case) -> Markup {
    let task = &case.task;
    let matter = frame
        .inbox
        .items
        .iter()
        .find(|item| (&item.file, item.line) == (&task.file, task.line));
    html! {
        article.card.case id={ "task-" (case.revision) "-" (task.line) } data-item tabindex="-1" {
            div.pair {
                div {
                    p.row {
                        (pill(task.verdict)) a.id href=(address("/", &[("q", &task.id)])) { (task.id) }
                        span.muted { (task.file) ":" (task.line) @if let Some(day) = case.opened { " · " (day) } }
                    }
                    h2 { (prose(&task.title)) }
                    @if !case.notes.is_empty() { p.muted { (prose(&excerpt(&case.notes, LONGEST_NOTES))) } }
                }
                @if !task.evidence.is_empty() {
                    div {
                        @for (evidence, cited) in task.evidence.iter().zip(&case.records) {
                            (quotation(evidence, cited.as_ref()))
                        }
                    }
                }
            }
            footer {
                p.why {
                    @match case.closed {
                        Some(at) => { b { "closed" } " " (when(at)) " · " (prose(&case.grounds)) }
                        None => { b { (task.action.label()) } " " (prose(&task.reason)) }
                    }
                }
                span.coverage hidden[case.status == Status::Waiting && task.coverage.seen == 0] title="Records read against this task" {
                    progress value=(task.coverage.seen) max=(task.coverage.of.max(1)) aria-hidden="true" {}
                    (task.coverage.seen) " of " (counted(task.coverage.of, "record"))
                    (task.coverage.left_out())
                    @if !matches!(case.decided_by, DecidedBy::Nothing | DecidedBy::Judge) { " · by " (word(case.decided_by)) }
                }
                @if matter.is_some_and(|item| !matches!(item.kind, InboxKind::Doubt | InboxKind::Waiting)) {
                    a.button href="/inbox" { "Settle in the inbox" }
                } @else {
                    (actions::for_case(case))
                }
            }
        }
    }
}

pub fn quotation(evidence: &Evidence, cited: Option<&Cited>) -> Markup {
    html! {
        figure {
            figcaption {
                @if let Some(cited) = cited { b { (cited.kind.label()) } " " }
                span.id { (evidence.record) }
                @if let Some(day) = cited.and_then(|cited| cited.date) { " · " (day) }
            }
            blockquote.text lang=[language(&evidence.quote)] {
                @if let Some(cited) = cited { (cited.before) }
                mark { (evidence.quote) }
                @if let Some(cited) = cited { (cited.after) }
            }
        }
    }
}

fn forms() -> Markup {
    html! {
        form #decide .card data-command="decide" {
            h2 { label for="decision" { "Record a decision" } }
            p.muted { "Preview asks the judge what it would kill, and records nothing." }
            textarea #decision name="text" rows="4" required
                placeholder="The landing page is dark blue. Drop the alternatives." {}
            div.actions { button.primary data-command="preview" { "Preview" } button { "Record" } }
            output #killed data-keep {}
        }
        form #add .card data-command="add" {
            h2 { label for="task" { "Add a task" } }
            textarea #task name="text" rows="2" required placeholder="What should be done?" {}
            div.actions { button { "Add" } }
        }
    }
}
