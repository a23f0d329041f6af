//! `inbox`, which lists what waits for a person.

use console::style;

use super::{
    output::{Out, plain, word},
    table,
};
use crate::{
    model::{UntrustedChange, text::excerpt},
    ops::{Inbox, InboxCommand, InboxItem, InboxKind},
};

const MOST_FINDINGS: usize = 10;

pub fn render(inbox: &Inbox, out: &mut Out) {
    if inbox.count() == 0 {
        writeln!(out, "Nothing is waiting for you.");
    }
    for (at, change) in inbox.changes.iter().enumerate() {
        render_change(change, usize::MAX, out);
        if at + 1 < inbox.count() {
            writeln!(out);
        }
    }
    for (at, red) in inbox.red_main.iter().enumerate() {
        let kind = style("RED MAIN").yellow().bold();
        writeln!(out, "{kind} {}", plain(&red.message));
        writeln!(out, "  next: {}", plain(&red.next));
        if inbox.changes.len() + at + 1 < inbox.count() {
            writeln!(out);
        }
    }
    for (at, item) in inbox.items.iter().enumerate() {
        if at > 0 {
            writeln!(out);
        }
        let kind = style(word(item.kind).to_uppercase()).yellow().bold();
        let heading = plain(&format!("{} {}", item.id, item.title));
        writeln!(out, "{kind} {heading}");
        for line in details(item) {
            writeln!(out, "  {}", plain(&line));
        }
    }
    if let Some(token) = inbox.batch_token {
        writeln!(
            out,
            "\n`autopilot approve --batch --token {token}` makes the held closes above, \
             and no others."
        );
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

fn details(item: &InboxItem) -> Vec<String> {
    let mut lines = vec![match &item.failure {
        Some(failure) => format!("{}: {}", word(failure.code), item.message),
        None => item.message.clone(),
    }];
    lines.extend(item.standing.lines());
    lines.extend(item.flaky.clone());
    lines.extend(item.evidence.iter().map(table::quotation));
    for run in &item.inputs {
        if item.kind != InboxKind::Work {
            let summary = run.summary.as_deref().unwrap_or_default();
            lines.push(format!("input: {} ({}) {summary}", run.step, run.id));
        } else if let Some(summary) = &run.summary {
            lines.push(format!("{} says: {summary}", run.id));
        }
    }
    if item.findings.len() > 1 {
        let shown = item.findings.iter().take(MOST_FINDINGS);
        lines.extend(shown.map(|finding| format!("for {}: {}", finding.owner, finding.text)));
    }
    if item.commands.first() == Some(&InboxCommand::Merge) {
        let by_git = item.merge.iter();
        lines.extend(by_git.map(|merge| format!("with git alone: `{merge}`")));
    }
    lines.push(format!("next: {}", item.next_steps()));
    lines
}
