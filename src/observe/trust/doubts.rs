//! Remembers the records that hold each task, so that the task stays held if git takes one away.

use foldhash::{HashMap, HashSet};

use super::{
    Loss,
    versions::{Pasts, RepoObservation, Version},
};
use crate::{
    model::{Board, Digest, Evidence, HoldingRecord, Presence, Snapshot, TaskKey},
    observe::{Result, commits::Commits, found_record::FoundRecord},
    plan::Plan,
    store::{Transaction, setting},
};

/// Notes what the gate holds against each task in a plan of the current snapshot.
pub fn remember_doubts(
    store: &Transaction,
    history: &Commits,
    snapshot: &Snapshot,
    plan: &Plan,
) -> Result<()> {
    if history.workspace().is_none() {
        return Ok(());
    }

    let holding_record = |evidence: &Evidence| {
        let record = &snapshot.records.get(evidence.revision)?.record;
        // What someone's branch says goes away with that branch.
        let counts = record.kind.is_human_written()
            && !record.kind.rules().is_provisional
            && !snapshot
                .untrusted
                .is_branch_only(evidence, &snapshot.records);
        counts.then(|| HoldingRecord {
            file: record.file.clone(),
            id: record.id.clone(),
            words: record.digest(),
            presence: Presence::Present,
        })
    };
    let stored = store.get(setting::DOUBTS)?;
    let mut doubts = stored.clone();
    doubts.retain(|&task, _| {
        snapshot
            .board
            .get(task)
            .is_none_or(|entry| !snapshot.status(entry).is_closed())
    });
    for row in plan.rows.iter().filter(|row| !row.assessment.awaits_judge) {
        let key = snapshot.board[row.task].key;
        let finding = &row.assessment.finding;
        let mut records = doubts.remove(&key).unwrap_or_default();
        records.retain(|record| record.presence != Presence::Present);
        if finding.verdict.is_adverse() {
            records.extend(finding.evidence.iter().filter_map(holding_record));
        }
        if !records.is_empty() {
            doubts.insert(key, records);
        }
    }
    if doubts != stored {
        store.set(setting::DOUBTS, &doubts)?;
    }
    Ok(())
}

/// Compares the records with those that held tasks, and gives the ones that are gone through no
/// edit.
pub(super) fn review(
    store: &Transaction,
    pasts: &mut Pasts,
    observed: &RepoObservation,
    board: &Board,
    records: &[FoundRecord],
) -> Result<Vec<Loss>> {
    let stored = store.get(setting::DOUBTS)?;
    if stored.is_empty() {
        return Ok(Vec::new());
    }
    let present: HashSet<_> = records.iter().map(|found| found.words).collect();
    let mut doubts = stored.clone();
    let mut losses = Vec::new();
    let mut is_known = HashMap::default();
    for (&key, holding) in &mut doubts {
        holding.retain_mut(|record| {
            let presence = if present.contains(&record.words) {
                Some(Presence::Present)
            } else {
                let has_it = |version: &Version| version.records.contains(&record.words);
                pasts.after_loss(observed, &record.file, record.presence, has_it, |version| {
                    !has_it(version)
                })
            };
            record.presence = presence.unwrap_or(record.presence);
            presence.is_some()
        });
        let Some(entry) = board.get(key) else {
            is_known.insert(key, store.last_revision(key)?.is_some());
            continue;
        };
        let gone = holding.iter().filter(|record| {
            record.presence != Presence::Present && !entry.task.status.is_closed()
        });
        losses.extend(gone.map(|record| Loss {
            task: Some(key),
            place: format!("{}:{} {}", entry.task.file, entry.task.line, entry.task.id),
            what: format!("the record {} that held it", record.id),
            subject: Digest::of([key.0.to_string(), record.words.to_string()]),
            presence: record.presence,
        }));
    }
    doubts.retain(|key, holding| !holding.is_empty() && is_known.get(key) != Some(&false));
    if doubts != stored {
        store.set(setting::DOUBTS, &doubts)?;
    }
    Ok(losses)
}

/// Forgets the records that these tasks have lost.
pub(super) fn accept(store: &Transaction, is_accepted: impl Fn(TaskKey) -> bool) -> Result<()> {
    Ok(store.update(setting::DOUBTS, |doubts| {
        for (_, holding) in doubts.iter_mut().filter(|(key, _)| is_accepted(**key)) {
            holding.retain(|record| record.presence == Presence::Present);
        }
    })?)
}
