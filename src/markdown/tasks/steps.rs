//! Joins a heading that is one job with the boxes that are ticked along with it.

use std::{collections::BTreeMap, sync::Arc};

use super::{layout::ListLayout, not_work::parts::Part};
use crate::{
    markdown::syntax::checkbox::{Form, Marker},
    model::{NoteKind, Status, Task},
};

/// Of the unfinished steps, the status that comes first here is their task's.
const BY_RESTRAINT: [Status; 5] = [
    Status::Unclear,
    Status::Waiting,
    Status::Observing,
    Status::InProgress,
    Status::Open,
];

/// Fills in each such heading's `steps`, and its status if it has no marker of its own.
pub fn join(layout: &ListLayout, parts: &[Option<Part>], tasks: &mut [Arc<Task>]) {
    let mut parts_by_heading = BTreeMap::<usize, Vec<usize>>::new();
    for (index, part) in parts.iter().enumerate() {
        if let Some(part) = part
            && layout.boxes[part.task].ranges.form == Form::TaskHeading
        {
            parts_by_heading.entry(part.task).or_default().push(index);
        }
    }
    for (heading, mut steps) in parts_by_heading {
        let has_no_marker = layout.boxes[heading].ranges.kind == Marker::Steps;
        let is_step = |index: &usize| parts[*index].is_some_and(Part::is_step);
        // A story with nothing but criteria has only those to show that it is done.
        if steps.iter().any(is_step) || !has_no_marker {
            steps.retain(is_step);
        }
        if has_no_marker {
            let status = status_of(layout, tasks, heading, &steps);
            let closed = steps.iter().filter_map(|&step| tasks[step].closed).max();
            let task = Arc::make_mut(&mut tasks[heading]);
            task.status = status;
            if status.is_closed() {
                task.closed = closed;
                task.not_work = None;
            }
        }
        Arc::make_mut(&mut tasks[heading]).steps = steps;
    }
}

fn status_of(layout: &ListLayout, tasks: &[Arc<Task>], heading: usize, steps: &[usize]) -> Status {
    let note = tasks[heading].our_note.as_ref();
    let status_of_step = |&step: &usize| {
        let marker = layout.boxes[step].ranges.kind;
        layout.markers.read(marker, &tasks[step].title, note)
    };
    let statuses: Vec<_> = steps.iter().map(status_of_step).collect();
    let has = |status: &Status| statuses.contains(status);
    let is_closed_by_us = note.is_some_and(|note| note.kind == NoteKind::Closed);
    match BY_RESTRAINT.into_iter().find(has) {
        Some(Status::Open) if layout.is_started(heading) => Status::InProgress,
        Some(unfinished) => unfinished,
        None if has(&Status::Cancelled) && (is_closed_by_us || !has(&Status::Done)) => {
            Status::Cancelled
        }
        None if has(&Status::Done) => Status::Done,
        None => Status::Moved,
    }
}
