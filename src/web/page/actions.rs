//! The buttons. Each is a form that the script sends to the API, with the token of the task as it
//! was drawn.

use maud::{Markup, html};

use super::parts::{labelled_pill, prose, sentence};
use crate::{
    model::{Action, Choice, Digest, InboxCommand, RunId, Status, text::counted},
    ops::{Case, Inbox, InboxItem, InboxKind},
};

fn form(command: &str, id: &str, token: Option<Digest>, fields: &Markup) -> Markup {
    html! {
        form data-command=(command) {
            input type="hidden" name="id" value=(id);
            @if let Some(token) = token { input type="hidden" name="token" value=(token); }
            (fields)
        }
    }
}

/// A task that has left the list has no token.
pub fn stop(run: RunId, token: Option<Digest>) -> Markup {
    let button = html! { button { "Stop" } };
    html! { div.actions { (form("cancel", &run.to_string(), token, &button)) } }
}

/// What an item's elements are named after. It stays the same when the task moves or waits for
/// something else, so that a redraw keeps the card and what is typed in it.
fn stable_name(item: &InboxItem) -> String {
    item.key
        .map_or_else(|| item.id.clone(), |task| task.0.to_string())
}

pub fn card_id(item: &InboxItem) -> String {
    format!("matter-{}", stable_name(item))
}

/// The buttons for what can be done about a task in its present state.
pub fn for_case(case: &Case) -> Markup {
    let task = &case.task;
    let id = format!("{}@{}", task.id, case.revision);
    let button = |command: InboxCommand, label| {
        let button = html! { button { (label) } };
        form(&command.name(), &id, Some(case.token), &button)
    };
    html! {
        div.actions {
            @if case.closed.is_some() {
                (button(InboxCommand::Keep, "Undo close"))
            } @else if !case.status.is_closed() {
                @if task.verdict.is_adverse() {
                    (button(InboxCommand::Keep, "Keep"))
                } @else if case.status == Status::Waiting {
                    (button(InboxCommand::Retry, "Start it"))
                } @else if task.action == Action::Dispatch {
                    (button(InboxCommand::Retry, "Start first"))
                }
                (button(InboxCommand::Close, "Close"))
            }
        }
    }
}

/// The buttons that settle many items at once: exactly those that the page was drawn with.
pub fn for_whole_inbox(inbox: &Inbox) -> Markup {
    let work: Vec<_> = inbox.mergeable().collect();
    html! {
        div.actions #batch {
            @if work.len() > 1 {
                form data-command="merge" {
                    @for item in &work {
                        input type="hidden" name="ids[]" value=(item.exact_name());
                        input type="hidden" name="tokens[]" value=(item.token);
                    }
                    button.primary { "Merge all " (work.len()) }
                }
            }
            @if let Some(token) = inbox.batch_token.filter(|_| inbox.batch_size > 1) {
                form data-command="approve-batch" {
                    input type="hidden" name="token" value=(token);
                    button { "Close " (counted(inbox.batch_size, "stale task")) }
                }
            }
        }
    }
}

/// What an item is waiting for, and what is known of its work.
pub fn facts(item: &InboxItem) -> Markup {
    // A worker or a judge wrote these messages, and may have begun with a name such as `npm`.
    let is_quoted = matches!(item.kind, InboxKind::Question | InboxKind::Closed);
    let situation = item.situation();
    html! {
        p.text { @if is_quoted { (prose(&situation)) } @else { (sentence(&situation)) } }
        @for (_, summary) in item.summaries() { p.text { (prose(summary)) } }
        @if let Some(result) = item.check_result() {
            p.row.checks {
                @if item.checks.is_empty() { (labelled_pill("hold", &result)) }
                @for check in &item.checks {
                    @let tone = if check.passed { "completed" } else { "failed" };
                    a href={ "/runs/" (check.run) } { (labelled_pill(tone, &check.to_string())) }
                }
            }
        }
        @if let Some(flaky) = &item.flaky { p.text { (prose(flaky)) } }
        @for line in item.standing.lines() { p.muted { (sentence(&line)) } }
        @if let Some(advice) = &item.advice { p.muted { (sentence(advice)) } }
        @if let Some(merge) = item.merge_by_hand() { p { code { (merge) } } }
        @if !item.findings.is_empty() {
            ul.findings { @for finding in &item.findings { li { (prose(&finding.text)) } } }
        }
        @if item.trend.len() > 1 {
            @let counts: Vec<_> = item.trend.iter().map(usize::to_string).collect();
            p.muted { "Findings by round: " (counts.join(" → ")) }
        }
        @if !item.holds.is_empty() {
            p.muted { "It holds " (counted(item.holds.len(), "task")) " that it would close:" }
            ul.findings {
                @for task in &item.holds { li { (task.id) " " (prose(&task.title)) } }
            }
        }
    }
}

/// The buttons that settle an item.
pub fn for_inbox_item(item: &InboxItem) -> Markup {
    // Advice goes with the button that tries again, so that no press can leave it behind.
    let can_recover = item.choice(InboxCommand::Recover).is_some();
    let has_own_form = |choice: &&Choice| !can_recover || choice.command != InboxCommand::Answer;
    html! {
        div.actions {
            @for (index, choice) in item.offered().filter(has_own_form).enumerate() {
                @let fields = fields(item, choice, index == 0);
                (form(&choice.command.name(), &item.exact_name(), Some(item.token), &fields))
            }
        }
    }
}

/// The button for one choice, with a text box if that takes words.
fn fields(item: &InboxItem, choice: &Choice, is_primary: bool) -> Markup {
    let (name, draft) = match choice.command {
        InboxCommand::Reject => ("reason", "reject"),
        _ => ("text", "answer"),
    };
    let advice = (choice.command == InboxCommand::Recover).then_some("Your advice, if any");
    html! {
        @if let Some(question) = choice.question.or(advice) {
            textarea id={ (draft) "-" (stable_name(item)) } name=(name)
                rows=(if is_primary { 2 } else { 1 }) required[advice.is_none()]
                aria-label=(question) placeholder=(question) {}
        }
        button.primary[is_primary] { (choice.label) }
    }
}
