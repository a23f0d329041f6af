//! The trial runs of `doctor --run`. A running daemon makes them if it can, since nothing else has
//! its variables and limits, or on a Mac its access to the keychain and the local network.

use super::{
    checkup::{Checkup, Checkups},
    smoke_run::{self, Surroundings},
    trial_checks, trial_requests,
};
use crate::{
    config::Paths,
    session::{Error, Result, Session, SessionMode, require_trusted_scripts, running_daemon},
};

pub(super) async fn check(session: &mut Session, all: &mut Checkups) -> Result<()> {
    let daemon = running_daemon(session)?.filter(|daemon| {
        daemon.version == env!("CARGO_PKG_VERSION")
            && daemon.config == *session.config().source.name
    });
    if daemon.is_some() {
        let reply = trial_requests::ask_daemon(session.paths()).await;
        if let Some(checkups) = reply.map_err(Error::io(&session.paths().state))? {
            all.ok("trials", "the running daemon made them");
            all.extend(checkups);
            return Ok(());
        }
        let message = "the daemon gave no answer, so they were made from this terminal";
        all.warning("trials", message);
    }
    make_trials(session, Surroundings::Terminal, all).await
}

async fn make_trials(
    session: &mut Session,
    surroundings: Surroundings,
    all: &mut Checkups,
) -> Result<()> {
    trial_checks::check(session, all).await?;
    smoke_run::check(session, surroundings, all).await
}

/// For the daemon: makes the trials that have been asked for, each on a thread of its own.
pub fn start_requested_trials(paths: &Paths) {
    for request in trial_requests::take(paths) {
        let paths = paths.clone();
        // If no thread can start, the request is dropped, which tells the doctor so.
        let _ = std::thread::Builder::new().spawn(move || request.answer(&trials_in_daemon(paths)));
    }
}

fn trials_in_daemon(paths: Paths) -> Vec<Checkup> {
    let mut all = Checkups::default();
    let make = || -> Result<()> {
        let mut session = Session::open(paths, SessionMode::Immediate)?;
        session.observe_and_write(|tx| require_trusted_scripts(tx))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::io("the event loop"))?;
        runtime.block_on(make_trials(&mut session, Surroundings::Daemon, &mut all))
    };
    if let Err(error) = make() {
        all.problem("trials", error);
    }
    all.into_vec()
}
