//! Small operations on people's text.

use std::borrow::Cow;

use serde::Serialize;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::Time;

pub const NO_BREAK_SPACE: char = '\u{a0}';

/// Composes characters, so that Hangul saved by macOS compares equal to Hangul typed anywhere else.
/// A no-break space, which text pasted from the web is full of, becomes a plain one.
pub fn composed(text: &str) -> Cow<'_, str> {
    // Whole syllables are composed already, and looking each one up is slow.
    let is_plain = || {
        text.chars()
            .all(|c| c.is_ascii() || ('가'..='힣').contains(&c))
    };
    if text.is_ascii() || is_plain() || is_nfc(text) && !text.contains(NO_BREAK_SPACE) {
        return Cow::Borrowed(text);
    }
    let ordinary_space = |c| if c == NO_BREAK_SPACE { ' ' } else { c };
    Cow::Owned(text.nfc().map(ordinary_space).collect())
}

/// The text as one line of at most `most` characters, without control characters, ending in `…` if
/// it was cut.
pub fn excerpt(text: &str, most: usize) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    // No character takes more than four bytes, so this is enough to tell that there are too many.
    let room = most.saturating_add(2).saturating_mul(4);
    let mut line = String::with_capacity(text.len().min(room));
    for word in words {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(&word[..word.floor_char_boundary(room)]);
        if line.len() >= room {
            break;
        }
    }
    if line.len() > most
        && let Some((end, _)) = line.char_indices().nth(most)
    {
        line.truncate(end);
        line.pop();
        line.push('…');
    }
    line
}

/// As [`excerpt`], but it keeps the line breaks, and drops only the empty lines.
pub fn excerpt_of_lines(text: &str, most: usize) -> String {
    let mut room = most;
    let mut lines = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let line = excerpt(line, room.max(1));
        room = room.saturating_sub(line.chars().count() + 1);
        lines.push(line);
        if room == 0 {
            break;
        }
    }
    lines.join("\n")
}

/// Whether a character changes the direction of text, which could make words read as other words.
pub fn is_direction_mark(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The last line that is not blank, where a program usually says how it ended.
pub fn last_line(text: &str) -> Option<&str> {
    text.lines().rfind(|line| !line.trim().is_empty())
}

/// Whether the text has this word or phrase, in any letter case. Only ASCII letters and digits can
/// make it part of a longer word, since Korean joins its particles to the word before.
pub fn mentions(text: &str, word: &str) -> bool {
    let text = text.to_lowercase();
    let word = word.to_lowercase();
    let is_word_character = |c: char| c.is_ascii_alphanumeric();
    let are_joined = |left: &str, right: &str| {
        left.ends_with(is_word_character) && right.starts_with(is_word_character)
    };
    text.match_indices(&word).any(|(at, _)| {
        !are_joined(&text[..at], &word) && !are_joined(&word, &text[at + word.len()..])
    })
}

/// Whether a text that is not Markdown, such as a commit message, has the tag `#private` anywhere.
pub fn has_private_tag(text: &str) -> bool {
    text.to_ascii_lowercase().contains("#private")
}

/// Quotes the text as one word for a POSIX shell.
pub fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Formats a count with its noun, as in "1 task" or "2 tasks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A span of time in its two largest units.
pub fn span(from: Time, to: Time) -> String {
    match (to - from).num_seconds().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {}m", seconds / 3_600, seconds % 3_600 / 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds % 86_400 / 3_600),
    }
}

/// The word that JSON uses for a plain enum's variant.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| value.as_str().map(str::to_owned))
        .unwrap_or_default()
}

/// A control character as its Unicode picture, such as ␛, so that a reviewer sees that it is there.
pub fn visible(character: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match character {
        '\n' | '\t' => character,
        '\0'..' ' => char::from_u32(CONTROL_PICTURES + u32::from(character)).unwrap_or(character),
        _ if character.is_control() || is_direction_mark(character) => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

/// Removes from a worker's output the control codes with which it could drive the terminal.
pub fn harmless(text: &str) -> String {
    console::strip_ansi_codes(text)
        .chars()
        .filter(|c| !c.is_control() || matches!(c, '\n' | '\t' | '\r'))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_whole_and_with_its_particles() {
        assert!(mentions("Deploy the shop", "deploy"));
        assert!(mentions("서버에 배포를 한다", "배포"));
        assert!(mentions("UI를 고친다", "ui"));
        assert!(!mentions("Fix the build", "ui"));
    }

    #[test]
    fn an_excerpt_is_one_line_cut_between_characters() {
        assert_eq!(excerpt("  배포\n\t서버 \u{1b}점검", 20), "배포 서버 점검");
        assert_eq!(excerpt("배포 서버 점검", 5), "배포 서…");
        assert_eq!(excerpt("배포 서버", 5), "배포 서버");
    }
}
