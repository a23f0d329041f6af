//! Sends each command to the function that carries it out.

use std::process::ExitCode;

use super::{
    args::Command, claim, eval, flows, generate, inbox, logs, merge, nodes, output::Out, run, runs,
    scan, service, setup, status, summary, tasks, web, why, worker,
};
use crate::{
    config::Paths,
    mcp, ops,
    session::{Result, Session, SessionMode},
};

/// A command with exit codes of its own returns from its arm. Any other exits 0 unless it fails.
pub async fn execute(command: Command, paths: Paths, out: &mut Out) -> Result<ExitCode> {
    // Most commands must see the workspace as a running daemon does. Those that ask the gate or
    // check the set-up take the config and the files as they are now.
    let session = || Session::beside_daemon(paths.clone());
    let immediate = || Session::open(paths.clone(), SessionMode::Immediate);
    match command {
        // Asking the gate
        Command::Scan { no_judge, .. } => scan::scan(paths, no_judge, out).await?,
        Command::Check { words } => return scan::check(&mut immediate()?, &words, out).await,
        Command::Decide { words } => scan::decide(&mut immediate()?, &words, out).await?,

        // Running work
        Command::Run {
            once,
            dry_run,
            quiet,
        } => run::run(paths, once, dry_run, quiet, out).await?,
        Command::Dispatch { id, seen } => {
            return run::dispatch(&mut session()?, &id, seen.token.as_deref(), out).await;
        }
        Command::Pause => out.done(&ops::pause(&mut session()?)?),
        Command::Resume => out.done(&ops::resume(&mut session()?)?),
        Command::Claim(args) => return claim::claim(&mut session()?, args, out).await,
        Command::Report(args) => claim::report(&mut session()?, args, out).await?,
        Command::Worker(args) => worker::worker(args, out).await?,

        // Changing tasks
        Command::Add { words } => out.done(&ops::add(&mut session()?, &words.join(" "))?),
        Command::Keep { batch: true, .. } => out.done(&ops::keep_batch(&mut session()?)?),
        Command::Keep { ids, token, .. } => tasks::keep(&mut session()?, &ids, token, out).await?,
        Command::Approve { batch, token, .. } if batch => {
            out.done(&ops::approve_batch(&mut session()?, token.as_deref())?)
        }
        Command::Approve { ids, token, .. } => tasks::approve(&mut session()?, &ids, token, out)?,
        Command::Reject { id, reason, seen } => {
            tasks::reject(&mut session()?, &id, reason, seen, out).await?
        }
        Command::Close { id, reason, seen } => {
            tasks::close(&mut session()?, &id, reason, seen, out).await?
        }
        Command::Answer { id, words, seen } => {
            tasks::answer(&mut session()?, &id, &words, seen, out)?
        }
        Command::Recover { id, seen } => tasks::recover(&mut session()?, &id, seen, out).await?,
        Command::Cancel { id, abandon } => {
            tasks::cancel(&mut session()?, &id, abandon, out).await?
        }
        Command::Merge(args) => merge::merge(&mut session()?, args, out).await?,
        Command::Trust { token } => out.done(&ops::trust(&mut session()?, &token)?),

        // Reporting
        Command::Status { since, check } => match since {
            Some(since) => out.show(&ops::summary(&mut session()?, since)?, summary::render),
            None => return status::status(&mut session()?, check, out),
        },
        Command::Inbox => out.show(&ops::inbox(&mut session()?)?, inbox::render),
        Command::Diff(args) => merge::diff(&mut session()?, args, out).await?,
        Command::Why { id } => out.show(&ops::why(&mut session()?, &id)?, why::render),
        Command::Nodes => out.show(&ops::nodes(&mut session()?).await?, nodes::render),
        Command::Runs { id, limit } => runs::runs(&mut session()?, id.as_deref(), limit, out)?,
        Command::Timeline { words, limit } => runs::timeline(&session()?, &words, limit, out)?,
        Command::Logs { id, follow, lines } => match id {
            Some(id) => logs::output(&mut session()?, &id, follow, lines, out).await?,
            None => logs::events(&session()?, follow, lines, out).await?,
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
        Command::Console { new_token } => web::sign_in(&session()?, new_token, out)?,
        Command::Mcp => mcp::serve(paths).await?,
        Command::Generate { what } => generate::generate(what, out)?,
        Command::Service { action, print } => {
            return service::service(&paths, action, print, out).await;
        }
    }
    Ok(ExitCode::SUCCESS)
}
