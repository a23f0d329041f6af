//! Finds when a task was written, since only code that came later can close it.
//!
//! A time that is too early would let old code close the task, so every doubt makes it later. That
//! is the opposite of a task's `opened` date, which must not excuse it from any record.

use crate::{markdown::parse_task_line, model::Time};

/// The lines that one commit removed from a task file, and those that it added.
pub struct ListChange<'a> {
    pub at: Time,
    pub removed: Vec<&'a str>,
    pub added: Vec<&'a str>,
}

/// What git has of a task file.
pub struct ListHistory<'a> {
    /// Its text as it is now, and as it was last committed.
    pub present: &'a str,
    pub committed: &'a str,
    pub changes: Vec<ListChange<'a>>,
}

/// How many lines have a task's words, and how many of those are not ticked.
struct Copies {
    all: usize,
    unticked: usize,
}

impl Copies {
    fn among<'a>(lines: impl Iterator<Item = &'a str>, words: &str) -> Self {
        let markers: Vec<_> = tasks_starting_like(lines, words)
            .filter(|(_, other)| other == words)
            .map(|(marker, _)| marker)
            .collect();
        Self {
            all: markers.len(),
            unticked: markers.iter().filter(|&&marker| !is_tick(marker)).count(),
        }
    }

    /// Whether such a task was unticked or added. If one is ticked and another is added in the same
    /// commit, the diff may show only a new ticked line, so that counts too.
    fn has_new_task_since(&self, before: &Self) -> bool {
        self.unticked > before.unticked || self.all > before.all
    }
}

impl ListHistory<'_> {
    /// Returns when a commit last wrote the task on this `line`, or unticked it. Moving it, or
    /// changing its marker in any other way, does not count.
    ///
    /// There is no such time while a task with these words is uncommitted, since the commits may be
    /// those of another task.
    pub fn last_written(&self, line: &str) -> Option<Time> {
        let (_, words) = parse_task_line(line)?;
        let in_text = |text: &str| Copies::among(text.lines(), &words);
        if in_text(self.present).has_new_task_since(&in_text(self.committed)) {
            return None;
        }
        let in_lines = |lines: &[&str]| Copies::among(lines.iter().copied(), &words);
        self.changes
            .iter()
            .filter(|change| in_lines(&change.added).has_new_task_since(&in_lines(&change.removed)))
            .map(|change| change.at)
            .max()
    }

    /// Whether the task on this `line` was committed with other words or with a tick, before it was
    /// last written. Only the `id` at its start shows that such a line was the same task.
    pub fn was_rewritten(&self, line: &str, id: &str) -> bool {
        let parsed = parse_task_line(line);
        let Some((_, words)) = parsed.filter(|(_, words)| first_word(words).contains(id)) else {
            return false;
        };
        let written = self.last_written(line);
        let changes = self.changes.iter();
        let earlier = changes.filter(|change| written.is_none_or(|time| change.at <= time));
        let added = earlier.flat_map(|change| change.added.iter().copied());
        tasks_starting_like(added, &words).any(|(marker, other)| is_tick(marker) || other != words)
    }
}

/// The marker and the words of each task that has the same first word as `words`.
fn tasks_starting_like<'a>(
    lines: impl Iterator<Item = &'a str>,
    words: &str,
) -> impl Iterator<Item = (char, String)> {
    let first = first_word(words);
    // Parsing is slow, and few lines have that word.
    lines
        .filter(move |line| line.contains(first))
        .filter_map(parse_task_line)
        .filter(move |(_, other)| first_word(other) == first)
}

fn first_word(words: &str) -> &str {
    words.split(' ').next().unwrap_or(words)
}

fn is_tick(marker: char) -> bool {
    marker.eq_ignore_ascii_case(&'x')
}
