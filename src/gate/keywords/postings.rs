//! An inverted index from terms to the texts that contain them, and a ranking of those texts.

use std::{cmp::Reverse, hash::Hash};

use foldhash::{HashMap, HashSet};

use super::terms::{Pairs, Term, each_term};

/// Words that say nothing about a subject.
const COMMON: &str = "the and for with from that this into are was were not but all any can has \
    have its our out own per than then too use via when will you add fix make new now one two \
    only still also does get just more need needs should been before after see them they there \
    their some such very much about over under each other what which would could task tasks done \
    todo date status accepted context decision consequences 추가 수정 완료 하기 작업 확인 에서 \
    으로 그냥 이제 지금 없음 있음 한다 하는 결정";

/// A ranking visits at most this many postings, so that its time does not grow with the texts. It
/// begins with the rarest words, which say the most.
const MOST_VISITED: usize = 2_000;

/// Texts are known by their positions in the order in which they were given.
#[derive(Debug)]
pub struct Postings {
    text_count: usize,
    /// For each term, the start and end of its part of `positions`.
    terms: HashMap<Term, (u32, u32)>,
    /// The positions of the texts, grouped by term.
    positions: Vec<u32>,
    common: HashSet<Term>,
}

impl Postings {
    pub fn new<'t>(texts: impl Iterator<Item = &'t str>) -> Self {
        let mut common = HashSet::default();
        each_term(COMMON, Pairs::All, |term, _| {
            common.insert(term);
        });
        let mut text_count = 0;
        let mut pairs = Vec::new();
        for text in texts {
            each_term(text, Pairs::All, |term, _| {
                pairs.push((term, text_count as u32))
            });
            text_count += 1;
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
        Self {
            text_count,
            terms,
            positions: pairs.into_iter().map(|(_, position)| position).collect(),
            common,
        }
    }

    /// Returns the positions of the texts that contain `term`.
    pub fn of(&self, term: Term) -> &[u32] {
        self.terms.get(&term).map_or(&[], |&(start, end)| {
            &self.positions[start as usize..end as usize]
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

    /// Returns the positions of the texts that share a word with `text`, the most similar first. A
    /// word counts for more the fewer texts have it, and the later of two equal texts comes first.
    pub fn ranked(&self, text: &str) -> impl Iterator<Item = usize> + use<> {
        let words = self.words_of(text);
        let mut lists: Vec<_> = words
            .iter()
            .map(|&(term, word)| (self.of(term), word))
            .collect();
        lists.sort_unstable_by_key(|&(positions, word)| (positions.len(), word, positions));

        let mut scores = HashMap::<u32, u32>::default();
        let mut visits_left = MOST_VISITED;
        for (positions, _) in lists {
            let rarity = (self.text_count + 1) as f64 / positions.len().max(1) as f64;
            let weight = (rarity.ln() * 100.0) as u32;
            let visits = positions.len().min(visits_left);
            for &position in &positions[positions.len() - visits..] {
                *scores.entry(position).or_default() += weight;
            }
            visits_left -= visits;
        }
        let mut ranked: Vec<_> = scores.into_iter().collect();
        ranked.sort_unstable_by_key(|&(position, score)| Reverse((score, position)));
        ranked.into_iter().map(|(position, _)| position as usize)
    }
}

/// Takes the first item of each ranking, then the second of each, and so on, while they fit in
/// `room`. `describe` gives an item's key and its size. An item in several rankings is taken once.
pub fn take_in_turn<T: Copy, K: Eq + Hash>(
    rankings: &[Vec<T>],
    mut room: u64,
    describe: impl Fn(T) -> (K, u64),
) -> HashSet<K> {
    let mut taken = HashSet::default();
    let longest = rankings.iter().map(Vec::len).max().unwrap_or(0);
    for rank in 0..longest {
        for &item in rankings.iter().filter_map(|ranking| ranking.get(rank)) {
            let (key, size) = describe(item);
            if size <= room && !taken.contains(&key) {
                room -= size;
                taken.insert(key);
            }
        }
    }
    taken
}
