//! The terminal: parses a command, calls `ops` or the daemon, and prints the result. It holds no
//! policy.

mod args;
mod claim;
mod decide;
mod diff;
mod error;
mod eval;
mod execute;
mod flows;
mod generate;
mod help;
mod host;
mod inbox;
mod input;
mod logs;
mod merge;
mod nodes;
mod output;
mod progress;
mod remote;
mod review;
mod run;
mod runs;
mod scan;
mod service;
mod setup;
mod status;
mod summary;
mod table;
mod tasks;
mod tonight;
mod web;
mod why;
mod worker;

use std::{ffi::OsString, io::Write, path::PathBuf, process::ExitCode};

use self::{
    args::{Args, Command},
    output::Out,
};
use crate::{
    config::Paths,
    session::{Error, Result},
    state,
};

pub fn run() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    start_logging();
    match run_command(&arguments) {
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

fn run_command(arguments: &[OsString]) -> Result<ExitCode> {
    let (args, has_come_by_ssh) = match host::forwarded(arguments) {
        Some((workspace, arguments)) => (forwarded_args(workspace, &arguments), true),
        None => (help::parse(arguments), false),
    };
    let mut out = Out::new(args.json);
    let mut paths = Paths::resolve(&args.workspace, args.config.as_deref())?;
    let mut host = args.host;
    if args.command.uses_workspace() && host.is_none() {
        paths = state::locate(paths)?;
        if !args.local && !has_come_by_ssh && !matches!(args.command, Command::Connect { .. }) {
            host = remote::connected_host(&paths);
        }
    }
    if let Some(host) = host {
        let host = host.for_workspace(&paths.root);
        return remote::run_on(&host, args.command, arguments, &mut out);
    }
    if args.command.uses_workspace() && !args.command.only_reads() {
        state::leave_mark(&paths);
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::io("the event loop"))?;
    runtime.block_on(execute::execute(args.command, paths, args.local, &mut out))
}

/// The arguments name the other machine's folder and files, which mean nothing here.
fn forwarded_args(workspace: PathBuf, arguments: &[OsString]) -> Args {
    let mut args = help::parse(arguments);
    args.workspace = workspace;
    args.host = None;
    if let Some(input) = args.command.input() {
        input.is_piped = true;
    }
    args
}
