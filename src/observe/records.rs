//! Collects the records from every source, making again only those whose source has changed.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;

use crate::{
    gate::{Probe, probe_record},
    markdown::{Archive, records_of},
    model::{
        BranchCommit, Digest, Entry, JobOutcomeKind, NoteKind, PastJob, Record, RecordKind,
        RecordPlace, Snapshot, Status, Task, TaskKey, TaskState, text::has_private_tag,
    },
    workspace::Contents,
};

/// A record in the current reading.
#[derive(Clone, PartialEq)]
pub(super) struct Found {
    pub record: Arc<Record>,
    /// Names what it says.
    pub words: Digest,
    pub place: RecordPlace,
    pub is_archived: bool,
}

impl Found {
    pub fn new(record: impl Into<Arc<Record>>) -> Self {
        let record = record.into();
        Self::with_words(record.digest(), record)
    }

    fn with_words(words: Digest, record: Arc<Record>) -> Self {
        Self {
            place: RecordPlace::of(&record, words),
            record,
            words,
            is_archived: false,
        }
    }

    fn archived(record: Record) -> Self {
        Self {
            is_archived: true,
            ..Self::new(record)
        }
    }
}

#[derive(Default)]
pub(super) struct RecordCache {
    /// Beginning with the decisions and the notes.
    all: Option<Vec<Found>>,
    tasks: HashMap<TaskKey, CachedRecords>,
    archives: Vec<(Arc<Archive>, Vec<Found>)>,
    commits: Vec<Found>,
}

/// The records of a closed task, with all that they were made from.
struct CachedRecords {
    task: Arc<Task>,
    state: Option<Arc<TaskState>>,
    context: Option<Digest>,
    records: Vec<Found>,
}

impl RecordCache {
    /// Every record, unless all are as they were. `commits` are given if they may have changed.
    pub fn update(
        &mut self,
        snapshot: &Snapshot,
        contents: &Contents,
        commits: Option<Vec<Record>>,
        probes: &[Probe],
    ) -> Option<&[Found]> {
        let earlier = self.all.take();
        let mut all = Vec::with_capacity(earlier.as_ref().map_or(0, Vec::len));
        let notes = contents.lists.iter().flat_map(|list| &list.parsed.notes);
        all.extend(
            contents
                .decisions
                .iter()
                .chain(notes)
                .enumerate()
                .map(|(at, record)| {
                    let same = earlier
                        .as_ref()
                        .and_then(|all| all.get(at))
                        .filter(|old| Arc::ptr_eq(&old.record, record));
                    same.cloned().unwrap_or_else(|| Found::new(record.clone()))
                }),
        );
        let accepted = self.add_tasks(snapshot, &mut all);

        let mut archives = std::mem::take(&mut self.archives).into_iter();
        self.archives
            .extend(contents.archives.iter().map(|archive| {
                let same = archives.next().filter(|(old, _)| Arc::ptr_eq(old, archive));
                same.unwrap_or_else(|| {
                    (
                        archive.clone(),
                        archive
                            .entries
                            .iter()
                            .cloned()
                            .map(Found::archived)
                            .collect(),
                    )
                })
            }));
        all.extend(
            self.archives
                .iter()
                .flat_map(|(_, entries)| entries)
                .cloned(),
        );

        if let Some(commits) = commits {
            self.commits = commits.into_iter().map(Found::new).collect();
        }
        // An accepted job is one record, so its commits are not records of their own.
        let is_accepted = |id: &str| {
            accepted
                .range(id..)
                .next()
                .is_some_and(|full| full.starts_with(id))
        };
        let private = snapshot.private_commits();
        let tells_of_private = |record: &Record| {
            private.iter().any(|commit| {
                commit.id.starts_with(&record.id) || commit.is_repeated_in(&record.text)
            })
        };
        let is_shown =
            |commit: &&Found| !is_accepted(&commit.record.id) && !tells_of_private(&commit.record);
        all.extend(self.commits.iter().filter(is_shown).cloned());

        let answers = probes.iter().filter_map(|probe| {
            Some(probe_record(
                probe,
                snapshot.probe_answers.get(&probe.name)?,
            ))
        });
        all.extend(answers.map(|(words, record)| Found::with_words(words, record.into())));
        let is_same = earlier.as_ref() == Some(&all);
        Some(&self.all.insert(all)[..]).filter(|_| !is_same)
    }

