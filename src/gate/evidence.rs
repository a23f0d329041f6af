//! Decides what counts as evidence: which closed tasks, workers' reports and commits are records.

use std::collections::BTreeSet;

use crate::{
    markdown::records_of,
    model::{
        BranchCommit, Entry, JobOutcomeKind, NoteKind, PastJob, Record, RecordKind, Snapshot,
        Status,
        text::{excerpt, has_private_tag},
    },
};

/// Whether a task is closed in a way that can make it a record.
///
/// A tick on a task that is still running is no evidence, and neither is a box that is not work.
pub fn is_closed_work(snapshot: &Snapshot, entry: &Entry) -> bool {
    entry.task.status.is_closed()
        && entry.task.not_work.is_none()
        && snapshot.status(entry).is_closed()
}

/// The records of a task that [`is_closed_work`]: its own text, and what its last worker reported.
pub fn records_of_task(snapshot: &Snapshot, entry: &Entry) -> Vec<Record> {
    // What the gate closed is no evidence, or one wrong close could cause others.
    let mut records = if is_closed_by_gate(snapshot, entry) {
        Vec::new()
    } else {
        records_of(&entry.task)
    };
    if let Some(job) = job_on_present_text(snapshot, entry) {
        let is_job_done = job.outcome.kind == JobOutcomeKind::Done;
        // Work that a person dropped finishes nothing, whatever its worker said.
        let is_dropped = is_job_done && snapshot.status(entry) != Status::Done;
        if !is_dropped {
            if is_job_done {
                for record in &mut records {
                    attribute_to_job(record, job, accepted_commits(snapshot, entry));
                }
            }
            records.extend(worker_report(entry, job));
        }
    }
    let section = snapshot.board.outline_above(entry);
    for record in &mut records {
        record.section = section.clone();
    }
    records
}

fn is_closed_by_gate(snapshot: &Snapshot, entry: &Entry) -> bool {
    let note = entry.task.our_note.as_ref();
    snapshot.task_state(entry.key).close_info().is_some()
        || note.is_some_and(|note| note.kind == NoteKind::Closed)
}

/// The task's last job, unless the task has been rewritten since that job ended.
fn job_on_present_text<'a>(snapshot: &'a Snapshot, entry: &Entry) -> Option<&'a PastJob> {
    let job = snapshot.task_state(entry.key).last_job()?;
    (job.ended_with == entry.task.revision).then_some(job)
}

/// Turns the record of a ticked task into the record of the job that finished it.
fn attribute_to_job(record: &mut Record, job: &PastJob, commits: &[BranchCommit]) {
    record.date = Some(job.day);
    if job.began_with == job.ended_with {
        record.kind = RecordKind::Job;
    } else {
        // Text that changed during the job may be the worker's, and a worker's word closes nothing.
        record.kind = RecordKind::Report;
        record.supersedes.clear();
        record.closes.clear();
    }
    for commit in commits.iter().filter(|commit| !commit.is_private()) {
        record.text += &format!("\nCommit {:.7}: {}", commit.id, commit.subject);
    }
}

/// What a job's worker said of the task, if that can bear on other tasks.
fn worker_report(entry: &Entry, job: &PastJob) -> Option<Record> {
    let said = match job.outcome.kind {
        JobOutcomeKind::Done if !job.outcome.cause.is_empty() => "finished it",
        JobOutcomeKind::AlreadyDone => "found it done already",
        JobOutcomeKind::PremiseFalse => "found its premise false",
        _ => return None,
    };
    let task = &entry.task;
    let title = excerpt(&task.title, 200);
    Some(Record {
        id: task.id.clone(),
        kind: RecordKind::Report,
        file: task.file.clone(),
        line: task.line,
        date: Some(job.day),
        text: format!("{title}\nIts worker {said}: {}", job.outcome.cause),
        private: task.attributes.private || has_private_tag(&job.outcome.cause),
        ..Record::default()
    })
}

/// The commits of a ticked task's job, unless the task's text has changed since that job began.
fn accepted_commits<'a>(snapshot: &'a Snapshot, entry: &Entry) -> &'a [BranchCommit] {
    if entry.task.status != Status::Done {
        return &[];
    }
    let state = snapshot.task_state(entry.key);
    let Some(work) = state.work_branch() else {
        return &[];
    };
    let is_finished_by_job = job_on_present_text(snapshot, entry).is_some_and(|job| {
        job.outcome.kind == JobOutcomeKind::Done && job.began_with == job.ended_with
    });
    if is_finished_by_job && state.close_info().is_none() {
        &work.branch.commits
    } else {
        &[]
    }
}

/// Tells which of a repository's commits are records of their own.
pub struct CommitFilter<'a> {
    /// The full ids of the commits of accepted jobs. Such a job is one record, which lists them.
    accepted: BTreeSet<&'a str>,
    /// The commits of jobs that no judge or worker may learn of.
    private: Vec<&'a BranchCommit>,
}

impl<'a> CommitFilter<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let entries = snapshot.board.entries().iter();
        let accepted = entries.flat_map(|entry| accepted_commits(snapshot, entry));
        Self {
            accepted: accepted.map(|commit| commit.id.as_str()).collect(),
            private: snapshot.private_commits(),
        }
    }

    pub fn is_evidence(&self, commit: &Record) -> bool {
        !self.is_accepted(&commit.id) && !self.reveals_private_work(commit)
    }

    fn is_accepted(&self, short_id: &str) -> bool {
        let next_id = self.accepted.range(short_id..).next();
        next_id.is_some_and(|id| id.starts_with(short_id))
    }

    fn reveals_private_work(&self, commit: &Record) -> bool {
        self.private.iter().any(|private| {
            private.id.starts_with(&commit.id) || private.is_repeated_in(&commit.text)
        })
    }
}
