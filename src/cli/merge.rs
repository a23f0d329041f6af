//! `merge`.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

use super::{
    output::{Out, plain},
    progress,
};
use crate::{
    ops::{self, MergeProgress, MergeTarget, Merged, Skipped},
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

pub async fn merge(session: &mut Session, args: MergeArgs, out: &mut Out) -> Result<()> {
    let target = if args.all {
        MergeTarget::All
    } else {
        MergeTarget::Tasks(args.ids)
    };
    let seen = args.token.as_slice();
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
pub fn show_progress() -> impl FnMut(MergeProgress) {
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

pub fn render_skipped(skipped: &[Skipped], out: &mut Out) {
    for Skipped { id, reason, .. } in skipped {
        writeln!(out, "{}", plain(&format!("{id} is left out: {reason}")));
    }
}
