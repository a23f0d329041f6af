//! Works out what to append to a task file to give it one more task.

use crate::{
    markdown::{
        Syntax,
        syntax::{
            checkbox::{self, Checkbox},
            document::{Kind, Line},
        },
        tasks::{TaskFile, parse_tasks},
    },
    model::{Attributes, Diagnostic, Status, Task},
};

/// How a file ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tail {
    /// That of its last outermost task.
    bullet: Option<u8>,
    /// Its last line is not blank.
    needs_gap: bool,
    is_in_list: bool,
    is_in_block: bool,
}

impl Tail {
    pub fn of(lines: &[Line], boxes: &[Checkbox]) -> Self {
        let outermost = boxes
            .iter()
            .map(|checkbox| &lines[checkbox.line])
            .filter(|line| line.indent == 0);
        let (last, last_written) = (
            lines.last(),
            lines.iter().rfind(|line| line.kind != Kind::Blank),
        );
        Self {
            bullet: outermost
                .filter_map(|line| line.bullet)
                .rfind(|bullet| b"-*+".contains(bullet)),
            needs_gap: last.is_some_and(|last| last.kind != Kind::Blank),
            is_in_list: last.is_some_and(|last| {
                last.kind == Kind::Text && (last.bullet.is_some() || last.indent > 0)
            }),
            is_in_block: last_written
                .is_some_and(|line| matches!(line.kind, Kind::Fenced | Kind::Comment | Kind::Html)),
        }
    }
}

impl TaskFile {
    /// The bytes to append to the `text` that was parsed, so that `line` becomes an open, top-level task that is work.
    /// Further lines become its notes. Where the file ends in a section that would set the task aside or restrain it, a
    /// new section is started.
    pub fn addition(&self, text: &str, syntax: &Syntax, line: &str) -> Result<String, Diagnostic> {
        let Self { file, tail, .. } = self;
        let item = item(char::from(tail.bullet.unwrap_or(b'-')), line);
        let alone = parse_tasks(
            file,
            &item,
            &Syntax {
                sections: Vec::new(),
                ..syntax.clone()
            },
        )?;
        let Some(alone) = alone.tasks.first().filter(|task| task.not_work.is_none()) else {
            let message =
                "the new task's text is empty or marks it as not work; say what is to be done";
            return Err(Diagnostic::about(file, message));
        };
        let first_end = text.find(['\n', '\r']).map_or("", |at| &text[at..]);
        let line_end = ["\r\n", "\r"]
            .into_iter()
            .find(|end| first_end.starts_with(end))
            .unwrap_or("\n");
        let is_line_open =
            !text.trim_start_matches('\u{feff}').is_empty() && !text.ends_with(['\n', '\r']);
        let [finish, gap] =
            [is_line_open, tail.needs_gap].map(|is_needed| if is_needed { "\n" } else { "" });
        let inbox = syntax.sections.first().map_or("Inbox", String::as_str);
        let as_it_is = if tail.is_in_list { "" } else { gap };
        for lead in [
            as_it_is.into(),
            format!("{gap}## {inbox}\n\n"),
            format!("{gap}# {inbox}\n\n"),
        ] {
            let appended = format!("{finish}{lead}{item}").replace('\n', line_end);
            let list = self.reread(&format!("{text}{appended}"), syntax)?;
            let new = list
                .places
                .iter()
                .position(|place| place.marker.start >= text.len());
            if new.is_some_and(|index| is_unrestrained(&list.tasks[index], alone)) {
                return Ok(appended);
            }
        }
        let message = match tail.is_in_block {
            true => "the file ends inside a code fence or comment; close it first",
            false => {
                "a task added to this file would be private or skipped; check its front matter and the section settings"
            }
        };
        Err(Diagnostic::about(file, message))
    }
}

/// The task as a list item. A box in its notes is escaped, so that the item is one task.
fn item(bullet: char, task: &str) -> String {
    let mut lines = task
        .trim()
        .split(['\n', '\r'])
        .map(str::trim_end)
        .filter(|line| !line.is_empty());
    let mut item = format!("{bullet} [ ] {}\n", lines.next().unwrap_or(""));
    for line in lines {
        let content = Line::new(0, line).content;
        let escape = if checkbox::split(content).is_some() {
            "\\"
        } else {
            ""
        };
        item.extend([
            "  ",
            &line[..line.len() - content.len()],
            escape,
            content,
            "\n",
        ]);
    }
    item
}

/// Whether the task reads in its place as it does `alone`.
fn is_unrestrained(task: &Task, alone: &Task) -> bool {
    let restraints = |task: &Task| {
        let attributes = Attributes::clone(&task.attributes);
        (
            attributes.private,
            attributes.hold,
            attributes.owner,
            attributes.not_before,
            attributes.nodes,
        )
    };
    task.status == Status::Open
        && task.not_work.is_none()
        && task.parent.is_none()
        && restraints(task) == restraints(alone)
}
