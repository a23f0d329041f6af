//! `merge` and `diff`.

use std::time::Duration;

use console::style;
use indicatif::{ProgressBar, ProgressFinish};

use super::{
    output::{Out, plain},
    progress,
};
use crate::{
    model::text::harmless,
    ops::{self, Diff, DiffOptions, MergeProgress, MergeTarget, Merged, Skipped},
    session::{Result, Session},
};

#[derive(Debug, clap::Args)]
pub struct MergeArgs {
    #[arg(required_unless_present = "all", value_name = "ID")]
    ids: Vec<String>,
    /// Merge all the finished work that fits together
    #[arg(long, conflicts_with_all = ["ids", "token"])]
    all: bool,
    /// Push the work and open or update a pull request with `gh`, and leave the main branch alone
    #[arg(long)]
    pr: bool,
    /// Refuse unless this is still the first task's token in `inbox --json`
    #[arg(long)]
    token: Option<String>,
}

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

pub async fn merge(session: &mut Session, args: MergeArgs, out: &mut Out) -> Result<()> {
    let target = if args.all {
        MergeTarget::All
    } else {
        MergeTarget::Tasks(args.ids)
    };
    let seen = args.token.as_deref();
    if args.pr {
        let proposed =
            ops::merge_by_pull_request(session, &target, seen, &mut show_progress()).await?;
        out.show(&proposed, |proposed, out| {
            render_merged(&proposed.merged, out)
        });
    } else {
        let merged = ops::merge(session, &target, seen, &mut show_progress()).await?;
        out.show(&merged, render_merged);
    }
    Ok(())
}

fn render_merged(Merged { done, skipped }: &Merged, out: &mut Out) {
    out.done(done);
    render_skipped(skipped, out);
}

/// Returns a callback that shows what a merge waits for. What it drew is cleared when it is dropped.
fn show_progress() -> impl FnMut(MergeProgress) {
    let mut judging = None;
    let mut checking = None;
    move |progress| match progress {
        MergeProgress::Judging(judged) => {
            checking.take();
            judging.get_or_insert_with(progress::bar)(judged);
        }
        MergeProgress::Checking(command) => {
            judging = None;
            let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
            spinner.set_message(format!(
                "checking the merge with `{}`",
                plain(&command.join(" "))
            ));
            spinner.enable_steady_tick(Duration::from_millis(200));
            checking.replace(spinner);
        }
    }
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
        let mut is_in_hunk = false;
        for line in harmless(&change.diff).split_terminator('\n') {
            is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff "));
            let styled = match line.chars().next() {
                Some('+') if is_in_hunk => style(line).green(),
                Some('-') if is_in_hunk => style(line).red(),
                Some('@') if is_in_hunk => style(line).cyan(),
                _ => style(line),
            };
            writeln!(out, "{styled}");
        }
    }
}

fn render_skipped(skipped: &[Skipped], out: &mut Out) {
    for Skipped { id, reason, .. } in skipped {
        writeln!(out, "{}", plain(&format!("{id} is left out: {reason}")));
    }
}
