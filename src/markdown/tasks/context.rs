//! The context that gives a task's words their meaning: its file, its headings, its parents and its project.
//!
//! "Wipe the database" is other work under "Production" than under "Staging", but the same under "Today" as under "Next".

use std::sync::LazyLock;

use regex::Regex;

use super::not_work::headings;
use crate::{
    markdown::{
        TaskFile,
        syntax::{
            dates,
            document::{Kind, Line},
            inline::plain,
        },
    },
    model::{Digest, Task, identity::words},
};

/// How many tasks a section has, or has left: `(3)`, `[2/5]`, `(40%)`.
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[(\[][0-9]{1,3}(?:/[0-9]{1,3}|%|개|건)?[)\]]").expect("the pattern is valid")
});

/// Names a task's context.
#[derive(Clone, Copy)]
pub struct Context {
    pub digest: Digest,
    /// What that would be if the file had no title. To give a file its title moves no task.
    pub untitled: Digest,
}

impl TaskFile {
    /// One for each task.
    pub fn contexts(&self) -> Vec<Context> {
        let mut contexts: Vec<Context> = Vec::with_capacity(self.tasks.len());
        for (index, task) in self.tasks.iter().enumerate() {
            if index > 0 && are_side_by_side(task, &self.tasks[index - 1]) {
                contexts.push(contexts[index - 1]);
                continue;
            }
            let (outer, mut parts) = match task.parent {
                Some(parent) => (
                    contexts[parent],
                    words(&self.tasks[parent].title)
                        .map(str::to_lowercase)
                        .collect(),
                ),
                None => (self.context_of_section(&task.section), Vec::new()),
            };
            parts.extend(
                task.attributes
                    .project
                    .iter()
                    .map(|project| format!("project:{}", project.to_lowercase())),
            );
            let within = |outer: Digest| Digest::of([outer.to_string()].iter().chain(&parts));
            contexts.push(Context {
                digest: within(outer.digest),
                untitled: within(outer.untitled),
            });
        }
        contexts
    }

    fn context_of_section(&self, headings: &[String]) -> Context {
        let subjects: Vec<_> = headings.iter().map(|heading| subject_of(heading)).collect();
        let file = [self.file.to_lowercase()];
        Context {
            digest: Digest::of(file.iter().chain(subjects.iter().flatten())),
            untitled: Digest::of(
                file.iter()
                    .chain(subjects.iter().skip(usize::from(self.has_title)).flatten()),
            ),
        }
    }
}

fn are_side_by_side(task: &Task, other: &Task) -> bool {
    task.parent == other.parent
        && task.section == other.section
        && task.attributes.project == other.attributes.project
}

/// Whether the file starts with its only top-level heading.
pub fn has_title(lines: &[Line]) -> bool {
    let mut text = lines
        .iter()
        .filter(|line| !matches!(line.kind, Kind::Blank | Kind::FrontMatter | Kind::Comment));
    let is_title = |line: &Line| line.kind == Kind::Heading(1);
    text.next().is_some_and(is_title) && !text.any(is_title)
}

/// What a heading says that its tasks are about. Absent if it only says how they stand, or when.
pub fn subject_of(heading: &str) -> Option<String> {
    let heading = &*COUNT.replace_all(heading, "");
    let subject = plain(&dates::removed_from(heading));
    let is_weekday = subject.chars().count() == 1 && subject != plain(heading);
    (!subject.is_empty() && !is_weekday && !headings::is_only_a_status(&subject)).then_some(subject)
}
