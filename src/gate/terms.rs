//! Cuts text into terms: words, and character pairs in the scripts that have no spaces or attach their particles.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

pub type Term = u64;

#[derive(Clone, Copy, PartialEq)]
pub enum Pairs {
    /// Every pair of neighbouring characters.
    All,
    /// Those that are likely to begin a word, so that one word counts once and particles do not.
    Stems,
}

pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}' | '가'..='힣')
}

/// Calls `found` with each term of a text and the word that it came from.
pub fn each_term<'t>(text: &'t str, pairs: Pairs, mut found: impl FnMut(Term, &'t str)) {
    for token in text.split(|c: char| !(is_unspaced(c) || c == '-' || c.is_alphanumeric())) {
        let mut rest = token;
        while let Some(first) = rest.chars().next() {
            let unspaced = is_unspaced(first);
            let (run, tail) = rest.split_at(
                rest.find(|c| is_unspaced(c) != unspaced)
                    .unwrap_or(rest.len()),
            );
            rest = tail;
            if unspaced {
                // Every character in these scripts takes three bytes.
                let starts = run.len() / 3 - 1;
                let starts = if pairs == Pairs::Stems && starts < 4 {
                    starts.min(1)
                } else {
                    starts
                };
                let step = if pairs == Pairs::Stems { 2 } else { 1 };
                (0..starts)
                    .step_by(step)
                    .map(|at| &run[at * 3..at * 3 + 6])
                    .for_each(|pair| found(term_of(pair), if first >= '가' { run } else { pair }));
            } else if run.bytes().any(|byte| byte.is_ascii_digit()) {
                found(term_of(run.trim_matches('-')), run.trim_matches('-'));
            } else {
                run.split('-')
                    .filter(|word| word.len() > 2)
                    .for_each(|word| found(term_of(stem(word)), word));
            }
        }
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
