//! Divides a log or an archive at its headings.

use std::{ops::Range, sync::Arc};

use chrono::NaiveDate;

use super::fields::heading_date;
use crate::{
    markdown::{
        syntax::{
            line::{Line, LineKind},
            privacy,
        },
        tasks::scope::extended,
    },
    model::text::composed,
};

/// A heading with the lines below it.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// The line of the heading, which the section before the first heading lacks.
    pub heading: Option<usize>,
    pub level: u8,
    /// The lines up to the next heading of any level.
    pub body: Range<usize>,
    /// The enclosing headings, ending with its own.
    pub path: Arc<[String]>,
    /// The date in its own heading, or else in the nearest enclosing heading that has one.
    pub date: Option<NaiveDate>,
    pub private: bool,
}

/// The file's sections in order, starting with the lines before the first heading.
pub fn sections(lines: &[Line]) -> Vec<Section> {
    let start = lines
        .iter()
        .take_while(|line| line.kind == LineKind::FrontMatter)
        .count();
    let private = privacy::covers(lines);
    let mut sections = vec![Section {
        body: start..lines.len(),
        private,
        ..Section::default()
    }];
    // These are the indexes of the sections that enclose the current line, outermost first.
    let mut open = vec![0];
    for (index, line) in lines.iter().enumerate() {
        let LineKind::Heading(level) = line.kind else {
            continue;
        };
        sections[open[open.len() - 1]].body.end = index;
        open.retain(|&outer| sections[outer].level < level);
        let outer = &sections[open[open.len() - 1]];
        let text = composed(line.words());

        let section = Section {
            heading: Some(index),
            level,
            body: index + 1..lines.len(),
            path: extended(&outer.path, &text),
            date: heading_date(&text).or(outer.date),
            private: outer.private || privacy::is_on(&text) || privacy::covers(&lines[index + 1..]),
        };
        open.push(sections.len());
        sections.push(section);
    }
    sections
}
