//! Tells a tick that a worker pushed to the list's upstream from a person's.

use std::time::Duration;

use super::observer::Observer;
use crate::{
    git::BackgroundCall,
    markdown::parse_tasks,
    model::{Entry, Job, Status, TaskIx},
};

/// Only one observation sees a tick as new, so git's answer can't be left to a later pass. If none
/// comes in this time, the tick counts as a person's.
const GIT_TIMEOUT: Duration = Duration::from_secs(2);

/// Whether the upstream has the task ticked in a commit that was made while its job's runs were at
/// work.
pub fn may_be_pushed_by_worker(
    observer: &Observer,
    entry: &Entry,
    index: TaskIx,
    job: &Job,
) -> bool {
    let Some((repository, summary)) = observer.history().workspace() else {
        return false;
    };
    let Some(list) = observer
        .lists()
        .iter()
        .find(|list| list.parsed.file == entry.task.file)
    else {
        return false;
    };
    let Some(file) = repository.name_of(&list.path) else {
        return false;
    };
    let tips: Vec<_> = summary
        .branches
        .upstreams()
        .filter_map(|upstream| upstream.tip.clone())
        .collect();
    let began = job.runs.iter().map(|run| run.started).min();
    let ended = job
        .runs
        .iter()
        .filter_map(|run| Some(run.end.as_ref()?.at))
        .max();
    let Some((began, ended)) = began.zip(ended) else {
        return false;
    };
    if tips.is_empty() {
        return false;
    }

    let repository = repository.clone();
    let versions = BackgroundCall::start(async move {
        repository
            .versions_committed(&tips, &file, began..=ended)
            .await
    });
    let Some(Ok(versions)) = versions.answer(GIT_TIMEOUT) else {
        return false;
    };
    let has_tick = |text: &String| {
        let Ok(theirs) = parse_tasks(&list.parsed.file, text, &observer.layout().syntax) else {
            return false;
        };
        let counterpart = list.parsed.counterparts(&theirs)[entry.place_in_file(index)];
        counterpart.is_some_and(|at| theirs.tasks[at].status == Status::Done)
    };
    versions.iter().any(has_tick)
}
