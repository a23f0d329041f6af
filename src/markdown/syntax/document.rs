//! A file as lines, each classified by a CommonMark parser as text, heading, code or comment.

use std::{ops::Range, sync::Arc};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::model::{Diagnostic, text::NO_BREAK_SPACE};

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_LINE_BYTES: usize = 2 << 20;
const MAX_LINES: usize = 1_000_000;
const MAX_NESTING: usize = 64;
/// Enough indentation to pass `MAX_NESTING`. The parser is shown no more, which bounds its work on each line.
const MAX_PREFIX_BYTES: usize = 5 * MAX_NESTING;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Blank,
    Text,
    Heading(u8),
    /// A thematic break, or a heading's underline.
    Rule,
    FrontMatter,
    Fenced,
    /// Code by indentation, which is often a list indented by accident.
    Indented,
    Comment,
    Html,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Where the line starts in the file.
    pub offset: usize,
    /// The line without its line end.
    pub raw: &'a str,
    /// The end of `raw` that is left after quote marks, indentation and bullets.
    pub content: &'a str,
    pub kind: Kind,
    /// The length of the quote marks that start the line.
    margin: u16,
    /// How many block quotes enclose the line from its first column.
    pub quotes: u16,
    /// In columns, after those quote marks.
    pub indent: u16,
    /// The last character of its bullet or list number.
    pub bullet: Option<u8>,
}

impl<'a> Line<'a> {
    pub fn new(offset: usize, raw: &'a str) -> Self {
        let (margin, quotes) = quote_margin(raw);
        let indent = indentation(&raw[margin..]).last().unwrap_or(0);
        let (mut content, mut bullet) = (raw[margin..].trim_start_matches([' ', '\t', '>']), None);
        while let Some((found, rest)) = split_bullet(content) {
            (content, bullet) = (
                rest.trim_start_matches([' ', '\t', '>', NO_BREAK_SPACE]),
                Some(found),
            );
        }
        let kind = if content.is_empty() && bullet.is_none() {
            Kind::Blank
        } else {
            Kind::Text
        };
        let narrow = |count: usize| count.min(usize::from(i16::MAX.unsigned_abs())) as u16;
        Self {
            offset,
            raw,
            content,
            kind,
            margin: narrow(margin),
            quotes: narrow(quotes),
            indent: narrow(indent),
            bullet,
        }
    }

    /// Where `tail`, which must be an end of this line, starts in the file.
    pub fn offset_of(&self, tail: &str) -> usize {
        self.offset + self.raw.len() - tail.len()
    }

    /// The line without its quote marks and the first `columns` of its indentation, which must have that many.
    pub fn outdented(&self, columns: u16) -> &'a str {
        let text = &self.raw[usize::from(self.margin)..];
        let starts = std::iter::once(0).chain(indentation(text));
        &text[starts
            .take_while(|&column| column < usize::from(columns))
            .count()..]
    }

    pub fn is_code(&self) -> bool {
        matches!(self.kind, Kind::Fenced | Kind::Indented)
    }

    /// What the line says: its content without the marks of a heading or a summary.
    pub fn words(&self) -> &'a str {
        match self.kind {
            Kind::Heading(_) => self.content.trim_matches('#').trim(),
            Kind::Html => self
                .content
                .trim_end()
                .trim_end_matches("</summary>")
                .rsplit("<summary>")
                .next()
                .unwrap_or(""),
            _ => self.content.trim_end(),
        }
    }

    /// The cells, if the line is a table row.
    pub fn cells(&self) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
        let row = self
            .content
            .trim_end()
            .strip_prefix('|')
            .filter(|_| self.kind == Kind::Text)?;
        Some(
            row.strip_suffix('|')
                .unwrap_or(row)
                .split('|')
                .map(str::trim),
        )
    }

    /// Whether this is the row of dashes below a table's header.
    pub fn is_table_rule(&self) -> bool {
        self.content.contains('|')
            && self.content.contains('-')
            && self.content.bytes().all(|b| b"|-: \t".contains(&b))
    }
}

/// The column after each space or tab at the start of `text`.
fn indentation(text: &str) -> impl Iterator<Item = usize> {
    text.bytes().scan(0, |column, byte| {
        *column = match byte {
            b' ' => *column + 1,
            b'\t' => *column / 4 * 4 + 4,
            _ => return None,
        };
        Some(*column)
    })
}

