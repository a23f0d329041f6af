//! Likeness by rare words, and by character pairs for Korean, Japanese and Chinese.
//!
//! Most killing records share few words with their victims, so likeness never limits what a judge reads and never
//! closes a task. It supplies background, and it casts doubt where there is no judge.

use std::{cell::OnceCell, cell::RefCell};

use foldhash::{HashMap, HashSet};

use super::terms::{Pairs, Term, each_term, is_unspaced, term_of};
use crate::model::{
    DecidedBy, Digest, Finding, NumberedRecord, Record, RecordKind, Records, Task, Verdict,
    secrets::redact, text::excerpt,
};

/// Words that say nothing about a subject.
const COMMON: &str = "the and for with from that this into are was were not but all any can has have its our out own per \
    than then too use via when will you add fix make new now one two only still also does get just more need needs should \
    been before after see them they there their some such very much about over under each other what which would could \
    task tasks done todo date status accepted context decision consequences 추가 수정 완료 하기 작업 확인 에서 으로 그냥 이제 \
    지금 없음 있음 한다 하는 결정";

/// Words with which people end things.
const FINALITY: &[&str] = &[
    "drop",
    "final",
    "no more",
    "no longer",
    "instead",
    "remov",
    "delet",
    "retir",
    "replac",
    "cancel",
    "abandon",
    "stop",
    "폐기",
    "확정",
    "최종",
    "중단",
    "취소",
    "삭제",
    "제거",
    "대신",
    "접음",
    "안 한다",
    "포기",
    "기로 함",
    "기로 했",
    "中止",
    "廃止",
    "取消",
    "废弃",
];

/// Of the records that mention an id, this many are weighed for each task that has it. Thousands may share one id.
const MOST_MENTIONS: usize = 64;

/// An index of the records that people wrote, and of commits. It is built when first used.
#[derive(Debug, Default)]
pub struct Keywords {
    /// Names the set of records that it covers.
    covers: u128,
    index: OnceCell<Index>,
}

#[derive(Debug)]
struct Index {
    records: Vec<Digest>,
    /// Which records hold each term, as a range of `postings`.
    terms: HashMap<Term, (u32, u32)>,
    postings: Vec<u32>,
    common: HashSet<Term>,
    /// The revisions of the tasks that have been found to be like no record, which is most of them.
    unlike_any: RefCell<HashSet<Digest>>,
    /// What [`Index::mentions`] has found, by id.
    mentions: RefCell<HashMap<String, Vec<Digest>>>,
}

fn is_indexed(numbered: &&NumberedRecord) -> bool {
    numbered.record.kind.rules().is_keyword_scanned
}

impl Keywords {
    /// Makes this the index of `records`. Nothing is lost if the same records are indexed.
    pub fn follow(&mut self, records: &Records) {
        let covers = records
            .all()
            .iter()
            .filter(is_indexed)
            .fold(0u128, |sum, numbered| sum.wrapping_add(numbered.digest.0));
        if covers != self.covers {
            *self = Self {
                covers,
                index: OnceCell::new(),
            };
        }
    }

    fn index(&self, records: &Records) -> &Index {
        self.index.get_or_init(|| Index::new(records))
    }

