//! Finds the dependencies that a file implies by its order or states in prose.

use std::sync::Arc;

use foldhash::HashMap;

use super::{inheritance::pass_down, outline::Placement};
use crate::{
    markdown::syntax::ids,
    model::{Attributes, Status, Task},
};

/// Each task of one stage lists all of the stage before, so a bound on stages keeps memory linear.
const MAX_STAGE: usize = 64;
/// A task waits for this many of a section's tasks at a time. The next reading of the file names
/// those that are left.
const MAX_AWAITED: usize = 16;
const DEPENDENCY_PHRASES: [&str; 6] = [
    "depends on ",
    "Depends on ",
    "blocked by ",
    "Blocked by ",
    "(after ",
    "requires ",
];
/// Korean puts these after the id.
const DEPENDENCY_ENDINGS: [&str; 2] = [" 완료 후", "에 의존"];

/// The siblings that may run together, and those that they wait for.
#[derive(Default)]
struct Stages {
    previous: Vec<usize>,
    current: Vec<usize>,
}

/// Makes each unfinished task follow the unfinished siblings above it. Neighbours marked `[P]` run
/// side by side.
pub fn chain(tasks: &mut [Arc<Task>], placement: &[Placement]) {
    let is_parallel = |task: &Task| task.title.contains("[P]");
    let mut stages_by_parent: HashMap<Option<usize>, Stages> = HashMap::default();
    for index in 0..tasks.len() {
        let task = &tasks[index];
        let inherited = task
            .parent
            .map(|parent| tasks[parent].follows.clone())
            .unwrap_or_default();
        if task.status.is_closed() {
            continue;
        }
        if task.status == Status::Moved || task.not_work.is_some() {
            Arc::make_mut(&mut tasks[index]).follows = inherited;
            continue;
        }
        // A header is not work, so the tasks under it are ordered together with its siblings.
        let parent = std::iter::successors(task.parent, |&at| tasks[at].parent)
            .find(|&at| tasks[at].not_work.is_none());
        let stages = stages_by_parent.entry(parent).or_insert(Stages {
            previous: Vec::new(),
            current: inherited,
        });
        let joins = stages.current.len() < MAX_STAGE
            && stages.current.last().is_some_and(|&last| {
                is_parallel(task)
                    && is_parallel(&tasks[last])
                    && tasks[last].parent == task.parent
                    && Arc::ptr_eq(
                        &placement[last].scope.section,
                        &placement[index].scope.section,
                    )
            });
        if !joins {
            stages.previous = std::mem::take(&mut stages.current);
        }
        stages.current.push(index);
        Arc::make_mut(&mut tasks[index])
            .follows
            .clone_from(&stages.previous);
    }
}

/// The ids in prose such as "depends on T012, T013" or "T012 완료 후".
pub fn prerequisites(line: &str) -> Vec<String> {
    let is_word = |word: &&str| !matches!(*word, "" | "and" | "&" | "및" | "task" | "Task");
    let mut found = Vec::new();
    for phrase in DEPENDENCY_PHRASES {
        if !line.contains(phrase) {
            continue;
        }
        for after in line.split(phrase).skip(1) {
            let words = after.split([' ', ',']).filter(is_word);
            found.extend(words.map_while(ids::split));
        }
    }
    for ending in DEPENDENCY_ENDINGS {
        if line.is_ascii() || !line.contains(ending) {
            continue;
        }
        for before in line.rsplit(ending).skip(1) {
            let words = before.rsplit([' ', ',', '(']).filter(is_word);
            found.extend(words.map_while(ids::split));
        }
    }
    found.into_iter().map(|(id, _)| id.to_owned()).collect()
}

/// Turns the prerequisites that prose names into `after:` where they are other tasks or sections of
/// this file, then lets subtasks inherit what restrains their parents.
pub fn link<'a>(tasks: &mut [Arc<Task>], prerequisites: impl Iterator<Item = &'a Vec<String>>) {
    // Most files name no prerequisite, so the index is built only when it is needed.
    let mut ids_by_name = None;
    for (index, names) in prerequisites.enumerate() {
        if names.is_empty() {
            continue;
        }
        let ids_by_name = ids_by_name.get_or_insert_with(|| tasks_by_name(tasks));
        let task = Arc::make_mut(&mut tasks[index]);
        for name in names {
            let is_own = *name == task.id
                || task
                    .section
                    .iter()
                    .any(|heading| heading_id(heading) == Some(name));
            if !is_own && let Some(ids) = ids_by_name.get(name) {
                Arc::make_mut(&mut task.attributes)
                    .after
                    .extend_from_slice(ids);
            }
        }
    }
    // This bounds each task's own lists before any subtask copies them.
    pass_down(tasks, &Attributes::default());
    for index in 0..tasks.len() {
        let (above, below) = tasks.split_at_mut(index);
        if let Some(parent) = below[0].parent {
            pass_down(&mut below[..1], &above[parent].attributes);
        }
    }
}

/// Maps each name to the ids that it stands for. A task's id stands for that task, and a heading's
/// id for the unfinished work under it.
fn tasks_by_name(tasks: &[Arc<Task>]) -> HashMap<String, Vec<String>> {
    let mut named: HashMap<String, Vec<String>> = HashMap::default();
    for task in tasks
        .iter()
        .filter(|task| task.status.is_open() && task.not_work.is_none())
    {
        for name in task
            .section
            .iter()
            .filter_map(|heading| heading_id(heading))
        {
            let awaited = named.entry(name.to_owned()).or_default();
            if awaited.len() < MAX_AWAITED {
                awaited.push(task.id.clone());
            }
        }
    }
    for task in tasks {
        named.insert(task.id.clone(), vec![task.id.clone()]);
    }
    named
}

/// Returns the `4.3` or `GS-7` that starts a heading. A bare number does not count, because prose
/// says "requires 2 servers".
fn heading_id(heading: &str) -> Option<&str> {
    ids::leading(heading)
        .map(|written| written.id)
        .filter(|id| id.parse::<u32>().is_err())
}
