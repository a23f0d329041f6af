//! Reads one task from its own lines, without what it inherits from the lines around it.

use std::{
    borrow::Cow,
    hash::{BuildHasher, Hash, Hasher},
    sync::Arc,
};

use chrono::NaiveDate;
use foldhash::quality::FixedState;

use super::{
    attributes::AttributeReader,
    layout::ListLayout,
    not_work, open_close_dates,
    prerequisites::{self, Mention},
    titles,
};
use crate::{
    markdown::Syntax,
    markdown::syntax::{
        checkbox::Checkbox,
        ids::{self, WrittenId},
        inline::{is_struck_out, without_code},
        line::{LineKind, line_number},
    },
    model::{Attributes, Digest, Status, Task, text::composed},
};

/// A task as its own lines describe it. It is cached between two readings of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct AsWritten {
    /// The next reading reuses the task if [`input_hash`] is still the same.
    input_hash: u64,
    pub task: Arc<Task>,
    /// The tasks that it names in words of order.
    pub mentions: Vec<Mention>,
}

/// Reads the task of each box, or reuses it from the `earlier` reading. `note_lines` holds the
/// lines of each box's notes.
pub fn read_all(
    layout: &ListLayout,
    note_lines: &[Vec<usize>],
    earlier: &[AsWritten],
) -> Vec<AsWritten> {
    let mut previous_attributes = Arc::default();
    let mut all = Vec::with_capacity(note_lines.len());
    for (index, note_lines) in note_lines.iter().enumerate() {
        let hash = input_hash(layout, index, note_lines);
        all.push(match earlier.get(index) {
            Some(cached) if cached.input_hash == hash => cached.clone(),
            _ => read(layout, index, note_lines, hash, &mut previous_attributes),
        });
    }
    all
}

/// Hashes everything that [`read`] depends on. A new input there must be added here too.
fn input_hash(layout: &ListLayout, index: usize, note_lines: &[usize]) -> u64 {
    let checkbox = &layout.boxes[index];
    let placement = &layout.outline.placements[index];
    let mut hasher = FixedState::default().build_hasher();
    checkbox.line.hash(&mut hasher);
    layout.ids[index].is_some().hash(&mut hasher);
    placement.parent.hash(&mut hasher);
    placement.scope.section.hash(&mut hasher);
    placement.subsection.hash(&mut hasher);
    let meaning = checkbox.character().map(|it| layout.markers.meaning(it));
    (meaning, checkbox.ranges.form, checkbox.ranges.kind).hash(&mut hasher);
    (&checkbox.text, &checkbox.fields).hash(&mut hasher);
    layout.is_started(index).hash(&mut hasher);
    layout.dialect.deletes_finished.hash(&mut hasher);
    for &at in std::iter::once(&checkbox.line).chain(note_lines) {
        let follows_gap = at > 0 && layout.lines[at - 1].kind == LineKind::Blank;
        layout.lines[at].raw.hash(&mut hasher);
        layout.lines[at].kind.hash(&mut hasher);
        follows_gap.hash(&mut hasher);
        layout.box_on(at).is_some().hash(&mut hasher);
    }
    hasher.finish()
}

