//! The table of tasks that several commands print.

use console::{Alignment, Style, pad_str, style, truncate_str};
use foldhash::HashMap;

use super::output::{Out, plain, widest};
use crate::{
    model::{Action, Diagnostic, Evidence, Usage, text::counted},
    ops::TaskView,
};

/// This many tasks with the same reason are listed under it, instead of each repeating it.
const SMALLEST_GROUP: usize = 3;
const WIDEST_ID: usize = 24;
const MOST_DIAGNOSTICS: usize = 20;

pub fn colour(action: Action) -> Style {
    match action {
        Action::Close => Style::new().red(),
        Action::Hold => Style::new().yellow(),
        Action::Dispatch => Style::new().green(),
        Action::Wait => Style::new().blue(),
        Action::Skip => Style::new().dim(),
    }
}

/// Prints tasks under their actions, each with its reason and evidence.
pub fn tasks(tasks: &[TaskView], out: &mut Out) {
    first_tasks(tasks, tasks.len(), out);
}

/// Prints only the first `most` tasks, under headings that count them all.
pub fn first_tasks(all: &[TaskView], most: usize, out: &mut Out) {
    let shown = &all[..all.len().min(most)];
    let widths = ColumnWidths::of(shown);
    let by_action = Action::ALL.map(|action| (action, false));
    for (action, is_finished) in [(Action::Hold, true)].into_iter().chain(by_action) {
        let belongs = |task: &&TaskView| task.action == action && task.is_finished == is_finished;
        let tasks: Vec<_> = shown.iter().filter(belongs).collect();
        if tasks.is_empty() {
            continue;
        }
        let heading = if is_finished {
            style("FINISHED".to_owned()).cyan()
        } else {
            colour(action).apply_to(action.label().to_uppercase())
        };
        let count = all.iter().filter(belongs).count();
        writeln!(out, "{} ({count})", heading.bold());
        section(&tasks, &widths, out);
        writeln!(out);
    }
}

pub fn count_with(action: Action, tasks: &[TaskView]) -> usize {
    tasks.iter().filter(|task| task.action == action).count()
}

struct ColumnWidths {
    id: usize,
    verdict: usize,
}

impl ColumnWidths {
    fn of(tasks: &[TaskView]) -> Self {
        let verdicts = tasks.iter().map(|task| task.verdict.label().len());
        Self {
            id: widest(tasks.iter().map(|task| &task.id)).min(WIDEST_ID),
            verdict: verdicts.max().unwrap_or(0),
        }
    }
}

/// Prints the tasks that have one action. Those that share a reason come last, grouped under it.
fn section(tasks: &[&TaskView], widths: &ColumnWidths, out: &mut Out) {
    let mut groups = HashMap::<&str, Vec<&TaskView>>::default();
    for task in tasks.iter().filter(|task| task.evidence.is_empty()) {
        groups.entry(&task.reason).or_default().push(task);
    }
    groups.retain(|_, group| group.len() >= SMALLEST_GROUP);

    let indent = " ".repeat(widths.id + 4);
    for task in tasks {
        let is_grouped = task.evidence.is_empty() && groups.contains_key(&*task.reason);
        if is_grouped {
            continue;
        }
        row(task, widths, out);
        writeln!(out, "{indent}{}", style(plain(&task.reason)).dim());
        for evidence in &task.evidence {
            writeln!(out, "{indent}{}", quotation(evidence));
        }
    }
    // Going through the tasks again puts the groups in file order.
    for task in tasks {
        let Some(group) = groups.remove(&*task.reason) else {
            continue;
        };
        // A task's own steps and criteria need no line each.
        if task.is_part {
            let place = format!("{}:{}", task.file, task.line);
            let line = format!(
                "{} boxes from {place} on, each {}",
                group.len(),
                task.reason
            );
            writeln!(out, "  {}", style(plain(&line)).dim());
            continue;
        }
        let heading = format!("These {}: {}", group.len(), plain(&task.reason));
        writeln!(out, "  {}", style(heading).dim());
        for member in group {
            row(member, widths, out);
        }
    }
}

fn row(task: &TaskView, widths: &ColumnWidths, out: &mut Out) {
    let title = plain(&task.title);
    let room = out.width.saturating_sub(widths.id + widths.verdict + 7);
    // Measuring is slow, and no character takes more columns than bytes.
    let title = if title.len() <= room {
        title.as_str().into()
    } else {
        truncate_str(&title, room, "…")
    };
    let id = plain(&task.id);
    let id = pad_str(&id, widths.id, Alignment::Left, None);
    let verdict = pad_str(task.verdict.label(), widths.verdict, Alignment::Left, None);
    let verdict = colour(task.action).apply_to(verdict);
    writeln!(out, "  {id}  {verdict}  {title}");
}

/// Prints each quote on an indented line.
pub fn evidence(all: &[Evidence], out: &mut Out) {
    for evidence in all {
        writeln!(out, "  {}", quotation(evidence));
    }
}

pub fn quotation(evidence: &Evidence) -> String {
    let record = &evidence.record;
    let file = &*evidence.file;
    let place = if file.is_empty() || record.starts_with(file) {
        String::new()
    } else {
        format!(" ({file}:{})", evidence.line)
    };
    plain(&format!("{record}{place}: \"{}\"", evidence.quote))
}

pub fn diagnostics(diagnostics: &[Diagnostic], out: &mut Out) {
    for diagnostic in diagnostics.iter().take(MOST_DIAGNOSTICS) {
        writeln!(
            out,
            "{} {}",
            style("warning:").yellow().bold(),
            plain(&diagnostic.to_string())
        );
    }
    if diagnostics.len() > MOST_DIAGNOSTICS {
        writeln!(
            out,
            "and {} more; --json lists them all",
            diagnostics.len() - MOST_DIAGNOSTICS
        );
    }
}

pub fn usage(usage: &Usage) -> String {
    let cost = if usage.cost_usd > 0.0 {
        format!(", ${:.4}", usage.cost_usd)
    } else {
        String::new()
    };
    format!(
        "{}, {} tokens in, {} out{cost}",
        counted(usage.calls as usize, "call"),
        usage.input_tokens,
        usage.output_tokens
    )
}
