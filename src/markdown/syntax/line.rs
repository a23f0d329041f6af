//! One line of a file, split into its quote marks, indentation, bullet and content.

use crate::model::text::NO_BREAK_SPACE;

/// How deeply lists and block quotes may be nested.
pub const MAX_NESTING: usize = 64;

/// The kind of Markdown block that a line is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LineKind {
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
    /// What is left of `raw` after its quote marks, indentation and bullets.
    pub content: &'a str,
    pub kind: LineKind,
    /// The length of the quote marks that start the line.
    margin: u16,
    /// How many block quotes enclose the line from its first column.
    pub quotes: u16,
    /// The width of the indentation after those quote marks, in columns.
    pub indent: u16,
    /// The last character of its bullet or list number.
    pub bullet: Option<u8>,
}

impl<'a> Line<'a> {
    /// Splits a line, whose kind is blank or text until its neighbours have been looked at.
    pub fn new(offset: usize, raw: &'a str) -> Self {
        let (margin, quotes) = quote_margin(raw);
        let indent = indentation(&raw[margin..]).last().unwrap_or(0);
        let mut content = raw[margin..].trim_start_matches([' ', '\t', '>']);
        let mut bullet = None;
        while let Some((found, rest)) = split_bullet(content) {
            content = rest.trim_start_matches([' ', '\t', '>', NO_BREAK_SPACE]);
            bullet = Some(found);
        }
        let kind = if content.is_empty() && bullet.is_none() {
            LineKind::Blank
        } else {
            LineKind::Text
        };
        // The cap leaves room to add to an indentation without overflow.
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

    /// Returns the offset in the file of `tail`, which must be a suffix of this line.
    pub fn offset_of(&self, tail: &str) -> usize {
        self.offset + self.raw.len() - tail.len()
    }

    /// Returns the content without the `#` marks that start a heading.
    pub fn after_heading_marks(&self) -> &'a str {
        self.content.trim_start_matches('#').trim_start()
    }

    /// Returns the line without its quote marks and the first `columns` of its indentation. The
    /// line must be indented at least that far.
    pub fn outdented(&self, columns: u16) -> &'a str {
        let text = &self.raw[usize::from(self.margin)..];
        let starts = std::iter::once(0).chain(indentation(text));
        let removed = starts
            .take_while(|&column| column < usize::from(columns))
            .count();
        &text[removed..]
    }

    pub fn is_code(&self) -> bool {
        matches!(self.kind, LineKind::Fenced | LineKind::Indented)
    }

    /// Returns the content without the `#` marks of a heading or the tags of a `<summary>`.
    pub fn words(&self) -> &'a str {
        match self.kind {
            LineKind::Heading(_) => self.content.trim_matches('#').trim(),
            LineKind::Html => {
                let text = self.content.trim_end().trim_end_matches("</summary>");
                text.rsplit("<summary>").next().unwrap_or("")
            }
            _ => self.content.trim_end(),
        }
    }

    /// The cells, if the line is a table row.
    pub fn cells(&self) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
        if self.kind != LineKind::Text {
            return None;
        }
        let row = self.content.trim_end().strip_prefix('|')?;
        let row = row.strip_suffix('|').unwrap_or(row);
        Some(row.split('|').map(str::trim))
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

/// Returns the length in bytes of the quote marks that start the line, and their number.
fn quote_margin(raw: &str) -> (usize, usize) {
    let mut rest = raw;
    let mut quotes = 0;
    while quotes <= MAX_NESTING {
        let Some(inner) = rest.strip_prefix('>').or_else(|| rest.strip_prefix(" >")) else {
            break;
        };
        rest = inner.strip_prefix(' ').unwrap_or(inner);
        quotes += 1;
    }
    (raw.len() - rest.len(), quotes)
}

/// Splits off a leading `-` or `12.`, and returns its last character and the text after it.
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

/// Converts an index into the lines to a line number, which starts at 1.
pub fn line_number(index: usize) -> u32 {
    index as u32 + 1
}
