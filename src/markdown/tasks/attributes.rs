//! Reads a task's attributes, such as `after:T-1` and `p1`, in our own syntax and in that of other
//! tools.

use chrono::NaiveDate;

use super::{headings, inheritance::MAX_INHERITED};
use crate::{
    markdown::syntax::{
        dates, ids,
        inline::{field, has_word, is_one_of},
        privacy,
    },
    model::{Attributes, Premise, text::excerpt},
};

const MAX_KEYWORDS: usize = 1000;
const MAX_VALUE_BYTES: usize = 200;

/// The word before the colon of an attribute.
#[derive(Clone, Copy)]
enum Key {
    After,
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
const DEPENDENCY_FIELDS: &[&str] = &[
    "blocked by",
    "blocked-by",
    "depends on",
    "depends",
    "dependencies",
    "선행",
    "선행 작업",
];
/// Values which say that a field is empty.
const EMPTY_VALUES: &[&str] = &[
    "",
    "-",
    "—",
    "none",
    "n/a",
    "no",
    "false",
    "nothing",
    "tbd",
    "unassigned",
    "없음",
    "미정",
];
const PRIORITY_SIGNS: [(char, u8); 5] = [('🔺', 0), ('⏫', 1), ('🔼', 2), ('🔽', 3), ('⏬', 3)];

/// Collects the attributes of one task, line by line. The lines must have their code spans masked.
pub struct AttributeReader<'a> {
    hold_words: &'a [String],
    /// The day on which the task was opened, which gives a year to `until:5/12`.
    opened: Option<NaiveDate>,
    keywords: usize,
    pub attributes: Attributes,
    /// An id that is given as a field.
    pub id: Option<String>,
    /// Ids that prose calls prerequisites. They count only if they name tasks in the same file.
    pub prerequisites: Vec<String>,
}

impl<'a> AttributeReader<'a> {
    pub fn new(hold_words: &'a [String], opened: Option<NaiveDate>) -> Self {
        Self {
            hold_words,
            opened,
            keywords: 0,
            attributes: Attributes::default(),
            id: None,
            prerequisites: Vec::new(),
        }
    }

    /// Reads a task's first line. Only there is a bare `p1` a priority.
    pub fn read_title(&mut self, line: &str) {
        self.read_line(line);
        self.attributes.priority = self.attributes.priority.or(bare_priority(line));
    }

    /// Reads a line below the title. `written` is the same line with its code spans, because fields
    /// often give ids as code.
    pub fn read_note(&mut self, line: &str, written: &str) {
        self.read_line(line);
        if !line.starts_with('`')
            && let Some((name, value)) = field(written)
        {
            self.read_field(name, value.trim_matches('`'), written);
        }
    }

    /// Reads the attributes that count on any line, including a heading.
    pub fn read_line(&mut self, line: &str) {
        if self.attributes.hold.is_none() {
            self.attributes.hold = self
                .hold_words
                .iter()
                .find(|word| has_word(line, word))
                .cloned();
        }
        for at in memchr::memchr3_iter(b':', b'@', b'#', line.as_bytes()) {
            let before = &line[..at];
            let after = &line[at + 1..];
            match line.as_bytes()[at] {
                b':' => self.read_keyword(before, after),
                b'@' if before.ends_with('(') => self.read_owner(after),
                b'#' => self.attributes.private |= privacy::is_tag(before, after),
                _ => {}
            }
        }
        // Each of Obsidian's signs starts with one of these bytes.
        for at in memchr::memchr2_iter(0xe2, 0xf0, line.as_bytes()) {
            let mut characters = line[at..].chars();
            if let Some(sign) = characters.next() {
                let after = characters.as_str().trim_start_matches(['\u{fe0f}', ' ']);
                self.read_sign(sign, after);
            }
        }
    }

    /// Reads a `line` such as `**Blocked by**: T-1`, which has been split into `name` and `value`.
    fn read_field(&mut self, name: &str, value: &str, line: &str) {
        if is_one_of(value, EMPTY_VALUES) {
            return;
        }
        if is_one_of(name, &["id"]) {
            set_name_once(&mut self.id, value);
        } else if is_one_of(name, DEPENDENCY_FIELDS) {
            self.read_dependencies(name, value);
        } else if is_one_of(name, &["blocked"]) {
            self.attributes.hold = Some(name.to_owned());
        } else if is_one_of(name, &["owner", "assignee", "담당", "담당자"]) {
            self.attributes.owner = Some(excerpt(value.trim_start_matches('@'), 40));
        } else if is_one_of(name, &["priority", "우선순위"]) {
            self.attributes.priority = self
                .attributes
                .priority
                .or_else(|| headings::priority(line));
        }
    }

    /// "Blocked by" always makes the task wait. "Dependencies" may also list libraries, so its
    /// entries count only if they turn out to name tasks.
    fn read_dependencies(&mut self, name: &str, value: &str) {
        let is_blocker = name.starts_with(['b', 'B']);
        let entries = value.split('(').next().unwrap_or(value).split(',');
        for entry in entries.map(|entry| entry.trim_matches([' ', '`', '.', '*'])) {
            let id = ids::split(entry).map_or(entry, |(id, _)| id);
            if is_blocker && is_name(id) {
                self.attributes.after.push(id.to_owned());
            } else if is_blocker {
                self.attributes.hold = Some(excerpt(&format!("{name}: {value}"), 60));
            } else if is_name(id) {
                self.prerequisites.push(id.to_owned());
            }
        }
    }