fn quote_margin(raw: &str) -> (usize, usize) {
    let (mut rest, mut quotes) = (raw, 0);
    while let Some(inner) = rest
        .strip_prefix('>')
        .or_else(|| rest.strip_prefix(" >"))
        .filter(|_| quotes <= MAX_NESTING)
    {
        (rest, quotes) = (inner.strip_prefix(' ').unwrap_or(inner), quotes + 1);
    }
    (raw.len() - rest.len(), quotes)
}

fn split_bullet(text: &str) -> Option<(u8, &str)> {
    let digits = text.bytes().take(9).take_while(u8::is_ascii_digit).count();
    let signs: &[u8] = if digits == 0 { b"-*+" } else { b".)" };
    let sign = *text
        .as_bytes()
        .get(digits)
        .filter(|sign| signs.contains(sign))?;
    let rest = &text[digits + 1..];
    (rest.is_empty() || rest.starts_with([' ', '\t', NO_BREAK_SPACE])).then_some((sign, rest))
}

/// The number by which people know the line at `index`.
pub fn line_number(index: usize) -> u32 {
    index as u32 + 1
}

/// Splits `text`, exactly as saved, into classified lines. Fails only past a limit.
pub fn read<'a>(file: &Arc<str>, text: &'a str) -> Result<Vec<Line<'a>>, Diagnostic> {
    if text.len() as u64 > MAX_FILE_BYTES {
        let most = MAX_FILE_BYTES >> 20;
        return Err(Diagnostic::about(
            file,
            format!("the file is larger than the limit of {most} MiB; split it"),
        ));
    }
    let mut lines = Vec::new();
    let mut start = if text.starts_with('\u{feff}') {
        '\u{feff}'.len_utf8()
    } else {
        0
    };
    while start < text.len() {
        let length =
            memchr::memchr2(b'\n', b'\r', &text.as_bytes()[start..]).unwrap_or(text.len() - start);
        if length > MAX_LINE_BYTES {
            let message = format!(
                "the line is longer than the limit of {} MiB; shorten it",
                MAX_LINE_BYTES >> 20
            );
            return Err(Diagnostic::at(file, line_number(lines.len()), message));
        }
        if lines.len() == MAX_LINES {
            return Err(Diagnostic::about(
                file,
                format!("the file is past the limit of {MAX_LINES} lines; split it"),
            ));
        }
        lines.push(Line::new(start, &text[start..start + length]));
        start += length
            + if text[start + length..].starts_with("\r\n") {
                2
            } else {
                1
            };
    }
    mark_front_matter(&mut lines);
    classify(&mut lines).map_err(|index| {
        let message = format!(
            "lists and quotes are nested past the limit of {MAX_NESTING} levels; flatten them"
        );
        Diagnostic::at(file, line_number(index), message)
    })?;
    mark_obsidian_comments(&mut lines);
    Ok(lines)
}

/// A file may also start with a plain rule, so front matter must open with a key and hold no checkbox.
fn mark_front_matter(lines: &mut [Line]) {
    let Some(fence @ ("---" | "+++")) = lines.first().map(|line| line.raw.trim_end()) else {
        return;
    };
    let Some(length) = lines[1..]
        .iter()
        .position(|line| [fence, "..."].contains(&line.raw.trim_end()))
    else {
        return;
    };
    let inside = &lines[1..=length];
    let first = inside
        .iter()
        .find(|line| line.kind != Kind::Blank && !line.raw.starts_with('#'));
    let has_key = first.is_some_and(|line| line.bullet.is_none() && line.raw.contains([':', '=']));
    if has_key
        && !inside
            .iter()
            .any(|line| line.indent == 0 && line.content.starts_with("[ ]"))
    {
        lines[..length + 2]
            .iter_mut()
            .for_each(|line| line.kind = Kind::FrontMatter);
    }
}

