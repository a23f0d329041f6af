//! The terminal: parses a command, calls `ops` or the daemon, and prints the result. It holds no
//! policy.

mod args;
mod claim;
mod error;
mod eval;
mod execute;
mod flows;
mod generate;
mod inbox;
mod logs;
mod merge;
mod nodes;
mod output;
mod progress;
mod run;
mod runs;
mod scan;
mod service;
mod setup;
mod status;
mod summary;
mod table;
mod tasks;
mod web;
mod why;
mod worker;

use std::{io::Write, process::ExitCode};

use clap::Parser;

use self::{args::Args, output::Out};
use crate::{
    config::Paths,
    session::{Error, Result},
    state,
};

pub fn run() -> ExitCode {
    let args = Args::parse();
    start_logging();
    match run_command(args) {
        Ok(code) => code,
        Err(error) => {
            let label = console::style("error:").for_stderr().red().bold();
            let _ = writeln!(std::io::stderr(), "{label} {error}");
            ExitCode::FAILURE
        }
    }
}

fn start_logging() {
    let level = std::env::var("AUTOPILOT_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(tracing::Level::WARN);
    tracing_subscriber::fmt()
        // Reporting a failed write would panic, and a full disk must not end the daemon.
        .log_internal_errors(false)
        .with_writer(std::io::stderr)
        .with_max_level(level)
        .with_target(false)
        .init();
}

fn run_command(args: Args) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::io("the event loop"))?;
    let mut paths = Paths::resolve(&args.workspace, args.config.as_deref())?;
    if args.command.uses_workspace() {
        paths = state::locate(paths)?;
        if !args.command.only_reads() {
            state::leave_mark(&paths);
        }
    }
    let mut out = Out::new(args.json);
    runtime.block_on(execute::execute(args.command, paths, &mut out))
}
