//! Reads the rows of a table that has a column of tasks and a column of their statuses.

use std::ops::Range;

use super::{
    status_words::{self, Configured},
    value_start,
};
use crate::{
    markdown::{
        syntax::{
            checkbox::{self, BoxRanges, Checkbox, Form, Marker},
            ids,
            inline::{is_one_of, plain},
            line::{Line, LineKind},
        },
        tasks::{
            attributes::is_dependency_field,
            stages::{self, StageKind},
        },
    },
    model::{Status, text::composed},
};

const STATUS_NAMES: &[&str] = &[
    "status", "state", "상태", "状态", "状態", "estado", "statut",
];
const OTHER_STATUS_COLUMNS: &[&str] = &["done", "완료", "진행", "진행 상태", "진행상태"];
/// The first of these that a table has holds the titles.
const TITLE_COLUMNS: [&str; 15] = [
    "title",
    "제목",
    "task",
    "tasks",
    "todo",
    "작업",
    "작업명",
    "할 일",
    "태스크",
    "item",
    "항목",
    "feature",
    "기능",
    "description",
    "내용",
];
const ID_COLUMNS: &[&str] = &["", "id", "no", "task id", "번호"];

/// A cell's text, and where that starts in the file.
#[derive(Clone, Copy)]
struct Cell<'a> {
    text: &'a str,
    offset: usize,
}

/// Which columns of a table matter.
struct Columns {
    names: Vec<String>,
    status: usize,
    title: usize,
    id: Option<usize>,
}

pub fn is_status_name(name: &str) -> bool {
    is_one_of(&composed(name), STATUS_NAMES)
}

/// Returns the tasks in the file's tables. An indented table belongs to the item above it.
pub fn rows<'a>(lines: &[Line<'a>], statuses: &Configured) -> Vec<Checkbox<'a>> {
    let tables = tables(lines).into_iter();
    tables
        .flat_map(|rows| read_table(lines, &rows, statuses))
        .collect()
}

fn read_table<'a>(
    lines: &[Line<'a>],
    table: &Range<usize>,
    statuses: &Configured,
) -> Vec<Checkbox<'a>> {
    let rows: Vec<_> = lines[table.clone()].iter().map(cells).collect();
    let header = cells(&lines[table.start - 2]);
    // Otherwise it is not known which name goes with which column.
    let is_table = header.len() == cells(&lines[table.start - 1]).len();
    let Some(columns) = Columns::of(&header, &rows, statuses).filter(|_| is_table) else {
        return Vec::new();
    };
    let read = |(line, cells): (usize, &Vec<Cell<'a>>)| columns.read(line, cells, statuses);
    let mut tasks: Vec<_> = table.clone().zip(&rows).filter_map(read).collect();
    // A table in which no status can be read is about something else, such as decisions.
    let is_unclear = |task: &Checkbox| task.ranges.kind == Marker::Word(Status::Unclear);
    if tasks.iter().all(is_unclear) {
        tasks.clear();
    }
    tasks
}

/// Returns the lines of each table's rows, without its header.
pub fn tables(lines: &[Line]) -> Vec<Range<usize>> {
    let is_row =
        |line: &Line| line.kind == LineKind::Text && line.indent == 0 && line.content.contains('|');
    let mut tables = Vec::new();
    let mut index = 1;
    while index < lines.len() {
        let starts_table = lines[index].bullet.is_none()
            && is_row(&lines[index])
            && lines[index].is_table_rule()
            && is_row(&lines[index - 1]);
        index += 1;
        if starts_table {
            let is_body = |line: &&Line| is_row(line) && line.bullet.is_none();
            let end = index + lines[index..].iter().take_while(is_body).count();
            tables.push(index..end);
            index = end;
        }
    }
    tables
}

/// Whether a table can't be read, though it has an empty box or a status that may be unfinished. A
/// table of a plan's phases is a summary.
pub fn is_unread_work(lines: &[Line], rows: &Range<usize>, statuses: &Configured) -> bool {
    let header = cells(&lines[rows.start - 2]);
    let is_of_phases = |cell: &Cell| stages::kind_of(&plain(cell.text)) == StageKind::Phase;
    if header.iter().any(is_of_phases) || !read_table(lines, rows, statuses).is_empty() {
        return false;
    }
    let status = header.iter().position(|cell| is_status_column(cell.text));
    let is_open = |(column, cell): (usize, &Cell)| {
        let is_empty_box = ["[ ]", "☐", "⬜"].map(|it| cell.text.starts_with(it));
        let meaning = || status_words::leading(value_start(cell.text), statuses);
        is_empty_box.contains(&true)
            || Some(column) == status && meaning().is_none_or(|(status, _)| !status.is_closed())
    };
    let mut rows = lines[rows.clone()].iter().map(cells);
    rows.any(|row| row.iter().enumerate().any(is_open))
}

fn is_status_column(name: &str) -> bool {
    let name = plain(name);
    is_status_name(&name) || is_one_of(&name, OTHER_STATUS_COLUMNS)
}

