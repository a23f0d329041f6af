//! Reads a file of a decision log, which holds one decision or many.

use std::sync::Arc;

use super::{
    entries::EntrySource,
    fields::{amended, date_in_name, heading_date, stated},
    ignored_files::{self, is_template_heading},
    paged,
    sections::{Section, sections},
};
use crate::{
    markdown::syntax::{
        dates, document, ids,
        inline::{field, has_word, is_one_of, plain},
        line::{Line, LineKind},
    },
    model::{Diagnostic, Record, RecordKind, text::composed},
};

/// Words in the name or title of a file that holds many decisions.
const LOG_NAMES: &[&str] = &[
    "decisions",
    "decision log",
    "decisionlog",
    "adrs",
    "결정 로그",
    "결정로그",
    "결정 기록",
    "결정사항",
];
const LOG_FOLDERS: &[&str] = &["adr", "adrs", "decisions", "decision log"];
/// The headings within one decision.
const PARTS: &[&str] = &[
    "status",
    "context",
    "context and problem statement",
    "decision",
    "decision outcome",
    "consequences",
    "rationale",
    "background",
    "problem",
    "alternatives",
    "considered options",
    "상태",
    "배경",
    "맥락",
    "결정",
    "결과",
    "이유",
    "근거",
    "대안",
];
const STATUS_FOLDERS: &[&str] = &[
    "accepted",
    "approved",
    "proposed",
    "draft",
    "drafts",
    "rejected",
    "superseded",
    "deprecated",
    "withdrawn",
    "archive",
    "archived",
];

/// Returns the records in one file, in any layout. Fails only if the file exceeds a limit.
pub fn parse_decisions(file: &Arc<str>, text: &str) -> Result<Vec<Record>, Diagnostic> {
    let lines = document::read(file, text)?;
    let sections = sections(&lines);
    let stem = ignored_files::stem(file);
    let name = words_of_name(stem);
    let log = LogFile {
        source: EntrySource {
            file,
            lines: &lines,
            kind: RecordKind::Decision,
        },
        sections: &sections,
    };
    let title = sections.get(1).map_or("", |section| log.heading(section));
    if ignored_files::is_template(file, stem, title) {
        return Ok(log.as_note(
            stem,
            "a template, which decides nothing unless it has been filled in",
        ));
    }
    if ignored_files::is_index(stem) && !log.is_one_decision() {
        return Ok(log.as_note(stem, "the README or index of a folder of decisions"));
    }
    let is_numbered = stem.contains(|c: char| c.is_ascii_digit());
    let is_named_log = |text: &str| LOG_NAMES.iter().any(|log| has_word(text, log));
    let is_log = is_one_of(&name, LOG_NAMES)
        || !is_numbered && (is_named_log(&name) || is_named_log(&plain(title)));
    let labelled = sections.iter().filter(|section| log.is_labelled(section));
    let has_entries = labelled.count() > 1;
    if (is_log || has_entries) && !log.is_one_decision() {
        Ok(log.read_many())
    } else {
        Ok(log.read_one(stem))
    }
}

/// Returns the [`plain`] words of a file name or a heading, without the number before them.
fn words_of_name(name: &str) -> String {
    plain(name.trim_start_matches(|c: char| !c.is_alphabetic()))
}

/// Returns the lines of front matter that are prose, other than the title, status, date and
/// participants.
fn prose_in<'a>(front_matter: &[Line<'a>]) -> impl Iterator<Item = &'a str> {
    const FEWEST_WORDS: usize = 3;
    const OTHER_FIELDS: &[&str] = &[
        "title",
        "status",
        "date",
        "tags",
        "author",
        "authors",
        "deciders",
        "decision-makers",
        "consulted",
        "informed",
    ];
    front_matter
        .iter()
        .map(|line| line.content.trim_end())
        .filter(|line| {
            let (name, value) = field(line).unwrap_or(("", line));
            !line.starts_with('#')
                && !is_one_of(name, OTHER_FIELDS)
                && value.split_whitespace().count() >= FEWEST_WORDS
        })
}

/// One file of a decision log. Its first section is the text before any heading.
struct LogFile<'a> {
    source: EntrySource<'a>,
    sections: &'a [Section],
}

