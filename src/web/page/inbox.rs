//! The inbox view, which lists everything that waits for a person.

use axum::extract::State;
use maud::{Markup, html};

use super::{
    Frame, INBOX, Page, actions, gate, page,
    parts::{address, empty, prose},
    run,
};
use crate::{
    model::UntrustedChange,
    ops::{Detail, InboxItem, RedMainItem},
    web::Shared,
};

const MOST_IN_PAGE: usize = 100;
const MOST_IN_PREVIEW: usize = 4;

pub async fn show(State(site): Shared) -> Page {
    page(&site, INBOX, |_, frame| Ok(view(frame))).await
}

fn view(frame: &Frame) -> Markup {
    let inbox = &frame.inbox;
    html! {
        div.sheet.narrow {
            h1 { "Inbox" }
            p.muted { "Nothing here is ever settled by a timeout. Each waits for you." }
            @for next in frame.status.next.iter().filter(|next| next.finished > 0) {
                p.muted title=(next.queue.repository) { (next.to_string()) "." }
            }
            @for change in &inbox.changes { (change_card(change)) }
            @for red in &inbox.red_main { (red_main_card(red)) }
            @for item in inbox.items.iter().take(MOST_IN_PAGE) { (card(item)) }
            @if inbox.count() == 0 {
                (empty(
                    "Nothing needs you",
                    "Approvals, questions, failed jobs and tasks in doubt appear here.",
                ))
            }
            @if inbox.items.len() > MOST_IN_PAGE {
                p.muted { "These are the first " (MOST_IN_PAGE) " of " (inbox.items.len()) "." }
            }
        }
    }
}

/// The card for a change that is not trusted. It has no button, since trusting a config lets it run
/// any program.
fn change_card(change: &UntrustedChange) -> Markup {
    html! {
        article.card.matter id={ "change-" (change.token) } {
            p.row { span.pill.hold { "Not trusted" } span.muted { (change.file) } }
            h2 { (change.message) }
            @for line in &change.details { p.text { (line) } }
            p.muted { (prose(&format!("{} accepts it.", change.command()))) }
        }
    }
}

/// It has no button for `resume`, since that would also lift a pause.
fn red_main_card(red: &RedMainItem) -> Markup {
    html! {
        article.card.matter id={ "red-main-" (red.project.as_deref().unwrap_or_default()) } {
            p.row { span.pill.failed { "Mend the main branch" } span.muted { (red.repository) } }
            h2 { (prose(&red.message)) }
            p.muted { (prose(&red.next)) }
        }
    }
}

fn card(item: &InboxItem) -> Markup {
    html! {
        article.card.matter id=(actions::card_id(item)) data-item tabindex="-1" {
            p.row {
                span.pill.hold { (actions::heading(item)) }
                a.id href=(address("/", &[("q", &item.id)])) { (item.id) }
                @if let Some(run) = item.run { a.id href={ "/runs/" (run) } { "run " (run) } }
                span.muted { (item.file) ":" (item.line) }
            }
            h2 { (prose(&item.title)) }
            @if !item.notes.is_empty() { p.text.muted { (prose(&item.notes)) } }
            @if let Some(flaky) = &item.flaky { p.text { (prose(flaky)) } }
            @for evidence in &item.evidence { (gate::quotation(evidence, None)) }
            @if !item.inputs.is_empty() {
                ol.steps { @for run in &item.inputs { (run::step(run, false)) } }
            }
            (actions::for_inbox_item(item))
        }
    }
}

/// The first few inbox items, for the side of the runs view. The one whose run is shown is left
/// out.
pub fn preview(frame: &Frame, shown: Option<&Detail>) -> Markup {
    let shown_task = match shown {
        Some(Detail::Run(detail)) => Some(&detail.run.task),
        _ => None,
    };
    let items = frame.inbox.items.iter();
    let others: Vec<_> = items.filter(|item| Some(&item.id) != shown_task).collect();
    html! {
        @if !others.is_empty() {
            h2 { "Also waiting for you" span { (others.len()) } }
            @for item in others.iter().take(MOST_IN_PREVIEW) {
                a.card.waiting href="/inbox" {
                    small { (actions::heading(item)) } (prose(&item.title))
                }
            }
        }
    }
}
