//! Splits text into search terms: words, or pairs of characters in Korean, Japanese and Chinese,
//! which lack spaces or attach particles to their words.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// The hash of a word's stem, or of a pair of characters.
pub type Term = u64;

/// Which pairs of characters become terms.
#[derive(Clone, Copy, PartialEq)]
pub enum Pairs {
    /// Every pair of neighbouring characters.
    All,
    /// Those that are likely to begin a word, so that one word counts once and particles do not.
    Stems,
}

/// Whether a character belongs to a script that is indexed by pairs.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}' | '가'..='힣')
}

/// Calls `found` with each term of a text and the word that it came from.
pub fn each_term<'t>(text: &'t str, pairs: Pairs, mut found: impl FnMut(Term, &'t str)) {
    for token in text.split(|c: char| !(is_unspaced(c) || c == '-' || c.is_alphanumeric())) {
        let mut rest = token;
        while let Some(first) = rest.chars().next() {
            let unspaced = is_unspaced(first);
            let length = rest
                .find(|c| is_unspaced(c) != unspaced)
                .unwrap_or(rest.len());
            let (run, tail) = rest.split_at(length);
            rest = tail;
            if unspaced {
                each_pair(run, pairs, &mut found);
            } else if run.bytes().any(|byte| byte.is_ascii_digit()) {
                // A word with a digit is an id or a version, and keeps its hyphens.
                let id = run.trim_matches('-');
                found(term_of(id), id);
            } else {
                for word in run.split('-').filter(|word| word.len() > 2) {
                    found(term_of(stem(word)), word);
                }
            }
        }
    }
}

/// Calls `found` for the pairs in a `run` of characters that are all [`is_unspaced`].
fn each_pair<'t>(run: &'t str, pairs: Pairs, found: &mut impl FnMut(Term, &'t str)) {
    const CHARACTER_BYTES: usize = 3;
    let pair_count = run.len() / CHARACTER_BYTES - 1;
    let (end, step) = match pairs {
        Pairs::All => (pair_count, 1),
        Pairs::Stems if pair_count < 4 => (pair_count.min(1), 2),
        Pairs::Stems => (pair_count, 2),
    };
    // Korean has spaces, so its run is one word. In the other scripts it may be a whole sentence.
    let is_one_word = run.starts_with(|c: char| c >= '가');
    for at in (0..end).step_by(step) {
        let pair = &run[at * CHARACTER_BYTES..(at + 2) * CHARACTER_BYTES];
        found(term_of(pair), if is_one_word { run } else { pair });
    }
}

fn stem(word: &str) -> &str {
    let stem = ["ing", "ed", "es", "s", "e"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending));
    stem.filter(|stem| stem.len() >= 3).unwrap_or(word)
}

pub fn term_of(word: &str) -> Term {
    let hasher = FixedState::default();
    if word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        hasher.hash_one(word.to_ascii_lowercase())
    } else {
        hasher.hash_one(word)
    }
}
