//! `inbox`, which lists what waits for a person.

use console::style;

use super::{
    output::{Out, plain, word},
    table,
};
use crate::{
    model::{
        UntrustedChange,
        text::{counted, excerpt},
    },
    ops::{Inbox, InboxItem, InboxKind, RedMainItem},
};

const MOST_FINDINGS: usize = 10;
const MOST_HELD_TASKS: usize = 20;

pub fn render(inbox: &Inbox, out: &mut Out) {
    if inbox.count() == 0 {
        writeln!(out, "Nothing is waiting for you.");
    }
    for change in &inbox.changes {
        render_change(change, usize::MAX, out);
        writeln!(out);
    }
    for red in &inbox.red_main {
        render_red_main(red, out);
        writeln!(out);
    }
    for item in &inbox.items {
        render_item(item, out);
        writeln!(out);
    }
    if let Some(token) = inbox.batch_token {
        writeln!(
            out,
            "`autopilot approve --batch --token {token}` makes the held closes above, \
             and no others."
        );
    }
    if !inbox.closed.is_empty() {
        let tasks = counted(inbox.closed.len(), "task");
        writeln!(out, "The gate has closed {tasks} since you last looked.");
    }
    if inbox.count() + inbox.closed.len() > 0 {
        writeln!(
            out,
            "`autopilot review` goes through all this, with one key for each."
        );
    }
    render_other_dispatchers(inbox, out);
}

pub fn render_other_dispatchers(inbox: &Inbox, out: &mut Out) {
    if !inbox.other_dispatchers.is_empty() {
        let others = plain(&inbox.other_dispatchers.join(", "));
        writeln!(
            out,
            "This is only this machine's work. The list is also run by {others}; `--host` asks there."
        );
    }
}

pub fn render_red_main(red: &RedMainItem, out: &mut Out) {
    let kind = style("RED MAIN").yellow().bold();
    writeln!(out, "{kind} {}", plain(&red.message));
    writeln!(out, "  next: {}", plain(&red.next));
}

pub fn render_item(item: &InboxItem, out: &mut Out) {
    let kind = word(item.kind).to_uppercase().replace('_', " ");
    let heading = plain(&format!("{} {}", item.id, item.title));
    writeln!(out, "{} {heading}", style(kind).yellow().bold());
    let mut lines = details(item, &item.message);
    if item.is_mergeable() {
        let by_git = item.merge.iter();
        lines.extend(by_git.map(|merge| format!("with git alone: `{merge}`")));
    }
    lines.push(format!("next: {}", item.next_steps()));
    for line in lines {
        writeln!(out, "  {}", excerpt(&line, line.len()));
    }
}

/// No line is cut short, since the end of a command matters as much as its start.
pub fn render_change(change: &UntrustedChange, most_lines: usize, out: &mut Out) {
    let kind = style(word(change.kind).to_uppercase()).yellow().bold();
    writeln!(
        out,
        "{kind} {}",
        plain(&format!("{}: {}", change.file, change.message))
    );
    for line in change.details.iter().take(most_lines) {
        writeln!(out, "  {}", excerpt(line, line.len()));
    }
    if change.details.len() > most_lines {
        writeln!(
            out,
            "  next: `autopilot inbox` has all {} lines",
            change.details.len()
        );
    } else {
        writeln!(out, "  next: {}", change.command());
    }
}

/// What a person needs to know of an item, beginning with the `message`.
pub fn details(item: &InboxItem, message: &str) -> Vec<String> {
    let message = match &item.failure {
        Some(failure) => format!("{}: {message}", word(failure.code)),
        None => message.to_owned(),
    };
    let mut lines: Vec<_> = message.lines().map(String::from).collect();
    let summaries = item.summaries();
    lines.extend(summaries.map(|(run, summary)| format!("{run} says: {summary}")));
    lines.extend(item.check_result());
    lines.extend(item.standing.lines());
    lines.extend(item.flaky.clone());
    lines.extend(item.evidence.iter().map(table::quotation));
    for run in item.inputs.iter().filter(|_| item.kind != InboxKind::Work) {
        let summary = run.summary.as_deref().unwrap_or_default();
        lines.push(format!("input: {} ({}) {summary}", run.step, run.id));
    }
    if item.findings.len() > 1 {
        let shown = item.findings.iter().take(MOST_FINDINGS);
        lines.extend(shown.map(|finding| format!("for {}: {}", finding.owner, finding.text)));
    }
    let held = item.holds.iter().take(MOST_HELD_TASKS);
    lines.extend(held.map(|task| format!("it holds {} {}", task.id, task.title)));
    if item.holds.len() > MOST_HELD_TASKS {
        lines.push(format!("it holds {} tasks in all", item.holds.len()));
    }
    lines
}
