//! Marks in old task lists and decisions what has been made private since, also if it had other
//! words then.

use std::{collections::BTreeSet, sync::Arc};

use super::labels::{Lists, earlier_versions, parse, tasks_of};
use crate::{
    markdown::{Syntax, parse_task_line},
    model::{
        Task,
        identity::CurrentTask,
        text::{composed, has_private_tag},
    },
    session::Session,
};

pub(super) struct PrivateToday {
    /// All the text that is private.
    text: String,
    /// The tasks of each list and archive, whether private or not.
    files: Vec<Vec<Arc<Task>>>,
}

impl PrivateToday {
    pub fn of(session: &Session) -> Self {
        let entries = session.snapshot().board.entries();
        let tasks = entries.iter().map(|entry| &entry.task);
        let private_tasks = tasks.filter(|task| task.attributes.private);
        let mut texts: Vec<_> = private_tasks.map(|task| task.text()).collect();
        let records = session.snapshot().records.all().iter();
        let private_records = records.filter(|numbered| numbered.record.private);
        texts.extend(private_records.map(|numbered| numbered.record.text.clone()));

        let files = entries.chunk_by(|one, next| one.file_start == next.file_start);
        Self {
            text: texts.join("\n"),
            files: files
                .map(|file| file.iter().map(|entry| entry.task.clone()).collect())
                .collect(),
        }
    }

    pub fn mark_in_lists(&self, lists: &Lists, syntax: &Syntax) -> Lists {
        let files = parse(lists, syntax);
        let private = self.private_among(&tasks_of(&files));
        let mut marked = Lists::new();
        for (path, text) in lists {
            let is_private_task = |number, _: &str| private.contains(&(path.as_str(), number));
            marked.insert(path.clone(), self.mark(text, is_private_task));
        }
        marked
    }

    /// `today` is the file's present text, if it has anything private. A line that it no longer has
    /// may be the old wording of what is private.
    pub fn mark_in_decisions(&self, text: &str, today: Option<&str>) -> String {
        let today = today.map(|today| BTreeSet::from_iter(today.lines()));
        let is_gone = |line: &str| today.as_ref().is_some_and(|today| !today.contains(line));
        self.mark(text, |_, line| is_gone(line) && !has_private_tag(line))
    }

    /// The files and lines of the `old` tasks that have the id of a private task, or are recognised
    /// as one.
    fn private_among<'a>(&self, old: &[CurrentTask<'a>]) -> BTreeSet<(&'a str, u32)> {
        let today: Vec<_> = self
            .files
            .iter()
            .flat_map(|tasks| CurrentTask::all(tasks))
            .collect();
        let mut ids = BTreeSet::new();
        let mut private = Vec::new();
        for (now, earlier) in today.iter().zip(earlier_versions(old, &today)) {
            if now.task.attributes.private {
                ids.extend(written_id(now.task));
                private.extend(earlier.map(|at| old[at].task));
            }
        }
        let has_private_id = |task: &&Task| written_id(task).is_some_and(|id| ids.contains(&id));
        private.extend(old.iter().map(|then| then.task).filter(has_private_id));
        private
            .iter()
            .map(|&task| (&*task.file, task.line))
            .collect()
    }

    /// Finds the lines whose words are private, or for whose number and text `is_private` is true.
    /// A task or a heading is marked, and any other is emptied, so that the lines keep their numbers.
    fn mark(&self, text: &str, is_private: impl Fn(u32, &str) -> bool) -> String {
        let mut kept = String::new();
        for (number, line) in (1..).zip(text.lines()) {
            let task = parse_task_line(line);
            let words = match &task {
                Some((_, words)) => words.into(),
                None => composed(line.trim().trim_start_matches(['#', '-', '*', ' '])),
            };
            let has_private_words = !words.is_empty() && self.text.contains(&*words);
            if !has_private_words && !is_private(number, line) {
                kept += line;
            } else if task.is_some() || line.starts_with('#') {
                kept += &format!("{line} #private");
            }
            kept.push('\n');
        }
        kept
    }
}

fn written_id(task: &Task) -> Option<String> {
    task.id_is_written.then(|| task.id.to_ascii_lowercase())
}
