//! Reads and writes a status that is spelt out, such as "In progress", "완료" or `✅`.

use std::collections::BTreeMap;

use crate::{
    markdown::{
        syntax::inline::plain,
        tasks::markers::{leading_status, sole_status},
    },
    model::Status::{self, Cancelled, Done, InProgress, Open, Waiting},
};

/// The meanings that the settings give to words and signs.
pub type Configured = BTreeMap<String, Status>;

/// `❌` and the coloured circles are left out, since lists disagree about them.
const SIGNS: [(Status, &str); 5] = [
    (Open, "⬜☐🔲□◻⏳"),
    (InProgress, "🔄🚧🔨🏗"),
    (Done, "✅☑✔✓"),
    (Cancelled, "🚫"),
    (Waiting, "⏸⛔❓"),
];
/// The sign, the English words and the Korean words that are written where the file has none.
const SPELLINGS: [(Status, char, &str, &str); 4] = [
    (Open, '⬜', "To Do", "대기"),
    (InProgress, '🔄', "In Progress", "진행 중"),
    (Done, '✅', "Done", "완료"),
    (Cancelled, '🚫', "Cancelled", "취소"),
];
const MOST_WORDS: usize = 4;

/// Returns the status that `text` starts with, and its length in bytes. Words count before a sign.
pub fn leading(text: &str, configured: &Configured) -> Option<(Status, usize)> {
    let words = text.trim_start_matches(|c: char| c == ' ' || is_sign(c));
    let start = text.len() - words.len();
    let by_words = word_ends(words).into_iter().rev().find_map(|end| {
        let status = meaning(&words[..end], configured)?;
        Some((status, start + end))
    });
    by_words.or_else(|| leading_sign(text, configured))
}

/// As [`leading`], unless what follows may take it back, as in "완료 예정", "Done?" or "To Do
/// (blocked)". A remark such as a date may follow.
pub fn unqualified(text: &str, configured: &Configured) -> Option<(Status, usize)> {
    let (status, length) = leading(text, configured)?;
    let rest = text[length..].trim_start_matches([' ', '*', '_', '`']);
    let is_sign_alone = !text[..length].contains(char::is_alphabetic);
    let goes_on = rest.starts_with(char::is_alphabetic) && !is_sign_alone;
    let remark = rest.split('|').next().unwrap_or(rest);
    let is_in_doubt = remark.contains(['?', '%']) && status.is_closed()
        || leading_status(remark).is_some_and(|other| other != status);
    (!goes_on && !is_in_doubt).then_some((status, length))
}

/// Whether a cell or a label says nothing but that its task is blocked or on hold.
pub fn says_blocked(text: &str) -> bool {
    sole_status(text) == Some(Waiting)
}

/// Returns the status that the sign at the start of `text` means, and the sign's length in bytes.
pub fn leading_sign(text: &str, configured: &Configured) -> Option<(Status, usize)> {
    let sign = text.chars().next().filter(|&sign| is_sign(sign))?;
    let is_it = |name: &str| name.trim_end_matches('\u{fe0f}').chars().eq([sign]);
    let stated = configured.iter().find(|(name, _)| is_it(name));
    let usual = SIGNS.iter().find(|(_, signs)| signs.contains(sign));
    let status = stated
        .map(|(_, status)| *status)
        .or(usual.map(|row| row.0))?;
    let rest = text[sign.len_utf8()..].trim_start_matches('\u{fe0f}');
    Some((status, text.len() - rest.len()))
}

/// Returns the status that `text` names, if it says nothing else.
pub fn sole(text: &str, configured: &Configured) -> Option<Status> {
    let (status, length) = leading(text, configured)?;
    (length == text.len()).then_some(status)
}

pub fn is_sign(character: char) -> bool {
    !character.is_ascii() && !character.is_alphanumeric() && !character.is_whitespace()
}

fn meaning(words: &str, configured: &Configured) -> Option<Status> {
    let stated = configured
        .iter()
        .find(|(name, _)| plain(name) == plain(words));
    stated.map(|(_, status)| *status).or(sole_status(words))
}

/// Where each of the first few words ends. Punctuation ends the search.
fn word_ends(text: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut is_in_word = false;
    for (at, character) in text.char_indices().chain([(text.len(), '.')]) {
        if is_in_word && !character.is_alphanumeric() {
            ends.push(at);
        }
        is_in_word = character.is_alphanumeric();
        let may_go_on = is_in_word || at > 0 && " -_'’/".contains(character);
        if !may_go_on || ends.len() == MOST_WORDS {
            break;
        }
    }
    ends
}

/// The way in which a status is written. A new status is written in the way of the old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Style {
    has_sign: bool,
    letters: Letters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Letters {
    None,
    Korean,
    Upper,
    Lower,
    Mixed,
}

impl Style {
    pub fn of(written: &str) -> Self {
        let has_sign = written.starts_with(is_sign);
        let has_upper = written.contains(char::is_uppercase);
        let has_lower = written.contains(char::is_lowercase);
        let is_korean = |c| matches!(c, '가'..='힣' | '\u{1100}'..='\u{11ff}');
        let letters = match (has_upper, has_lower) {
            _ if written.contains(is_korean) => Letters::Korean,
            (true, false) => Letters::Upper,
            (false, true) => Letters::Lower,
            _ if has_sign && !written.contains(char::is_alphabetic) => Letters::None,
            _ => Letters::Mixed,
        };
        Self { has_sign, letters }
    }

    /// Spells `status` in this style, if it is one that is ever written as a word.
    pub fn spell(self, status: Status) -> Option<String> {
        let &(_, sign, english, korean) = SPELLINGS.iter().find(|row| row.0 == status)?;
        let words = match self.letters {
            Letters::None => return Some(sign.into()),
            Letters::Korean => korean.to_owned(),
            Letters::Upper => english.to_uppercase().replace("TO DO", "TODO"),
            Letters::Lower => english.to_lowercase().replace("to do", "todo"),
            Letters::Mixed => english.to_owned(),
        };
        Some(if self.has_sign {
            format!("{sign} {words}")
        } else {
            words
        })
    }
}
