//! Reads the messages of meeting notes, or of a chat that was copied as text.

use std::sync::LazyLock;

use regex::Regex;

use super::turn::Message;
use crate::model::text::has_private_tag;

static PERSON: LazyLock<Regex> = LazyLock::new(|| speaker("user|human|me|you|사용자|나"));
static AGENT: LazyLock<Regex> = LazyLock::new(|| {
    speaker("assistant|agent|ai|bot|claude|chatgpt|codex|gemini|copilot|어시스턴트|클로드")
});
static ANYONE: LazyLock<Regex> = LazyLock::new(|| speaker(r"[^\s:]+( [^\s:]+)?"));

/// Matches a line that begins with one of the names, as in `**User:** Yes` or `## Claude`.
fn speaker(names: &str) -> Regex {
    let label = format!(r"^[#>*\s]*(\[[^\]]*\]\s*)?({names})( said)?\**\s*:");
    Regex::new(&format!(r"(?i){label}|^#+\s*({names})\s*$")).expect("the pattern is valid")
}

/// Each paragraph is a message. It is a person's, unless an agent was last named as the speaker.
pub(super) fn messages(text: &str) -> Vec<Message> {
    // An agent writes lines such as "Note: …", which must not pass for a person's name. So other
    // names count only where no line names the person.
    let names_person = text.lines().any(|line| PERSON.is_match(line));
    let person = if names_person { &PERSON } else { &ANYONE };
    let mut messages = Vec::<Message>::new();
    let mut is_from_person = true;
    let mut begins_message = true;
    for line in public_lines(text) {
        let is_agent = AGENT.is_match(line);
        if is_agent || person.is_match(line) {
            begins_message |= is_agent || !is_from_person || names_person;
            is_from_person = !is_agent;
        }
        if line.trim().is_empty() {
            // A speaker's turn stays whole, so that a `#private` in it covers all of it.
            begins_message |= is_from_person && !names_person;
        } else if let Some(last) = messages.last_mut().filter(|_| !begins_message) {
            last.text.extend(["\n", line]);
        } else {
            begins_message = false;
            messages.push(Message {
                is_from_person,
                text: line.into(),
            });
        }
    }
    messages
}

/// Leaves out each section whose heading has `#private`.
fn public_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut private_level = None;
    text.lines().filter(move |line| {
        let level = line.len() - line.trim_start_matches('#').len();
        let is_heading = level > 0 && line[level..].starts_with(' ');
        if is_heading && private_level.is_none_or(|private| level <= private) {
            private_level = has_private_tag(line).then_some(level);
        }
        private_level.is_none()
    })
}
