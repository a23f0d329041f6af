//! `inbox`

use console::style;

use super::{
    output::{Out, plain, word},
    table,
};
use crate::ops::{Inbox, InboxItem, InboxKind};

const MOST_FINDINGS: usize = 10;

pub fn render(inbox: &Inbox, out: &mut Out) {
    if inbox.items.is_empty() {
        writeln!(out, "Nothing is waiting for you.");
    }
    for (at, item) in inbox.items.iter().enumerate() {
        let (gap, kind) = (if at == 0 { "" } else { "\n" }, style(word(item.kind).to_uppercase()).yellow().bold());
        writeln!(out, "{gap}{kind} {}", plain(&format!("{} {}", item.id, item.title)));
        details(item).iter().for_each(|line| writeln!(out, "  {}", plain(line)));
    }
}

fn details(item: &InboxItem) -> Vec<String> {
    let mut lines = vec![match &item.failure {
        Some(failure) => format!("{}: {}", word(failure.code), item.message),
        None => item.message.clone(),
    }];
    lines.extend(item.evidence.iter().map(table::quotation));
    for run in &item.inputs {
        lines.push(format!("input: {} ({}) {}", run.step, run.id, run.summary.as_deref().unwrap_or_default()));
    }
    if item.findings.len() > 1 {
        let shown = item.findings.iter().take(MOST_FINDINGS);
        lines.extend(shown.map(|finding| format!("for {}: {}", finding.owner, finding.text)));
    }
    let command = |&name: &&str| match name {
        "answer" => format!("autopilot answer {} TEXT", item.id),
        "reject" if item.kind == InboxKind::Work => format!("autopilot reject {} --reason TEXT", item.id),
        _ => format!("autopilot {name} {}", item.id),
    };
    let mut commands: Vec<_> = item.commands.iter().map(command).map(|command| format!("`{command}`")).collect();
    if let (Some(failure), Some(first)) = (&item.failure, commands.first_mut()) {
        *first = format!("{first} {}", failure.next_action.description());
    }
    lines.push(format!("next: {}", commands.join("; or ")));
    lines
}
