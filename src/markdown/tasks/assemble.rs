//! Puts a file's tasks together: each from its own lines, and then with what the lines around it add.

use std::{
    borrow::Cow,
    hash::{BuildHasher, Hash, Hasher},
    rc::Rc,
    sync::Arc,
};

use foldhash::{HashMap, quality::FixedState};

use super::{
    attributes::Reader,
    dialect::Dialect,
    inheritance,
    legend::Legend,
    markers::Markers,
    not_work::{self, Part, conditions, summaries, titles},
    open_close_dates, order,
    outline::Outline,
};
use crate::{
    markdown::{
        Syntax,
        syntax::{
            checkbox::Checkbox,
            document::{Kind, Line, line_number},
            ids::{self, Written},
            inline::{is_struck_out, without_code},
        },
    },
    model::{Attributes, Digest, Status, Task, text::composed},
};

/// A task by its own lines alone. A later reading of the file takes it over if its `source` is the same.
#[derive(Clone, Debug, PartialEq)]
pub struct AsWritten {
    source: u64,
    task: Arc<Task>,
    /// The ids that its prose calls prerequisites.
    prerequisites: Vec<String>,
}

pub struct Assembler<'a> {
    pub file: &'a Arc<str>,
    pub lines: &'a [Line<'a>],
    pub syntax: &'a Syntax,
    pub boxes: &'a [Checkbox<'a>],
    pub ids: &'a [Option<Written<'a>>],
    pub dialect: &'a Dialect,
    pub legend: &'a Legend,
    pub markers: Markers,
    pub outline: Outline,
    pub is_board: bool,
}

