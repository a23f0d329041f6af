//! Every record that is present, in the order in which it was first seen.

use std::sync::Arc;

use chrono::NaiveDate;
use foldhash::HashMap;

use crate::model::{Coverage, Digest, Evidence, Record, RecordKind, Time};

/// Records are numbered from 1 as they appear, so one number says how far a task has been checked.
pub type RecordNumber = i64;

/// A record with its position among all the records.
#[derive(Clone, Debug)]
pub struct NumberedRecord {
    pub number: RecordNumber,
    /// The number that it had before it was moved, or else its current one. This gives its age.
    pub first_number: RecordNumber,
    /// Identifies this record, even among others with the same words.
    pub digest: Digest,
    /// When its text last changed, or `None` if no person wrote it.
    pub edited_at: Option<Time>,
    pub record: Arc<Record>,
}

impl NumberedRecord {
    pub fn evidence(&self, quote: impl Into<String>) -> Evidence {
        let Record { id, file, line, .. } = &*self.record;
        Evidence {
            record: id.clone(),
            file: file.clone(),
            line: *line,
            quote: quote.into(),
            revision: self.digest,
            commit: None,
        }
    }
}

/// All the records, with indexes and summaries that are computed once.
#[derive(Debug, Default)]
pub struct Records {
    records: Vec<NumberedRecord>,
    by_digest: HashMap<Digest, usize>,
    private: Vec<RecordNumber>,
    /// The commits and jobs that are dated and not private, by number. A judge is not shown those
    /// that are older than a task.
    history: Vec<(RecordNumber, NaiveDate)>,
    /// Their dates, in order.
    history_dates: Vec<NaiveDate>,
    last_human_record: RecordNumber,
    last_decision: RecordNumber,
    last_probe: RecordNumber,
    last_edited: Option<Time>,
}

impl Records {
    /// `last_removal` is when a record that a person wrote last disappeared.
    pub fn new(mut records: Vec<NumberedRecord>, last_removal: Option<Time>) -> Self {
        records.sort_unstable_by_key(|numbered| numbered.number);
        let last_of = |wanted: fn(RecordKind) -> bool| {
            records
                .iter()
                .rfind(|numbered| wanted(numbered.record.kind))
                .map_or(0, |numbered| numbered.number)
        };
        let shown = records
            .iter()
            .filter(|numbered| numbered.record.kind.rules().is_history && !numbered.record.private);
        let history: Vec<_> = shown
            .filter_map(|numbered| Some((numbered.number, numbered.record.date?)))
            .collect();
        let mut history_dates: Vec<_> = history.iter().map(|&(_, date)| date).collect();
        history_dates.sort_unstable();
        Self {
            history,
            history_dates,
            by_digest: records
                .iter()
                .enumerate()
                .map(|(index, numbered)| (numbered.digest, index))
                .collect(),
            private: records
                .iter()
                .filter(|numbered| numbered.record.private)
                .map(|numbered| numbered.number)
                .collect(),
            last_human_record: last_of(RecordKind::is_human_written),
            last_decision: last_of(|kind| kind.rules().is_statement),
            last_probe: last_of(|kind| kind.rules().is_current_state),
            last_edited: records
                .iter()
                .map(|numbered| numbered.edited_at)
                .max()
                .flatten()
                .max(last_removal),
            records,
        }
    }

    pub fn all(&self) -> &[NumberedRecord] {
        &self.records
    }

    pub fn get(&self, digest: Digest) -> Option<&NumberedRecord> {
        self.by_digest
            .get(&digest)
            .map(|&index| &self.records[index])
    }

    /// The records numbered above `number`.
    pub fn after(&self, number: RecordNumber) -> &[NumberedRecord] {
        let start = self
            .records
            .partition_point(|numbered| numbered.number <= number);
        &self.records[start..]
    }

    pub fn last(&self) -> RecordNumber {
        self.records.last().map_or(0, |numbered| numbered.number)
    }

    /// The newest record that a person wrote.
    pub fn last_human_record(&self) -> RecordNumber {
        self.last_human_record
    }

    /// The newest entry in the decision log, or note in a task file.
    pub fn last_decision(&self) -> RecordNumber {
        self.last_decision
    }

    pub fn last_probe(&self) -> RecordNumber {
        self.last_probe
    }

    /// When a person last added, changed or removed a record.
    pub fn last_edited(&self) -> Option<Time> {
        self.last_edited
    }

    /// Returns the last record of the longest prefix in which none was edited after `cutoff`.
    pub fn settled_through(&self, cutoff: Time) -> RecordNumber {
        if self.last_edited <= Some(cutoff) {
            return self.last();
        }
        self.records
            .iter()
            .take_while(|numbered| numbered.edited_at <= Some(cutoff))
            .last()
            .map_or(0, |numbered| numbered.number)
    }

    pub fn private_numbers(&self) -> &[RecordNumber] {
        &self.private
    }

    /// Counts what a judge that has read up to `through` has been shown, for a task that was
    /// `opened` on that day.
    pub fn coverage(&self, through: RecordNumber, opened: Option<NaiveDate>) -> Coverage {
        let passed = self.records.len() - self.after(through).len();
        let private = self.private.partition_point(|&number| number <= through);
        let older = self
            .history_dates
            .partition_point(|&date| Some(date) < opened);
        let read_count = self
            .history
            .partition_point(|&(number, _)| number <= through);
        let (read, unread) = self.history.split_at(read_count);
        let count_older = |part: &[(_, NaiveDate)]| {
            part.iter()
                .filter(|&&(_, date)| Some(date) < opened)
                .count()
        };
        // Most tasks have been checked against nearly all of the records or none of them, so
        // counting the shorter part is quick.
        let spared = if read.len() < unread.len() {
            count_older(read)
        } else {
            older - count_older(unread)
        };
        Coverage {
            seen: passed - private - spared,
            of: self.records.len(),
            withheld: self.private.len(),
            older,
            ..Coverage::default()
        }
    }
}
