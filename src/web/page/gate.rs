//! The gate view: each task beside the record that speaks against it, and a box for new decisions.

use axum::extract::{Query, State};
use maud::{Markup, html};

use super::{
    Frame, GATE, Page, actions, page,
    parts::{address, empty, labelled_pill, language, prose, search, when},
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
const ACTION_FILTERS: [(Action, &str); 5] = [
    (Action::Close, "Closing"),
    (Action::Hold, "Held or finished"),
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
    let action = word(query.action);
    let closed = if query.closed { "true" } else { "" };
    let records = counted(frame.status.records, "record");
    let page_link = |offset: usize, label: &str| {
        let kept = [
            ("q", &*query.q),
            ("action", &action),
            ("closed", closed),
            ("offset", &offset.to_string()),
        ];
        html! { a.more href=(address("/gate", &kept)) { (label) } }
    };
    html! {
        div.sheet.split {
            div {
                h1 { "Gate" }
                p.muted { "Each open task is read against " (records) " before it may start." }
                (filter_links(query, cases))
                form.filters action="/gate" role="search" {
                    (search("Search tasks", &query.q))
                    input type="hidden" name="action" value=(action);
                    input type="hidden" name="closed" value=(closed);
                }
                @for case in &cases.tasks { (card(frame, case)) }
                @if cases.total == 0 {
                    (why_empty(frame, query))
                } @else {
                    p.muted { (cases.tasks.len()) " of " (cases.total) }
                }
                div.pages {
                    @if let Some(offset) = cases.previous { (page_link(offset, "Previous")) }
                    @if let Some(offset) = cases.next { (page_link(offset, "Next")) }
                }
            }
            aside { (forms()) }
        }
    }
}

fn why_empty(frame: &Frame, query: &CaseQuery) -> Markup {
    if frame.status.blocked_by.is_some() {
        empty(
            "No task can be shown",
            "See to the problem that is named above. \
             Tasks in a file that can't be read are not listed.",
        )
    } else if !query.q.is_empty() {
        empty(
            "No task matches",
            "What the gate has closed is under Closed. What was finished is only in its file.",
        )
    } else if query.closed {
        empty(
            "Nothing has been closed",
            "A task that a later decision kills appears here with the quote, and can be reopened.",
        )
    } else {
        empty(
            "No task here",
            "Add one beside this list, or write a checkbox in your task file.",
        )
    }
}

/// Links that filter the tasks by their action, each with its count.
fn filter_links(query: &CaseQuery, cases: &Cases) -> Markup {
    let link = |label: &str, count: usize, parameter: (&str, &str), is_current: bool| {
        let href = address("/gate", &[parameter, ("q", &query.q)]);
        html! {
            a href=(href) aria-current=[is_current.then_some("true")] {
                (label) span { (count) }
            }
        }
    };
    let shows_all_open = !query.closed && query.action.is_none();
    html! {
        nav.shelves aria-label="Which tasks" {
            (link("Open", cases.actions.values().sum(), ("", ""), shows_all_open))
            @for (action, label) in ACTION_FILTERS {
                @let count = cases.actions.get(&action).copied().unwrap_or(0);
                @let is_current = query.action == Some(action);
                @if count > 0 || is_current {
                    (link(label, count, ("action", action.label()), is_current))
                }
            }
            (link("Closed", cases.closed, ("closed", "true"), query.closed))
        }
    }
}

fn card(frame: &Frame, case: &Case) -> Markup {
    let task = &case.task;
    let mut items = frame.inbox.items.iter();
    let inbox_item = items.find(|item| item.file == task.file && item.line == task.line);
    // For these two kinds, the buttons on this card do all that those in the inbox do.
    let needs_inbox =
        inbox_item.is_some_and(|item| !matches!(item.kind, InboxKind::Doubt | InboxKind::Waiting));
    html! {
        article.card.case id={ "task-" (case.revision) "-" (task.line) } data-item tabindex="-1" {
            div.pair {
                div {
                    p.row {
                        (labelled_pill(&word(task.verdict), &task.verdict.label().replace('_', " ")))
                        a.id href=(address("/", &[("q", &task.id)])) { (task.id) }
                        span.muted {
                            (task.file) ":" (task.line)
                            @if let Some(day) = case.opened { " · " (day) }
                        }
                    }
                    h2 { (prose(&task.title)) }
                    @if !case.notes.is_empty() {
                        p.muted { (prose(&excerpt(&case.notes, LONGEST_NOTES))) }
                    }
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
                        None if task.is_finished => (prose(&task.reason)),
                        None => { b { (task.action.label()) } " " (prose(&task.reason)) }
                    }
                }
                (coverage(case))
                @if needs_inbox {
                    a.button href="/inbox" { "Settle in the inbox" }
                } @else {
                    (actions::for_case(case))
                }
            }
        }
    }
}

/// How many of the records have been read against a task, and what gave its verdict.
fn coverage(case: &Case) -> Markup {
    let coverage = &case.task.coverage;
    let is_hidden = case.status == Status::Waiting && coverage.seen == 0;
    html! {
        span.coverage hidden[is_hidden] title="Records read against this task" {
            progress value=(coverage.seen) max=(coverage.of.max(1)) aria-hidden="true" {}
            (coverage.seen) " of " (counted(coverage.of, "record"))
            (coverage.left_out())
            @if !matches!(case.decided_by, DecidedBy::Nothing | DecidedBy::Judge) {
                " · by " (word(case.decided_by))
            }
        }
    }
}

/// The words that were quoted from a record, marked within their surroundings if those are known.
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
        form #add .card data-command="add" {
            h2 { label for="task" { "Add a task" } }
            textarea #task name="text" rows="2" required placeholder="What should be done?" {}
            div.actions { button { "Add" } }
        }
        form #decide .card data-command="decide" {
            h2 { label for="decision" { "Record a decision" } }
            p.muted { "Preview asks the judge what it would kill, and records nothing." }
            textarea #decision name="text" rows="2" required
                placeholder="The landing page is dark blue. Drop the alternatives." {}
            div.actions { button.primary data-command="preview" { "Preview" } button { "Record" } }
            output #killed data-keep {}
        }
        div #held-closes .actions data-keep {}
    }
}
