//! Puts a file's tasks together from its boxes, their places and their lines.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use foldhash::HashMap;

use super::{
    Syntax,
    checkbox::{self, Checkbox, Place},
    dialect::{self, Dialect},
    document::{self, Kind, Line, line_number},
    ids::{self, Written},
    inline::{is_struck_out, without_code},
    lifetime,
    markers::{self, Legend, Markers},
    order,
    outline::{self, Outline},
    roles::{self, Role},
    scope::Scope,
    strays,
    words::{self, Reader},
    work::{self, Part},
};
use crate::model::{
    Diagnostic, Digest, Status, Task,
    text::{composed, counted},
};

const MAX_TASKS: usize = 200_000;

/// A task file as it was read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskFile {
    pub file: Arc<str>,
    /// Every box, in file order, whether closed or not work.
    pub tasks: Vec<Arc<Task>>,
    pub diagnostics: Vec<Diagnostic>,
    /// The line of a merge-conflict marker outside code fences.
    pub conflict: Option<u32>,
    /// One for each task.
    pub(super) places: Vec<Place>,
    pub(super) markers: Markers,
}

/// Reads a task file. `text` is the file exactly as it is saved. Fails only past a limit.
pub fn parse_tasks(file: &Arc<str>, text: &str, syntax: &Syntax) -> Result<TaskFile, Diagnostic> {
    read(file, &document::read(file, text)?, syntax).map(|(list, _)| list)
}

/// Also gives, for each line, the task that it belongs to.
pub fn read(file: &Arc<str>, lines: &[Line], syntax: &Syntax) -> Result<(TaskFile, Vec<Option<usize>>), Diagnostic> {
    let mut boxes: Vec<Checkbox> = checkbox::find(lines).take(MAX_TASKS + 1).collect();
    if let Some(excess) = boxes.get(MAX_TASKS) {
        let message = format!("the file is past the limit of {MAX_TASKS} tasks; move some to another file");
        return Err(Diagnostic::at(file, line_number(excess.line), message));
    }
    let legend = Legend::read(lines, &boxes);
    let stated = || syntax.markers.iter().map(|(marker, status)| (*marker, *status)).chain(legend.meanings.clone());
    // `[P]` and `[A]` are tags, unless they are defined as markers.
    boxes.retain(|b| {
        !b.marker.is_ascii_uppercase() || b.marker == 'X' || stated().any(|(marker, _)| marker == b.marker)
    });
    let ids = ids::of_file(boxes.iter().map(|checkbox| &*checkbox.text));
    let dialect = dialect::recognise(file, lines, &boxes, &ids);
    let outline = outline::read(lines, &boxes, &ids, dialect, syntax);
    let mut markers = Markers::new(stated().chain(dialect.markers.iter().copied()));
    if !markers.is_stated('-') && boxes.iter().zip(&outline.placed).any(|(b, placed)| is_started_dash(b, &placed.scope))
    {
        markers.doubt_dash();
    }
    let is_board = outline.placed.iter().any(|placed| placed.scope.is_started()) && roles::is_board(lines);
    let reading =
        Reading { is_board, file, lines, syntax, boxes: &boxes, ids: &ids, dialect, legend: &legend, markers, outline };
    let tasks = reading.tasks();
    let mut diagnostics = unclear_markers(file, &boxes, &tasks);
    let is_criterion =
        |line: usize| reading.outline.holders[line].is_some_and(|at| reading.outline.placed[at].scope.is_criteria());
    diagnostics.extend(strays::find(file, lines, |line| reading.box_on(line).is_some(), is_criterion));
    let open = tasks.iter().filter(|task| task.status.is_open() && task.not_work.is_none());
    diagnostics.extend(open.filter_map(|task| Some(Diagnostic::at(file, task.line, task.words.unreadable.as_ref()?))));
    diagnostics.sort_by_key(|diagnostic| diagnostic.line);
    let list = TaskFile {
        file: file.clone(),
        tasks: tasks.into_iter().map(Arc::new).collect(),
        diagnostics,
        conflict: document::conflict(lines),
        places: boxes.iter().map(|checkbox| checkbox.place.clone()).collect(),
        markers: reading.markers,
    };
    Ok((list, reading.outline.holders))
}

/// Whether the user seems to write `[-]` for work in progress.
fn is_started_dash(checkbox: &Checkbox, scope: &Scope) -> bool {
    checkbox.marker == '-' && checkbox.note.is_none() && (scope.is_started() || markers::says_started(&checkbox.text))
}

