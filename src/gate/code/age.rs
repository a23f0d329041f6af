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

/// Returns when a commit last wrote the task on this `line`, or unticked it. Moving it, or changing
/// its marker in any other way, does not count.
pub fn last_written(line: &str, history: &[ListChange]) -> Option<Time> {
    let (_, words) = parse_task_line(line)?;
    // Parsing is slow, and few lines have the task's first word.
    let first_word = words.split(' ').next()?;
    let count_unticked = |lines: &[&str]| {
        let candidates = lines.iter().filter(|line| line.contains(first_word));
        candidates
            .filter_map(|line| parse_task_line(line))
            .filter(|(marker, other)| *other == words && !marker.eq_ignore_ascii_case(&'x'))
            .count()
    };
    history
        .iter()
        .filter(|change| count_unticked(&change.added) > count_unticked(&change.removed))
        .map(|change| change.at)
        .max()
}