    /// Adds what the tasks say, and gives the ids of their accepted commits.
    fn add_tasks<'a>(&mut self, snapshot: &'a Snapshot, all: &mut Vec<Found>) -> BTreeSet<&'a str> {
        let (mut accepted, mut count) = (BTreeSet::new(), 0);
        for entry in snapshot
            .board
            .entries()
            .iter()
            .filter(|entry| entry.task.status.is_closed())
        {
            accepted.extend(
                accepted_commits(snapshot, entry)
                    .iter()
                    .map(|commit| commit.id.as_str()),
            );
            // A tick on a task that is still running is no evidence.
            if entry.task.not_work.is_some() || !snapshot.status(entry).is_closed() {
                continue;
            }
            let state = snapshot.task_states.get(&entry.key);
            let is_current = |cached: &CachedRecords| {
                cached.task == entry.task
                    && cached.context == entry.new_context
                    && cached.state.as_ref().map(Arc::as_ptr) == state.map(Arc::as_ptr)
            };
            if !self.tasks.get(&entry.key).is_some_and(is_current) {
                let found = if entry.archived {
                    Found::archived
                } else {
                    Found::new
                };
                let section = snapshot.board.outline_above(entry);
                let placed = |record| Record {
                    section: section.clone(),
                    ..record
                };
                let records = of_task(snapshot, entry)
                    .into_iter()
                    .map(placed)
                    .map(found)
                    .collect();
                self.tasks.insert(
                    entry.key,
                    CachedRecords {
                        task: entry.task.clone(),
                        state: state.cloned(),
                        context: entry.new_context,
                        records,
                    },
                );
            }
            all.extend_from_slice(&self.tasks[&entry.key].records);
            count += 1;
        }
        if self.tasks.len() > count {
            self.tasks.retain(|&key, _| {
                snapshot
                    .board
                    .get(key)
                    .is_some_and(|entry| entry.task.status.is_closed())
            });
        }
        accepted
    }
}

/// The commits of a ticked task's job, unless the task's text has changed since that began.
fn accepted_commits<'a>(snapshot: &'a Snapshot, entry: &Entry) -> &'a [BranchCommit] {
    let (task, state) = (&entry.task, snapshot.task_state(entry.key));
    let is_its_work = |job: &PastJob| {
        job.outcome.kind == JobOutcomeKind::Done
            && [job.began_with, job.ended_with] == [task.revision; 2]
    };
    let is_accepted = task.status == Status::Done
        && state.close_info.is_none()
        && state.last_job.as_ref().is_some_and(is_its_work);
    state
        .work_branch
        .as_ref()
        .filter(|_| is_accepted)
        .map_or(&[], |work| &work.branch.commits)
}

/// What a closed task says as evidence. What the gate wrote is none.
fn of_task(snapshot: &Snapshot, entry: &Entry) -> Vec<Record> {
    let (task, state) = (&entry.task, snapshot.task_state(entry.key));
    let closed_by_us = state.close_info.is_some()
        || task
            .our_note
            .as_ref()
            .is_some_and(|note| note.kind == NoteKind::Closed);
    let mut records = if closed_by_us {
        Vec::new()
    } else {
        records_of(task)
    };
    let Some(job) = state
        .last_job
        .as_ref()
        .filter(|job| job.ended_with == task.revision)
    else {
        return records;
    };
    if job.outcome.kind == JobOutcomeKind::Done {
        // Work that a person dropped finishes nothing, whatever its worker said.
        if snapshot.status(entry) != Status::Done {
            return records;
        }
        // Text that changed during the job may be the worker's, and a worker's word closes nothing.
        let by_person = job.began_with == job.ended_with;
        for record in &mut records {
            (record.kind, record.date) = (
                if by_person {
                    RecordKind::Job
                } else {
                    RecordKind::Report
                },
                Some(job.day),
            );
            record.supersedes.retain(|_| by_person);
            record.closes.retain(|_| by_person);
            let commits = accepted_commits(snapshot, entry)
                .iter()
                .filter(|commit| !commit.is_private());
            record.text.extend(
                commits.map(|commit| format!("\nCommit {:.7}: {}", commit.id, commit.subject)),
            );
        }
    }
    records.extend(report(entry, job));
    records
}

fn report(entry: &Entry, job: &PastJob) -> Option<Record> {
    let said = match job.outcome.kind {
        JobOutcomeKind::Done if !job.outcome.cause.is_empty() => "finished it",
        JobOutcomeKind::AlreadyDone => "found it done already",
        JobOutcomeKind::PremiseFalse => "found its premise false",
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
        text: format!("{title}\nIts worker {said}: {}", job.outcome.cause),
        private: task.attributes.private || has_private_tag(&job.outcome.cause),
        ..Record::default()
    })
}