/// Reads the task of the box at `index`. Neighbouring tasks usually have equal attributes, and then
/// share the allocation of `previous_attributes`.
fn read(
    layout: &ListLayout,
    index: usize,
    note_lines: &[usize],
    input_hash: u64,
    previous_attributes: &mut Arc<Attributes>,
) -> AsWritten {
    let checkbox = &layout.boxes[index];
    let written = layout.ids[index].as_ref();
    let placement = &layout.outline.placements[index];
    let title = written.map_or_else(|| checkbox.text.to_string(), WrittenId::title);
    let status = match layout
        .markers
        .read(checkbox.ranges.kind, &title, checkbox.note.as_ref())
    {
        Status::Open if layout.is_started(index) => Status::InProgress,
        status => status,
    };
    let note_texts: Vec<_> = note_lines
        .iter()
        .map(|&line| text_of_line(layout, line))
        .collect();
    let prose = Prose::new(layout, checkbox, &title, note_lines, &note_texts);

    let opened = written
        .and_then(|written| open_close_dates::date_in_id(written.id))
        .or_else(|| open_close_dates::opened(prose.lines()));
    let AttributeReader {
        mut attributes,
        id,
        mut mentions,
        ..
    } = prose.read_attributes(layout.syntax, opened);
    let mut closed = None;
    if status.is_closed() {
        closed = open_close_dates::closed(prose.lines(), opened);
    } else {
        let written_notes = prose.notes.iter().map(|(_, written)| *written);
        let written_lines = std::iter::once(title.as_str()).chain(written_notes);
        mentions.extend(written_lines.flat_map(prerequisites::mentions));
        // A job is blocked if one of its steps is.
        let steps = note_lines.iter().filter(|_| checkbox.is_one_job());
        let steps = steps.filter_map(|&line| Some(&*layout.box_on(line)?.text));
        let blocked = || {
            std::iter::once(&*title)
                .chain(steps)
                .find_map(titles::blocked)
        };
        attributes.hold = attributes.hold.or_else(blocked);
    }
    attributes.badge = written.and_then(|written| written.badge).map(String::from);
    attributes.missing_dependency_is_done = layout.dialect.deletes_finished;
    if **previous_attributes != attributes {
        *previous_attributes = attributes.into();
    }

    let fields = checkbox.fields.iter().map(String::as_str);
    let texts = std::iter::once(&*checkbox.text).chain(fields);
    let revision = Digest::of(texts.chain(note_texts.iter().map(|text| &**text)));
    let id = written.map(|written| written.id.to_owned()).or(id);
    let mut task = Task {
        id_is_written: id.is_some(),
        id: id.unwrap_or_else(|| ids::derived(&title)),
        file: layout.file.clone(),
        line: line_number(checkbox.line),
        section: placement.scope.section.clone(),
        status,
        notes: joined_notes(layout, checkbox, note_lines),
        revision,
        parent: placement.parent,
        subsection: placement.subsection.clone(),
        follows: Vec::new(),
        steps: Vec::new(),
        opened,
        closed,
        attributes: previous_attributes.clone(),
        struck_out: is_struck_out(&title),
        not_work: None,
        is_part: false,
        lacks_tag: false,
        our_note: checkbox.note.clone(),
        title,
    };
    if !status.is_closed() {
        task.not_work = not_work::as_written(&task);
    }
    AsWritten {
        input_hash,
        task: task.into(),
        mentions,
    }
}

/// Returns a line of notes without its bullet, its box and our note.
fn text_of_line<'a>(layout: &'a ListLayout, line: usize) -> Cow<'a, str> {
    match layout.box_on(line) {
        Some(checkbox) => Cow::Borrowed(&checkbox.text),
        None => composed(layout.lines[line].words()),
    }
}

/// A task's title and notes without any code, since nothing in code is an attribute or a date.
struct Prose<'a> {
    title: Cow<'a, str>,
    /// Each line outside code blocks, first with its code spans masked and then as it is written.
    notes: Vec<(Cow<'a, str>, &'a str)>,
}

impl<'a> Prose<'a> {
    fn new(
        layout: &ListLayout,
        checkbox: &'a Checkbox,
        title: &'a str,
        note_lines: &[usize],
        note_texts: &'a [Cow<str>],
    ) -> Self {
        let outside_code = note_texts
            .iter()
            .zip(note_lines)
            .filter(|&(_, &line)| !layout.lines[line].is_code())
            .map(|(text, _)| &**text);
        let texts = checkbox
            .fields
            .iter()
            .map(String::as_str)
            .chain(outside_code);
        let notes = texts.map(|text| (without_code(text), text)).collect();
        Self {
            title: without_code(title),
            notes,
        }
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        let notes = self.notes.iter().map(|(masked, _)| &**masked);
        std::iter::once(&*self.title).chain(notes)
    }

    fn read_attributes<'w>(
        &self,
        syntax: &'w Syntax,
        opened: Option<NaiveDate>,
    ) -> AttributeReader<'w> {
        let mut reader = AttributeReader::new(syntax, opened);
        reader.read_title(&self.title);
        for (masked, written) in &self.notes {
            reader.read_note(masked, written);
        }
        reader
    }
}

/// Joins the lines of the notes and removes their common indentation, so that the text is the same
/// at any depth.
fn joined_notes(layout: &ListLayout, checkbox: &Checkbox, note_lines: &[usize]) -> String {
    let lines = layout.lines;
    let margin = note_lines
        .iter()
        .map(|&at| lines[at].indent)
        .min()
        .unwrap_or(0);
    let mut notes = checkbox.fields.join("\n");
    for &at in note_lines {
        if !notes.is_empty() {
            let follows_gap = lines[at - 1].kind == LineKind::Blank;
            notes.push_str(if follows_gap { "\n\n" } else { "\n" });
        }
        let text = lines[at].outdented(margin);
        match layout.box_on(at) {
            Some(checkbox) => {
                let bullet_and_box = &text[..text.len() - checkbox.ranges.rest.len()];
                notes.extend([bullet_and_box, " ", &checkbox.text]);
            }
            None => notes.push_str(&composed(text.trim_end())),
        }
    }
    notes
}
