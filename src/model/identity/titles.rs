//! Compares two titles, to tell an edit of a task from another task.

use foldhash::HashSet;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use unicode_normalization::UnicodeNormalization;

/// The [`likeness`] that a title keeps when a typo is fixed.
pub const TYPO_FIXED: f64 = 0.85;
/// The likeness that it keeps when words are added or removed.
pub const REWORDED: f64 = 0.5;
/// The likeness that it keeps when one word of several is replaced.
const RESTATED: f64 = 0.7;
/// In a shorter word, a changed letter is as likely to be meant as to be a typo.
const SHORTEST_MISTYPED_WORD: usize = 5;
/// Comparing takes quadratic time, so the length of a word and the number of words are bounded.
const LONGEST_WORD: usize = 64;
const MOST_WORDS: usize = 200;
/// Words that can come and go without changing what is to be done. "A" is not among them, since it
/// may be a name.
const ARTICLES: &[&str] = &["an", "the", "our", "my", "its", "this", "that"];
/// Words that can replace one another. They cannot simply be ignored, because replacing "on" with
/// "off" matters.
const SMALL_WORDS: &[&str] = &["of", "for", "in", "on", "at", "other", "more", "further"];
const PARTICLES: &[&str] = &["을", "를", "이", "가", "은", "는", "의", "에", "에서", "도"];
/// The optional words that say what a task is done to.
const SUBJECT_SETTINGS: &[&str] = &["node:", "target:", "project:"];

/// Whether a title surely names the same work as `old`: words were added, removed or corrected, but
/// none was replaced by another. A title that is being typed again counts as the same so far.
pub fn is_same_work(old: &str, new: &str) -> bool {
    let old = subject_words(old);
    let new = subject_words(new);
    let old_text = old.join(" ");
    let new_text = new.join(" ");
    if old_text.starts_with(&new_text) {
        return true;
    }
    let is_alike =
        old == new[..old.len().min(new.len())] || text_likeness(&old_text, &new_text) >= REWORDED;
    let (removed, added) = difference(&old, &new);
    let has_lost_a_word = !are_all_respelled(&removed, &added);
    let has_gained_a_word = !are_all_respelled(&added, &removed);
    // Korean is often spaced in more than one way.
    let is_respaced = old.concat() == new.concat();
    is_respaced || is_alike && !(has_lost_a_word && has_gained_a_word)
}

/// Whether two texts differ in the spelling of some words, and in nothing else.
pub fn is_respelling(old: &str, new: &str) -> bool {
    let old = subject_words(old);
    let new = subject_words(new);
    let (removed, added) = difference(&old, &new);
    !removed.is_empty()
        && are_all_respelled(&removed, &added)
        && are_all_respelled(&added, &removed)
}

/// Whether two titles are the same but for punctuation, priority, spacing, articles and typos.
pub fn differs_by_a_typo_at_most(old: &str, new: &str) -> bool {
    let old = subject_words(old);
    let new = subject_words(new);
    let (removed, added) = difference(&old, &new);
    if old.concat() == new.concat()
        || are_all_respelled(&removed, &added) && are_all_respelled(&added, &removed)
    {
        return true;
    }
    // One typo is allowed in a short word too, but not in a number or a single character, as in
    // "cluster A".
    let may_be_a_name = |word: &&str| has_digit(word) || word.chars().count() == 1;
    let [old_letters, new_letters] =
        [&old, &new].map(|words| words.concat().nfd().collect::<String>());
    !removed.iter().chain(&added).any(may_be_a_name)
        && strsim::osa_distance(&old_letters, &new_letters) == 1
}

fn are_all_respelled(words: &[&str], spellings: &[&str]) -> bool {
    words.iter().all(|word| {
        spellings
            .iter()
            .any(|spelling| is_spelling_of(word, spelling))
    })
}

/// Whether a title may be an edit of `old`, where the safe guess is that it is. Another number
/// names other work.
pub fn may_be_same_work(old: &str, new: &str) -> bool {
    if is_same_work(old, new) {
        return true;
    }
    let old = subject_words(old);
    let new = subject_words(new);
    let (removed, _) = difference(&old, &new);
    !removed.into_iter().any(has_digit) && text_likeness(&old.join(" "), &new.join(" ")) >= RESTATED
}

/// The words of a title that say what is to be done, in lower case.
fn subject_words(title: &str) -> Vec<String> {
    let is_subject = |word: &&str| {
        SUBJECT_SETTINGS
            .iter()
            .any(|setting| word.starts_with(setting))
    };
    words(title)
        .chain(title.split_whitespace().filter(is_subject))
        .take(MOST_WORDS)
        .map(str::to_lowercase)
        .collect()
}

/// The words that an edit took out, and those that it put in. A word that has moved is among both.
fn difference<'a>(old: &'a [String], new: &'a [String]) -> (Vec<&'a str>, Vec<&'a str>) {
    let mut removed = Vec::new();
    let mut added = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, old_range, new_range) = operation.as_tag_tuple();
        if tag != DiffTag::Equal {
            removed.extend(old[old_range].iter().map(String::as_str));
            added.extend(new[new_range].iter().map(String::as_str));
        }
    }
    removed.retain(|word| !ARTICLES.contains(word));
    added.retain(|word| !ARTICLES.contains(word));
    (removed, added)
}

/// Whether two words differ by one typo or by a particle, or are both small words. Hangul is
/// compared letter by letter.
fn is_spelling_of(word: &str, other: &str) -> bool {
    if word == other || has_digit(word) || has_digit(other) {
        return false;
    }
    if SMALL_WORDS.contains(&word) && SMALL_WORDS.contains(&other) {
        return true;
    }
    let stem = |word| {
        PARTICLES
            .iter()
            .find_map(|particle| str::strip_suffix(word, particle))
            .unwrap_or(word)
    };
    let [letters, other_letters] = [word, other].map(|word| word.nfd().collect::<String>());
    let length = letters.chars().count().max(other_letters.chars().count());
    let may_be_a_typo = (SHORTEST_MISTYPED_WORD..=LONGEST_WORD).contains(&length);
    stem(word) == stem(other)
        || may_be_a_typo && strsim::osa_distance(&letters, &other_letters) == 1
}

fn has_digit(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

fn text_likeness(a: &str, b: &str) -> f64 {
    likeness(&character_pairs(a), &character_pairs(b))
}

/// A title's words, without punctuation, priority and optional words.
pub fn words(title: &str) -> impl Iterator<Item = &str> {
    let is_setting = |word: &&str| {
        word.trim_end_matches(':').contains(':')
            || matches!(word.as_bytes(), [b'p' | b'P', b'0'..=b'3'])
    };
    let words = title
        .split_whitespace()
        .filter(move |word| !is_setting(word));
    words
        .flat_map(|word| word.split(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty())
}

/// Whether only adding characters, or only removing them, turns one title into the other.
pub fn one_is_within_the_other(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let mut wanted = short.chars().peekable();
    for character in long.chars() {
        wanted.next_if_eq(&character);
    }
    wanted.peek().is_none()
}

/// Returns the Dice coefficient of two sets of [`character_pairs`], from 0 to 1.
pub fn likeness(a: &HashSet<(char, char)>, b: &HashSet<(char, char)>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}

pub fn character_pairs(title: &str) -> HashSet<(char, char)> {
    title.chars().zip(title.chars().skip(1)).collect()
}
