//! Works out what to append to a task file to give it one more task.

use crate::{
    markdown::{
        Syntax,
        parse::parse_tasks,
        syntax::{
            checkbox::{self, Form},
            inline::has_word,
            line::Line,
        },
        tasks::TaskFile,
    },
    model::{Diagnostic, Status, Task},
};

impl TaskFile {
    /// Whether the whole file is one task, with its status in the front matter.
    pub fn is_one_task(&self) -> bool {
        self.box_ranges
            .first()
            .is_some_and(|it| it.form == Form::File)
    }

    /// Returns the bytes to append to `text`, the text that was parsed, to make `line` an open,
    /// top-level task that is work. Any further lines become its notes.
    ///
    /// If the file's last section would set the task aside or restrict it, a new section is
    /// started.
    pub fn addition(&self, text: &str, syntax: &Syntax, line: &str) -> Result<String, Diagnostic> {
        let Self { file, tail, .. } = self;
        let bullet = char::from(tail.bullet.unwrap_or(b'-'));
        let item = list_item(bullet, line, syntax.only_tag.as_deref());
        let any_section = Syntax {
            sections: Vec::new(),
            only_tag: None,
            ..syntax.clone()
        };
        let alone = parse_tasks(file, &item, &any_section)?;
        let Some(alone) = alone.tasks.first().filter(|task| task.not_work.is_none()) else {
            let message =
                "the new task's text is empty or marks it as not work; say what is to be done";
            return Err(Diagnostic::about(file, message));
        };

        let is_line_open =
            !text.trim_start_matches('\u{feff}').is_empty() && !text.ends_with(['\n', '\r']);
        let finish = if is_line_open { "\n" } else { "" };
        let gap = if tail.needs_gap { "\n" } else { "" };
        let inbox = syntax.sections.first().map_or("Inbox", String::as_str);
        let in_last_section = if tail.is_in_list { "" } else { gap };
        // Try the smallest addition first, and read the result back to see whether it works.
        let mut in_order = None;
        for lead in [
            in_last_section.into(),
            format!("{gap}## {inbox}\n\n"),
            format!("{gap}# {inbox}\n\n"),
        ] {
            let appended = format!("{finish}{lead}{item}").replace('\n', line_ending(text));
            let list = self.reread(&format!("{text}{appended}"), syntax)?;
            let new = list
                .box_ranges
                .iter()
                .position(|ranges| ranges.marker.start >= text.len());
            let changes_no_other = list.tasks.len() == self.tasks.len() + 1;
            let new = new.map(|index| &list.tasks[index]);
            match new.filter(|new| changes_no_other && is_unrestricted(new, alone)) {
                Some(new) if new.follows.is_empty() => return Ok(appended),
                Some(_) => in_order = in_order.or(Some(appended)),
                None => {}
            }
        }
        // In some dialects every task follows those above it.
        if let Some(appended) = in_order {
            return Ok(appended);
        }

        let message = if self.is_one_task() {
            "this file is one task, so no other can be added to it; name a list such as tasks.md \
             first in `tasks` under [files]"
        } else if tail.is_in_block {
            "the file ends inside a code fence or comment; close it first"
        } else {
            "a task added to this file would be private or skipped; check its front matter and \
             the section settings"
        };
        Err(Diagnostic::about(file, message))
    }
}

/// Splits a pasted list into its tasks, each without its box. Text that does not begin with an open
/// box is one task, and a box that is indented or not open belongs to the task above it.
pub fn separate_tasks(text: &str) -> Vec<String> {
    let without_box = |line: &'_ str| {
        let rest = line.strip_prefix(['-', '*', '+']).unwrap_or(line);
        let is_indented = line.starts_with(char::is_whitespace);
        let words = rest.trim_start().strip_prefix("[ ] ");
        words.filter(|_| !is_indented).map(str::to_owned)
    };
    if without_box(text).is_none() {
        return vec![text.to_owned()];
    }
    let mut tasks = Vec::<String>::new();
    for line in text.lines() {
        match (without_box(line), tasks.last_mut()) {
            (None, Some(task)) => task.extend(["\n", line.trim_start()]),
            (words, _) => tasks.extend(words),
        }
    }
    tasks
}

/// Returns the line ending of the first line.
fn line_ending(text: &str) -> &'static str {
    let first_end = text.find(['\n', '\r']).map_or("", |at| &text[at..]);
    ["\r\n", "\r"]
        .into_iter()
        .find(|end| first_end.starts_with(end))
        .unwrap_or("\n")
}

/// Formats the task as a list item. A box in its notes is escaped, so that the item is one task.
/// It gets the `tag`, since whoever adds a task through us means it for us.
fn list_item(bullet: char, task: &str, tag: Option<&str>) -> String {
    let mut lines = task
        .trim()
        .split(['\n', '\r'])
        .map(str::trim_end)
        .filter(|line| !line.is_empty());
    let tag = tag.map(|tag| format!(" #{tag}"));
    let tag = tag
        .filter(|tag| !has_word(task, tag.trim_start()))
        .unwrap_or_default();
    let mut item = format!("{bullet} [ ] {}{tag}\n", lines.next().unwrap_or(""));
    for line in lines {
        let content = Line::new(0, line).content;
        let escape = if checkbox::split(content).is_some() {
            "\\"
        } else {
            ""
        };
        let prefix = &line[..line.len() - content.len()];
        item.extend(["  ", prefix, escape, content, "\n"]);
    }
    item
}

/// Whether the appended task is open work that inherits no restriction from its place in the file.
/// `alone` is the same task in a file of its own.
fn is_unrestricted(task: &Task, alone: &Task) -> bool {
    let appended = &task.attributes;
    let own = &alone.attributes;
    task.status == Status::Open
        && task.not_work.is_none()
        && task.parent.is_none()
        && appended.private == own.private
        && appended.hold == own.hold
        && appended.owner == own.owner
        && appended.not_before == own.not_before
        && appended.nodes == own.nodes
}
