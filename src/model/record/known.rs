//! Recognises a record from one reading of the files to the next.
//!
//! The same words can be two records: a decision that is made again after a reversal, or one task
//! that is cancelled under two projects. They can also be one record that has moved, as a finished
//! task does to an archive.

use chrono::NaiveDate;

use crate::model::{Digest, Record, RecordKind, RecordNumber, Time};

/// A record as it was last seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KnownRecord {
    /// Its position in the order in which judges read the records.
    pub number: RecordNumber,
    /// Its position in the order in which records were written. A record that is moved is read
    /// again, but is no newer.
    pub first_number: RecordNumber,
    /// The digest by which verdicts and keeps refer to it.
    pub digest: Digest,
    /// When a person wrote it, or `None` if no person did.
    pub edited_at: Option<Time>,
    /// See [`Record::digest`].
    pub words: Digest,
    /// Where it was, or `None` if it was last seen by a release that did not store this.
    pub place: Option<RecordPlace>,
}

/// Where a record is, which tells apart records with the same words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RecordPlace {
    /// The digest of the words, the file, the section and the date together. No two records share
    /// it.
    pub location: Digest,
    pub section: Digest,
    pub date: Option<NaiveDate>,
}

impl RecordPlace {
    /// `words` is the record's digest.
    pub fn of(record: &Record, words: Digest) -> Self {
        let section = Digest::of(record.section.iter());
        let day = record.date.map_or(i32::MIN, |date| date.to_epoch_days());
        let parts = [
            &words.to_bytes()[..],
            &section.to_bytes(),
            &day.to_be_bytes(),
            record.file.as_bytes(),
        ];
        Self {
            location: Digest::of(parts),
            section,
            date: record.date,
        }
    }

    /// Returns the place of a further copy of a record. Only their order tells such copies apart.
    pub fn for_copy(self, copy: u32) -> Self {
        Self {
            location: Digest::of([&self.location.to_bytes()[..], &copy.to_be_bytes()]),
            ..self
        }
    }
}

/// How a record relates to one with the same words that has disappeared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// Nothing that a judge should know has changed.
    Same,
    /// It may be about another project now, so it must be read again.
    Moved,
    /// It has another date, so it is another event.
    Repeated,
}

impl KnownRecord {
    /// Compares this with a `record` in the same words. `is_filed` says that it is now in an
    /// archive, or under a heading such as "Done".
    pub fn relation_to(&self, record: &Record, place: RecordPlace, is_filed: bool) -> Relation {
        let Some(old) = self.place else {
            return Relation::Same;
        };
        // A finished task takes its date from the heading under which it is filed.
        let has_gained_a_date =
            is_filed && old.date.is_none() && record.kind != RecordKind::Decision;
        let has_gained_a_title = old.section == Digest::of(record.section.iter().skip(1));
        if old.date != place.date && !has_gained_a_date {
            Relation::Repeated
        } else if is_filed || has_gained_a_title || old.section == place.section {
            Relation::Same
        } else {
            Relation::Moved
        }
    }
}
