//! The terminal: parses a command, calls `ops` or the daemon, and prints the result. It holds no policy.

mod args;
mod claim;
mod error;
mod eval;
mod flows;
mod generate;
mod inbox;
mod logs;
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
mod web;
mod why;
mod worker;

use std::{io::Write, process::ExitCode};

use clap::Parser;

use self::{
    args::{Args, Command},
    output::Out,
};
use crate::{
    config::Paths,
    daemon::LoopOptions,
    ops,
    session::{Error, Result, Session, SessionMode},
    state,
};

pub fn run() -> ExitCode {
    let args = Args::parse();
    let level = std::env::var("AUTOPILOT_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(tracing::Level::WARN);
    // Reporting a failed write to standard error would panic, and a full disk must not end the daemon.
    let log = tracing_subscriber::fmt().log_internal_errors(false);
    log.with_writer(std::io::stderr)
        .with_max_level(level)
        .with_target(false)
        .init();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::io("the event loop"));
    match runtime.and_then(|runtime| runtime.block_on(execute(args))) {
        Ok(code) => code,
        Err(error) => {
            let _ = writeln!(
                std::io::stderr(),
                "{} {error}",
                console::style("error:").for_stderr().red().bold()
            );
            ExitCode::FAILURE
        }
    }
}

async fn execute(
    Args {
        workspace,
        config,
        json,
        command,
    }: Args,
) -> Result<ExitCode> {
    let paths = paths_for(&command, Paths::resolve(&workspace, config.as_deref())?)?;
    let out = &mut Out::new(json);
    let open = |mode| Session::open(paths.clone(), mode);
    let session = || Session::beside_daemon(paths.clone());
    match command {
        Command::Scan {
            no_judge,
            dry_run: _,
        } => {
            scan::scan(
                open(if no_judge {
                    SessionMode::WithoutJudges
                } else {
                    SessionMode::Immediate
                })?,
                out,
            )
            .await?
        }
        Command::Check { words } => {
            return scan::check(&mut open(SessionMode::Immediate)?, &words.join(" "), out).await;
        }
        Command::Decide { words } => {
            scan::decide(&mut open(SessionMode::Immediate)?, &words.join(" "), out).await?
        }
        Command::Run {
            once,
            dry_run,
            quiet,
        } => {
            let session = &mut open(if once {
                SessionMode::Immediate
            } else {
                SessionMode::Watching
            })?;
            run::run(
                session,
                LoopOptions {
                    once,
                    dry_run,
                    only: None,
                },
                quiet,
                out,
            )
            .await?;
        }
        Command::Dispatch { id, seen } => {
            return run::dispatch(&mut session()?, &id, seen.token.as_deref(), out).await;
        }
        Command::Nodes => out.show(&ops::nodes(&mut session()?).await?, nodes::render),
        Command::Claim(arguments) => return claim::claim(&mut session()?, arguments, out).await,
        Command::Report(arguments) => claim::report(&mut session()?, arguments, out).await?,
        Command::Worker(arguments) => worker::worker(arguments, out).await?,
        Command::Cancel { id, abandon: true } => {
            run::stopping(&mut session()?, |session| ops::abandon(session, &id), out).await?
        }
        Command::Cancel { id, .. } => {
            run::stopping(
                &mut session()?,
                |session| ops::cancel(session, &id, None),
                out,
            )
            .await?
        }
        Command::Close { id, reason, seen } => {
            run::stopping(
                &mut session()?,
                |session| ops::close(session, &id, reason.as_deref(), seen.token.as_deref()),
                out,
            )
            .await?
        }
        Command::Status {
            since: Some(since), ..
        } => out.show(&ops::summary(&mut session()?, since)?, summary::render),
        Command::Status { check, .. } => {
            return Ok(status::status(&ops::status(&mut session()?)?, check, out));
        }
        Command::Why { id } => out.show(&ops::why(&mut session()?, &id)?, why::render),
        Command::Runs { id, limit } => runs::runs(&mut session()?, id.as_deref(), limit, out)?,
        Command::Timeline { words, limit } => runs::timeline(&session()?, &words, limit, out)?,
        Command::Logs {
            id: None,
            follow,
            lines,
        } => logs::events(&session()?, follow, lines, out).await?,
        Command::Logs {
            id: Some(id),
            follow,
            lines,
        } => logs::output(&mut session()?, &id, follow, lines, out).await?,
        Command::Add { words } => out.done(&ops::add(&mut session()?, &words.join(" "))?),
        Command::Keep { batch: true, .. } => out.done(&ops::keep_batch(&mut session()?)?),
        Command::Keep { ids, token, .. } => each(
            &mut session()?,
            &ids,
            |session, id| ops::keep(session, id, token.as_deref()),
            out,
        )?,
        Command::Inbox => out.show(&ops::inbox(&mut session()?)?, inbox::render),
        Command::Answer { id, words, seen } => out.done(&ops::answer(
            &mut session()?,
            &id,
            &words.join(" "),
            seen.token.as_deref(),
        )?),
        Command::Recover { id, seen } => {
            run::stopping(
                &mut session()?,
                |session| ops::recover(session, &id, seen.token.as_deref()),
                out,
            )
            .await?
        }
        Command::Flows { action } => flows::flows(&open(SessionMode::Immediate)?, action, out)?,
        Command::Approve {
            batch: true, token, ..
        } => out.done(&ops::approve_batch(&mut session()?, token.as_deref())?),
        Command::Approve { ids, token, .. } => each(
            &mut session()?,
            &ids,
            |session, id| ops::approve(session, id, token.as_deref()),
            out,
        )?,
        Command::Reject { id, reason, seen } => {
            run::stopping(
                &mut session()?,
                |session| ops::reject(session, &id, reason.as_deref(), seen.token.as_deref()),
                out,
            )
            .await?
        }
        Command::Trust { token } => out.done(&ops::trust(&mut session()?, &token)?),
        Command::Pause => out.done(&ops::pause(&mut session()?)?),
        Command::Resume => out.done(&ops::resume(&mut session()?)?),
        Command::Eval { folder } => {
            eval::eval(&mut open(SessionMode::Immediate)?, folder.as_deref(), out).await?
        }
        Command::Notify { name } => {
            return Ok(setup::checkups(
                &ops::test_channels(&open(SessionMode::Immediate)?, name.as_deref()).await?,
                out,
            ));
        }
        Command::Mcp => crate::mcp::serve(paths).await?,
        Command::Console { new_token } => {
            out.show(&ops::sign_in(&session()?, new_token)?, web::render)
        }
        Command::Generate { what } => generate::generate(what, out)?,
        Command::Init => out.show(&ops::init(paths)?, setup::render_init),
        Command::Doctor { exam, run } => {
            return setup::doctor(&mut open(SessionMode::Immediate)?, exam, run, out).await;
        }
        Command::Service { action, print } => {
            return service::service(&paths, action, print, out).await;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Finds the workspace's state. A command that only looks writes nothing in the workspace, not even its mark.
fn paths_for(command: &Command, paths: Paths) -> Result<Paths> {
    use Command::*;

    if matches!(command, Generate { .. } | Worker(_)) {
        return Ok(paths);
    }
    let paths = state::locate(paths)?;
    let only_looks = matches!(
        command,
        Scan { .. }
            | Check { .. }
            | Run { dry_run: true, .. }
            | Status { .. }
            | Why { .. }
            | Inbox
            | Runs { .. }
            | Timeline { .. }
            | Logs { .. }
            | Nodes
            | Flows { .. }
            | Doctor { .. }
            | Eval { .. }
            | Notify { .. }
            | Console { .. }
            | Service { .. }
            | Init
            | Mcp
    );
    if !only_looks {
        state::leave_mark(&paths);
    }
    Ok(paths)
}

/// Stops at the first task that refuses. Those before it stay changed, and have been printed.
fn each(
    session: &mut Session,
    ids: &[String],
    command: impl Fn(&mut Session, &str) -> Result<ops::Done>,
    out: &mut Out,
) -> Result<()> {
    ids.iter()
        .try_for_each(|id| command(session, id).map(|done| out.done(&done)))
}
