//! `console`, and serving the console beside the daemon.

use std::path::PathBuf;

use super::output::Out;
use crate::{
    config,
    ops::{self, SignIn},
    session::{Result, Session},
    web,
};

/// The console beside a daemon.
pub struct Console {
    /// The settings that it is being served with, and the workspace's place.
    served: Option<((config::Console, PathBuf), web::Server)>,
    quiet: bool,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        Self {
            served: None,
            quiet,
        }
    }

    /// Starts, moves or stops it, as the session's config says. One that can't start does not stop the daemon.
    pub fn follow(&mut self, session: &mut Session) -> Result<()> {
        let wanted = session.config().console.clone();
        let setup = (wanted.clone(), session.paths().root.clone());
        self.served.take_if(|(served, _)| *served != setup);
        if self.served.is_some() || !wanted.enabled {
            return Ok(());
        }
        let started = web::serve(session.paths(), &wanted);
        if let (Err(problem), true) = (&started, self.quiet) {
            tracing::warn!("{problem}");
        }
        let address = started
            .as_ref()
            .map(|server| server.address)
            .map_err(String::clone);
        self.served = started.ok().map(|server| (setup, server));
        ops::announce_console(session, address)
    }
}

/// Only the address goes to standard output, so that it can be handed to a browser.
pub fn render(sign_in: &SignIn, out: &mut Out) {
    writeln!(out, "{}", sign_in.url);
    sign_in
        .problem
        .iter()
        .for_each(|problem| eprintln!("note: {problem}"));
}