    /// The record that most likely kills a task, among those that `count`.
    pub(super) fn likely_killer(
        &self,
        records: &Records,
        task: &Task,
        counts: impl Fn(&NumberedRecord) -> bool,
    ) -> Option<Finding> {
        let index = self.index(records);
        if index.records.is_empty() {
            return None;
        }
        let unsure = |reason: String, numbered: &NumberedRecord, words: &[&str]| {
            // Evidence travels in notices and to agents, so of a private text it quotes only the task's own words.
            let quote = if numbered.record.private {
                redact(&words.join(" ")).into()
            } else {
                line_with(&numbered.record.text, words)
            };
            Finding::new(Verdict::Unsure, DecidedBy::Keywords, reason)
                .citing(numbered.evidence(quote))
        };
        let is_later = |numbered: &&NumberedRecord| {
            may_decide(&numbered.record) && counts(numbered) && numbered.record.id != task.id
        };
        if task.id_is_written
            && let Some(numbered) = index.mentions(records, task).into_iter().find(is_later)
        {
            return Some(unsure(
                format!("{} mentions it", numbered.record.id),
                numbered,
                &[&task.id],
            ));
        }
        if index.unlike_any.borrow().contains(&task.revision) {
            return None;
        }
        let words = index.words_of(&task.title);
        let mut alike = index.sharing(records, &words, (index.records.len() / 25).clamp(3, 12));
        alike.retain(|(numbered, shared)| {
            let most_of_it = shared.len() * 2 >= words.len();
            (shared.len() >= 3 && most_of_it)
                || (shared.len() >= 2 && ends_something(&numbered.record))
        });
        if alike.is_empty() {
            index.unlike_any.borrow_mut().insert(task.revision);
        }
        let (numbered, shared) = alike.into_iter().find(|(numbered, _)| is_later(numbered))?;
        let reason = format!(
            "{} may have killed it: both speak of {}",
            numbered.record.id,
            shared[..shared.len().min(4)].join(", ")
        );
        Some(unsure(redact(&reason).into_owned(), numbered, &shared))
    }

    /// Up to `most` records that share rare words with `text`, the likest first.
    pub(super) fn nearest<'a>(
        &self,
        records: &'a Records,
        text: &str,
        most: usize,
        wanted: impl Fn(&NumberedRecord) -> bool,
    ) -> Vec<&'a NumberedRecord> {
        let index = self.index(records);
        let alike = index.sharing(
            records,
            &index.words_of(text),
            (index.records.len() / 10).clamp(6, 200),
        );
        alike
            .into_iter()
            .map(|(numbered, _)| numbered)
            .filter(|numbered| wanted(numbered))
            .take(most)
            .collect()
    }

    /// The records that refer to `record` by its id, or by the number or date in its file's name.
    pub(super) fn naming<'a>(
        &'a self,
        records: &'a Records,
        record: &'a Record,
    ) -> impl Iterator<Item = &'a NumberedRecord> {
        let name = record.id.rsplit('/').next().unwrap_or_default();
        let name = match record.kind {
            RecordKind::Decision => name
                .split(|c: char| !c.is_ascii_digit() && c != '-')
                .find(|part| part.len() > 2),
            _ => Some(name),
        };
        name.into_iter()
            .flat_map(|name| self.index(records).naming(records, name.trim_matches('-')))
    }
}

impl Index {
    fn new(all_records: &Records) -> Self {
        let mut common = HashSet::default();
        each_term(COMMON, Pairs::All, |term, _| _ = common.insert(term));
        let (mut records, mut pairs) = (Vec::new(), Vec::new());
        for numbered in all_records.all().iter().filter(is_indexed) {
            each_term(&numbered.record.text, Pairs::All, |term, _| {
                pairs.push((term, records.len() as u32))
            });
            records.push(numbered.digest);
        }
        pairs.sort_unstable();
        pairs.dedup();
        let (mut terms, mut start) = (HashMap::default(), 0);
        for holders in pairs.chunk_by(|a, b| a.0 == b.0) {
            terms.insert(holders[0].0, (start, start + holders.len() as u32));
            start += holders.len() as u32;
        }
        let postings = pairs.into_iter().map(|(_, record)| record).collect();
        Self {
            records,
            terms,
            postings,
            common,
            unlike_any: RefCell::default(),
            mentions: RefCell::default(),
        }
    }

    fn holders(&self, term: Term) -> &[u32] {
        self.terms.get(&term).map_or(&[], |&(start, end)| {
            &self.postings[start as usize..end as usize]
        })
    }

