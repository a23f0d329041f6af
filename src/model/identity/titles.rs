//! How alike two titles are.

use foldhash::HashSet;

/// The share of character pairs that a title keeps when a typo is mended, and when words are added or taken out.
pub const MENDED: f64 = 0.85;
pub const REWORDED: f64 = 0.5;
/// The share that it keeps when a small word is replaced. That is enough where the task is known by other signs.
const RESTATED: f64 = 0.7;

/// Whether a title still names the work that `old` did. One that is being typed again does, as far as it has come.
pub fn names_same_work(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|title| words(title).collect::<Vec<_>>().join(" ").to_lowercase());
    let likeness = likeness(&character_pairs(&old), &character_pairs(&new));
    likeness >= RESTATED
        || (likeness >= REWORDED && one_is_within_the_other(&old, &new))
        || old.starts_with(&new)
        || new.starts_with(&old)
}

/// A title's words, without punctuation, priority and optional words.
pub fn words(title: &str) -> impl Iterator<Item = &str> {
    let is_setting =
        |word: &&str| word.trim_end_matches(':').contains(':') || matches!(word.as_bytes(), [b'p' | b'P', b'0'..=b'3']);
    let words = title.split_whitespace().filter(move |word| !is_setting(word));
    words.flat_map(|word| word.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty())
}

/// Whether only adding, or only taking out, turns one into the other. A word that is replaced makes another task.
pub fn one_is_within_the_other(a: &str, b: &str) -> bool {
    let (short, mut long) = if a.len() < b.len() { (a, b.chars()) } else { (b, a.chars()) };
    short.chars().all(|wanted| long.any(|c| c == wanted))
}

pub fn likeness(a: &HashSet<(char, char)>, b: &HashSet<(char, char)>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}

pub fn character_pairs(title: &str) -> HashSet<(char, char)> {
    title.chars().zip(title.chars().skip(1)).collect()
}
