//! Collects the records from every source, and gives each its number.

use std::{collections::BTreeSet, sync::Arc};

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::{Result, history::History};
use crate::{
    gate::{Probe, probe_record},
    markdown::records_of,
    model::{
        BranchCommit, Digest, EndingKind, Entry, Log, Logged, NoteKind, PastJob, Record, RecordKind, Snapshot, Status,
        Time,
    },
    store::{Numbering, Store, setting},
    workspace::Contents,
};

pub(super) fn gather(
    snapshot: &Snapshot,
    contents: &Contents,
    history: &History,
    probes: &[Probe],
) -> Vec<(Digest, Arc<Record>)> {
    let of_tasks = snapshot.board.entries().iter().flat_map(|entry| of_task(snapshot, entry));
    let archived = contents.archives.iter().flat_map(|archive| archive.entries.iter().cloned());
    // An accepted job is one record, so its commits are not records of their own.
    let accepted = snapshot.board.entries().iter().flat_map(|entry| accepted_commits(snapshot, entry));
    let accepted: BTreeSet<_> = accepted.map(|commit| commit.id.as_str()).collect();
    let is_accepted = |id: &str| accepted.range(id..).next().is_some_and(|full| full.starts_with(id));
    let commits = history.records().filter(|commit| !is_accepted(&commit.id));
    let written = contents.decisions.iter().cloned().chain(of_tasks.chain(archived).chain(commits).map(Arc::new));
    let answers = probes.iter().filter_map(|probe| Some(probe_record(probe, snapshot.readings.get(&probe.name)?)));
    written
        .map(|record| (record.digest(), record))
        .chain(answers.map(|(digest, record)| (digest, record.into())))
        .collect()
}

/// The commits of a ticked task's job, unless the task's text has changed since that began.
fn accepted_commits<'a>(snapshot: &'a Snapshot, entry: &Entry) -> &'a [BranchCommit] {
    let (task, standing) = (&entry.task, snapshot.standing(entry.key));
    let is_its_work =
        |job: &PastJob| job.ending.kind == EndingKind::Done && [job.began_with, job.ended_with] == [task.revision; 2];
    let is_accepted = task.status == Status::Done
        && standing.closure.is_none()
        && standing.last_job.as_ref().is_some_and(is_its_work);
    standing.delivery.as_ref().filter(|_| is_accepted).map_or(&[], |work| &work.branch.commits)
}

/// What a task says as evidence. What the gate wrote is none, nor is a tick on a task that is still running.
fn of_task(snapshot: &Snapshot, entry: &Entry) -> Vec<Record> {
    let (task, standing) = (&entry.task, snapshot.standing(entry.key));
    if !task.status.is_closed() || task.not_work.is_some() || !snapshot.status(entry).is_closed() {
        return Vec::new();
    }
    let closed_by_us =
        standing.closure.is_some() || task.our_note.as_ref().is_some_and(|note| note.kind == NoteKind::Closed);
    let mut records = if closed_by_us { Vec::new() } else { records_of(task) };
    let Some(job) = standing.last_job.as_ref().filter(|job| job.ended_with == task.revision) else { return records };
    if job.ending.kind == EndingKind::Done {
        // Text that changed during the job may be the worker's, and a worker's word closes nothing.
        let by_person = job.began_with == job.ended_with;
        for record in &mut records {
            (record.kind, record.date) = (if by_person { RecordKind::Job } else { RecordKind::Report }, Some(job.day));
            record.supersedes.retain(|_| by_person);
            record.closes.retain(|_| by_person);
            let commits = accepted_commits(snapshot, entry).iter();
            record.text.extend(commits.map(|commit| format!("\nCommit {:.7}: {}", commit.id, commit.subject)));
        }
    }
    records.extend(report(entry, job));
    records
}

fn report(entry: &Entry, job: &PastJob) -> Option<Record> {
    let said = match job.ending.kind {
        EndingKind::Done if !job.ending.cause.is_empty() => "finished it",
        EndingKind::AlreadyDone => "found it done already",
        EndingKind::PremiseFalse => "found its premise false",
        _ => return None,
    };
    let task = &entry.task;
    let title = crate::model::text::excerpt(&task.title, 200);
    Some(Record {
        id: task.id.clone(),
        kind: RecordKind::Report,
        file: task.file.clone(),
        line: task.line,
        section: task.section.clone(),
        date: Some(job.day),
        text: format!("{title}\nIts worker {said}: {}", job.ending.cause),
        private: task.words.private,
        ..Record::default()
    })
}

/// A copy of the store's numbering.
pub(super) struct Numbers(HashMap<Digest, Numbering>);

impl Numbers {
    pub fn load(store: &Store) -> Result<Self> {
        store.numberings().map(Self).map_err(Into::into)
    }

    /// Numbers the records that are new, and notes those that have gone. Also says whether there were any.
    pub fn assign(
        &mut self,
        store: &Store,
        records: Vec<(Digest, Arc<Record>)>,
        now: Time,
        settle: TimeDelta,
    ) -> Result<(Log, bool)> {
        let present: HashSet<_> = records.iter().map(|&(digest, _)| digest).collect();
        let mut changed = false;
        for (&digest, numbering) in
            self.0.iter_mut().filter(|(digest, known)| known.present != present.contains(digest))
        {
            numbering.present = !numbering.present;
            store.save_numbering(digest, *numbering)?;
            if !numbering.present && numbering.typed.is_some() {
                store.set(setting::LAST_REMOVAL, &Some(now))?;
            }
            changed = true;
        }

        let mut new: Vec<_> = records.iter().filter(|(digest, _)| !self.0.contains_key(digest)).collect();
        if !new.is_empty() {
            // By date, so that pages read as a story and do not depend on the order of the files.
            new.sort_by_key(|(_, record)| (record.kind == RecordKind::Probe, record.date.or(record.earliest)));
            let (vouched, mut number) = (store.vouched()?, store.get(setting::LAST_RECORD_NUMBER)?);
            for (digest, record) in new {
                if let std::collections::hash_map::Entry::Vacant(slot) = self.0.entry(*digest) {
                    number += 1;
                    let typed = if vouched.contains(digest) { now - settle } else { now };
                    let numbering =
                        Numbering { number, typed: record.kind.is_decision().then_some(typed), present: true };
                    store.save_numbering(*digest, *slot.insert(numbering))?;
                }
            }
            store.set(setting::LAST_RECORD_NUMBER, &number)?;
            changed = true;
        }

        let logged = records.into_iter().map(|(digest, record)| {
            let Numbering { number, typed, .. } = self.0[&digest];
            Logged { number, digest, typed, record }
        });
        Ok((Log::new(logged.collect(), store.get(setting::LAST_REMOVAL)?), changed))
    }

    /// Says whether there were any.
    pub fn release_absent(&mut self, store: &Store) -> Result<bool> {
        let before = self.0.len();
        self.0.retain(|_, numbering| numbering.present);
        if self.0.len() < before {
            store.delete_absent_numberings()?;
        }
        Ok(self.0.len() < before)
    }
}