/// Splits a row at the bars that have no backslash before them.
fn cells<'a>(line: &Line<'a>) -> Vec<Cell<'a>> {
    let row = line.content.trim_end();
    let is_bar = |&at: &usize| !row[..at].ends_with('\\');
    let bars = memchr::memchr_iter(b'|', row.as_bytes()).filter(is_bar);
    let mut cells = Vec::new();
    let mut start = 0;
    for end in bars.chain([row.len()]) {
        let is_outside = start == end && (end == 0 || end == row.len());
        if !is_outside {
            let padded = &row[start..end];
            let text = padded.trim();
            let padding = match text {
                "" => usize::from(padded.starts_with(' ')),
                _ => padded.len() - padded.trim_start().len(),
            };
            let offset = line.offset_of(line.content) + start + padding;
            cells.push(Cell { text, offset });
        }
        start = end + 1;
    }
    cells
}

impl Columns {
    fn of(header: &[Cell], rows: &[Vec<Cell>], statuses: &Configured) -> Option<Self> {
        let names: Vec<_> = header.iter().map(|cell| plain(cell.text)).collect();
        let column = |at: usize| rows.iter().filter_map(move |row| row.get(at));
        // In any language, a column that has nothing but boxes and statuses is the status.
        let has_only_statuses = |&at: &usize| {
            let is_status = |cell: &Cell| {
                checkbox::split(cell.text).is_some_and(|(_, rest)| rest.is_empty())
                    || status_words::sole(cell.text, statuses).is_some()
            };
            column(at).all(is_status)
        };
        let named = header.iter().position(|cell| is_status_column(cell.text));
        let mut unnamed = (0..names.len()).filter(has_only_statuses);
        // Several such columns make a matrix of features.
        let status = named.or_else(|| unnamed.next().filter(|_| unnamed.next().is_none()))?;

        let others = || (0..names.len()).filter(|&at| at != status);
        let is_id = |cell: &Cell| ids::split(bare(cell.text)).is_some_and(|it| it.1.is_empty());
        let id = others().find(|&at| names[at] == "id");
        let id = id.or_else(|| others().take(1).find(|&at| column(at).all(is_id)));
        let id = id.or_else(|| others().find(|&at| is_one_of(&names[at], ID_COLUMNS)));
        let texts = || others().filter(|&at| Some(at) != id);
        let named_title = TITLE_COLUMNS
            .iter()
            .find_map(|known| texts().find(|&at| names[at] == *known));
        let is_of_phases = id.is_some_and(|at| stages::kind_of(&names[at]) == StageKind::Phase);
        let beside_id = texts().next().filter(|_| id.is_some() && !is_of_phases);
        Some(Self {
            title: named_title.or(beside_id)?,
            names: header
                .iter()
                .map(|cell| composed(bare(cell.text)).into_owned())
                .collect(),
            status,
            id,
        })
    }

    fn read<'a>(
        &self,
        line: usize,
        cells: &[Cell<'a>],
        statuses: &Configured,
    ) -> Option<Checkbox<'a>> {
        let title = cells.get(self.title).filter(|cell| !cell.text.is_empty())?;
        let (kind, marker, remark) = read_status(*cells.get(self.status)?, statuses);
        // A bold row without a status heads a group, or gives a total.
        if marker.is_empty() && title.text.starts_with("**") && title.text.ends_with("**") {
            return None;
        }
        let ranges = BoxRanges {
            form: Form::Row,
            kind,
            marker,
            rest: title.offset..title.offset + title.text.len(),
        };
        let mut task = Checkbox::new(line, title.text, ranges);
        for (at, (name, cell)) in self.names.iter().zip(cells).enumerate() {
            let value = composed(if at == self.status { remark } else { cell.text });
            if at == self.title || !value.contains(char::is_alphanumeric) {
                continue;
            }
            if status_words::says_blocked(&value) {
                task.fields.push(format!("Blocked: {value}"));
            } else if Some(at) != self.id {
                task.fields.push(format!("{name}: {value}"));
            } else if self.is_id_in_title(bare(&value)) {
                task.text = format!("{}. {}", bare(&value), task.text).into();
            } else {
                task.fields.push(format!("ID: {}", bare(&value)));
            }
        }
        Some(task)
    }

    /// A number in the title puts the rows in order, which a column of dependencies does better.
    fn is_id_in_title(&self, id: &str) -> bool {
        let states_order = self.names.iter().any(|name| is_dependency_field(name));
        let is_number = id.starts_with(|c: char| c.is_ascii_digit());
        ids::split(id).is_some_and(|(_, rest)| rest.is_empty()) && !(is_number && states_order)
    }
}

fn bare(text: &str) -> &str {
    text.trim_matches(['*', '_', '`', '#', '.', ' '])
}

/// Returns the marker in a cell, its bytes, and the text after it. An empty cell is open.
fn read_status<'a>(cell: Cell<'a>, statuses: &Configured) -> (Marker, Range<usize>, &'a str) {
    let offset_of = |tail: &str| cell.offset + cell.text.len() - tail.len();
    let boxed = cell.text.trim_start_matches("- ");
    if let Some((character, rest)) = checkbox::split(boxed) {
        let range = offset_of(boxed) + 1..offset_of(rest) - 1;
        return (Marker::Character(character), range, rest);
    }
    let value = value_start(cell.text);
    let (status, length) = match status_words::unqualified(value, statuses) {
        Some(found) => found,
        None if matches!(cell.text, "" | "-") => (Status::Open, value.len()),
        None => (Status::Unclear, value.len()),
    };
    let start = offset_of(value);
    (
        Marker::Word(status),
        start..start + length,
        &value[length..],
    )
}
