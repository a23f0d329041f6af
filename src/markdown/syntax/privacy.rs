//! Finds `#private`, which keeps a task, a section or a file from every judge and worker.

use super::{
    inline::{field, has_word, is_one_of, starts_tag, without_code},
    line::{Line, LineKind},
};

/// Whether `lines`, which start a file or a section, make all of it private: by `private: true` or
/// a tag in front matter, or by a first line of nothing but tags.
pub fn covers(lines: &[Line]) -> bool {
    let front_matter_length = lines
        .iter()
        .take_while(|line| line.kind == LineKind::FrontMatter)
        .count();
    let (front_matter, body) = lines.split_at(front_matter_length);
    let is_private_property = |line: &Line| match field(line.content) {
        Some((name, value)) if is_one_of(name, &["private"]) => is_one_of(value, &["true", "yes"]),
        Some((name, value)) => is_one_of(name, &["tags", "tag"]) && has_word(value, "private"),
        None => line.content.trim_matches(['"', '\'', '#', ' ']) == "private",
    };
    let first = body
        .iter()
        .find(|line| !matches!(line.kind, LineKind::Blank | LineKind::Rule))
        .filter(|line| line.kind == LineKind::Text);
    let is_tags = |line: &Line| {
        line.content
            .split_whitespace()
            .all(|word| word.starts_with('#'))
    };
    front_matter.iter().any(is_private_property)
        || first.is_some_and(|line| is_tags(line) && is_on(line.content))
}

/// Whether the line has `#private` outside code.
pub fn is_on(line: &str) -> bool {
    let line = without_code(line);
    line.match_indices('#')
        .any(|(at, _)| is_tag(&line[..at], &line[at + 1..]))
}

/// Whether the `#` between `before` and `after` starts the tag `#private`.
pub fn is_tag(before: &str, after: &str) -> bool {
    starts_tag(before, after, "private")
}
