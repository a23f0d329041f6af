//! The inbox view, which lists everything that waits for a person.

use axum::extract::State;
use maud::{Markup, html};

use super::{
    Frame, INBOX, Page, actions,
    file_preview::{Files, PREVIEW_BYTES},
    gate, page,
    parts::{address, empty, prose},
    run,
};
use crate::{
    model::{UntrustedChange, text::counted},
    ops::{Detail, InboxItem, InboxKind, RedMainItem},
    web::Shared,
};

const MOST_IN_PAGE: usize = 100;
const MOST_IN_PREVIEW: usize = 4;
/// Each diff is sent again with every redraw, so later cards only link to theirs.
const MOST_DIFFS: usize = 20;

pub async fn show(State(site): Shared) -> Page {
    page(&site, INBOX, |session, frame| {
        Ok(view(frame, &Files::new(session)?))
    })
    .await
}

fn view(frame: &Frame, files: &Files) -> Markup {
    let inbox = &frame.inbox;
    let changes = inbox.items.iter().filter_map(InboxItem::change);
    let with_diff: Vec<_> = changes.take(MOST_DIFFS).map(|(run, _)| run).collect();
    let diff = |item: &InboxItem| match item.change() {
        Some((_, branch)) if !branch.has_change() => Markup::default(),
        Some((run, _)) if with_diff.contains(&run) => files.change(run, PREVIEW_BYTES, true),
        Some((run, _)) => html! { a href={ "/runs/" (run) } { "See the diff" } },
        None => Markup::default(),
    };
    html! {
        div.sheet.narrow {
            h1 { "Inbox" }
            @for next in frame.status.next.iter().filter(|next| next.finished > 0) {
                p.muted title=(next.queue.repository) { (next.to_string()) "." }
            }
            (actions::for_whole_inbox(inbox))
            @for change in &inbox.changes { (change_card(change)) }
            @for red in &inbox.red_main { (red_main_card(red)) }
            @for item in inbox.items.iter().take(MOST_IN_PAGE) { (card(item, &diff(item))) }
            @if inbox.count() == 0 {
                (empty(
                    "Nothing needs you",
                    "Finished work, questions, approvals, failures and proposals appear here.",
                ))
            }
            @if inbox.items.len() > MOST_IN_PAGE {
                p.muted { "These are the first " (MOST_IN_PAGE) " of " (inbox.items.len()) "." }
            }
            @if !inbox.closed.is_empty() {
                h1 { "Closed since you last looked" }
                @for item in inbox.closed.iter().take(MOST_IN_PAGE) { (card(item, &html! {})) }
            }
            @let count = frame.status.leftovers;
            @if count > 0 {
                details.muted {
                    summary { (counted(count, "leftover")) " that you can delete" }
                    @for leftover in frame.status.diagnostics.iter().rev().take(count) {
                        p.text { (prose(&leftover.to_string())) }
                    }
                }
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

fn card(item: &InboxItem, diff: &Markup) -> Markup {
    let tone = match item.kind {
        InboxKind::Failure => "failed",
        InboxKind::Closed => "superseded",
        _ => "hold",
    };
    html! {
        article.card.matter id=(actions::card_id(item)) data-item tabindex="-1" {
            p.row {
                span class={ "pill " (tone) } { (item.kind.heading()) }
                @if item.key.is_some() {
                    a.id href=(address("/", &[("q", &item.id)])) { (item.id) }
                    span.muted { (item.file) ":" (item.line) }
                }
                @if let Some(run) = item.run { a.id href={ "/runs/" (run) } { "run " (run) } }
            }
            h2 { (prose(&item.title)) }
            @if !item.notes.is_empty() { p.text.muted { (prose(&item.notes)) } }
            (actions::facts(item))
            @for evidence in &item.evidence { (gate::quotation(evidence, None)) }
            @if item.kind == InboxKind::Step && !item.inputs.is_empty() {
                ol.steps { @for run in &item.inputs { (run::step(run, false)) } }
            }
            (diff)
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
                    small { (item.kind.heading()) } (prose(&item.title))
                }
            }
        }
    }
}
