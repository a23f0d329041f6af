//! A record as a source has found it, before it is given its number.

use std::sync::Arc;

use crate::model::{Digest, Record, RecordPlace};

#[derive(Clone, PartialEq)]
pub(super) struct FoundRecord {
    pub record: Arc<Record>,
    /// The digest of what the record says, wherever it stands.
    pub words: Digest,
    pub place: RecordPlace,
    pub is_archived: bool,
}

impl FoundRecord {
    pub fn new(record: impl Into<Arc<Record>>) -> Self {
        let record = record.into();
        Self::with_words(record.digest(), record)
    }

    pub fn with_words(words: Digest, record: Arc<Record>) -> Self {
        Self {
            place: RecordPlace::of(&record, words),
            record,
            words,
            is_archived: false,
        }
    }

    pub fn archived(record: Record) -> Self {
        Self {
            is_archived: true,
            ..Self::new(record)
        }
    }
}