    /// Reads the name in `(@mira)`, given the text after the `@`.
    fn read_owner(&mut self, after: &str) {
        let name = value_of(after);
        // `(@types/node)` is a package, and `(@2026-05-12)` a reminder.
        if after[name.len()..].starts_with(')')
            && name.starts_with(char::is_alphabetic)
            && !name.contains('/')
        {
            self.attributes.owner.get_or_insert_with(|| name.to_owned());
        }
    }

    /// Reads an attribute such as `after:T-1`, given the text on each side of a colon.
    fn read_keyword(&mut self, before: &str, after: &str) {
        let Some((name, key)) = key_at_end(before) else {
            return;
        };
        self.keywords += 1;
        if self.keywords > MAX_KEYWORDS {
            self.attributes.unreadable = Some(format!(
                "it has more than {MAX_KEYWORDS} optional words; split it"
            ));
            return;
        }
        if let Some(after) = after.strip_prefix(": ") {
            if let Key::Dataview(sign) = key {
                self.read_sign(sign, after);
            }
            return;
        }
        let value = value_of(after);
        let attributes = &mut self.attributes;
        let is_commented_out = before.rfind("<!--") > before.rfind("-->");
        match key {
            Key::Supersedes | Key::Closes if is_commented_out => {}
            Key::After => attributes.after.extend(id_list(after)),
            Key::Supersedes => attributes.supersedes.extend(id_list(after)),
            Key::Closes => attributes.closes.extend(id_list(after)),
            Key::Node if is_about_node_js(value) => {}
            Key::Node => {
                let tags = value.split(',').filter(|tag| is_name(tag));
                attributes.nodes.extend(tags.map(String::from));
            }
            Key::Project => set_name_once(&mut attributes.project, value),
            Key::Target => set_name_once(&mut attributes.target, value),
            Key::Flow => set_name_once(&mut attributes.flow, value),
            Key::Premise => attributes
                .premises
                .extend(value.split(',').filter_map(premise)),
            Key::NotBefore => {
                let date = self.read_date(name, after);
                self.attributes.not_before = self.attributes.not_before.max(date);
            }
            Key::Until if !value.is_empty() || dates::leading(after).is_some() => {
                let date = self.read_date(name, after);
                self.attributes.until = self.attributes.until.max(date);
            }
            Key::Until | Key::Dataview(_) => {}
        }
    }

    /// Reads the date after `key`, and marks the task as unreadable if it is not clear.
    fn read_date(&mut self, key: &str, after: &str) -> Option<NaiveDate> {
        let date = dates::leading(after).and_then(|mention| mention.date_from(self.opened));
        if date.is_none() {
            let value = value_of(after.trim_start());
            self.attributes.unreadable = Some(format!(
                "`{key}:{value}` is not a clear date; write it as {key}:YYYY-MM-DD"
            ));
        }
        date
    }

    /// Reads a field of Obsidian Tasks, given its sign and the text after it.
    fn read_sign(&mut self, sign: char, after: &str) {
        let is_slug = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
        match sign {
            '🆔' => {
                let length = after
                    .bytes()
                    .take(MAX_VALUE_BYTES)
                    .take_while(is_slug)
                    .count();
                set_name_once(&mut self.id, &after[..length]);
            }
            '⛔' => {
                // As decoration, the sign is followed by a sentence; as a field, by other fields or
                // nothing.
                let length = after
                    .find(|c: char| !c.is_ascii() || "#^[]()".contains(c))
                    .unwrap_or(after.len());
                let ids = || after[..length].split(',').map(str::trim);
                if ids().all(|id| is_name(id) && id.as_bytes().iter().all(is_slug)) {
                    self.attributes.after.extend(ids().map(String::from));
                } else {
                    self.attributes.hold = Some(sign.to_string());
                }
            }
            '🛫' | '⏳' => {
                let date = dates::leading(after).and_then(|mention| mention.date());
                self.attributes.not_before = self.attributes.not_before.max(date);
            }
            _ => {
                let priority = PRIORITY_SIGNS
                    .iter()
                    .find(|(known, _)| *known == sign)
                    .map(|(_, priority)| *priority);
                self.attributes.priority = self.attributes.priority.or(priority);
            }
        }
    }
}

/// Returns the key with which `text` ends, if that starts a word of its own.
fn key_at_end(text: &str) -> Option<(&'static str, Key)> {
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
fn bare_priority(line: &str) -> Option<u8> {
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
fn premise(text: &str) -> Option<Premise> {
    let probe = text.trim_start_matches('!');
    is_name(probe).then(|| Premise {
        probe: probe.to_owned(),
        expected: probe == text,
    })
}

fn is_about_node_js(value: &str) -> bool {
    is_one_of(value, NODE_MODULES) || value.starts_with(|c: char| c.is_ascii_digit())
}

/// Stores `value` if it is a name, unless an earlier name is stored.
fn set_name_once(slot: &mut Option<String>, value: &str) {
    if slot.is_none() && is_name(value) {
        *slot = Some(value.to_owned());
    }
}

/// The word with which `text` starts, without the punctuation of the sentence around it.
fn value_of(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(4 * MAX_VALUE_BYTES)];
    let end = text
        .find(|c: char| c.is_whitespace() || "()[]`*;\"".contains(c))
        .unwrap_or(text.len());
    text[..end].trim_end_matches(['.', ',', ':', '_', '~'])
}

fn is_name(value: &str) -> bool {
    value.len() <= MAX_VALUE_BYTES
        && value.contains(char::is_alphanumeric)
        && !value.contains(char::is_whitespace)
}

/// Reads the ids after a colon, as in `after:a,b`. After a space only an unmistakable id counts,
/// because "after: lunch" is prose.
fn id_list(mut text: &str) -> Vec<String> {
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