fn unclear_markers(file: &Arc<str>, boxes: &[Checkbox], tasks: &[Task]) -> Vec<Diagnostic> {
    let mut unclear: BTreeMap<char, (u32, usize)> = BTreeMap::new();
    for (checkbox, task) in boxes.iter().zip(tasks).filter(|(_, task)| task.status == Status::Unclear) {
        unclear.entry(checkbox.marker).or_insert((task.line, 0)).1 += 1;
    }
    let diagnostics = unclear.into_iter().map(|(marker, (line, count))| {
        let message = format!(
            "can't tell what `[{marker}]` means here ({}), so it is neither work nor evidence; add a legend, or set \
             `markers` under [files], as in markers = {{ \"{marker}\" = \"cancelled\" }} or \"in_progress\"",
            counted(count, "task")
        );
        Diagnostic::at(file, line, message)
    });
    diagnostics.collect()
}

/// Tasks with the same title get the same derived id, so each after the first gets its number too.
fn tell_derived_ids_apart(tasks: &mut [Task]) {
    let mut counts: HashMap<String, usize> = HashMap::default();
    for task in tasks.iter_mut().filter(|task| !task.id_is_written) {
        match *counts.entry(task.id.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => {}
            count => task.id = format!("{}-{count}", task.id),
        }
    }
}

struct Reading<'a> {
    file: &'a Arc<str>,
    lines: &'a [Line<'a>],
    syntax: &'a Syntax,
    boxes: &'a [Checkbox<'a>],
    ids: &'a [Option<Written<'a>>],
    dialect: &'a Dialect,
    legend: &'a Legend,
    markers: Markers,
    outline: Outline,
    is_board: bool,
}

