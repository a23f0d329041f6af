//! The buttons. Each is a form that the script sends to the API, and names the task as it read when it was drawn.

use maud::{Markup, html};

use super::parts::prose;
use crate::{
    model::{Action, Digest, Status},
    ops::{Case, InboxItem, InboxKind},
};

fn form(command: &str, id: &str, fields: &Markup) -> Markup {
    // The id keeps what is typed into one form from passing to another when the page changes.
    html! {
        form id={ (command) "-" (id) } data-command=(command) { input type="hidden" name="id" value=(id); (fields) }
    }
}

pub fn button(command: &str, id: &str, label: &str) -> Markup {
    form(command, id, &html! { button { (label) } })
}

fn pinned(id: &str, revision: Digest) -> String {
    format!("{id}@{revision}")
}

/// What can be done about a task as it stands.
pub fn for_case(case: &Case) -> Markup {
    let (task, id) = (&case.task, pinned(&case.task.id, case.revision));
    html! {
        div.actions {
            @if case.closed.is_some() { (button("keep", &id, "Undo close")) }
            @else if case.status.is_closed() { (button("keep", &id, "Reopen")) }
            @else {
                @if task.verdict.is_adverse() { (button("keep", &id, "Keep")) }
                @else if case.status == Status::Waiting { (button("retry", &id, "Start afresh")) }
                @else if task.action == Action::Dispatch { (button("retry", &id, "Start first")) }
                (button("close", &id, "Close"))
            }
        }
    }
}

pub fn heading(item: &InboxItem) -> &'static str {
    match item.kind {
        InboxKind::Start => "Approve its start",
        InboxKind::Step => "Approve its next step",
        InboxKind::Close | InboxKind::Decision => "Confirm its close",
        InboxKind::Work => "Review its branch",
        InboxKind::Question => "Answer its worker",
        InboxKind::Failure => "Recover from a failure",
        InboxKind::Stopped => "Go on with it, or close it",
    }
}

/// What a task is waiting for, and the commands that settle it.
pub fn for_matter(item: &InboxItem) -> Markup {
    let id = pinned(&item.id, item.revision);
    html! {
        p.sentence { (prose(&item.message)) }
        @if let Some(merge) = &item.merge { p { code { (merge) } } }
        @if !item.findings.is_empty() {
            ul.findings { @for finding in &item.findings { li { (prose(&finding.text)) } } }
        }
        @if item.trend.len() > 1 {
            p.muted { "Findings by round: " (item.trend.iter().map(usize::to_string).collect::<Vec<_>>().join(" → ")) }
        }
        @if let Some(failure) = item.failure.as_ref().filter(|failure| failure.recoverable) {
            p.muted { "Recovery " (failure.next_action.description()) "." }
        }
        div.actions {
            @for (at, &command) in item.commands.iter().enumerate() {
                (form(command, &id, &html! {
                    @if matches!(command, "approve" | "reject") { input type="hidden" name="token" value=(item.token); }
                    @if command == "answer" {
                        textarea name="text" rows=(if at == 0 { 2 } else { 1 }) required aria-label="Your answer"
                            placeholder="Tell its worker…" {}
                    }
                    @if command == "reject" && item.kind == InboxKind::Work {
                        textarea name="reason" rows="1" required aria-label="What to change"
                            placeholder="Or say what to change" {}
                    }
                    button.primary[at == 0] { (label(item, command)) }
                }))
            }
        }
    }
}

fn label<'a>(item: &InboxItem, command: &'a str) -> &'a str {
    match (command, item.kind) {
        ("approve", InboxKind::Close | InboxKind::Decision) | ("close", _) => "Close",
        ("reject", InboxKind::Close | InboxKind::Decision) | ("keep", _) => "Keep",
        ("reject", InboxKind::Work) => "Send back",
        ("approve", InboxKind::Work) => "Tick unmerged",
        ("approve", _) => "Approve",
        ("reject", _) => "Reject",
        ("answer", InboxKind::Failure | InboxKind::Stopped) => "Advise",
        ("answer", _) => "Answer",
        ("recover", _) => "Recover",
        ("retry", _) => "Start afresh",
        (other, _) => other,
    }
}
