//! The buttons. Each is a form that the script sends to the API, with the token of the task as it
//! was drawn.

use maud::{Markup, html};

use super::parts::prose;
use crate::{
    model::{Action, Digest, Status},
    ops::{Case, InboxCommand, InboxItem, InboxKind},
};

fn form(command: &str, id: &str, token: Digest, fields: &Markup) -> Markup {
    html! {
        form data-command=(command) {
            input type="hidden" name="id" value=(id);
            input type="hidden" name="token" value=(token);
            (fields)
        }
    }
}

pub fn button(command: &str, id: &str, token: Digest, label: &str) -> Markup {
    form(command, id, token, &html! { button { (label) } })
}

/// A task's id together with its revision, which tells apart tasks in different files that have the
/// same id.
fn id_with_revision(id: &str, revision: Digest) -> String {
    format!("{id}@{revision}")
}

/// The element id of an item's card. It stays the same when the task moves or waits for something
/// else, so that a redraw keeps the card and what is typed in it.
pub fn card_id(item: &InboxItem) -> String {
    format!("matter-{}", item.key.0)
}

/// The buttons for what can be done about a task in its present state.
pub fn for_case(case: &Case) -> Markup {
    let task = &case.task;
    let id = id_with_revision(&task.id, case.revision);
    let button = |command: InboxCommand, label| button(command.name(), &id, case.token, label);
    html! {
        div.actions {
            @if case.closed.is_some() {
                (button(InboxCommand::Keep, "Undo close"))
            } @else if case.status.is_closed() {
                (button(InboxCommand::Keep, "Reopen"))
            } @else {
                @if task.verdict.is_adverse() {
                    (button(InboxCommand::Keep, "Keep"))
                } @else if case.status == Status::Waiting {
                    (button(InboxCommand::Retry, "Start afresh"))
                } @else if task.action == Action::Dispatch {
                    (button(InboxCommand::Retry, "Start first"))
                }
                (button(InboxCommand::Close, "Close"))
            }
        }
    }
}

/// What an inbox item asks the person to do.
pub fn heading(item: &InboxItem) -> &'static str {
    match item.kind {
        InboxKind::Start => "Approve its start",
        InboxKind::Step => "Approve its next step",
        InboxKind::Close | InboxKind::Decision => "Confirm its close",
        InboxKind::Work => "Review its branch",
        InboxKind::Question => "Answer its worker",
        InboxKind::Failure => "Recover from a failure",
        InboxKind::Stopped => "Go on with it, or close it",
        InboxKind::Doubt => "Keep it, or close it",
        InboxKind::Waiting => "Start it, or close it",
        InboxKind::Reopened => "Run it again, or close it",
        InboxKind::Dependency => "Free it, or close it",
        InboxKind::Claim => "Check on its dispatcher",
    }
}

/// What a task is waiting for, and the commands that settle it.
pub fn for_inbox_item(item: &InboxItem) -> Markup {
    let id = id_with_revision(&item.id, item.revision);
    html! {
        p.sentence { (prose(&item.message)) }
        @for line in item.standing.lines() { p.muted { (prose(&line)) } }
        @if let Some(advice) = &item.advice { p.muted { (prose(advice)) } }
        @if let Some(merge) = item.merge_by_hand() { p { code { (merge) } } }
        @if !item.findings.is_empty() {
            ul.findings { @for finding in &item.findings { li { (prose(&finding.text)) } } }
        }
        @if item.trend.len() > 1 {
            @let counts: Vec<_> = item.trend.iter().map(usize::to_string).collect();
            p.muted { "Findings by round: " (counts.join(" → ")) }
        }
        @if let Some(failure) = item.failure.as_ref().filter(|failure| failure.recoverable) {
            p.muted { "Recovery " (failure.next_action.description()) "." }
        }
        div.actions {
            @for (index, &command) in item.commands.iter().enumerate() {
                (form(command.name(), &id, item.token, &fields(item, command, index == 0)))
            }
        }
    }
}

/// The button for one of an item's commands, with a text box if the command takes words.
fn fields(item: &InboxItem, command: InboxCommand, is_primary: bool) -> Markup {
    let field = format!("{}-{}", command.name(), item.key.0);
    let rows = if is_primary { 2 } else { 1 };
    html! {
        @if command == InboxCommand::Answer {
            textarea id=(field) name="text" rows=(rows) required
                aria-label="Your answer" placeholder="Tell its worker…" {}
        }
        @if command == InboxCommand::Reject && item.kind == InboxKind::Work {
            textarea id=(field) name="reason" rows="1" required
                aria-label="What to change" placeholder="Or say what to change" {}
        }
        button.primary[is_primary] { (label(item, command)) }
    }
}

fn label(item: &InboxItem, command: InboxCommand) -> &'static str {
    match (command, item.kind) {
        (InboxCommand::Approve, InboxKind::Close | InboxKind::Decision)
        | (InboxCommand::Close, _) => "Close",
        (InboxCommand::Reject, InboxKind::Close | InboxKind::Decision)
        | (InboxCommand::Keep, _) => "Keep",
        (InboxCommand::Reject, InboxKind::Work) => "Send back",
        (InboxCommand::Approve, InboxKind::Work) => "Tick unmerged",
        (InboxCommand::Approve, _) => "Approve",
        (InboxCommand::Reject, _) => "Reject",
        (InboxCommand::Answer, InboxKind::Failure | InboxKind::Stopped) => "Advise",
        (InboxCommand::Answer, _) => "Answer",
        (InboxCommand::Merge, _) => "Merge",
        (InboxCommand::Recover, _) => "Recover",
        (InboxCommand::Retry, _) => "Start afresh",
    }
}
