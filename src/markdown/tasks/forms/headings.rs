//! Finds the headings that are tasks: those such as `### Task 3: …`, whose boxes are the steps of
//! one job, and those that carry a status.

use std::ops::Range;

use foldhash::HashMap;

use super::{
    is_in_any, status_field,
    status_words::{self, Configured},
    within,
};
use crate::{
    markdown::{
        syntax::{
            checkbox::{BoxRanges, Checkbox, Form, Marker},
            ids,
            inline::plain,
            line::{Line, LineKind},
            note,
        },
        tasks::{
            headings::{self, Role},
            markers::leading_status,
            stages::{self, StageKind},
            titles,
        },
    },
    model::{Status, text::composed},
};

/// How far below its heading a `Status:` field may be.
const MOST_LINES_TO_FIELD: usize = 40;

#[derive(Default)]
pub struct Found<'a> {
    pub tasks: Vec<Checkbox<'a>>,
    /// The lines of each heading that is a task, with all that is under it.
    pub jobs: Vec<Range<usize>>,
    /// The headings that may be meant as tasks, and are not read as such.
    pub unread: Vec<usize>,
}

struct Heading {
    level: u8,
    /// Its own line and those under it.
    lines: Range<usize>,
    /// The line of the heading that it is under.
    parent: Option<usize>,
    /// Its words, without a box, a status or our note.
    title: String,
    /// What its title calls it, if that is a task or a phase.
    kind: Option<StageKind>,
    status: Option<WrittenStatus>,
}

/// A status in a heading, or in a field below it.
struct WrittenStatus {
    status: Status,
    bytes: Range<usize>,
    /// What follows the status on its field's line. It is absent if the status is in the heading.
    after_field: Option<String>,
}

/// How many headings stand side by side, and how many of them have a status.
#[derive(Default)]
struct Siblings {
    all: usize,
    with_status: usize,
}

/// Finds the new tasks, and turns each of the `boxes` that is a heading for one job into that.
pub fn find<'a>(
    lines: &[Line<'a>],
    boxes: &mut [Checkbox<'a>],
    rows: &[Checkbox],
    statuses: &Configured,
) -> Found<'a> {
    let headings = read_headings(lines, boxes, statuses);
    let mut siblings = HashMap::<_, Siblings>::default();
    for heading in &headings {
        let counts = siblings.entry((heading.parent, heading.level)).or_default();
        counts.all += 1;
        counts.with_status += usize::from(heading.status.is_some());
    }
    // One sign in a heading is decoration. On most of a row of headings, it is a status.
    let is_in_series = |heading: &Heading| {
        let Siblings { all, with_status } = siblings[&(heading.parent, heading.level)];
        with_status > 1 && 2 * with_status > all
    };
    let has_own_status = |heading: &Heading| {
        heading.status.as_ref().is_some_and(|written| {
            written.after_field.is_some()
                || heading.names_a_job()
                || is_in_series(heading) && leading_status(&heading.title).is_none()
        })
    };

    let mut found = Found::default();
    for (at, heading) in headings.iter().enumerate() {
        let line = heading.lines.start;
        if is_in_any(&found.jobs, line) {
            continue;
        }
        let is_inside = |inner: &&Heading| inner.lines.start < heading.lines.end;
        let mut inner = headings[at + 1..].iter().take_while(is_inside);
        let is_bigger_than_a_step = |inner: &Heading| {
            has_own_status(inner) || inner.kind.is_some_and(|kind| kind != StageKind::Step)
        };
        if inner.any(is_bigger_than_a_step) {
            continue;
        }
        let under = line + 1..heading.lines.end;
        let steps = within(boxes, &under);
        let is_job = if heading.names_a_job() {
            let has_id = |step: &Checkbox| ids::unmistakable(&step.text).is_some();
            !steps.iter().any(has_id)
        } else {
            within(rows, &under).is_empty() && are_only_criteria(lines, line, steps)
        };
        if !is_job {
            continue;
        }

        let has_steps = heading.names_a_job() && !steps.is_empty();
        if let Ok(own_box) = boxes.binary_search_by_key(&line, |checkbox| checkbox.line) {
            if has_steps {
                boxes[own_box].ranges.form = Form::TaskHeading;
                found.jobs.push(heading.lines.clone());
            }
        } else if has_own_status(heading) || has_steps && !heading.is_set_aside(lines) {
            found.tasks.push(heading.as_task(&lines[line]));
            found.jobs.push(heading.lines.clone());
        } else if heading.seems_unread(is_in_series(heading)) {
            found.unread.push(line);
        }
    }
    found
}

