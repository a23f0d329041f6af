//! Finds the records that resemble a task or another record, by the rare words that they share.
//!
//! Most records that make a task stale share few words with it. Similarity therefore never decides
//! alone what a judge reads, and never closes a task. It adds older records to the standing rules,
//! supplies background, and holds a task where there is no judge.

mod index;
mod postings;
mod terms;

use std::cell::OnceCell;

pub(super) use self::postings::{Postings, take_in_turn};
use self::{
    index::{Index, Match, is_indexed},
    terms::is_unspaced,
};
use crate::model::{
    DecidedBy, Digest, Finding, NumberedRecord, Record, RecordKind, Records, Task, Verdict,
    secrets::redact, text::excerpt,
};

/// Words with which people say that something has ended.
const ENDING_WORDS: &[&str] = &[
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

/// Words with which people lay down a rule, besides the [`ENDING_WORDS`].
const RULE_WORDS: &[&str] = &[
    "from now on",
    "never",
    "always",
    "must",
    "only",
    "don't",
    "do not",
    "won't",
    "decided",
    "policy",
    "forbid",
    "freez",
    "frozen",
    "deprecat",
    "migrat",
    "switch",
    "앞으로",
    "금지",
    "않는다",
    "않기로",
    "결정",
    "이전",
    "전환",
];

/// At most this many of the records that mention an id are considered, since thousands may.
const MOST_MENTIONS: usize = 64;

/// An index of the records that people wrote, and of commits. It is built when first used.
#[derive(Debug, Default)]
pub struct Keywords {
    /// The sum of the digests of the records that it covers.
    covers: u128,
    index: OnceCell<Index>,
}

impl Keywords {
    /// Makes this the index of `records`. The existing index is kept if they are the same records.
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

    /// Returns an `unsure` finding for the record that most likely makes a task stale, among those
    /// for which `counts` is true.
    pub(super) fn likely_killer(
        &self,
        records: &Records,
        task: &Task,
        counts: impl Fn(&NumberedRecord) -> bool,
    ) -> Option<Finding> {
        let index = self.index(records);
        if index.record_count() == 0 {
            return None;
        }
        let is_candidate = |numbered: &NumberedRecord| {
            may_decide(&numbered.record) && counts(numbered) && numbered.record.id != task.id
        };
        if task.id_is_written
            && let Some(numbered) = mentions(index, records, task)
                .into_iter()
                .find(|numbered| is_candidate(numbered))
        {
            let reason = format!("{} mentions it", numbered.record.id);
            return Some(unsure(reason, numbered, &[&task.id]));
        }
        let Match { record, words } = strong_matches(index, records, task)
            .into_iter()
            .find(|found| is_candidate(found.record))?;
        let reason = format!(
            "{} may have killed it: both speak of {}",
            record.record.id,
            words[..words.len().min(4)].join(", ")
        );
        Some(unsure(redact(&reason).into_owned(), record, &words))
    }

    /// Returns up to `most` records that share rare words with `text`, the most similar first.
    pub(super) fn nearest<'a>(
        &self,
        records: &'a Records,
        text: &str,
        most: usize,
        wanted: impl Fn(&NumberedRecord) -> bool,
    ) -> Vec<&'a NumberedRecord> {
        let index = self.index(records);
        let rare = (index.record_count() / 10).clamp(6, 200);
        index
            .matches(records, &index.postings.words_of(text), rare)
            .into_iter()
            .map(|found| found.record)
            .filter(|numbered| wanted(numbered))
            .take(most)
            .collect()
    }

    /// Like [`Self::nearest`], but one shared word is enough. It suits a judge, which can pass over
    /// what has nothing to do with the task.
    pub(super) fn most_alike<'a>(
        &self,
        records: &'a Records,
        text: &str,
        most: usize,
        wanted: impl Fn(&NumberedRecord) -> bool,
    ) -> Vec<&'a NumberedRecord> {
        let ranked = self.index(records).ranked(records, text);
        ranked
            .filter(|numbered| wanted(numbered))
            .take(most)
            .collect()
    }

    /// Returns the records that refer to `record` by its id, or by the number or date in its file's
    /// name.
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

/// Returns the records that share enough rare words with a task's title to cast doubt on it.
fn strong_matches<'a, 't>(
    index: &Index,
    records: &'a Records,
    task: &'t Task,
) -> Vec<Match<'a, 't>> {
    if index.without_matches.borrow().contains(&task.revision) {
        return Vec::new();
    }
    let words = index.postings.words_of(&task.title);
    let rare = (index.record_count() / 25).clamp(3, 12);
    let mut matches = index.matches(records, &words, rare);
    matches.retain(|found| {
        let shared = found.words.len();
        let shares_most = shared >= 3 && shared * 2 >= words.len();
        shares_most || (shared >= 2 && ends_something(&found.record.record))
    });
    if matches.is_empty() {
        index.without_matches.borrow_mut().insert(task.revision);
    }
    matches
}

/// Returns the newest records that mention a task's id and may speak against it, oldest first.
fn mentions<'a>(index: &'a Index, records: &'a Records, task: &Task) -> Vec<&'a NumberedRecord> {
    if index.naming(records, &task.id).next().is_none() {
        return Vec::new();
    }
    let mut known = index.mentions.borrow_mut();
    let digests = known.entry(task.id.clone()).or_insert_with(|| {
        let may_speak_against = |numbered: &&NumberedRecord| {
            may_decide(&numbered.record)
                && numbered.record.id != task.id
                && !only_links_to(numbered, task)
        };
        let all: Vec<Digest> = index
            .naming(records, &task.id)
            .filter(may_speak_against)
            .map(|numbered| numbered.digest)
            .collect();
        all[all.len().saturating_sub(MOST_MENTIONS)..].to_vec()
    });
    digests
        .iter()
        .filter_map(|&digest| records.get(digest))
        .collect()
}

fn unsure(reason: String, numbered: &NumberedRecord, words: &[&str]) -> Finding {
    // Evidence is sent in notices and to agents, so from a private record it quotes only the task's
    // own words.
    let quote = if numbered.record.private {
        redact(&words.join(" ")).into()
    } else {
        line_with(&numbered.record.text, words)
    };
    Finding::new(Verdict::Unsure, DecidedBy::Keywords, reason).citing(numbered.evidence(quote))
}

/// Whether the record mentions the task only as `after:ID`, which says nothing against it.
fn only_links_to(numbered: &NumberedRecord, task: &Task) -> bool {
    let text = &numbered.record.text;
    let is_link = |(at, _): (usize, &str)| text[..at].ends_with("after:");
    text.contains(&task.id) && text.match_indices(&task.id).all(is_link)
}

/// Whether a record could be a decision. Most notes in a task file only describe its tasks, in the
/// same words, so a note counts only if it is short and says that something has ended.
fn may_decide(record: &Record) -> bool {
    const LONGEST_NOTE: usize = 160;
    record.kind != RecordKind::Note
        || (record.text.chars().nth(LONGEST_NOTE).is_none() && ends_something(record))
}

/// Guesses whether a record states a standing rule, where no judge has said.
pub(super) fn sounds_like_rule(record: &Record) -> bool {
    if record.kind.rules().is_statement || ends_something(record) {
        return true;
    }
    let text = record.text.to_lowercase();
    RULE_WORDS.iter().any(|word| text.contains(word))
}

fn ends_something(record: &Record) -> bool {
    let text = record.text.to_lowercase();
    record.kind.rules().is_final || ENDING_WORDS.iter().any(|word| text.contains(word))
}

/// Returns an excerpt of the line of `text` that has most of the `words`, with secrets redacted.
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
