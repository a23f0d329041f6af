//! The records, indexed by their terms.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};

use super::{
    postings::Postings,
    terms::{Term, term_of},
};
use crate::model::{Digest, NumberedRecord, Records};

#[derive(Debug)]
pub struct Index {
    records: Vec<Digest>,
    pub postings: Postings,
    /// A cache of the revisions of the tasks that resemble no record, which is most of them.
    pub without_matches: RefCell<HashSet<Digest>>,
    /// A cache of the records that may speak against a task id.
    pub mentions: RefCell<HashMap<String, Vec<Digest>>>,
}

/// A record, and the words of some text that it shares.
pub struct Match<'a, 't> {
    pub record: &'a NumberedRecord,
    pub words: Vec<&'t str>,
}

pub fn is_indexed(numbered: &&NumberedRecord) -> bool {
    numbered.record.kind.rules().is_keyword_scanned
}

impl Index {
    pub fn new(all_records: &Records) -> Self {
        let indexed = all_records.all().iter().filter(is_indexed);
        let texts = indexed
            .clone()
            .map(|numbered| numbered.record.text.as_str());
        Self {
            records: indexed.map(|numbered| numbered.digest).collect(),
            postings: Postings::new(texts),
            without_matches: RefCell::default(),
            mentions: RefCell::default(),
        }
    }

    pub fn record_count(&self) -> usize {
        self.records.len()
    }

    /// Returns the records that share a word with `text`, the most similar first.
    pub fn ranked<'a>(
        &self,
        records: &'a Records,
        text: &str,
    ) -> impl Iterator<Item = &'a NumberedRecord> {
        let positions = self.postings.ranked(text);
        positions.filter_map(|position| records.get(self.records[position]))
    }

    /// Returns the records that have two or more of the `words`, those with the most first. A word
    /// counts only if at most `rare` records have it.
    pub fn matches<'a, 't>(
        &self,
        records: &'a Records,
        words: &[(Term, &'t str)],
        rare: usize,
    ) -> Vec<Match<'a, 't>> {
        let mut hits = Vec::new();
        for &(term, word) in words {
            let postings = self.postings.of(term);
            if postings.len() <= rare {
                hits.extend(postings.iter().map(|&record| (record, word)));
            }
        }
        hits.sort_unstable_by_key(|&(record, word)| (record, word.as_ptr()));
        // A long Korean word has several terms, and still counts once.
        hits.dedup_by_key(|&mut (record, word)| (record, word.as_ptr()));

        let mut matches = Vec::new();
        for group in hits.chunk_by(|(one, _), (next, _)| one == next) {
            let (position, _) = group[0];
            if group.len() >= 2
                && let Some(record) = records.get(self.records[position as usize])
            {
                let words = group.iter().map(|&(_, word)| word).collect();
                matches.push(Match { record, words });
            }
        }
        matches.sort_by_key(|found| std::cmp::Reverse((found.words.len(), found.record.number)));
        matches
    }

    /// Returns the records that contain `id` as a word.
    pub fn naming<'a>(
        &'a self,
        records: &'a Records,
        id: &str,
    ) -> impl Iterator<Item = &'a NumberedRecord> + use<'a> {
        // Ids like `1.2` are also versions and amounts.
        let is_distinctive = id.len() > 2 && !id.contains('.');
        let postings = if is_distinctive {
            self.postings.of(term_of(id))
        } else {
            &[]
        };
        postings
            .iter()
            .filter_map(|&record| records.get(self.records[record as usize]))
    }
}
