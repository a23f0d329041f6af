//! Reads a task's attributes, such as `after:T-1` and `p1`, in our own syntax and in that of other
//! tools.

mod values;

use chrono::NaiveDate;

use self::values::{
    Key, MAX_VALUE_BYTES, bare_priority, id_list, is_about_node_js, is_name, key_at_end, premise,
    set_name_once, value_of,
};
use super::{
    headings,
    prerequisites::{self, Direction, Mention},
};
use crate::{
    markdown::{
        Syntax,
        syntax::{
            dates, ids,
            inline::{field, has_word, is_one_of, starts_tag},
            privacy,
        },
    },
    model::{Attributes, text::excerpt},
};

const MAX_KEYWORDS: usize = 1000;

const DEPENDENCY_FIELDS: &[&str] = &[
    "blocked by",
    "blocked-by",
    "depends on",
    "depends",
    "dependencies",
    "선행",
    "선행 작업",
    "의존",
    "의존성",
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

pub fn is_dependency_field(name: &str) -> bool {
    is_one_of(name, DEPENDENCY_FIELDS)
}

/// Collects the attributes of one task, line by line. The lines must have their code spans masked.
pub struct AttributeReader<'a> {
    syntax: &'a Syntax,
    /// The day on which the task was opened, which gives a year to `until:5/12`.
    opened: Option<NaiveDate>,
    keywords: usize,
    pub attributes: Attributes,
    /// An id that is given as a field.
    pub id: Option<String>,
    /// What it names in words of order. They count only if they turn out to be tasks.
    pub mentions: Vec<Mention>,
}

impl<'a> AttributeReader<'a> {
    pub fn new(syntax: &'a Syntax, opened: Option<NaiveDate>) -> Self {
        Self {
            syntax,
            opened,
            keywords: 0,
            attributes: Attributes::default(),
            id: None,
            mentions: Vec::new(),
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
                .syntax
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
                b'#' => self.read_tag(before, after),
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

    /// Reads a tag, given the text on each side of its `#`.
    fn read_tag(&mut self, before: &str, after: &str) {
        self.attributes.private |= privacy::is_tag(before, after);
        if let Some(tag) = &self.syntax.only_tag {
            self.attributes.has_tag |= starts_tag(before, after, tag);
        }
    }

    /// Reads a `line` such as `**Blocked by**: T-1`, which has been split into `name` and `value`.
    fn read_field(&mut self, name: &str, value: &str, line: &str) {
        if is_one_of(value, EMPTY_VALUES) {
            return;
        }
        if is_one_of(name, &["id"]) {
            set_name_once(&mut self.id, value);
        } else if is_dependency_field(name) {
            self.read_dependencies(name, value);
        } else if is_one_of(name, &["parent task"]) {
            set_name_once(&mut self.attributes.parent_id, value);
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
        for entry in entries.map(|entry| entry.trim_matches([' ', '`', '.', '*', '#'])) {
            let id = ids::split(entry).map_or(entry, |(id, _)| id);
            // The entry may be a sentence, a stage or a range.
            self.mentions
                .extend(prerequisites::mentions(&format!("after {entry}")));
            if is_blocker && is_name(id) {
                self.attributes.after.push(id.to_owned());
            } else if is_blocker {
                self.attributes.hold = Some(excerpt(&format!("{name}: {value}"), 60));
            } else if is_name(id) {
                self.mention(id.to_owned(), Direction::After);
            }
        }
    }

    fn mention(&mut self, name: String, direction: Direction) {
        self.mentions.push(Mention { name, direction });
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
            Key::After if is_one_of(value, &["none", "없음"]) => {
                attributes.ignores_order |= name == "after";
            }
            Key::After => attributes.after.extend(id_list(after)),
            Key::Blocks => {
                for id in id_list(after) {
                    self.mention(id, Direction::Before);
                }
            }
            Key::Owner if is_one_of(value, EMPTY_VALUES) => {}
            Key::Owner => set_name_once(&mut attributes.owner, value.trim_start_matches('@')),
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
