//! `diff`, and how a diff is coloured in the terminal.

use console::{Style, style};

use super::{
    merge::render_skipped,
    output::{Out, plain},
};
use crate::{
    model::{
        diff::{self, LineKind},
        text::harmless,
    },
    ops::{self, Diff, DiffOptions},
    session::{Result, Session},
};

#[derive(Debug, clap::Args)]
pub struct DiffArgs {
    /// Only this task's work, with all that it builds on
    id: Option<String>,
    /// Show only how much each file changes
    #[arg(long)]
    stat: bool,
    /// Leave out the work that the task builds on
    #[arg(long, requires = "id")]
    own: bool,
}

pub async fn diff(session: &mut Session, args: DiffArgs, out: &mut Out) -> Result<()> {
    let DiffArgs { id, stat, own } = args;
    let diff = ops::diff(session, id.as_deref(), DiffOptions { stat, own }).await?;
    out.show(&diff, render_diff);
    Ok(())
}

/// Git skips the lines around a patch, so the output can be given to `git apply`.
fn render_diff(diff: &Diff, out: &mut Out) {
    if diff.changes.is_empty() && diff.skipped.is_empty() {
        writeln!(out, "No finished work waits for a merge.");
    }
    render_skipped(&diff.skipped, out);
    for change in &diff.changes {
        let tasks = change.tasks.join(", ");
        let repository = &change.repository;
        let is_left_out = diff
            .skipped
            .iter()
            .any(|work| change.tasks.contains(&work.id));
        let heading = if is_left_out {
            format!("What {tasks} itself changed in {repository}, which would not be merged:")
        } else {
            format!("The work of {tasks}, for {} in {repository}:", change.main)
        };
        writeln!(out, "{}\n", style(plain(&heading)).bold());
        for file in diff::files(&harmless(&change.diff)) {
            for (kind, line) in file.lines {
                writeln!(out, "{}", colour(kind).apply_to(line));
            }
        }
    }
}

pub fn colour(kind: LineKind) -> Style {
    match kind {
        LineKind::Added => Style::new().green(),
        LineKind::Removed => Style::new().red(),
        LineKind::HunkHeader => Style::new().cyan(),
        LineKind::Header | LineKind::Context => Style::new(),
    }
}
