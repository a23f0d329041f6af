//! `claim` and `report`

use std::{path::PathBuf, process::ExitCode};

use super::{
    output::{Out, plain, timestamp},
    run,
};
use crate::{
    model::text::harmless,
    ops::{self, Claimed},
    session::{Error, Result, Session},
};

const NOTHING_TO_CLAIM: u8 = 3;

#[derive(Debug, clap::Args)]
pub struct ClaimArgs {
    /// The pull node, where there are several
    #[arg(long)]
    node: Option<String>,
    /// Extend this run's lease, instead of claiming another
    #[arg(long, value_name = "RUN")]
    renew: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct ReportArgs {
    /// The run's id, as `claim` printed it
    run: String,
    #[arg(required_unless_present = "result")]
    #[arg(value_parser = ["done", "already_done", "premise_false", "needs_input", "failed"])]
    outcome: Option<String>,
    /// What was done, or what is needed
    summary: Vec<String>,
    /// A worker's result file, instead of the outcome and summary
    #[arg(long, value_name = "FILE", conflicts_with = "outcome")]
    result: Option<PathBuf>,
    /// Refuse unless the run was claimed on this node
    #[arg(long)]
    node: Option<String>,
}

pub async fn claim(
    session: &mut Session,
    ClaimArgs { node, renew }: ClaimArgs,
    out: &mut Out,
) -> Result<ExitCode> {
    if let Some(run) = renew {
        out.done(&ops::renew(session, &run, node.as_deref())?);
        return Ok(ExitCode::SUCCESS);
    }
    let claimed = ops::claim(session, node.as_deref()).await?;
    out.show(&claimed, render);
    Ok(if claimed.claim.is_some() {
        ExitCode::SUCCESS
    } else {
        NOTHING_TO_CLAIM.into()
    })
}

fn render(claimed: &Claimed, out: &mut Out) {
    claimed
        .reason
        .iter()
        .for_each(|reason| writeln!(out, "Nothing to claim: {}", plain(reason)));
    if let Some(claim) = &claimed.claim {
        let (run, until) = (claim.run, timestamp(claim.lease_until));
        writeln!(
            out,
            "{} is yours as {run}, until {until}.\n\n{}",
            plain(&claim.task),
            harmless(claim.prompt.trim_end())
        );
        writeln!(
            out,
            "\nIn place of a result file, end with `autopilot report {run} OUTCOME SUMMARY`."
        );
    }
}

pub async fn report(session: &mut Session, arguments: ReportArgs, out: &mut Out) -> Result<()> {
    let ReportArgs {
        run,
        outcome,
        summary,
        result,
        node,
    } = arguments;
    let result = match result {
        // One byte past the limit on a result is enough for it to be refused.
        Some(path) => std::fs::File::open(&path)
            .and_then(|file| {
                std::io::read_to_string(std::io::Read::take(file, crate::node::LARGEST_RESULT + 1))
            })
            .map_err(Error::io(&path))?,
        None => serde_json::json!({"outcome": outcome, "summary": summary.join(" ")}).to_string(),
    };
    // With no daemon, the check that follows the work is run here.
    run::stopping(
        session,
        |session| ops::report_run(session, &run, node.as_deref(), &result),
        out,
    )
    .await?;
    ops::sync_without_daemon(session).await
}
