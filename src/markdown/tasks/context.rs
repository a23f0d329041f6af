//! Computes the context that gives a task's text its meaning: its file, headings, parents and
//! project.
//!
//! "Wipe the database" is other work under "Production" than under "Staging", but the same under
//! "Today" as under "Next".

use std::sync::LazyLock;

use regex::Regex;

use super::{TaskFile, headings};
use crate::{
    markdown::syntax::{
        dates,
        inline::plain,
        line::{Line, LineKind},
    },
    model::{Digest, Task, identity::words},
};

/// How many tasks a section has, or has left: `(3)`, `[2/5]`, `(40%)`.
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[(\[][0-9]{1,3}(?:/[0-9]{1,3}|%|개|건)?[)\]]").expect("the pattern is valid")
});

/// The digests that identify a task's context.
#[derive(Clone, Copy)]
pub struct Context {
    pub digest: Digest,
    /// The digest without the file's title, so that adding a title does not look like moving every
    /// task.
    pub untitled: Digest,
}

impl TaskFile {
    /// Returns the context of each task.
    pub fn contexts(&self) -> Vec<Context> {
        let mut contexts: Vec<Context> = Vec::with_capacity(self.tasks.len());
        for (index, task) in self.tasks.iter().enumerate() {
            if index > 0 && share_context(task, &self.tasks[index - 1]) {
                contexts.push(contexts[index - 1]);
                continue;
            }
            let outer = match task.parent {
                Some(parent) => contexts[parent],
                None => self.context_of_section(&task.section),
            };
            let mut parts = Vec::new();
            if let Some(parent) = task.parent {
                parts.extend(words(&self.tasks[parent].title).map(str::to_lowercase));
            }
            if let Some(project) = &task.attributes.project {
                parts.push(format!("project:{}", project.to_lowercase()));
            }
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
        let below_title = subjects.iter().skip(usize::from(self.has_title));
        Context {
            digest: Digest::of(file.iter().chain(subjects.iter().flatten())),
            untitled: Digest::of(file.iter().chain(below_title.flatten())),
        }
    }
}

fn share_context(task: &Task, other: &Task) -> bool {
    task.parent == other.parent
        && task.section == other.section
        && task.attributes.project == other.attributes.project
}

/// Whether the file starts with its only top-level heading.
pub fn has_title(lines: &[Line]) -> bool {
    let mut text = lines.iter().filter(|line| {
        !matches!(
            line.kind,
            LineKind::Blank | LineKind::FrontMatter | LineKind::Comment
        )
    });
    let is_title = |line: &Line| line.kind == LineKind::Heading(1);
    let starts_with_title = text.next().is_some_and(is_title);
    let has_another = text.any(is_title);
    starts_with_title && !has_another
}

/// Returns the subject that a heading gives its tasks, or `None` if it names only a status or a
/// time.
pub fn subject_of(heading: &str) -> Option<String> {
    let heading = &*COUNT.replace_all(heading, "");
    let subject = plain(&dates::without_dates(heading));
    // One character beside a date is its weekday, as in `2026-05-13 (수)`.
    let is_weekday = subject.chars().count() == 1 && subject != plain(heading);
    (!subject.is_empty() && !is_weekday && !headings::is_only_a_status(&subject)).then_some(subject)
}
