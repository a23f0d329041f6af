//! Collects the records from every source, making again only those whose source has changed.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{
    gate::{Probe, evidence, probe_record},
    markdown::Archive,
    model::{Digest, Record, RecordPlace, Snapshot, Task, TaskKey, TaskState},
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
        self.add_tasks(snapshot, &mut all);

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
        let filter = evidence::CommitFilter::new(snapshot);
        let is_shown = |commit: &&Found| filter.is_evidence(&commit.record);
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

    fn add_tasks(&mut self, snapshot: &Snapshot, all: &mut Vec<Found>) {
        let mut count = 0;
        for entry in snapshot.board.entries() {
            if !evidence::is_closed_work(snapshot, entry) {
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
                let records = evidence::records_of_task(snapshot, entry)
                    .into_iter()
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
    }
}
