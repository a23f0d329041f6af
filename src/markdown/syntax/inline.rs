//! Helpers for the words and markup within one line.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::model::text::composed;

/// Overwrites each code span with backticks, so that no search matches inside it and every offset
/// stays valid.
pub fn without_code(line: &str) -> Cow<'_, str> {
    // Each run of backticks is kept as its start and its length.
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
    let mut masked = String::with_capacity(line.len());
    let mut open = None;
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

/// Normalises `text` for comparison with a phrase: only its words, in lower case and one space
/// apart.
pub fn plain(text: &str) -> String {
    let lower = composed(text).to_lowercase().replace(['\'', '’'], "");
    lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Returns what follows `phrase`, if the [`plain`] `words` start with it.
pub fn after_phrase<'a>(words: &'a str, phrase: &str) -> Option<&'a str> {
    words
        .strip_prefix(phrase)
        .filter(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// Whether `text` contains `word` as a whole word. Case matters only if the word has a capital.
///
/// A hyphenated word such as `자율-dispatch-제외` is never the start of a longer word, so a Korean
/// ending may follow it.
pub fn has_word(text: &str, word: &str) -> bool {
    let Some(first) = word.chars().next() else {
        return false;
    };
    let last = word.chars().next_back().unwrap_or(first);
    let is_word_at = |start: usize| {
        let end = start + word.len();
        let Some(found) = text.get(start..end) else {
            return false;
        };
        if !found.eq_ignore_ascii_case(word) {
            return false;
        }
        let case_matches = found == word || !word.bytes().any(|byte| byte.is_ascii_uppercase());
        let may_have_ending = word.contains('-') && !last.is_ascii();
        case_matches
            && !continues(first, text[..start].chars().rev())
            && (may_have_ending || !continues(last, text[end..].chars()))
    };
    let initial = word.as_bytes()[0];
    memchr::memchr2_iter(initial, initial.to_ascii_uppercase(), text.as_bytes()).any(is_word_at)
}

/// Whether the characters `beyond` a word's `edge` belong to the same word. A change of script ends
/// a word, since Korean particles attach to English words.
fn continues(edge: char, mut beyond: impl Iterator<Item = char>) -> bool {
    let mut next = beyond.next();
    if next == Some('_') {
        next = beyond.next();
    }
    next.is_some_and(|next| next.is_alphanumeric() && next.is_ascii() == edge.is_ascii())
}

/// Whether `text` is one of `phrases`, in any case.
pub fn is_one_of(text: &str, phrases: &[&str]) -> bool {
    phrases
        .iter()
        .any(|phrase| phrase.eq_ignore_ascii_case(text))
}

/// Splits a line such as `**Blocked by**: a, b` or `status = "accepted"` into its short name and
/// its value.
pub fn field(content: &str) -> Option<(&str, &str)> {
    let (at, sign) = content
        .char_indices()
        .take(32)
        .find(|(_, c)| matches!(c, ':' | '：' | '='))?;
    let name = content[..at].trim_matches(|c: char| !c.is_alphanumeric());
    let value = content[at + sign.len_utf8()..].trim_matches([' ', '\t', '*', '_', ':', '"', '\'']);
    Some((name, value))
}

/// Whether the whole of `title` is struck out. A remark may follow, but not a replacement:
/// `~~Monday~~ Tuesday`.
pub fn is_struck_out(title: &str) -> bool {
    let title =
        title.trim_start_matches(|c: char| !c.is_alphanumeric() && !matches!(c, '~' | '<' | '`'));
    let is_struck_by = |(open, close): (&str, &str)| {
        let Some((struck, after)) = title
            .strip_prefix(open)
            .and_then(|rest| rest.split_once(close))
        else {
            return false;
        };
        let after = after.trim_start_matches([' ', '*', '_']);
        let has_replacement = after.starts_with("->")
            || after.starts_with(|c: char| c.is_alphanumeric() || "`[→⇒=\"".contains(c));
        !struck.is_empty() && !has_replacement
    };
    [("~~", "~~"), ("<s>", "</s>"), ("<del>", "</del>")]
        .into_iter()
        .any(is_struck_by)
}

/// Whether the `#` between `before` and `after` starts the tag with this `name`.
pub fn starts_tag(before: &str, after: &str, name: &str) -> bool {
    let Some((tag, rest)) = after.split_at_checked(name.len()) else {
        return false;
    };
    let is_in_url = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/');
    let is_longer_tag = rest.starts_with(|c: char| {
        c.is_ascii_alphanumeric() || c == '-' || c.is_alphanumeric() && !name.is_ascii()
    });
    tag.eq_ignore_ascii_case(name) && !is_in_url && !is_longer_tag
}
