//! Recognises which tool wrote a task file, and lists how the tools differ.
//!
//! A dialect is recognised by what the user wrote, never by markers or by our notes, so that no
//! edit of ours can change how a file is read.

use Indicator::{Field, Heading, Id, IdPrefix, OneTask, Path, Tag, Title};

use crate::{
    markdown::syntax::{
        checkbox::{Checkbox, Form},
        ids::WrittenId,
        inline::{field, is_one_of},
        line::{Line, LineKind},
    },
    model::Status,
};

#[derive(Debug)]
pub struct Dialect {
    /// A file is in this dialect if it has all the indicators of any one of these sets.
    indicators: &'static [&'static [Indicator]],
    /// The markers that differ from the defaults, or that are preferred when writing.
    pub markers: &'static [(char, Status)],
    /// A task waits for those above it, unless both are marked `[P]`.
    pub is_ordered: bool,
    /// `1.1` is a subtask of `1`, however it is indented.
    pub nests_by_number: bool,
    /// A task with subtasks only names their group.
    pub parents_are_headers: bool,
    /// Nested boxes are steps for the task's own worker, not separate tasks.
    pub children_are_steps: bool,
    /// The unindented text below a box belongs to it.
    pub has_trailing_notes: bool,
    /// Finished tasks are deleted, so a blocker that can't be found is finished.
    pub deletes_finished: bool,
}

/// Something in a file that points to a dialect.
#[derive(Debug)]
enum Indicator {
    /// The file's path contains one of these.
    Path(&'static [&'static str]),
    /// The file is one task.
    OneTask,
    /// A heading starts with one of these.
    Heading(&'static [&'static str]),
    /// A line without a box is a field with one of these names.
    Field(&'static [&'static str]),
    /// A box's text, after any bold mark, starts with one of these.
    Title(&'static [&'static str]),
    /// A box's text contains one of these.
    Tag(&'static [&'static str]),
    /// A box's id is one of these.
    Id(&'static [&'static str]),
    /// A box's id starts with this.
    IdPrefix(&'static str),
}

/// Plain lists and the personal queue.
const PLAIN: Dialect = Dialect {
    indicators: &[],
    markers: &[],
    is_ordered: false,
    nests_by_number: false,
    parents_are_headers: false,
    children_are_steps: false,
    has_trailing_notes: false,
    deletes_finished: false,
};

const SPEC_KIT: Dialect = Dialect {
    indicators: &[
        &[IdPrefix("T0"), Tag(&["[P]", "[US"])],
        &[IdPrefix("T0"), Heading(&["Phase "])],
    ],
    is_ordered: true,
    ..PLAIN
};

const KIRO: Dialect = Dialect {
    indicators: &[
        &[Path(&[".kiro/", ".spec-workflow/"])],
        &[
            Id(&["1", "1.1", "2", "2.1"]),
            Field(&["Requirements", "Leverage", "요구사항", "要件", "需求"]),
        ],
        &[Id(&["1"]), Heading(&["Implementation Plan", "구현 계획"])],
    ],
    markers: &[('-', Status::InProgress)],
    is_ordered: true,
    nests_by_number: true,
    parents_are_headers: true,
    ..PLAIN
};

/// OpenSpec, and any other numbered outline. The tools that write these disagree about `[-]`.
const NUMBERED: Dialect = Dialect {
    indicators: &[&[Id(&["1", "1.1"])]],
    markers: &[('-', Status::Unclear)],
    nests_by_number: true,
    ..PLAIN
};

const CONDUCTOR: Dialect = Dialect {
    indicators: &[
        &[Title(&["Task:", "Task**:"]), Heading(&["Phase "])],
        &[Title(&["Task: Conductor"])],
    ],
    is_ordered: true,
    children_are_steps: true,
    ..PLAIN
};

const TASKS_MD: Dialect = Dialect {
    indicators: &[
        &[
            Heading(&["P0", "P1", "P2", "P3"]),
            Field(&["ID", "Blocked by", "Details", "Tags"]),
        ],
        &[Field(&["ID"])],
    ],
    children_are_steps: true,
    deletes_finished: true,
    ..PLAIN
};

const OBSIDIAN: Dialect = Dialect {
    indicators: &[&[Tag(&[
        "🆔 ", "📅 2", "⏳ 2", "🛫 2", "➕ 2", "#task", "[due:: ",
    ])]],
    markers: &[('/', Status::InProgress), ('>', Status::Moved)],
    ..PLAIN
};

/// Plans that agents write for one another: `Step 1: …`, with its instructions below.
const STEPS: Dialect = Dialect {
    indicators: &[&[Title(&["Step 1", "1단계"]), Title(&["Step 2", "2단계"])]],
    is_ordered: true,
    has_trailing_notes: true,
    ..PLAIN
};

/// Backlog.md, which keeps a file for each task and moves those that are finished.
const BACKLOG: Dialect = Dialect {
    indicators: &[&[OneTask]],
    deletes_finished: true,
    ..PLAIN
};

/// The first dialect that matches is used.
const DIALECTS: [&Dialect; 8] = [
    &BACKLOG, &SPEC_KIT, &KIRO, &CONDUCTOR, &TASKS_MD, &NUMBERED, &STEPS, &OBSIDIAN,
];

/// Returns the dialect of the file at `path`.
pub fn recognise(
    path: &str,
    lines: &[Line],
    boxes: &[Checkbox],
    ids: &[Option<WrittenId>],
) -> &'static Dialect {
    let starts =
        |text: &str, options: &[&str]| options.iter().any(|option| text.starts_with(option));
    let is_present = |indicator: &Indicator| match indicator {
        Path(parts) => parts.iter().any(|part| path.contains(part)),
        OneTask => boxes.first().is_some_and(|it| it.ranges.form == Form::File),
        Heading(options) => lines
            .iter()
            .any(|line| matches!(line.kind, LineKind::Heading(_)) && starts(line.words(), options)),
        Field(names) => lines
            .iter()
            .filter(|line| line.kind == LineKind::Text && line.content.starts_with(['*', '_']))
            .any(|line| field(line.content).is_some_and(|(name, _)| is_one_of(name, names))),
        Title(options) => boxes
            .iter()
            .filter(|checkbox| !checkbox.is_one_job())
            .any(|checkbox| starts(checkbox.text.trim_start_matches('*'), options)),
        Tag(tags) => tags.iter().map(memchr::memmem::Finder::new).any(|tag| {
            boxes
                .iter()
                .any(|checkbox| tag.find(checkbox.text.as_bytes()).is_some())
        }),
        Id(options) => ids
            .iter()
            .flatten()
            .any(|written| options.contains(&written.id)),
        IdPrefix(prefix) => ids
            .iter()
            .flatten()
            .any(|written| written.id.starts_with(prefix)),
    };
    let fits = |dialect: &&Dialect| {
        dialect
            .indicators
            .iter()
            .any(|indicators| indicators.iter().all(is_present))
    };
    DIALECTS.into_iter().find(fits).unwrap_or(&PLAIN)
}
