//! Runs probes, and remembers their answers.

use futures_util::future::BoxFuture;

use super::{Asked, Finished};
use crate::{
    clock,
    model::{Chore, ChoreKind, Digest, Event, EventKind, Reading, Time},
    probe,
    session::{Result, Session, Tx, require_trusted_scripts},
    store::setting,
};

/// Runs every probe, for a command that has yet to look at the workspace.
pub fn ask_probes(session: &mut Session, asked: &mut Asked) -> Result<Vec<BoxFuture<'static, Finished>>> {
    if session.config().probes().next().is_some() {
        session.observe_and_write(|_| Ok(()))?;
    }
    Ok(session.config().probes().filter_map(|probe| ask_probe(session, &probe.name, asked)).collect())
}

/// Runs a probe, unless it is running or its script may be someone else's.
pub fn ask_probe(session: &Session, name: &str, asked: &mut Asked) -> Option<BoxFuture<'static, Finished>> {
    require_trusted_scripts(session).ok()?;
    let probe = session.config().probes().find(|probe| probe.name == name)?.clone();
    let workspace = asked.probes.insert(probe.name.clone()).then(|| session.paths().root.clone())?;
    Some(Box::pin(async move {
        let asked = clock::now();
        let answer = probe::ask(&probe, &workspace).await;
        Finished::Probe { probe: probe::digest(&probe), name: probe.name, asked, answer }
    }))
}

/// Stores an answer, and logs it if it differs from the last. `probe` names the probe's settings.
pub(super) fn remember_reading(
    tx: &Tx,
    name: &str,
    probe: Digest,
    asked: Time,
    answer: &std::result::Result<bool, String>,
) -> Result<()> {
    // The clock has been set back since, and the answer would pass for fresh until it caught up.
    if asked > tx.now() {
        return Ok(());
    }
    let mut readings = tx.store().get(setting::READINGS)?;
    let unchanged =
        readings.get(name).filter(|last| last.probe == probe && last.answer.as_ref().ok() == answer.as_ref().ok());
    let since = unchanged.map(|last| last.since);
    readings.insert(name.to_owned(), Reading { probe, answer: answer.clone(), asked, since: since.unwrap_or(asked) });
    tx.store().set(setting::READINGS, &readings)?;
    let said = match answer {
        _ if since.is_some() => return Ok(()),
        Ok(yes) => format!("says {}", if *yes { "yes" } else { "no" }),
        Err(cause) => format!("could not tell: {cause}"),
    };
    let (message, failure) = (format!("`{name}` {said}"), answer.as_ref().err().map(String::as_str));
    tx.store().insert_chore(&Chore::new(ChoreKind::Probe, &message, (asked, tx.now()), failure))?;
    tx.log(Event::new(tx.now(), EventKind::Probe, message))
}