/// The file with the words taken out of every line whose words cannot affect its block structure, and the offset of
/// each line in it. Parsing this is several times faster than parsing the file, whose inline markup we do not need.
fn skeleton(lines: &[Line]) -> (String, Vec<usize>) {
    let (mut text, mut starts) = (String::new(), Vec::with_capacity(lines.len()));
    for line in lines {
        starts.push(text.len());
        let prefix = line.raw.len() - line.content.len();
        let can_open = line.content.is_empty()
            || line
                .content
                .starts_with(['#', '`', '~', '<', '=', '-', '_', '*']);
        if line.kind == Kind::FrontMatter {
            // It is no Markdown, and stays a blank line.
        } else if prefix <= MAX_PREFIX_BYTES && (can_open || line.content.contains('>')) {
            push_spaced(&mut text, line.raw.trim_end_matches([' ', '\t']));
        } else {
            push_spaced(
                &mut text,
                &line.raw[..line.raw.floor_char_boundary(prefix.min(MAX_PREFIX_BYTES))],
            );
            text.push_str(if line.content.is_empty() { "" } else { "w" });
        }
        text.push('\n');
    }
    (text, starts)
}

/// To the eye, a bullet or a `#` is one even if the space after it is a no-break space.
fn push_spaced(text: &mut String, part: &str) {
    if part.is_ascii() {
        text.push_str(part)
    } else {
        text.push_str(&part.replace(NO_BREAK_SPACE, " "))
    }
}

/// Sets each line's kind. Fails with the line at which nesting passes the limit.
fn classify(lines: &mut [Line]) -> Result<(), usize> {
    let (text, starts) = skeleton(lines);
    let line_at = |offset: usize| {
        starts
            .partition_point(|&start| start <= offset)
            .saturating_sub(1)
    };
    let span = |bytes: Range<usize>| {
        let length = text[bytes.clone()].trim_end().len();
        line_at(bytes.start)..line_at(bytes.start + length.saturating_sub(1)) + 1
    };
    let mut depth = 0;
    for (event, bytes) in Parser::new(&text).into_offset_iter() {
        let kind = match event {
            Event::Start(Tag::Item | Tag::BlockQuote(_)) if depth == MAX_NESTING => {
                return Err(line_at(bytes.start));
            }
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => {
                depth += 1;
                continue;
            }
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => {
                depth -= 1;
                continue;
            }
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                mark_heading(&mut lines[span(bytes)], level as u8);
                continue;
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => Kind::Fenced,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => Kind::Indented,
            Event::Start(Tag::HtmlBlock)
                if text[bytes.clone()].trim_start().starts_with("<!--") =>
            {
                Kind::Comment
            }
            Event::Start(Tag::HtmlBlock) => Kind::Html,
            Event::Rule => Kind::Rule,
            _ => continue,
        };
        lines[span(bytes)]
            .iter_mut()
            .filter(|line| line.kind != Kind::Blank)
            .for_each(|line| line.kind = kind);
    }
    Ok(())
}

/// A rule typed right below a paragraph or a bare checkbox makes a heading of it, which its author did not mean.
fn mark_heading(lines: &mut [Line], level: u8) {
    match lines {
        [only] => only.kind = Kind::Heading(level),
        [title, underline] if !title.content.starts_with('[') => {
            (title.kind, underline.kind) = (Kind::Heading(level), Kind::Rule);
        }
        [.., underline] => underline.kind = Kind::Rule,
        [] => {}
    }
}

/// Obsidian hides the lines from one that starts with `%%` to the next that ends with it.
fn mark_obsidian_comments(lines: &mut [Line]) {
    let mut opened = None;
    for index in 0..lines.len() {
        let line = lines[index];
        match opened {
            _ if line.kind != Kind::Text => {}
            None if line
                .content
                .strip_prefix("%%")
                .is_some_and(|rest| !rest.contains("%%")) =>
            {
                opened = Some(index)
            }
            Some(first) if line.words().ends_with("%%") => {
                lines[first..=index]
                    .iter_mut()
                    .for_each(|line| line.kind = Kind::Comment);
                opened = None;
            }
            _ => {}
        }
    }
}

/// The first line that git left to mark a conflict, outside code fences.
pub fn conflict(lines: &[Line]) -> Option<u32> {
    let is_marker =
        |line: &Line| line.raw.starts_with("<<<<<<<") || line.raw.starts_with(">>>>>>> ");
    lines
        .iter()
        .position(|line| line.kind != Kind::Fenced && is_marker(line))
        .map(line_number)
}