/// Whether there are no `boxes` under the heading, or a label of criteria comes before them.
fn are_only_criteria(lines: &[Line], heading: usize, boxes: &[Checkbox]) -> bool {
    let is_label = |line: &Line| headings::of_label(line.words()) == Some(Role::Criteria);
    boxes
        .first()
        .is_none_or(|first| lines[heading + 1..first.line].iter().any(is_label))
}

fn read_headings(lines: &[Line], boxes: &[Checkbox], statuses: &Configured) -> Vec<Heading> {
    let mut headings = Vec::<Heading>::new();
    let mut enclosing = Vec::<usize>::new();
    for (index, line) in lines.iter().enumerate() {
        let LineKind::Heading(level) = line.kind else {
            continue;
        };
        while let Some(ended) = enclosing.pop_if(|&mut at| headings[at].level >= level) {
            headings[ended].lines.end = index;
        }
        let (title, status) = match within(boxes, &(index..index + 1)) {
            [own_box] => (own_box.text.to_string(), None),
            _ => title_and_status(line, &lines[index + 1..], statuses),
        };
        let is_ticket = matches!(title.as_bytes(), [b'#', b'0'..=b'9', ..]);
        let has_id = is_ticket || ids::unmistakable(&title).is_some_and(|id| id != title);
        let stage = stages::named(&title).map(|stage| stage.kind);
        let parent = enclosing.last().map(|&at| headings[at].lines.start);
        enclosing.push(headings.len());
        headings.push(Heading {
            level,
            lines: index..lines.len(),
            parent,
            kind: stage.or(has_id.then_some(StageKind::Task)),
            title,
            status,
        });
    }
    headings
}

fn title_and_status(
    line: &Line,
    below: &[Line],
    statuses: &Configured,
) -> (String, Option<WrittenStatus>) {
    let words = line.after_heading_marks();
    let notes = note::find(words);
    let text = note::without(words, 0..words.len(), &notes);
    let tidy = |text: &str| composed(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into();
    let found = at_start(&text, statuses).or_else(|| at_end(&text, statuses));
    if let Some((status, bytes, title)) = found
        && title.contains(char::is_alphanumeric)
        && !headings::is_only_a_status(&plain(title))
    {
        let start = line.offset_of(words) + note::offset_with(&notes, bytes.start);
        let written = WrittenStatus {
            status,
            bytes: start..start + bytes.len(),
            after_field: None,
        };
        return (tidy(title), Some(written));
    }
    let title = tidy(text.trim_end().trim_end_matches(" #"));
    (title, in_field(below, statuses))
}

/// A status in a heading's `text`, with its bytes and the rest of the text.
type InHeading<'a> = Option<(Status, Range<usize>, &'a str)>;

/// Finds `TODO Title`, `[done] Title` or `✅ Title`.
fn at_start<'a>(text: &'a str, statuses: &Configured) -> InHeading<'a> {
    if let Some((inside, title)) = text.strip_prefix('[').and_then(|it| it.split_once("] ")) {
        let status = status_words::sole(inside, statuses)?;
        return Some((status, 1..1 + inside.len(), title));
    }
    let capitals = text.find(|c: char| !c.is_ascii_uppercase() && !" _-".contains(c));
    let in_capitals = status_words::leading(&text[..capitals.unwrap_or(text.len())], statuses);
    let (status, length) = status_words::leading_sign(text, statuses).or(in_capitals)?;
    let title = text[length..].strip_prefix([' ', ':'])?;
    Some((status, 0..length, title))
}