    /// The distinct words of a text that could name a subject.
    fn words_of<'t>(&self, text: &'t str) -> Vec<(Term, &'t str)> {
        let mut words = Vec::new();
        // Optional words such as `after:T1` are not about the subject, and nor are people and addresses.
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

    /// Records with two or more of the `words` that at most `rare` records hold, those with the most first.
    fn sharing<'a, 't>(
        &self,
        records: &'a Records,
        words: &[(Term, &'t str)],
        rare: usize,
    ) -> Vec<(&'a NumberedRecord, Vec<&'t str>)> {
        let rare_words = words
            .iter()
            .map(|&(term, word)| (self.holders(term), word))
            .filter(|(holders, _)| holders.len() <= rare);
        let mut hits: Vec<_> = rare_words
            .flat_map(|(holders, word)| holders.iter().map(move |&record| (record, word)))
            .collect();
        hits.sort_unstable_by_key(|&(record, word)| (record, word.as_ptr()));
        // A long Korean word has several terms, and still counts once.
        hits.dedup_by_key(|&mut (record, word)| (record, word.as_ptr()));
        let shared = hits
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|hits| hits.len() >= 2)
            .filter_map(|hits| {
                Some((
                    records.get(self.records[hits[0].0 as usize])?,
                    hits.iter().map(|&(_, word)| word).collect::<Vec<_>>(),
                ))
            });
        let mut shared: Vec<_> = shared.collect();
        shared.sort_by_key(|(numbered, words)| std::cmp::Reverse((words.len(), numbered.number)));
        shared
    }

    /// The newest records that speak of a task's id and could be a sign against it, oldest first.
    fn mentions<'a>(&'a self, records: &'a Records, task: &Task) -> Vec<&'a NumberedRecord> {
        if self.naming(records, &task.id).next().is_none() {
            return Vec::new();
        }
        let mut known = self.mentions.borrow_mut();
        let digests = known.entry(task.id.clone()).or_insert_with(|| {
            let is_a_sign = |numbered: &&NumberedRecord| {
                may_decide(&numbered.record)
                    && numbered.record.id != task.id
                    && !only_links_to(numbered, task)
            };
            let all: Vec<_> = self
                .naming(records, &task.id)
                .filter(is_a_sign)
                .map(|numbered| numbered.digest)
                .collect();
            all[all.len().saturating_sub(MOST_MENTIONS)..].to_vec()
        });
        digests
            .iter()
            .filter_map(|&digest| records.get(digest))
            .collect()
    }

    fn naming<'a>(
        &'a self,
        records: &'a Records,
        id: &str,
    ) -> impl Iterator<Item = &'a NumberedRecord> + use<'a> {
        // Ids like `1.2` are also versions and amounts.
        let is_distinctive = id.len() > 2 && !id.contains('.');
        let holders = if is_distinctive {
            self.holders(term_of(id))
        } else {
            &[]
        };
        holders
            .iter()
            .filter_map(|&record| records.get(self.records[record as usize]))
    }
}

/// A finished task that says `after:ID`, or a link that the rules have dealt with, is no sign against that id.
fn only_links_to(numbered: &NumberedRecord, task: &Task) -> bool {
    numbered
        .record
        .text
        .match_indices(&task.id)
        .all(|(at, _)| numbered.record.text[..at].ends_with("after:"))
        && numbered.record.text.contains(&task.id)
}

/// Most prose in a task file describes the tasks, in their own words. A decision that is jotted down there is short.
fn may_decide(record: &Record) -> bool {
    const LONGEST_JOTTING: usize = 160;
    record.kind != RecordKind::Note
        || (record.text.chars().nth(LONGEST_JOTTING).is_none() && ends_something(record))
}

fn ends_something(record: &Record) -> bool {
    let text = record.text.to_lowercase();
    record.kind.rules().is_final || FINALITY.iter().any(|word| text.contains(word))
}

/// The line of `text` that holds most of the `words`, fit for quoting.
pub(super) fn line_with(text: &str, words: &[&str]) -> String {
    let start = |word: &str| {
        if word.starts_with(is_unspaced) {
            word.chars().take(2).collect()
        } else {
            word.to_lowercase()
        }
    };
    let hits = |line: &&str| {
        words
            .iter()
            .filter(|word| line.to_lowercase().contains(&start(word)))
            .count()
    };
    let line = text
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .max_by_key(hits);
    excerpt(&redact(line.unwrap_or_default()), 200)
}
