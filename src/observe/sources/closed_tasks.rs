//! The closed tasks and their workers' reports, as a source of records.
//!
//! [`evidence`] decides what they say. This file only avoids asking it twice.

use std::sync::Arc;

use foldhash::HashMap;

use super::source::{RecordSource, SourceInput, replace_records};
use crate::{
    gate::evidence,
    model::{Digest, Entry, Snapshot, Task, TaskKey, TaskState},
    observe::{Result, found_record::FoundRecord},
};

#[derive(Default)]
pub(super) struct ClosedTaskSource {
    records: Vec<FoundRecord>,
    by_task: HashMap<TaskKey, TaskRecords>,
}

impl RecordSource for ClosedTaskSource {
    fn refresh(&mut self, input: &SourceInput) -> Result<bool> {
        if !input.changes.affect_tasks() {
            return Ok(false);
        }
        if input.changes.store {
            self.by_task.clear();
        }
        let snapshot = input.snapshot;
        let mut records = Vec::with_capacity(self.records.len());
        let mut closed_count = 0;
        for entry in snapshot.board.entries() {
            if !evidence::is_closed_work(snapshot, entry) {
                continue;
            }
            let cached = self.by_task.get(&entry.key);
            if !cached.is_some_and(|cached| cached.is_current(snapshot, entry)) {
                self.by_task
                    .insert(entry.key, TaskRecords::of(snapshot, entry));
            }
            records.extend_from_slice(&self.by_task[&entry.key].records);
            closed_count += 1;
        }
        if self.by_task.len() > closed_count {
            self.by_task.retain(|&key, _| {
                let entry = snapshot.board.get(key);
                entry.is_some_and(|entry| entry.task.status.is_closed())
            });
        }
        Ok(replace_records(&mut self.records, records))
    }

    fn records(&self) -> &[FoundRecord] {
        &self.records
    }
}

/// The records of one closed task, with all that they were made from.
struct TaskRecords {
    task: Arc<Task>,
    state: Option<Arc<TaskState>>,
    context: Option<Digest>,
    records: Vec<FoundRecord>,
}

impl TaskRecords {
    fn of(snapshot: &Snapshot, entry: &Entry) -> Self {
        let records = evidence::records_of_task(snapshot, entry).into_iter();
        let found = records.map(|record| FoundRecord {
            is_archived: entry.archived,
            ..FoundRecord::new(record)
        });
        Self {
            task: entry.task.clone(),
            state: snapshot.task_states.get(&entry.key).cloned(),
            context: entry.new_context,
            records: found.collect(),
        }
    }

    fn is_current(&self, snapshot: &Snapshot, entry: &Entry) -> bool {
        let state = snapshot.task_states.get(&entry.key);
        self.task == entry.task
            && self.context == entry.new_context
            && self.state.as_ref().map(Arc::as_ptr) == state.map(Arc::as_ptr)
    }
}
