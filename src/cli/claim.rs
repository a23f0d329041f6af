//! `claim` and `report`, by which a pull node takes a task and ends its run.

use std::{
    io::{self, Read},
    process::ExitCode,
};

use serde_json::json;

use super::{
    input::Input,
    output::{Out, plain, timestamp},
    run,
};
use crate::{
    model::text::harmless,
    node::LARGEST_RESULT,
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
    pub result: Option<Input>,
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
    if let Some(reason) = &claimed.reason {
        writeln!(out, "Nothing to claim: {}", plain(reason));
    }
    if let Some(claim) = &claimed.claim {
        let task = plain(&claim.task);
        let run = claim.run;
        let until = timestamp(claim.lease_until);
        writeln!(out, "{task} is yours as {run}, until {until}.\n");
        writeln!(out, "{}\n", harmless(claim.prompt.trim_end()));
        writeln!(
            out,
            "In place of a result file, end with `autopilot report {run} OUTCOME SUMMARY`."
        );
    }
}

pub async fn report(session: &mut Session, args: ReportArgs, out: &mut Out) -> Result<()> {
    let result = match &args.result {
        Some(file) => read_result(file)?,
        None => json!({"outcome": args.outcome, "summary": args.summary.join(" ")}).to_string(),
    };
    let done = ops::report_run(session, &args.run, args.node.as_deref(), &result)?;
    // With no daemon, the check that follows the work is run here.
    run::finish_command(session, &done, out).await?;
    ops::sync_without_daemon(session).await
}

/// Reads at most one byte past the limit on a result, which is enough for it to be refused.
fn read_result(file: &Input) -> Result<String> {
    io::read_to_string(file.open()?.take(LARGEST_RESULT + 1)).map_err(Error::io(&file.path))
}
