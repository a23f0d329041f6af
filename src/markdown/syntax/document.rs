//! Splits a file into lines, and classifies each as text, heading, code or comment with a
//! CommonMark parser.

use std::{ops::Range, sync::Arc};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::line::{Line, LineKind, MAX_NESTING, line_number};
use crate::model::{Diagnostic, text::NO_BREAK_SPACE};

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_LINE_BYTES: usize = 2 << 20;
const MAX_LINES: usize = 1_000_000;
/// The parser is shown at most this much indentation, which bounds its work on each line. It is
/// enough to exceed `MAX_NESTING`.
const MAX_PREFIX_BYTES: usize = 5 * MAX_NESTING;

/// Splits `text`, exactly as saved, into classified lines. Fails only if the file exceeds a limit.
pub fn read<'a>(file: &Arc<str>, text: &'a str) -> Result<Vec<Line<'a>>, Diagnostic> {
    let mut lines = split_lines(file, text)?;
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

fn split_lines<'a>(file: &Arc<str>, text: &'a str) -> Result<Vec<Line<'a>>, Diagnostic> {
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
        let end = start + length;
        lines.push(Line::new(start, &text[start..end]));
        let line_end_length = if text[end..].starts_with("\r\n") {
            2
        } else {
            1
        };
        start = end + line_end_length;
    }
    Ok(lines)
}

fn set_kind(lines: &mut [Line], kind: LineKind) {
    for line in lines {
        line.kind = kind;
    }
}

/// Marks the front matter. A file may also start with a plain rule, so front matter must open with
/// a key and contain no checkbox.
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
        .find(|line| line.kind != LineKind::Blank && !line.raw.starts_with('#'));
    let has_key = first.is_some_and(|line| line.bullet.is_none() && line.raw.contains([':', '=']));
    let has_box = inside
        .iter()
        .any(|line| line.indent == 0 && line.content.starts_with("[ ]"));
    if has_key && !has_box {
        set_kind(&mut lines[..length + 2], LineKind::FrontMatter);
    }
}

/// Returns a copy of the file for the parser, and the offset of each line in that copy.
///
/// Wherever a line's content cannot affect the block structure, one letter replaces it. Parsing the
/// copy is several times faster than parsing the file, whose inline markup is not needed.
fn skeleton(lines: &[Line]) -> (String, Vec<usize>) {
    let mut text = String::new();
    let mut starts = Vec::with_capacity(lines.len());
    for line in lines {
        starts.push(text.len());
        let prefix = line.raw.len() - line.content.len();
        let can_open_block = line.content.is_empty()
            || line
                .content
                .starts_with(['#', '`', '~', '<', '=', '-', '_', '*']);
        if line.kind == LineKind::FrontMatter {
            // Front matter is not Markdown, so the parser sees a blank line.
        } else if prefix <= MAX_PREFIX_BYTES && (can_open_block || line.content.contains('>')) {
            push_spaced(&mut text, line.raw.trim_end_matches([' ', '\t']));
        } else {
            let end = line.raw.floor_char_boundary(prefix.min(MAX_PREFIX_BYTES));
            push_spaced(&mut text, &line.raw[..end]);
            if !line.content.is_empty() {
                text.push('w');
            }
        }
        text.push('\n');
    }
    (text, starts)
}

/// Appends `part` with ordinary spaces for no-break ones, because a bullet or a `#` looks the same
/// before either.
fn push_spaced(text: &mut String, part: &str) {
    if part.is_ascii() {
        text.push_str(part)
    } else {
        text.push_str(&part.replace(NO_BREAK_SPACE, " "))
    }
}

/// Sets each line's kind. Fails with the index of the line at which nesting exceeds the limit.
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
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => LineKind::Fenced,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => LineKind::Indented,
            Event::Start(Tag::HtmlBlock)
                if text[bytes.clone()].trim_start().starts_with("<!--") =>
            {
                LineKind::Comment
            }
            Event::Start(Tag::HtmlBlock) => LineKind::Html,
            Event::Rule => LineKind::Rule,
            _ => continue,
        };
        for line in &mut lines[span(bytes)] {
            if line.kind != LineKind::Blank {
                line.kind = kind;
            }
        }
    }
    Ok(())
}

/// Marks the lines of one heading. CommonMark also makes a heading of a long paragraph or a bare
/// checkbox that has a rule right below it. Its author did not mean that, so it stays text.
fn mark_heading(lines: &mut [Line], level: u8) {
    match lines {
        [only] => only.kind = LineKind::Heading(level),
        [title, underline] if !title.content.starts_with('[') => {
            title.kind = LineKind::Heading(level);
            underline.kind = LineKind::Rule;
        }
        [.., underline] => underline.kind = LineKind::Rule,
        [] => {}
    }
}

/// Obsidian hides the lines from one that starts with `%%` to the next that ends with it.
fn mark_obsidian_comments(lines: &mut [Line]) {
    let mut opened = None;
    for index in 0..lines.len() {
        let line = lines[index];
        if line.kind != LineKind::Text {
            continue;
        }
        if let Some(first) = opened {
            if line.words().ends_with("%%") {
                set_kind(&mut lines[first..=index], LineKind::Comment);
                opened = None;
            }
        } else if let Some(rest) = line.content.strip_prefix("%%")
            && !rest.contains("%%")
        {
            opened = Some(index);
        }
    }
}

/// Returns the number of the first line outside code fences that is a git conflict marker.
pub fn conflict(lines: &[Line]) -> Option<u32> {
    let is_marker =
        |line: &Line| line.raw.starts_with("<<<<<<<") || line.raw.starts_with(">>>>>>> ");
    lines
        .iter()
        .position(|line| line.kind != LineKind::Fenced && is_marker(line))
        .map(line_number)
}
