//! The optional words of a task, in our own syntax and in that of the other dialects.

use chrono::NaiveDate;

use super::{inheritance::MAX_INHERITED, not_work::headings};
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
const KEYS: &[&str] = &[
    "after",
    "supersedes",
    "closes",
    "node",
    "project",
    "target",
    "flow",
    "premise",
    "not-before",
    "until",
    "id",
    "dependson",
    "start",
    "scheduled",
];
/// In a programmer's list, `node:fs` is a module of Node.js.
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
const NOBODY: &[&str] = &[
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

/// Gathers the words of one task, line by line. Lines come without their code spans.
pub struct Reader<'a> {
    hold_words: &'a [String],
    /// Gives a year to `until:5/12`.
    opened: Option<NaiveDate>,
    keywords: usize,
    pub attributes: Attributes,
    /// An id that is given as a field.
    pub id: Option<String>,
    /// Ids that prose calls prerequisites. They count only if they name tasks in the same file.
    pub prerequisites: Vec<String>,
}

impl<'a> Reader<'a> {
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

    /// Reads a task's first line, where alone a bare `p1` is a priority.
    pub fn title(&mut self, line: &str) {
        self.line(line);
        let bytes = line.as_bytes();
        let priority = memchr::memchr2_iter(b'p', b'P', bytes).find_map(|at| {
            let digit = bytes
                .get(at + 1)
                .filter(|digit| (b'0'..=b'3').contains(digit))?;
            let stands_apart = (at == 0 || b" [(*#!:".contains(&bytes[at - 1]))
                && bytes
                    .get(at + 2)
                    .is_none_or(|next| b" ])*:,".contains(next));
            stands_apart.then(|| digit - b'0')
        });
        self.attributes.priority = self.attributes.priority.or(priority);
    }

    /// Reads a line below the title. `written` is that line with its code spans, in which fields often give ids.
    pub fn note(&mut self, line: &str, written: &str) {
        self.line(line);
        let Some((name, value)) = field(written).filter(|_| !line.starts_with('`')) else {
            return;
        };
        let value = value.trim_matches('`');
        if is_one_of(value, NOBODY) {
            return;
        }
        if is_one_of(name, &["id"]) {
            self.id = self
                .id
                .take()
                .or_else(|| is_name(value).then(|| value.to_owned()));
        } else if is_one_of(name, DEPENDENCY_FIELDS) {
            self.dependencies(name, value);
        } else if is_one_of(name, &["blocked"]) {
            self.attributes.hold = Some(name.to_owned());
        } else if is_one_of(name, &["owner", "assignee", "담당", "담당자"]) {
            self.attributes.owner = Some(excerpt(value.trim_start_matches('@'), 40));
        } else if is_one_of(name, &["priority", "우선순위"]) {
            self.attributes.priority = self
                .attributes
                .priority
                .or_else(|| headings::priority(written));
        }
    }

    /// "Blocked by" always restrains. "Dependencies" may as well list libraries, so it counts where it names tasks.
    fn dependencies(&mut self, name: &str, value: &str) {
        let is_blocker = name.starts_with(['b', 'B']);
        let entries = value.split('(').next().unwrap_or(value).split(',');
        for entry in entries.map(|entry| entry.trim_matches([' ', '`', '.', '*'])) {
            match ids::split(entry).map_or(entry, |(id, _)| id) {
                id if is_name(id) && is_blocker => self.attributes.after.push(id.to_owned()),
                id if is_name(id) => self.prerequisites.push(id.to_owned()),
                _ if is_blocker => {
                    self.attributes.hold = Some(excerpt(&format!("{name}: {value}"), 60))
                }
                _ => {}
            }
        }
    }

    /// Reads the words that count on any line, and in a heading.
    pub fn line(&mut self, line: &str) {
        if self.attributes.hold.is_none() {
            self.attributes.hold = self
                .hold_words
                .iter()
                .find(|word| has_word(line, word))
                .cloned();
        }
        for at in memchr::memchr3_iter(b':', b'@', b'#', line.as_bytes()) {
            let (before, after) = (&line[..at], &line[at + 1..]);
            match line.as_bytes()[at] {
                b':' => self.keyword(before, after),
                b'@' if before.ends_with('(') => self.owner(after),
                b'#' => self.attributes.private |= privacy::is_tag(before, after),
                _ => {}
            }
        }
        // Each of Obsidian's signs starts with one of these bytes.
        for at in memchr::memchr2_iter(0xe2, 0xf0, line.as_bytes()) {
            let mut characters = line[at..].chars();
            if let Some(sign) = characters.next() {
                self.sign(
                    sign,
                    characters.as_str().trim_start_matches(['\u{fe0f}', ' ']),
                );
            }
        }
    }