/// Finds `Title (done)`, `Title [TODO]`, `Title — in progress`, `Title ✅` or `Title ✅ Done`.
fn at_end<'a>(text: &'a str, statuses: &Configured) -> InHeading<'a> {
    let text = text.trim_end();
    let enclosed = text.trim_end_matches([')', ']', '*', '`']);
    let start = if enclosed.len() < text.len() {
        enclosed.rfind(['(', '[', '*', '`'])? + 1
    } else {
        let dashes = [" — ", " – ", " - "].into_iter();
        let after_dash = dashes.filter_map(|dash| Some(text.rfind(dash)? + dash.len()));
        let signs = text.match_indices(' ').map(|(at, _)| at + 1);
        let signs = signs.filter(|&at| text[at..].starts_with(status_words::is_sign));
        after_dash.chain(signs).max()?
    };
    let status = status_words::sole(&enclosed[start..], statuses)?;
    let title = text[..start].trim_end_matches([' ', '(', '[', '*', '`', '—', '–', '-']);
    Some((status, start..enclosed.len(), title))
}

/// Finds a `Status:` field before the next heading or box.
fn in_field(below: &[Line], statuses: &Configured) -> Option<WrittenStatus> {
    let (line, value) = headings::opening_lines(below, MOST_LINES_TO_FIELD)
        .filter(|line| line.kind == LineKind::Text)
        .find_map(|line| Some((line, status_field(line)?)))?;
    let (status, length) = status_words::unqualified(value, statuses)?;
    let start = line.offset_of(value);
    let rest = value[length..].trim_start_matches(['*', '_', '`', ']', '|', '·', ',', ' ']);
    Some(WrittenStatus {
        status,
        bytes: start..start + length,
        after_field: Some(composed(rest.trim_end()).into_owned()),
    })
}

impl Heading {
    fn names_a_job(&self) -> bool {
        matches!(self.kind, Some(StageKind::Task | StageKind::Step))
    }

    /// Whether its words or its `Status:` field say that the boxes under it are not for an agent
    /// now. It then stays a section, which passes that on to them.
    fn is_set_aside(&self, lines: &[Line]) -> bool {
        let by_field = headings::of_status(&lines[self.lines.start + 1..]);
        let role = headings::of_heading(&self.title).or(by_field.map(|(role, _)| role));
        role.is_some_and(|role| !matches!(role, Role::Criteria | Role::Legend))
            || self.level == 1 && titles::has_blank(&self.title)
    }

    /// Whether a heading that is not read as a task may be meant as one: it lacks the status that
    /// those beside it have, or it alone says that it is still to do.
    fn seems_unread(&self, is_in_series: bool) -> bool {
        match &self.status {
            None => is_in_series,
            Some(written) => written.status == Status::Open && !is_in_series,
        }
    }

    fn as_task<'a>(&self, line: &Line<'a>) -> Checkbox<'a> {
        let words = line.after_heading_marks();
        let start = line.offset_of(words);
        let ranges = BoxRanges {
            form: Form::TaskHeading,
            kind: self
                .status
                .as_ref()
                .map_or(Marker::Steps, |it| Marker::Word(it.status)),
            marker: self
                .status
                .as_ref()
                .map_or(start..start, |it| it.bytes.clone()),
            rest: start..line.offset_of(""),
        };
        let after_field = self.status.as_ref().and_then(|it| it.after_field.clone());
        Checkbox {
            text: self.title.clone().into(),
            fields: Vec::from_iter(after_field.filter(|text| !text.is_empty())),
            ..Checkbox::new(self.lines.start, words, ranges)
        }
    }
}
