//! The buttons. Each is a form that the script sends to the API, with the token of the task as it was drawn.

use maud::{Markup, html};

use super::parts::prose;
use crate::{
    model::{Action, Digest, Status},
    ops::{Case, InboxItem, InboxKind},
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

/// The revision tells apart tasks in different files that have the same id.
fn pinned(id: &str, revision: Digest) -> String {
    format!("{id}@{revision}")
}

/// It stays the same when the task moves or its matter changes, so a redraw keeps the card and what is typed in it.
pub fn card_id(item: &InboxItem) -> String {
    format!("matter-{}", item.key.0)
}

/// What can be done about a task as it stands.
pub fn for_case(case: &Case) -> Markup {
    let task = &case.task;
    let id = pinned(&task.id, case.revision);
    let button = |command, label| button(command, &id, case.token, label);
    html! {
        div.actions {
            @if case.closed.is_some() { (button("keep", "Undo close")) }
            @else if case.status.is_closed() { (button("keep", "Reopen")) }
            @else {
                @if task.verdict.is_adverse() { (button("keep", "Keep")) }
                @else if case.status == Status::Waiting { (button("retry", "Start afresh")) }
                @else if task.action == Action::Dispatch { (button("retry", "Start first")) }
                (button("close", "Close"))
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
        InboxKind::Doubt => "Keep it, or close it",
        InboxKind::Waiting => "Start it, or close it",
        InboxKind::Reopened => "Run it again, or close it",
        InboxKind::Claim => "Check on its dispatcher",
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
                @let field = format!("{command}-{}", item.key.0);
                (form(command, &id, item.token, &html! {
                    @if command == "answer" {
                        textarea id=(field) name="text" rows=(if at == 0 { 2 } else { 1 }) required
                            aria-label="Your answer" placeholder="Tell its worker…" {}
                    }
                    @if command == "reject" && item.kind == InboxKind::Work {
                        textarea id=(field) name="reason" rows="1" required aria-label="What to change"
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
