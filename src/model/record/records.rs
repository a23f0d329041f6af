//! Every record that is present, in the order in which it was first seen.

use std::sync::Arc;

use chrono::NaiveDate;
use foldhash::HashMap;

use crate::model::{Coverage, Digest, Evidence, Record, RecordKind, Time};

/// Records are numbered from 1 as they appear, so one number says how far a task has been checked.
pub type RecordNumber = i64;

#[derive(Clone, Debug)]
pub struct Logged {
    pub number: RecordNumber,
    /// The number that it had before it was moved, or else its own. This tells its age.
    pub first_number: RecordNumber,
    /// Names this record, and no other with the same words.
    pub digest: Digest,
    /// Since when its text has lain unchanged. Absent unless a person wrote it.
    pub typed: Option<Time>,
    pub record: Arc<Record>,
}

impl Logged {
    pub fn evidence(&self, quote: impl Into<String>) -> Evidence {
        let Record { id, file, line, .. } = &*self.record;
        Evidence { record: id.clone(), file: file.clone(), line: *line, quote: quote.into(), revision: self.digest }
    }
}

#[derive(Debug, Default)]
pub struct Log {
    records: Vec<Logged>,
    by_digest: HashMap<Digest, usize>,
    private: Vec<RecordNumber>,
    /// The commits and jobs that are dated and not private, by number. A judge is spared those older than a task.
    history: Vec<(RecordNumber, NaiveDate)>,
    /// Their dates, in order.
    history_dates: Vec<NaiveDate>,
    last_decision: RecordNumber,
    last_log_entry: RecordNumber,
    last_probe: RecordNumber,
    last_edited: Option<Time>,
}

impl Log {
    /// `last_removal` is when a record that a person wrote last disappeared.
    pub fn new(mut records: Vec<Logged>, last_removal: Option<Time>) -> Self {
        records.sort_unstable_by_key(|logged| logged.number);
        let last_of = |wanted: fn(RecordKind) -> bool| {
            records.iter().rfind(|logged| wanted(logged.record.kind)).map_or(0, |logged| logged.number)
        };
        let shown = records.iter().filter(|logged| logged.record.kind.is_history() && !logged.record.private);
        let history: Vec<_> = shown.filter_map(|logged| Some((logged.number, logged.record.date?))).collect();
        let mut history_dates: Vec<_> = history.iter().map(|&(_, date)| date).collect();
        history_dates.sort_unstable();
        Self {
            history,
            history_dates,
            by_digest: records.iter().enumerate().map(|(index, logged)| (logged.digest, index)).collect(),
            private: records.iter().filter(|logged| logged.record.private).map(|logged| logged.number).collect(),
            last_decision: last_of(RecordKind::is_decision),
            last_log_entry: last_of(RecordKind::is_statement),
            last_probe: last_of(|kind| kind == RecordKind::Probe),
            last_edited: records.iter().map(|logged| logged.typed).max().flatten().max(last_removal),
            records,
        }
    }

    pub fn records(&self) -> &[Logged] {
        &self.records
    }

    pub fn get(&self, digest: Digest) -> Option<&Logged> {
        self.by_digest.get(&digest).map(|&index| &self.records[index])
    }

    /// The records numbered above `number`.
    pub fn after(&self, number: RecordNumber) -> &[Logged] {
        &self.records[self.records.partition_point(|logged| logged.number <= number)..]
    }

    pub fn last(&self) -> RecordNumber {
        self.records.last().map_or(0, |logged| logged.number)
    }

    /// The newest record that a person wrote.
    pub fn last_decision(&self) -> RecordNumber {
        self.last_decision
    }

    /// The newest entry in the decision log, or note in a task file.
    pub fn last_log_entry(&self) -> RecordNumber {
        self.last_log_entry
    }

    pub fn last_probe(&self) -> RecordNumber {
        self.last_probe
    }

    /// When a person last added, changed or removed a record.
    pub fn last_edited(&self) -> Option<Time> {
        self.last_edited
    }

    /// The newest record up to which none was typed after `cutoff`.
    pub fn settled_through(&self, cutoff: Time) -> RecordNumber {
        if self.last_edited <= Some(cutoff) {
            return self.last();
        }
        self.records.iter().take_while(|logged| logged.typed <= Some(cutoff)).last().map_or(0, |logged| logged.number)
    }

    /// What a judge that has read up to `through` has been shown, for a task that was `opened` on that day.
    pub fn coverage(&self, through: RecordNumber, opened: Option<NaiveDate>) -> Coverage {
        let passed = self.records.len() - self.after(through).len();
        let private = self.private.partition_point(|&number| number <= through);
        let older = self.history_dates.partition_point(|&date| Some(date) < opened);
        let (read, unread) = self.history.split_at(self.history.partition_point(|&(number, _)| number <= through));
        let count_older = |part: &[(_, NaiveDate)]| part.iter().filter(|&&(_, date)| Some(date) < opened).count();
        // Most tasks have been checked against nearly all of the log or none of it, so one part is short.
        let spared = if read.len() < unread.len() { count_older(read) } else { older - count_older(unread) };
        Coverage { seen: passed - private - spared, of: self.records.len(), withheld: self.private.len(), older }
    }
}