    fn owner(&mut self, after: &str) {
        let name = value_of(after);
        // `(@types/node)` is a package, and `(@2026-05-12)` a reminder.
        if after[name.len()..].starts_with(')')
            && name.starts_with(char::is_alphabetic)
            && !name.contains('/')
        {
            self.attributes.owner.get_or_insert_with(|| name.to_owned());
        }
    }

    fn keyword(&mut self, before: &str, after: &str) {
        let before = before.trim_end_matches('*');
        let lead = before.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '-');
        let Some(&key) = KEYS
            .iter()
            .find(|key| key.eq_ignore_ascii_case(&before[lead.len()..]))
        else {
            return;
        };
        if lead.ends_with(|c: char| c.is_ascii() && !" \t([*_,;".contains(c)) {
            return;
        }
        self.keywords += 1;
        if self.keywords > MAX_KEYWORDS {
            self.attributes.unreadable = Some(format!(
                "it has more than {MAX_KEYWORDS} optional words; split it"
            ));
            return;
        }
        // Dataview writes `[start:: 2026-05-12]`.
        if let Some(after) = after.strip_prefix(": ") {
            let signs = [
                ("id", '🆔'),
                ("dependson", '⛔'),
                ("start", '🛫'),
                ("scheduled", '⏳'),
            ];
            return signs
                .iter()
                .filter(|(name, _)| *name == key)
                .for_each(|(_, sign)| self.sign(*sign, after));
        }
        let value = value_of(after);
        let name = || Some(value.to_owned()).filter(|value| is_name(value));
        let attributes = &mut self.attributes;
        let is_commented_out = before.rfind("<!--") > before.rfind("-->");
        match key {
            "supersedes" | "closes" if is_commented_out => {}
            "after" => attributes.after.extend(id_list(after)),
            "supersedes" => attributes.supersedes.extend(id_list(after)),
            "closes" => attributes.closes.extend(id_list(after)),
            "node"
                if is_one_of(value, NODE_MODULES)
                    || value.starts_with(|c: char| c.is_ascii_digit()) => {}
            "node" => attributes.nodes.extend(
                value
                    .split(',')
                    .filter(|tag| is_name(tag))
                    .map(String::from),
            ),
            "project" => attributes.project = attributes.project.take().or_else(name),
            "target" => attributes.target = attributes.target.take().or_else(name),
            "flow" => attributes.flow = attributes.flow.take().or_else(name),
            "premise" => attributes
                .premises
                .extend(value.split(',').filter_map(|premise| {
                    let probe = premise.trim_start_matches('!');
                    is_name(probe).then(|| Premise {
                        probe: probe.to_owned(),
                        expected: probe == premise,
                    })
                })),
            "not-before" => {
                self.attributes.not_before = self.date(key, after).max(self.attributes.not_before)
            }
            "until" if !value.is_empty() || dates::leading(after).is_some() => {
                self.attributes.until = self.date(key, after).max(self.attributes.until);
            }
            _ => {}
        }
    }

    fn date(&mut self, key: &str, after: &str) -> Option<NaiveDate> {
        let date = dates::leading(after).and_then(|mention| mention.date_from(self.opened));
        if date.is_none() {
            let value = value_of(after.trim_start());
            self.attributes.unreadable = Some(format!(
                "`{key}:{value}` is not a clear date; write it as {key}:YYYY-MM-DD"
            ));
        }
        date
    }

    fn sign(&mut self, sign: char, after: &str) {
        let is_slug = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
        match sign {
            '🆔' => {
                self.id = self.id.take().or_else(|| {
                    let id = &after[..after
                        .bytes()
                        .take(MAX_VALUE_BYTES)
                        .take_while(is_slug)
                        .count()];
                    is_name(id).then(|| id.to_owned())
                })
            }
            '⛔' => {
                // As decoration, the sign is followed by a sentence; as a field, by other fields or nothing.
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
                self.attributes.not_before = self
                    .attributes
                    .not_before
                    .max(dates::leading(after).and_then(|m| m.date()))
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

/// The ids after a colon: `a,b`. After a space, only what can be nothing but an id counts, since "after: lunch" is prose.
fn id_list(mut text: &str) -> Vec<String> {
    let mut found = Vec::new();
    loop {
        let spaced = text.trim_start_matches([' ', '*']);
        let value = value_of(spaced);
        let is_id = ids::split(value).is_some_and(|(id, _)| ids::is_unmistakable(id));
        if value.is_empty() || spaced.len() < text.len() && !is_id {
            return found;
        }
        // A Korean particle may be attached to the id.
        let bare = |entry| {
            ids::split(entry)
                .filter(|(_, rest)| !rest.starts_with(|c: char| c.is_ascii()))
                .map_or(entry, |s| s.0)
        };
        found.extend(
            value
                .split(',')
                .map(bare)
                .filter(|id| is_name(id))
                .map(String::from),
        );
        match spaced[value.len()..].strip_prefix(',') {
            Some(rest) if found.len() <= MAX_INHERITED => text = rest,
            _ => return found,
        }
    }
}
