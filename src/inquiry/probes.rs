//! Runs probes, and remembers their answers.

use futures_util::future::BoxFuture;

use super::{Answer, InFlight};
use crate::{
    clock,
    model::{Activity, ActivityKind, Digest, Event, EventKind, ProbeAnswer, Time},
    probe,
    session::{Result, Session, Tx, require_trusted_scripts},
    store::setting,
};

/// Runs a probe, unless it is running or its script may be someone else's.
pub fn ask_probe(
    session: &Session,
    name: &str,
    in_flight: &mut InFlight,
) -> Option<BoxFuture<'static, Answer>> {
    require_trusted_scripts(session).ok()?;
    let probe = session
        .config()
        .probes()
        .find(|probe| probe.name == name)?
        .clone();
    let workspace = in_flight
        .probes
        .insert(probe.name.clone())
        .then(|| session.paths().root.clone())?;
    Some(Box::pin(async move {
        let asked = clock::now();
        let answer = probe::ask(&probe, &workspace).await;
        Answer::Probe {
            probe: probe::digest(&probe),
            name: probe.name,
            asked,
            answer,
        }
    }))
}

/// Stores an answer, and logs it if it differs from the last. `probe` names the probe's settings.
pub(super) fn remember_probe_answer(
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
    let mut probe_answers = tx.store().get(setting::PROBE_ANSWERS)?;
    let unchanged = probe_answers
        .get(name)
        .filter(|last| last.probe == probe && last.answer.as_ref().ok() == answer.as_ref().ok());
    let since = unchanged.map(|last| last.since);
    probe_answers.insert(
        name.to_owned(),
        ProbeAnswer {
            probe,
            answer: answer.clone(),
            asked,
            since: since.unwrap_or(asked),
        },
    );
    tx.store().set(setting::PROBE_ANSWERS, &probe_answers)?;
    let said = match answer {
        _ if since.is_some() => return Ok(()),
        Ok(yes) => format!("says {}", if *yes { "yes" } else { "no" }),
        Err(cause) => format!("could not tell: {cause}"),
    };
    let (message, failure) = (
        format!("`{name}` {said}"),
        answer.as_ref().err().map(String::as_str),
    );
    tx.store().insert_activity(&Activity::new(
        ActivityKind::Probe,
        &message,
        (asked, tx.now()),
        failure,
    ))?;
    tx.log(Event::new(tx.now(), EventKind::Probe, message))
}