impl Reading<'_> {
    fn tasks(&self) -> Vec<Task> {
        let owners = self.owners();
        let mut note_lines = vec![Vec::new(); self.boxes.len()];
        for (line, holder) in self.outline.holders.iter().enumerate() {
            let Some(holder) = *holder else { continue };
            let own = Some(holder).filter(|&holder| self.boxes[holder].line != line);
            own.into_iter().chain(owners[holder].map(|(owner, _)| owner)).for_each(|task| note_lines[task].push(line));
        }
        let (mut tasks, mut prerequisites) = (Vec::with_capacity(self.boxes.len()), Vec::new());
        for (index, note_lines) in note_lines.iter().enumerate() {
            let (task, named) = self.task(index, note_lines);
            prerequisites.extend(named.into_iter().map(|id| (index, id)));
            tasks.push(task);
        }
        tell_derived_ids_apart(&mut tasks);
        if self.dialect.nests_by_number {
            nest_by_number(&mut tasks);
        }
        self.set_aside(&mut tasks, &owners);
        order::link(&mut tasks, prerequisites);
        for (task, placed) in tasks.iter_mut().zip(&self.outline.placed) {
            words::inherit(&mut task.words, &placed.scope.words);
        }
        if self.dialect.is_ordered {
            order::chain(&mut tasks);
        }
        tasks
    }

    /// For each box that is only a part of a task, that task.
    fn owners(&self) -> Vec<Option<(usize, Part)>> {
        let mut owners: Vec<Option<(usize, Part)>> = Vec::with_capacity(self.boxes.len());
        for placed in &self.outline.placed {
            owners.push(match placed.parent {
                Some(parent) if owners[parent].is_some() => owners[parent],
                Some(parent) if self.outline.placed[parent].scope.is_criteria() => None,
                Some(parent) if placed.scope.is_criteria() => Some((parent, Part::Criterion)),
                Some(parent) if self.dialect.children_are_steps && !self.is_heading(parent) => {
                    Some((parent, Part::Step))
                }
                _ => placed.scope.criteria_of.map(|task| (task, Part::Criterion)),
            });
        }
        owners
    }

    fn is_heading(&self, index: usize) -> bool {
        matches!(self.lines[self.boxes[index].line].kind, Kind::Heading(_))
    }

    /// The box on the line at `index`.
    fn box_on(&self, index: usize) -> Option<&Checkbox<'_>> {
        self.outline.holders[index].map(|holder| &self.boxes[holder]).filter(|checkbox| checkbox.line == index)
    }

    /// The task, and the ids that its prose calls prerequisites.
    fn task(&self, index: usize, note_lines: &[usize]) -> (Task, Vec<String>) {
        let (checkbox, written, placed) = (&self.boxes[index], self.ids[index].as_ref(), &self.outline.placed[index]);
        let title = written.map_or_else(|| checkbox.text.to_string(), Written::title);
        let status = match self.markers.read(checkbox.marker, &title, checkbox.note.as_ref()) {
            Status::Open if placed.scope.is_started() && self.is_board => Status::InProgress,
            status => status,
        };

        // What each note says, without bullet, marker or our note.
        let said: Vec<Cow<str>> = note_lines
            .iter()
            .map(|&at| self.box_on(at).map_or_else(|| composed(self.lines[at].words()), |b| Cow::Borrowed(&*b.text)))
            .collect();

        let notes = said.iter().zip(note_lines).filter(|(_, at)| !self.lines[**at].is_code());
        let notes: Vec<(Cow<str>, &str)> = notes.map(|(note, _)| (without_code(note), &**note)).collect();
        let heading = without_code(&title);
        let prose = || std::iter::once(&*heading).chain(notes.iter().map(|(note, _)| &**note));

        let opened = written.and_then(|written| lifetime::date_in_id(written.id)).or_else(|| lifetime::opened(prose()));
        let mut reader = Reader::new(&self.syntax.hold_words, opened);
        reader.title(&heading);
        notes.iter().for_each(|(note, written)| reader.note(note, written));
        if !status.is_closed() {
            prose().for_each(|line| reader.prose(line));
            reader.words.hold = reader.words.hold.or_else(|| work::tag(&title, Role::Blocked));
        }
        let Reader { mut words, id, prerequisites, .. } = reader;

        words.badge = written.and_then(|written| written.badge).map(String::from);
        words.missing_dependency_is_done = self.dialect.deletes_finished;
        let id = written.map(|written| written.id.to_owned()).or(id);
        let task = Task {
            id_is_written: id.is_some(),
            id: id.unwrap_or_else(|| ids::derived(&title)),
            file: self.file.clone(),
            line: line_number(checkbox.line),
            section: placed.scope.section.clone(),
            status,
            notes: self.notes(note_lines),
            revision: Digest::of(std::iter::once(&checkbox.text).chain(&said).map(|text| text.as_bytes())),
            parent: placed.parent,
            follows: Vec::new(),
            opened,
            closed: status.is_closed().then(|| lifetime::closed(prose(), opened)).flatten(),
            words,
            struck_out: is_struck_out(&title),
            not_work: None,
            our_note: checkbox.note.clone(),
            title,
        };
        (task, prerequisites)
    }

    /// The lines as one text, moved left as far as they all can go, so that it reads the same at any depth.
    fn notes(&self, note_lines: &[usize]) -> String {
        let margin = note_lines.iter().map(|&at| self.lines[at].indent).min().unwrap_or(0);
        let mut notes = String::new();
        for &at in note_lines {
            let line = &self.lines[at];
            if !notes.is_empty() {
                notes.push_str(if self.lines[at - 1].kind == Kind::Blank { "\n\n" } else { "\n" });
            }
            let text = line.outdented(margin);
            match self.box_on(at) {
                Some(checkbox) => notes.extend([&text[..text.len() - checkbox.place.rest.len()], " ", &checkbox.text]),
                None => notes.push_str(&composed(text.trim_end())),
            }
        }
        notes
    }

    /// Fills in `not_work`.
    fn set_aside(&self, tasks: &mut [Task], owners: &[Option<(usize, Part)>]) {
        // For each task, why the unfinished boxes under it are not work.
        let mut below: Vec<Option<String>> = Vec::with_capacity(tasks.len());
        for (index, checkbox) in self.boxes.iter().enumerate() {
            let (task, scope) = (&tasks[index], &self.outline.placed[index].scope);
            let inherited = task.parent.and_then(|parent| below[parent].clone());
            let not_now = (!task.status.is_closed()).then(|| {
                let optional = || checkbox.optional.then(|| "marked optional with `*`".to_owned());
                inherited.clone().or_else(optional).or_else(|| work::not_now(task, scope, self.syntax))
            });
            let not_now = not_now.flatten();

            below.push(not_now.clone().or_else(|| work::below(task)).or(inherited));
            tasks[index].not_work = owners[index]
                .map(|(owner, part)| work::part_of(part, &tasks[owner]))
                .or_else(|| self.legend.samples.contains(&checkbox.line).then(|| work::LEGEND.to_owned()))
                .or_else(|| work::never(task, scope))
                .or(not_now);
        }
        for index in (0..tasks.len()).filter(|&index| owners[index].is_none()) {
            let Some(at) = tasks[index].parent else { continue };
            let parent = &mut tasks[at];
            let is_header = self.dialect.parents_are_headers || self.is_heading(at) || parent.title.ends_with(':');
            if is_header && !parent.status.is_closed() {
                parent.not_work.get_or_insert_with(|| "a heading for its subtasks".into());
            }
        }
    }
}

/// Makes `1.1` a subtask of the `1` above it.
fn nest_by_number(tasks: &mut [Task]) {
    let mut numbered: HashMap<String, usize> = HashMap::default();
    for (index, task) in tasks.iter_mut().enumerate().filter(|(_, task)| task.id_is_written) {
        task.parent = task.parent.or_else(|| numbered.get(task.id.rsplit_once('.')?.0).copied());
        numbered.insert(task.id.clone(), index);
    }
}
