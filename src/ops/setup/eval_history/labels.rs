//! Labels the open tasks of an old list by what their owners have done with them since.

use std::collections::BTreeMap;

use crate::{
    markdown::{Syntax, TaskFile, parse_tasks},
    model::{
        Status, TaskKey, Time,
        identity::{CurrentTask, identify},
    },
};

/// The texts of the task files and archives at one commit, by their paths in the repository.
pub(super) type Lists = BTreeMap<String, String>;

/// For each task, by its file and line: whether it has been ticked.
pub(super) type Labels = BTreeMap<(String, u32), bool>;

/// Labels the work that is open in `earlier`, and is ticked or still open in `later`. A tick that the
/// gate made is no label.
pub(super) fn labels(earlier: &Lists, later: &Lists, syntax: &Syntax) -> Labels {
    let earlier = parse(earlier, syntax);
    let later = parse(later, syntax);
    let earlier = tasks_of(&earlier);
    let later = tasks_of(&later);

    let mut labels = Labels::new();
    for (now, matched) in later.iter().zip(earlier_versions(&earlier, &later)) {
        let Some(then) = matched.map(|at| earlier[at].task) else {
            continue;
        };
        let is_ticked = now.task.status == Status::Done && now.task.our_note.is_none();
        let was_open_work = then.status.is_open() && then.not_work.is_none();
        if was_open_work && (is_ticked || now.task.status.is_open()) {
            labels.insert((then.file.to_string(), then.line), is_ticked);
        }
    }
    labels
}

/// For each of the `later` tasks, its index among the `earlier` ones.
pub(super) fn earlier_versions(
    earlier: &[CurrentTask],
    later: &[CurrentTask],
) -> Vec<Option<usize>> {
    let seen: Vec<_> = (1..)
        .zip(earlier)
        .map(|(key, task)| task.first(TaskKey(key), 0, Time::UNIX_EPOCH))
        .collect();
    identify(&seen, later)
}

pub(super) fn parse(lists: &Lists, syntax: &Syntax) -> Vec<TaskFile> {
    lists
        .iter()
        .filter_map(|(path, text)| parse_tasks(&path.as_str().into(), text, syntax).ok())
        .collect()
}

pub(super) fn tasks_of(files: &[TaskFile]) -> Vec<CurrentTask<'_>> {
    files
        .iter()
        .flat_map(|file| CurrentTask::all(&file.tasks))
        .collect()
}
