//! Dependencies that a file implies by its order or states in prose.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::words;
use crate::model::{Status, Task};

/// Each task of one stage lists all of the stage before, so a bound on stages keeps memory linear.
const MAX_STAGE: usize = 64;

/// The siblings that may run together, and those that they wait for.
#[derive(Default)]
struct Stages {
    previous: Vec<usize>,
    current: Vec<usize>,
}

/// Makes each unfinished task follow the unfinished siblings above it. Neighbours marked `[P]` run side by side.
pub fn chain(tasks: &mut [Task]) {
    let is_parallel = |task: &Task| task.title.contains("[P]");
    let mut families: HashMap<Option<usize>, Stages> = HashMap::default();
    for index in 0..tasks.len() {
        let task = &tasks[index];
        let inherited = task.parent.map(|parent| tasks[parent].follows.clone()).unwrap_or_default();
        if task.status.is_closed() || task.status == Status::Moved || task.not_work.is_some() {
            tasks[index].follows = if task.status.is_closed() { Vec::new() } else { inherited };
            continue;
        }
        let stages = families.entry(task.parent).or_insert(Stages { previous: Vec::new(), current: inherited });
        let joins = stages.current.len() < MAX_STAGE
            && stages.current.last().map(|&last| &tasks[last]).is_some_and(|last| {
                is_parallel(task)
                    && is_parallel(last)
                    && last.parent == task.parent
                    && Arc::ptr_eq(&last.section, &task.section)
            });
        if !joins {
            stages.previous = std::mem::take(&mut stages.current);
        }
        stages.current.push(index);
        tasks[index].follows.clone_from(&stages.previous);
    }
}

/// Turns the prerequisites that prose names into `after:` where they are other tasks of this file, then lets subtasks
/// inherit what restrains their parents.
pub fn link(tasks: &mut [Task], prerequisites: Vec<(usize, String)>) {
    if !prerequisites.is_empty() {
        let known: HashSet<String> = tasks.iter().map(|task| task.id.clone()).collect();
        for (index, id) in prerequisites {
            if known.contains(&id) && tasks[index].id != id {
                tasks[index].words.after.push(id);
            }
        }
    }
    let none = crate::model::Words::default();
    for index in 0..tasks.len() {
        let (above, below) = tasks.split_at_mut(index);
        let task = &mut below[0];
        words::inherit(&mut task.words, task.parent.map_or(&none, |parent| &above[parent].words));
    }
}
