//! The little that we need to know of the markup within a line.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::model::text::composed;

/// The line with each code span overwritten by backticks, so that nothing in it counts and every offset still holds.
pub fn without_code(line: &str) -> Cow<'_, str> {
    let mut runs: Vec<(usize, usize)> = Vec::new();
    for at in memchr::memchr_iter(b'`', line.as_bytes()) {
        match runs.last_mut() {
            Some((start, length)) if *start + *length == at => *length += 1,
            _ => runs.push((at, 1)),
        }
    }
    if runs.len() < 2 {
        return Cow::Borrowed(line);
    }
    // Knowing the last run of each length tells at once whether a run is ever closed.
    let last: HashMap<usize, usize> = runs
        .iter()
        .map(|&(start, length)| (length, start))
        .collect();
    let (mut masked, mut open) = (String::with_capacity(line.len()), None);
    for (start, length) in runs {
        if open == Some(length) {
            masked.extend(std::iter::repeat_n('`', start + length - masked.len()));
            open = None;
        } else if open.is_none() && last[&length] > start {
            masked.push_str(&line[masked.len()..start]);
            open = Some(length);
        }
    }
    masked.push_str(&line[masked.len()..]);
    Cow::Owned(masked)
}

/// Only the words, composed, in lower case and one space apart, for comparison with a phrase.
pub fn plain(text: &str) -> String {
    let lower = composed(text).to_lowercase().replace(['\'', '’'], "");
    lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// What follows `phrase` in [`plain`] `words` that start with it.
pub fn after_phrase<'a>(words: &'a str, phrase: &str) -> Option<&'a str> {
    words
        .strip_prefix(phrase)
        .filter(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// Whether `word` stands in `text` as a whole word. Case matters only if the word has a capital. A coined word such
/// as `자율-dispatch-제외` begins no other, so an ending may follow it.
pub fn has_word(text: &str, word: &str) -> bool {
    let (Some(first), Some(last)) = (word.chars().next(), word.chars().next_back()) else {
        return false;
    };
    let initial = word.as_bytes()[0];
    memchr::memchr2_iter(initial, initial.to_ascii_uppercase(), text.as_bytes()).any(|at| {
        let Some(found) = text
            .get(at..at + word.len())
            .filter(|found| found.eq_ignore_ascii_case(word))
        else {
            return false;
        };
        (found == word || !word.bytes().any(|byte| byte.is_ascii_uppercase()))
            && !continues(first, text[..at].chars().rev())
            && (word.contains('-') && !last.is_ascii()
                || !continues(last, text[at + word.len()..].chars()))
    })
}

/// Whether the characters `beyond` a word's `edge` belong to the same word. A change of script ends a word, since
/// Korean particles attach to English words.
fn continues(edge: char, mut beyond: impl Iterator<Item = char>) -> bool {
    let next = beyond.next().and_then(|next| {
        if next == '_' {
            beyond.next()
        } else {
            Some(next)
        }
    });
    next.is_some_and(|next| next.is_alphanumeric() && next.is_ascii() == edge.is_ascii())
}

/// Whether `text` is one of `phrases`, in any case.
pub fn is_one_of(text: &str, phrases: &[&str]) -> bool {
    phrases
        .iter()
        .any(|phrase| phrase.eq_ignore_ascii_case(text))
}

/// Splits a line such as `**Blocked by**: a, b` or `status = "accepted"` into its short name and its value.
pub fn field(content: &str) -> Option<(&str, &str)> {
    let (at, sign) = content
        .char_indices()
        .take(32)
        .find(|(_, c)| matches!(c, ':' | '：' | '='))?;
    let name = content[..at].trim_matches(|c: char| !c.is_alphanumeric());
    Some((
        name,
        content[at + sign.len_utf8()..].trim_matches([' ', '\t', '*', '_', ':', '"', '\'']),
    ))
}

/// Whether the whole of `title` is struck out. A remark may follow, but not a replacement: `~~Monday~~ Tuesday`.
pub fn is_struck_out(title: &str) -> bool {
    let title =
        title.trim_start_matches(|c: char| !c.is_alphanumeric() && !matches!(c, '~' | '<' | '`'));
    [("~~", "~~"), ("<s>", "</s>"), ("<del>", "</del>")]
        .into_iter()
        .any(|(open, close)| {
            title
                .strip_prefix(open)
                .and_then(|rest| rest.split_once(close))
                .is_some_and(|(struck, after)| {
                    let after = after.trim_start_matches([' ', '*', '_']);
                    let replaces =
                        after.starts_with(|c: char| c.is_alphanumeric() || "`[→⇒=\"".contains(c));
                    !struck.is_empty() && !replaces && !after.starts_with("->")
                })
        })
}
