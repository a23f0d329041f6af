//! The console's token and address, and whether the daemon behind it is well.

use std::{
    fs,
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use serde::{Deserialize, Serialize};

use crate::{
    clock,
    config::Paths,
    model::{Event, EventKind},
    ops::Refused,
    session::{Error, Result, Session, is_daemon_running, running_daemon},
    store::{Store, setting},
};

const TOKEN_BYTES: usize = 32;

#[derive(Debug, Serialize, Deserialize)]
pub struct SignIn {
    /// Opening this signs a browser in.
    pub url: String,
    pub token: String,
    /// Where it listens, which `url` may not say.
    pub address: SocketAddr,
    /// Why nothing answers there now.
    pub problem: Option<String>,
}

impl SignIn {
    /// The same console, reached through a port of this machine.
    pub fn forwarded_to(self, address: SocketAddr) -> Self {
        Self {
            url: signed_url(&format!("http://{address}/"), &self.token),
            address,
            ..self
        }
    }
}

fn signed_url(base: &str, token: &str) -> String {
    format!("{base}?token={token}")
}

/// The workspace's token, which is made when it is first needed. With `renew`, the old one stops
/// working at once.
pub fn console_token(paths: &Paths, renew: bool) -> Result<String> {
    let path = paths.console_token();
    if renew || !path.exists() {
        write_token(&paths.state, &path, renew).map_err(Error::io(&path))?;
    }
    let text = fs::read_to_string(&path).map_err(Error::io(&path))?;
    let token = text.trim();
    if !is_console_token(token) {
        return Err(Refused::ConsoleTokenDamaged.into());
    }
    Ok(token.into())
}

/// Writes a new token in one step, so that no reader sees half of it.
fn write_token(folder: &Path, path: &Path, replace: bool) -> io::Result<()> {
    let mut bytes = [0; TOKEN_BYTES];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    for byte in bytes {
        write!(draft, "{byte:02x}")?;
    }
    draft.as_file().sync_all()?;
    let persisted = if replace {
        draft.persist(path)
    } else {
        draft.persist_noclobber(path)
    };
    match persisted {
        Ok(_) => Ok(()),
        // Another process has just made the first token, and that one is used.
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(failure) => Err(failure.error),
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
    let config = &session.config().console;
    let token = console_token(session.paths(), renew)?;
    let daemon_pid = running_daemon(session)?.map(|daemon| daemon.pid);
    let announced = session.store().get(setting::CONSOLE)?;
    let served = if !config.enabled {
        Err("the console is turned off; set `enabled = true` under [console]".into())
    } else if let Some((pid, served)) = announced
        && daemon_pid == Some(pid)
    {
        served
    } else {
        Err("no daemon is serving the console; `autopilot run` does".into())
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
        url: signed_url(&base, &token),
        token,
        address,
        problem: served.err(),
    })
}

/// Fails unless the daemon's loop has lately finished a pass. It reads no task file.
pub fn heartbeat(paths: &Paths) -> Result<()> {
    let last_daemon = Store::open(&paths.state)?.get(setting::DAEMON)?;
    let daemon = last_daemon.ok_or(Refused::LoopNotRunning)?;
    if !is_daemon_running(paths) {
        return Err(Refused::LoopNotRunning.into());
    }
    if daemon.is_stuck(clock::now()) {
        let since = daemon.last_pass;
        return Err(Refused::LoopStalled { since }.into());
    }
    Ok(())
}
