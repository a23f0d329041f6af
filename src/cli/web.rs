//! `console`, and starting the console beside the daemon.

use super::output::Out;
use crate::{
    ops::{self, SignIn},
    pass::{Result, Session, is_daemon_running},
    web,
};

/// A console that can't start is no reason for the daemon not to.
pub fn serve(session: &mut Session, quiet: bool) -> Result<()> {
    // A second daemon is about to be refused, and should say only that.
    if !session.config.console.enabled || is_daemon_running(&session.paths) {
        return Ok(());
    }
    let served = web::serve(&session.paths, &session.config.console);
    if let (Err(problem), true) = (&served, quiet) {
        tracing::warn!("{problem}");
    }
    ops::announce_console(session, served)
}

/// Only the address goes to standard output, so that it can be handed to a browser.
pub fn render(sign_in: &SignIn, out: &mut Out) {
    writeln!(out, "{}", sign_in.url);
    sign_in.problem.iter().for_each(|problem| eprintln!("note: {problem}"));
}
