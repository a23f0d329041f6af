//! Recognises the keys and values that attributes are written with.

use crate::{
    markdown::{
        syntax::{ids, inline::is_one_of},
        tasks::inheritance::MAX_INHERITED,
    },
    model::Premise,
};

pub const MAX_VALUE_BYTES: usize = 200;

/// The word before the colon of an attribute.
#[derive(Clone, Copy)]
pub enum Key {
    After,
    Blocks,
    Owner,
    Supersedes,
    Closes,
    Node,
    Project,
    Target,
    Flow,
    Premise,
    NotBefore,
    Until,
    /// A field that Dataview writes as `[start:: 2026-05-12]`, with Obsidian's sign for the same
    /// field.
    Dataview(char),
}

const KEYS: &[(&str, Key)] = &[
    ("after", Key::After),
    ("blocked-by", Key::After),
    ("depends-on", Key::After),
    ("blocks", Key::Blocks),
    ("assignee", Key::Owner),
    ("owner", Key::Owner),
    ("supersedes", Key::Supersedes),
    ("closes", Key::Closes),
    ("node", Key::Node),
    ("project", Key::Project),
    ("target", Key::Target),
    ("flow", Key::Flow),
    ("premise", Key::Premise),
    ("not-before", Key::NotBefore),
    ("until", Key::Until),
    ("id", Key::Dataview('🆔')),
    ("dependson", Key::Dataview('⛔')),
    ("start", Key::Dataview('🛫')),
    ("scheduled", Key::Dataview('⏳')),
];
/// In a programmer's list, `node:fs` names a module of Node.js and `node:lts` an image, not a node.
const NODE_MODULES: &[&str] = &[
    "assert",
    "buffer",
    "child_process",
    "crypto",
    "events",
    "fs",
    "fs/promises",
    "http",
    "https",
    "net",
    "os",
    "path",
    "process",
    "sqlite",
    "stream",
    "test",
    "url",
    "util",
    "alpine",
    "latest",
    "lts",
    "slim",
];

/// Returns the key with which `text` ends, if that starts a word of its own.
pub fn key_at_end(text: &str) -> Option<(&'static str, Key)> {
    let text = text.trim_end_matches('*');
    let lead = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '-');
    if lead.ends_with(|c: char| c.is_ascii() && !" \t([*_,;".contains(c)) {
        return None;
    }
    let word = &text[lead.len()..];
    KEYS.iter()
        .copied()
        .find(|(name, _)| name.eq_ignore_ascii_case(word))
}

/// Returns the first of `p0` to `p3` that is a word of its own.
pub fn bare_priority(line: &str) -> Option<u8> {
    let bytes = line.as_bytes();
    memchr::memchr2_iter(b'p', b'P', bytes).find_map(|at| {
        let digit = bytes
            .get(at + 1)
            .filter(|digit| (b'0'..=b'3').contains(digit))?;
        let starts_word = at == 0 || b" [(*#!:".contains(&bytes[at - 1]);
        let ends_word = bytes
            .get(at + 2)
            .is_none_or(|next| b" ])*:,".contains(next));
        (starts_word && ends_word).then(|| digit - b'0')
    })
}

/// Reads `probe`, which must hold, or `!probe`, which must not.
pub fn premise(text: &str) -> Option<Premise> {
    let probe = text.trim_start_matches('!');
    is_name(probe).then(|| Premise {
        probe: probe.to_owned(),
        expected: probe == text,
    })
}

pub fn is_about_node_js(value: &str) -> bool {
    is_one_of(value, NODE_MODULES) || value.starts_with(|c: char| c.is_ascii_digit())
}

/// Stores `value` if it is a name, unless an earlier name is stored.
pub fn set_name_once(slot: &mut Option<String>, value: &str) {
    if slot.is_none() && is_name(value) {
        *slot = Some(value.to_owned());
    }
}

/// The word with which `text` starts, without the punctuation of the sentence around it.
pub fn value_of(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(4 * MAX_VALUE_BYTES)];
    let end = text
        .find(|c: char| c.is_whitespace() || "()[]`*;\"".contains(c))
        .unwrap_or(text.len());
    text[..end].trim_end_matches(['.', ',', ':', '_', '~'])
}

pub fn is_name(value: &str) -> bool {
    value.len() <= MAX_VALUE_BYTES
        && value.contains(char::is_alphanumeric)
        && !value.contains(char::is_whitespace)
}

/// Reads the ids after a colon, as in `after:a,b`. After a space only an unmistakable id counts,
/// because "after: lunch" is prose.
pub fn id_list(mut text: &str) -> Vec<String> {
    let mut found = Vec::new();
    loop {
        let spaced = text.trim_start_matches([' ', '*']);
        let value = value_of(spaced);
        let is_id = ids::split(value).is_some_and(|(id, _)| ids::is_unmistakable(id));
        if value.is_empty() || spaced.len() < text.len() && !is_id {
            return found;
        }
        let names = value
            .split(',')
            .map(without_particle)
            .filter(|id| is_name(id));
        found.extend(names.map(String::from));
        match spaced[value.len()..].strip_prefix(',') {
            Some(rest) if found.len() <= MAX_INHERITED => text = rest,
            _ => return found,
        }
    }
}

/// Removes a Korean particle that is attached to an id, as in `T-4를`.
fn without_particle(entry: &str) -> &str {
    match ids::split(entry) {
        Some((id, rest)) if !rest.starts_with(|c: char| c.is_ascii()) => id,
        _ => entry,
    }
}
