//! An inverted index from terms to the records that contain them.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};

use super::terms::{Pairs, Term, each_term, term_of};
use crate::model::{Digest, NumberedRecord, Records};

/// Words that say nothing about a subject.
const COMMON: &str = "the and for with from that this into are was were not but all any can has \
    have its our out own per than then too use via when will you add fix make new now one two \
    only still also does get just more need needs should been before after see them they there \
    their some such very much about over under each other what which would could task tasks done \
    todo date status accepted context decision consequences 추가 수정 완료 하기 작업 확인 에서 \
    으로 그냥 이제 지금 없음 있음 한다 하는 결정";

#[derive(Debug)]
pub struct Index {
    records: Vec<Digest>,
    /// For each term, the start and end of its part of `postings`.
    terms: HashMap<Term, (u32, u32)>,
    /// Indexes into `records`, grouped by term.
    postings: Vec<u32>,
    common: HashSet<Term>,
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
        let mut common = HashSet::default();
        each_term(COMMON, Pairs::All, |term, _| {
            common.insert(term);
        });
        let mut records = Vec::new();
        let mut pairs = Vec::new();
        for numbered in all_records.all().iter().filter(is_indexed) {
            each_term(&numbered.record.text, Pairs::All, |term, _| {
                pairs.push((term, records.len() as u32))
            });
            records.push(numbered.digest);
        }
        pairs.sort_unstable();
        pairs.dedup();
        let mut terms = HashMap::default();
        let mut start = 0;
        for group in pairs.chunk_by(|(one, _), (next, _)| one == next) {
            let (term, _) = group[0];
            let end = start + group.len() as u32;
            terms.insert(term, (start, end));
            start = end;
        }
        let postings = pairs.into_iter().map(|(_, record)| record).collect();
        Self {
            records,
            terms,
            postings,
            common,
            without_matches: RefCell::default(),
            mentions: RefCell::default(),
        }
    }

    pub fn record_count(&self) -> usize {
        self.records.len()
    }

    /// Returns the positions in `records` of those that contain `term`.
    fn postings_of(&self, term: Term) -> &[u32] {
        self.terms.get(&term).map_or(&[], |&(start, end)| {
            &self.postings[start as usize..end as usize]
        })
    }

    /// Returns the distinct words of a text that could name a subject.
    pub fn words_of<'t>(&self, text: &'t str) -> Vec<(Term, &'t str)> {
        let mut words = Vec::new();
        // Attributes such as `after:T1` say nothing about the subject, and nor do people and
        // addresses.
        for prose in text
            .split_whitespace()
            .filter(|word| !word.trim_end_matches(':').contains([':', '@']))
        {
            each_term(prose, Pairs::Stems, |term, word| {
                if !self.common.contains(&term) && !word.starts_with(|c: char| c.is_ascii_digit()) {
                    words.push((term, word));
                }
            });
        }
        words.sort_unstable();
        words.dedup_by_key(|(term, _)| *term);
        words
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
            let postings = self.postings_of(term);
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
            self.postings_of(term_of(id))
        } else {
            &[]
        };
        postings
            .iter()
            .filter_map(|&record| records.get(self.records[record as usize]))
    }
}