impl Assembler<'_> {
    pub fn tasks(&self, earlier: &[AsWritten]) -> (Vec<AsWritten>, Vec<Arc<Task>>) {
        let owners = self.owners();
        let mut note_lines = vec![Vec::new(); self.boxes.len()];
        for (line, holder) in self.outline.holders.iter().enumerate() {
            let Some(holder) = *holder else { continue };
            let own = Some(holder).filter(|&holder| self.boxes[holder].line != line);
            own.into_iter()
                .chain(owners[holder].map(|(owner, _)| owner))
                .for_each(|task| note_lines[task].push(line));
        }
        let mut last_words = Arc::default();
        let as_written = note_lines.iter().enumerate().map(|(index, note_lines)| {
            let source = self.source(index, note_lines);
            let unchanged = earlier
                .get(index)
                .filter(|earlier| earlier.source == source);
            unchanged
                .cloned()
                .unwrap_or_else(|| self.read(index, note_lines, source, &mut last_words))
        });
        let as_written: Vec<_> = as_written.collect();

        // A task that gains nothing from here on stays the same allocation.
        let mut tasks: Vec<_> = as_written
            .iter()
            .map(|written| written.task.clone())
            .collect();
        tell_derived_ids_apart(&mut tasks);
        if self.dialect.nests_by_number {
            nest_by_number(&mut tasks);
        }
        self.set_aside(&mut tasks, &owners);
        summaries::set_aside(&mut tasks);
        order::link(
            &mut tasks,
            as_written.iter().map(|written| &written.prerequisites),
        );
        let mut start = 0;
        for alike in self
            .outline
            .placed
            .chunk_by(|one, next| Rc::ptr_eq(&one.scope, &next.scope))
        {
            inheritance::pass_down(
                &mut tasks[start..start + alike.len()],
                &alike[0].scope.attributes,
            );
            start += alike.len();
        }
        if self.dialect.is_ordered {
            order::chain(&mut tasks, &self.outline.placed);
        }
        (as_written, tasks)
    }

    /// For each box that is only a part of a task, that task.
    fn owners(&self) -> Vec<Option<(usize, Part)>> {
        let mut owners: Vec<Option<(usize, Part)>> = Vec::with_capacity(self.boxes.len());
        for (placed, checkbox) in self.outline.placed.iter().zip(self.boxes) {
            owners.push(match placed.parent {
                Some(parent) if owners[parent].is_some() => owners[parent],
                Some(parent) if self.outline.placed[parent].scope.is_criteria() => None,
                Some(parent)
                    if placed.scope.is_criteria() || self.is_condition_of(parent, checkbox) =>
                {
                    Some((parent, Part::Criterion))
                }
                Some(parent) if self.dialect.children_are_steps && !self.is_heading(parent) => {
                    Some((parent, Part::Step))
                }
                _ => placed.scope.criteria_of.map(|task| (task, Part::Criterion)),
            });
        }
        owners
    }

    /// A heading is never dispatched, so it could carry no criterion to a worker.
    fn is_condition_of(&self, parent: usize, checkbox: &Checkbox) -> bool {
        !self.is_heading(parent) && conditions::is_condition(&checkbox.text)
    }

    fn is_heading(&self, index: usize) -> bool {
        matches!(self.lines[self.boxes[index].line].kind, Kind::Heading(_))
    }

    /// The box on the line at `index`.
    pub fn box_on(&self, index: usize) -> Option<&Checkbox<'_>> {
        self.outline.holders[index]
            .map(|holder| &self.boxes[holder])
            .filter(|checkbox| checkbox.line == index)
    }

    /// A hash of all that [`Self::read`] looks at.
    fn source(&self, index: usize, note_lines: &[usize]) -> u64 {
        let (line, placed) = (self.boxes[index].line, &self.outline.placed[index]);
        let mut hasher = FixedState::default().build_hasher();
        (
            line,
            self.ids[index].is_some(),
            placed.parent,
            &placed.scope.section,
        )
            .hash(&mut hasher);
        (
            self.markers.meaning(self.boxes[index].marker),
            self.is_started(index),
            self.dialect.deletes_finished,
        )
            .hash(&mut hasher);
        for &at in std::iter::once(&line).chain(note_lines) {
            let follows_gap = at > 0 && self.lines[at - 1].kind == Kind::Blank;
            (
                self.lines[at].raw,
                self.lines[at].kind,
                follows_gap,
                self.box_on(at).is_some(),
            )
                .hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Whether it stands in a board's column for work in progress.
    fn is_started(&self, index: usize) -> bool {
        self.is_board && self.outline.placed[index].scope.is_started()
    }

    fn read(
        &self,
        index: usize,
        note_lines: &[usize],
        source: u64,
        last_words: &mut Arc<Attributes>,
    ) -> AsWritten {
        let (checkbox, written, placed) = (
            &self.boxes[index],
            self.ids[index].as_ref(),
            &self.outline.placed[index],
        );
        let title = written.map_or_else(|| checkbox.text.to_string(), Written::title);
        let status = match self
            .markers
            .read(checkbox.marker, &title, checkbox.note.as_ref())
        {
            Status::Open if self.is_started(index) => Status::InProgress,
            status => status,
        };

        // What each note says, without bullet, marker or our note.
        let said: Vec<Cow<str>> = note_lines
            .iter()
            .map(|&at| {
                self.box_on(at).map_or_else(
                    || composed(self.lines[at].words()),
                    |b| Cow::Borrowed(&*b.text),
                )
            })
            .collect();

        let notes = said
            .iter()
            .zip(note_lines)
            .filter(|(_, at)| !self.lines[**at].is_code());
        let notes: Vec<(Cow<str>, &str)> = notes
            .map(|(note, _)| (without_code(note), &**note))
            .collect();
        let heading = without_code(&title);
        let prose = || std::iter::once(&*heading).chain(notes.iter().map(|(note, _)| &**note));

        let opened = written
            .and_then(|written| open_close_dates::date_in_id(written.id))
            .or_else(|| open_close_dates::opened(prose()));
        let mut reader = Reader::new(&self.syntax.hold_words, opened);
        reader.title(&heading);
        notes
            .iter()
            .for_each(|(note, written)| reader.note(note, written));
        if !status.is_closed() {
            reader
                .prerequisites
                .extend(prose().flat_map(order::prerequisites));
            reader.attributes.hold = reader.attributes.hold.or_else(|| titles::blocked(&title));
        }
        let Reader {
            mut attributes,
            id,
            prerequisites,
            ..
        } = reader;

        attributes.badge = written.and_then(|written| written.badge).map(String::from);
        attributes.missing_dependency_is_done = self.dialect.deletes_finished;
        if **last_words != attributes {
            *last_words = attributes.into();
        }
        let id = written.map(|written| written.id.to_owned()).or(id);
        let mut task = Task {
            id_is_written: id.is_some(),
            id: id.unwrap_or_else(|| ids::derived(&title)),
            file: self.file.clone(),
            line: line_number(checkbox.line),
            section: placed.scope.section.clone(),
            status,
            notes: self.notes(note_lines),
            revision: Digest::of(
                std::iter::once(&checkbox.text)
                    .chain(&said)
                    .map(|text| text.as_bytes()),
            ),
            parent: placed.parent,
            follows: Vec::new(),
            opened,
            closed: status
                .is_closed()
                .then(|| open_close_dates::closed(prose(), opened))
                .flatten(),
            attributes: last_words.clone(),
            struck_out: is_struck_out(&title),
            not_work: None,
            our_note: checkbox.note.clone(),
            title,
        };
        if !status.is_closed() {
            task.not_work = not_work::as_written(&task);
        }
        AsWritten {
            source,
            task: task.into(),
            prerequisites,
        }
    }

    /// The lines as one text, moved left as far as they all can go, so that it reads the same at any depth.
    fn notes(&self, note_lines: &[usize]) -> String {
        let margin = note_lines
            .iter()
            .map(|&at| self.lines[at].indent)
            .min()
            .unwrap_or(0);
        let mut notes = String::new();
        for &at in note_lines {
            let line = &self.lines[at];
            if !notes.is_empty() {
                notes.push_str(if self.lines[at - 1].kind == Kind::Blank {
                    "\n\n"
                } else {
                    "\n"
                });
            }
            let text = line.outdented(margin);
            match self.box_on(at) {
                Some(checkbox) => notes.extend([
                    &text[..text.len() - checkbox.place.rest.len()],
                    " ",
                    &checkbox.text,
                ]),
                None => notes.push_str(&composed(text.trim_end())),
            }
        }
        notes
    }

    /// Fills in `not_work`.
    fn set_aside(&self, tasks: &mut [Arc<Task>], owners: &[Option<(usize, Part)>]) {
        // For each task, why the unfinished boxes under it are not work.
        let mut below: Vec<Option<String>> = Vec::with_capacity(tasks.len());
        for (index, checkbox) in self.boxes.iter().enumerate() {
            let (task, scope) = (&tasks[index], &self.outline.placed[index].scope);
            let inherited = task.parent.and_then(|parent| below[parent].clone());
            let not_now = (!task.status.is_closed()).then(|| {
                let optional = || {
                    checkbox
                        .optional
                        .then(|| "marked optional with `*`".to_owned())
                };
                inherited
                    .clone()
                    .or_else(optional)
                    .or_else(|| not_work::not_now(task, scope, self.syntax))
            });
            let not_now = not_now.flatten();

            // The boxes under a condition are how it is to be met.
            let passed_down = not_now
                .clone()
                .filter(|reason| reason != not_work::CONDITION);
            below.push(passed_down.or_else(|| not_work::below(task)).or(inherited));
            let not_work = owners[index]
                .map(|(owner, part)| not_work::part_of(part, &tasks[owner]))
                .or_else(|| {
                    self.legend
                        .samples
                        .contains(&checkbox.line)
                        .then(|| not_work::LEGEND.to_owned())
                })
                .or_else(|| not_work::never(task, scope))
                .or(not_now);
            if not_work.is_some() {
                Arc::make_mut(&mut tasks[index]).not_work = not_work;
            }
        }
        for index in (0..tasks.len()).filter(|&index| owners[index].is_none()) {
            let Some(at) = tasks[index].parent else {
                continue;
            };
            let parent = &mut tasks[at];
            let is_header = self.dialect.parents_are_headers
                || self.is_heading(at)
                || parent.title.ends_with(':');
            if is_header && !parent.status.is_closed() {
                Arc::make_mut(parent)
                    .not_work
                    .get_or_insert_with(|| "a heading for its subtasks".into());
            }
        }
    }
}

/// Makes `1.1` a subtask of the `1` above it.
fn nest_by_number(tasks: &mut [Arc<Task>]) {
    let mut numbered: HashMap<String, usize> = HashMap::default();
    for (index, task) in tasks
        .iter_mut()
        .enumerate()
        .filter(|(_, task)| task.id_is_written)
    {
        if let (None, Some(&parent)) = (
            task.parent,
            task.id
                .rsplit_once('.')
                .and_then(|(outer, _)| numbered.get(outer)),
        ) {
            Arc::make_mut(task).parent = Some(parent);
        }
        numbered.insert(task.id.clone(), index);
    }
}

/// Tasks with the same title get the same derived id, so each after the first gets its number too.
fn tell_derived_ids_apart(tasks: &mut [Arc<Task>]) {
    let mut counts: HashMap<String, usize> = HashMap::default();
    for task in tasks.iter_mut().filter(|task| !task.id_is_written) {
        match *counts
            .entry(task.id.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1)
        {
            1 => {}
            count => Arc::make_mut(task).id = format!("{}-{count}", task.id),
        }
    }
}
