//! Sends each command to the function that carries it out.

use std::process::ExitCode;

use super::{
    args::Command, claim, decide, diff, eval, flows, generate, inbox, logs, merge, nodes,
    output::Out, remote, review, run, runs, scan, service, setup, status, summary, tasks, web, why,
    worker,
};
use crate::{
    config::Paths,
    mcp, ops,
    session::{Result, Session, SessionMode},
};

/// A command with exit codes of its own returns from its arm. Any other exits 0 unless it fails.
pub async fn execute(
    command: Command,
    paths: Paths,
    is_local: bool,
    out: &mut Out,
) -> Result<ExitCode> {
    // Most commands must see the workspace as a running daemon does. Those that ask the gate or
    // check the set-up take the config and the files as they are now.
    let needs_dispatcher = command.needs_dispatcher() && !is_local;
    let session = async || -> Result<Session> {
        let mut session = Session::beside_daemon(paths.clone())?;
        if needs_dispatcher {
            ops::require_dispatcher_here(&mut session).await?;
        }
        Ok(session)
    };
    let immediate = || Session::open(paths.clone(), SessionMode::Immediate);
    match command {
        // Asking the gate
        Command::Scan { no_judge, .. } => scan::scan(paths, no_judge, out).await?,
        Command::Check { words } => return scan::check(&mut immediate()?, &words, out).await,
        Command::Decide { words, from } => match from {
            Some(file) => decide::from(&mut immediate()?, &file, is_local, out).await?,
            None => decide::decide(&mut immediate()?, &words, out).await?,
        },

        // Running work
        Command::Run {
            once,
            dry_run,
            quiet,
        } => run::run(paths, once, dry_run, quiet, out).await?,
        Command::Dispatch { ids, seen } => {
            return run::dispatch(&mut session().await?, &ids, seen.token.as_deref(), out).await;
        }
        Command::Pause => out.done(&ops::pause(&mut session().await?)?),
        Command::Resume => out.done(&ops::resume(&mut session().await?)?),
        Command::Claim(args) => return claim::claim(&mut session().await?, args, out).await,
        Command::Report(args) => claim::report(&mut session().await?, args, out).await?,
        Command::Worker(args) => worker::worker(args, out).await?,

        // Changing tasks
        Command::Review => return review::review(&mut session().await?, out).await,
        Command::Task(command) => tasks::execute(&mut session().await?, command, out).await?,
        Command::Merge(args) => merge::merge(&mut session().await?, args, out).await?,
        Command::Trust { token } => out.done(&ops::trust(&mut session().await?, &token)?),

        // Reporting
        Command::Status { since, check } => match since {
            Some(since) => out.show(
                &ops::summary(&mut session().await?, since)?,
                summary::render,
            ),
            None => return status::status(&mut session().await?, check, out),
        },
        Command::Inbox => out.show(&ops::inbox(&mut session().await?)?, inbox::render),
        Command::Diff(args) => diff::diff(&mut session().await?, args, out).await?,
        Command::Why { id } => out.show(&ops::why(&mut session().await?, &id)?, why::render),
        Command::Nodes => out.show(&ops::nodes(&mut session().await?).await?, nodes::render),
        Command::Runs { id, limit } => {
            runs::runs(&mut session().await?, id.as_deref(), limit, out)?
        }
        Command::Timeline { words, limit } => {
            runs::timeline(&session().await?, &words, limit, out)?
        }
        Command::Logs { id, follow, lines } => match id {
            Some(id) => logs::output(&mut session().await?, &id, follow, lines, out).await?,
            None => logs::events(&session().await?, follow, lines, out).await?,
        },
        Command::Flows { action } => flows::flows(&immediate()?, action, out)?,

        // Setting up
        Command::Init => out.show(&ops::init(paths)?, setup::render_init),
        Command::Doctor { exam, run } => {
            let options = ops::DoctorOptions {
                exam,
                smoke_run: run,
            };
            return setup::doctor(&mut immediate()?, options, out).await;
        }
        Command::Notify { name } => {
            return setup::notify(&immediate()?, name.as_deref(), out).await;
        }
        Command::Eval {
            history: true,
            from,
            to,
            ..
        } => {
            eval::history(&mut immediate()?, from.as_deref(), to.as_deref(), out).await?;
        }
        Command::Eval { folder, .. } => {
            eval::eval(&mut immediate()?, folder.as_deref(), out).await?
        }
        Command::Console { new_token } => {
            web::show_sign_in(&ops::sign_in(&session().await?, new_token)?, out)
        }
        Command::Connect { to, off } => remote::connect(&paths, to, off, out)?,
        Command::Mcp => mcp::serve(paths).await?,
        Command::Generate { what } => generate::generate(what, out)?,
        Command::Service { action, print } => {
            return service::service(&paths, action, print, out).await;
        }
    }
    Ok(ExitCode::SUCCESS)
}
