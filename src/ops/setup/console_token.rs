//! The console's token and address, and whether the daemon behind it is well.

use std::{
    fs,
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
};

use serde::Serialize;

use crate::{
    clock,
    config::Paths,
    model::{Event, EventKind},
    ops::Refused,
    session::{Error, Result, Session, is_daemon_running, running_daemon},
    store::{Store, setting},
};

const TOKEN_BYTES: usize = 32;

#[derive(Debug, Serialize)]
pub struct SignIn {
    /// Opening this signs a browser in.
    pub url: String,
    pub token: String,
    /// Why nothing answers there now.
    pub problem: Option<String>,
}

/// The workspace's token, which is made when it is first needed. With `renew`, the old one stops working at once.
pub fn console_token(paths: &Paths, renew: bool) -> Result<String> {
    let path = paths.state.join("console-token");
    let create = || -> io::Result<()> {
        let mut bytes = [0; TOKEN_BYTES];
        getrandom::fill(&mut bytes).map_err(io::Error::other)?;
        let mut draft = tempfile::NamedTempFile::new_in(&paths.state)?;
        bytes
            .iter()
            .try_for_each(|byte| write!(draft, "{byte:02x}"))?;
        draft.as_file().sync_all()?;
        match if renew {
            draft.persist(&path)
        } else {
            draft.persist_noclobber(&path)
        } {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => {
                Err(failure.error)
            }
            _ => Ok(()),
        }
    };
    if renew || !path.exists() {
        create().map_err(Error::io(&path))?;
    }
    match fs::read_to_string(&path).map_err(Error::io(&path))?.trim() {
        token if is_console_token(token) => Ok(token.into()),
        _ => Err(Refused::ConsoleTokenDamaged.into()),
    }
}

/// Whether the text has the form of a token.
pub fn is_console_token(text: &str) -> bool {
    text.len() == 2 * TOKEN_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Tells other processes, and the event log, where this one serves the console or why it cannot.
pub fn announce_console(
    session: &mut Session,
    served: std::result::Result<SocketAddr, String>,
) -> Result<()> {
    session.write(|tx| {
        let (kind, message) = match &served {
            Ok(address) => (
                EventKind::Daemon,
                format!("the console is on {address}; `autopilot console` signs in"),
            ),
            Err(problem) => (
                EventKind::Trouble,
                format!("{problem}; dispatching goes on without it"),
            ),
        };
        tx.store()
            .set(setting::CONSOLE, &Some((std::process::id(), served)))?;
        tx.log(Event::new(tx.now(), kind, message))
    })
}

pub fn sign_in(session: &Session, renew: bool) -> Result<SignIn> {
    let (config, token) = (
        &session.config().console,
        console_token(session.paths(), renew)?,
    );
    let daemon = running_daemon(session)?;
    let served = session
        .store()
        .get(setting::CONSOLE)?
        .filter(|(pid, _)| daemon.is_some_and(|daemon| daemon.pid == *pid));
    let served = match served {
        _ if !config.enabled => {
            Err("the console is turned off; set `enabled = true` under [console]".into())
        }
        Some((_, served)) => served,
        None => Err("no daemon is serving the console; `autopilot run` does".into()),
    };
    let mut address = served
        .clone()
        .or_else(|_| config.address())
        .map_err(|cause| Refused::BadConsoleAddress { cause })?;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let base = config
        .url
        .as_ref()
        .map_or_else(|| format!("http://{address}/"), ToString::to_string);
    Ok(SignIn {
        url: format!("{base}?token={token}"),
        token,
        problem: served.err(),
    })
}

/// Fails unless the daemon's loop has lately finished a pass. It reads no task file.
pub fn heartbeat(paths: &Paths) -> Result<()> {
    let daemon = Store::open(&paths.state)?
        .get(setting::DAEMON)?
        .filter(|_| is_daemon_running(paths));
    match daemon {
        Some(daemon) if !daemon.is_stuck(clock::now()) => Ok(()),
        Some(daemon) => Err(Refused::LoopStalled {
            since: daemon.last_pass,
        }
        .into()),
        None => Err(Refused::LoopNotRunning.into()),
    }
}