impl<'a> LogFile<'a> {
    fn heading(&self, section: &Section) -> &'a str {
        section
            .heading
            .map_or("", |line| self.source.lines[line].words())
    }

    /// Whether the section is a part of one decision, such as "Context" or "Consequences".
    fn is_part(&self, section: &Section) -> bool {
        is_one_of(&words_of_name(self.heading(section)), PARTS)
    }

    /// Whether a heading has a date or an id, as the heading of an entry does.
    fn is_labelled(&self, section: &Section) -> bool {
        let heading = composed(self.heading(section));
        heading_date(&heading).is_some() || ids::of_record(&heading).is_some()
    }

    /// The sections nested in the one at `index`.
    fn inside(&self, index: usize) -> &'a [Section] {
        let below = &self.sections[index + 1..];
        let level = self.sections[index].level;
        let count = below.iter().take_while(|inner| inner.level > level).count();
        &below[..count]
    }

    /// Whether the parts of a decision stand right under the file's only title.
    fn is_one_decision(&self) -> bool {
        let top = self.sections.get(1).map_or(0, |first| first.level);
        let titles = self.sections[1..]
            .iter()
            .filter(|section| section.level <= top && !self.is_part(section));
        let parts = self.sections[1..]
            .iter()
            .filter(|section| section.level <= top + 1 && self.is_part(section));
        titles.count() <= 1 && parts.count() > 1
    }

    /// Reads the file as a note. Someone may have written a decision where none is expected, so the
    /// judge still sees it, with `what` it is as its status.
    fn as_note(&self, stem: &str, what: &str) -> Vec<Record> {
        // Its links are more likely examples than meant.
        let note = |record| Record {
            kind: RecordKind::Note,
            status: Some(what.to_owned()),
            date: None,
            supersedes: Vec::new(),
            closes: Vec::new(),
            ..record
        };
        self.read_one(stem).into_iter().map(note).collect()
    }

    /// Returns the headings that a file's path implies: its folder, which often names the project,
    /// and its own name if it has no title.
    fn section_from_path(&self, stem: &str, text: &str) -> Arc<[String]> {
        // The outermost folder is the log itself, and is skipped. An absolute path gives no folder,
        // because it is not known which of its folders is the log.
        let inner = match self.source.file.split_once('/') {
            Some((log, inner)) if !log.is_empty() => inner,
            _ => "",
        };
        let folder = inner.rsplit('/').skip(1).find(|folder| *folder != stem);
        let folder = folder.filter(|folder| {
            !is_one_of(folder, STATUS_FOLDERS) && !is_one_of(&plain(folder), LOG_FOLDERS)
        });
        let is_titled = text.starts_with("# ") || ignored_files::is_index(stem);
        folder
            .into_iter()
            .chain((!is_titled).then_some(stem))
            .map(|name| composed(name).into_owned())
            .collect()
    }

    /// Returns the text of a file that is one decision, or `None` if it says nothing.
    fn text_of_one(&self, stem: &str) -> Option<String> {
        let lines = self.source.lines;
        let start = self.sections[0].body.start;
        let mut text = self.source.text(start..lines.len());
        // All that it says may be in its front matter, or in its name.
        if !text.contains(char::is_alphanumeric) {
            text = self.source.text(0..start);
        }
        let name = words_of_name(stem);
        if !text.contains(char::is_alphanumeric) && name.contains(' ') {
            text = name;
        }
        if !text.contains(char::is_alphanumeric) {
            return None;
        }

        let front_matter = &lines[..start];
        let title = front_matter
            .iter()
            .filter_map(|line| field(line.content))
            .find(|(name, _)| *name == "title");
        if let Some((_, title)) = title
            && !text.starts_with("# ")
        {
            text = format!("{}\n\n{text}", composed(title));
        }
        let unread: Vec<_> = prose_in(front_matter)
            .map(composed)
            .filter(|line| !text.contains(&**line))
            .collect();
        for line in unread {
            text.push('\n');
            text.push_str(&line);
        }
        Some(text)
    }

    /// Reads the whole file as one decision.
    fn read_one(&self, stem: &str) -> Vec<Record> {
        let Some(text) = self.text_of_one(stem) else {
            return Vec::new();
        };
        let EntrySource { file, lines, .. } = self.source;
        let start = self.sections[0].body.start;
        let first = lines
            .iter()
            .skip(start)
            .position(|line| line.kind != LineKind::Blank)
            .unwrap_or(0);
        let mut record = self.source.record(
            file.to_string(),
            &self.sections[0],
            start + first..lines.len(),
            text,
        );
        record.section = self.section_from_path(stem, &record.text);
        let fields = stated(lines);
        let folder = file
            .rsplit('/')
            .skip(1)
            .find(|folder| is_one_of(folder, STATUS_FOLDERS));
        // A file is moved when its status changes, and its text is often left as it was.
        record.status = match (folder, fields.status) {
            (Some(folder), Some(status)) if !has_word(&status, &folder.to_lowercase()) => {
                Some(format!("{status} (filed under {folder})"))
            }
            (folder, status) => status.or(folder.map(String::from)),
        };
        record.date = amended(fields.date.max(date_in_name(stem)), lines);
        paged(record)
    }

    /// Reads the file as a log of many decisions.
    fn read_many(&self) -> Vec<Record> {
        let mut records = Vec::new();
        let mut index = 0;
        while let Some(section) = self.sections.get(index) {
            let heading = composed(self.heading(section));
            let inside = self.inside(index);
            if is_template_heading(&heading) {
                index += inside.len();
            } else if self.is_decision(index) {
                records.extend(self.decision(section, inside.last().unwrap_or(section).body.end));
                index += inside.len();
            } else {
                records.extend(self.source.entries(section, |_| false));
            }
            index += 1;
        }
        records
    }

    /// Whether the section at `index` is one decision, and not a title, a day or a topic with many
    /// below it.
    fn is_decision(&self, index: usize) -> bool {
        let section = &self.sections[index];
        let inside = self.inside(index);
        let heading = composed(self.heading(section));
        let is_title = index == 0
            || index == 1 && inside.len() + 2 == self.sections.len() && section.level == 1;
        if is_title {
            return false;
        }
        if inside.first().is_some_and(|first| self.is_part(first)) {
            return true;
        }
        let body = &self.source.lines[section.body.clone()];
        let items = || {
            body.iter()
                .filter(|line| line.indent == 0 && line.kind == LineKind::Text)
        };
        let is_entry = |line: &Line| {
            let first = line
                .cells()
                .and_then(|mut cells| cells.next())
                .unwrap_or(line.content);
            dates::leading(first).is_some() || ids::unmistakable(first).is_some()
        };
        // A day's heading has at most a weekday after its date.
        let after_date = dates::leading(&heading).map(|date| plain(&heading[date.range.end..]));
        let is_day =
            after_date.is_some_and(|rest| rest.chars().count() <= 3 && !rest.contains(' '));
        let has_fields =
            items().any(|line| field(line.content).is_some() && line.content.starts_with("**"));
        if is_day {
            has_fields && inside.is_empty()
        } else if self.is_labelled(section) {
            !inside.iter().any(|inner| self.is_labelled(inner))
        } else {
            let is_table = items().all(|line| line.cells().is_some());
            inside.is_empty() && !is_table && items().filter(|line| is_entry(line)).count() < 2
        }
    }

    /// Reads the decision that runs from the heading of `section` to the line `end`.
    fn decision(&self, section: &Section, end: usize) -> Vec<Record> {
        let start = section.heading.unwrap_or(section.body.start);
        let heading = composed(self.heading(section));
        let name = match ids::of_record(&heading) {
            Some(id) => id.to_owned(),
            None => slug(&heading),
        };
        let id = format!("{}#{name}", self.source.file);
        let mut record = self
            .source
            .record(id, section, start..end, self.source.text(start..end));
        let fields = stated(&self.source.lines[start..end]);
        record.section = section.path[..section.path.len().saturating_sub(1)].into();
        record.date = amended(record.date.max(fields.date), &self.source.lines[start..end]);
        record.status = fields.status;
        paged(record)
    }
}

/// Joins the first words of a heading with hyphens, to name a decision that has no id.
fn slug(heading: &str) -> String {
    let words = plain(heading);
    let first_words: Vec<_> = words.split(' ').take(8).collect();
    first_words.join("-").chars().take(80).collect()
}
