//! Runs probes, and stores their answers.

use futures_util::future::BoxFuture;

use super::in_flight::{Answer, InFlight, ProbeResult};
use crate::{
    clock,
    model::{Activity, ActivityKind, Event, EventKind, ProbeAnswer},
    probe,
    session::{Result, Session, Tx, require_trusted_scripts},
    store::setting,
};

/// Runs a probe, unless it is already running or its script may be someone else's.
pub fn ask_probe(
    session: &Session,
    name: &str,
    in_flight: &mut InFlight,
) -> Option<BoxFuture<'static, Answer>> {
    if require_trusted_scripts(session).is_err() || in_flight.probes.contains(name) {
        return None;
    }
    let probe = session
        .config()
        .probes()
        .find(|probe| probe.name == name)?
        .clone();
    in_flight.probes.insert(probe.name.clone());
    let workspace = session.paths().root.clone();
    Some(Box::pin(async move {
        let asked_at = clock::now();
        let answer = probe::ask(&probe, &workspace).await;
        Answer::Probe(ProbeResult {
            digest: probe::digest(&probe),
            name: probe.name,
            asked_at,
            answer,
        })
    }))
}

/// Stores a probe's answer, and logs it if it differs from the last.
pub(super) fn store_result(tx: &Tx, result: &ProbeResult) -> Result<()> {
    // If the clock has been set back since, the answer would count as fresh until it caught up.
    if result.asked_at > tx.now() {
        return Ok(());
    }
    let mut probe_answers = tx.store().get(setting::PROBE_ANSWERS)?;
    let is_same = |last: &&ProbeAnswer| {
        last.probe == result.digest && last.answer.as_ref().ok() == result.answer.as_ref().ok()
    };
    let unchanged_since = probe_answers
        .get(&result.name)
        .filter(is_same)
        .map(|last| last.since);
    let answer = ProbeAnswer {
        probe: result.digest,
        answer: result.answer.clone(),
        asked: result.asked_at,
        since: unchanged_since.unwrap_or(result.asked_at),
    };
    probe_answers.insert(result.name.clone(), answer);
    tx.store().set(setting::PROBE_ANSWERS, &probe_answers)?;
    if unchanged_since.is_none() {
        log_change(tx, result)?;
    }
    Ok(())
}

fn log_change(tx: &Tx, result: &ProbeResult) -> Result<()> {
    let name = &result.name;
    let message = match &result.answer {
        Ok(true) => format!("`{name}` says yes"),
        Ok(false) => format!("`{name}` says no"),
        Err(cause) => format!("`{name}` could not tell: {cause}"),
    };
    let failure = result.answer.as_ref().err().map(String::as_str);
    let span = (result.asked_at, tx.now());
    let activity = Activity::new(ActivityKind::Probe, &message, span, failure);
    tx.store().insert_activity(&activity)?;
    tx.log(Event::new(tx.now(), EventKind::Probe, message))
}
