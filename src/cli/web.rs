//! `console`, and serving the console beside the daemon.

use std::path::PathBuf;

use super::output::Out;
use crate::{
    config, ops,
    session::{Result, Session},
    web,
};

/// The web console that a daemon serves.
pub struct Console {
    running: Option<RunningServer>,
    quiet: bool,
}

/// A server, with the settings and the workspace that it was started for.
struct RunningServer {
    /// Dropping the server stops it.
    _server: web::Server,
    config: config::Console,
    root: PathBuf,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        Self {
            running: None,
            quiet,
        }
    }

    /// Starts, restarts or stops the server, as the session's config says. A server that can't
    /// start does not stop the daemon.
    pub fn apply_config(&mut self, session: &mut Session) -> Result<()> {
        let config = session.config().console.clone();
        let root = session.paths().root.clone();
        let is_outdated =
            |running: &RunningServer| running.config != config || running.root != root;
        if self.running.as_ref().is_some_and(is_outdated) {
            self.running = None;
        }
        if self.running.is_some() || !config.enabled {
            return Ok(());
        }
        match web::serve(session.paths(), &config) {
            Ok(server) => {
                let address = server.address;
                self.running = Some(RunningServer {
                    _server: server,
                    config,
                    root,
                });
                ops::announce_console(session, Ok(address))
            }
            Err(problem) => {
                // With `--quiet` no event is printed, so the problem would go unseen.
                if self.quiet {
                    tracing::warn!("{problem}");
                }
                ops::announce_console(session, Err(problem))
            }
        }
    }
}

/// Only the address goes to standard output, so that it can be handed to a browser.
pub fn show_sign_in(sign_in: &ops::SignIn, out: &mut Out) {
    out.show(sign_in, |sign_in, out| {
        writeln!(out, "{}", sign_in.url);
        if let Some(problem) = &sign_in.problem {
            eprintln!("note: {problem}");
        }
    });
}
