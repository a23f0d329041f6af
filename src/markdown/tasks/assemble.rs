//! Builds a file's tasks: each from its own lines first, and then with what the lines around it
//! add.

use std::{rc::Rc, sync::Arc};

use foldhash::HashMap;

use super::{
    as_written::{self, AsWritten},
    inheritance,
    layout::ListLayout,
    not_work::{
        self,
        parts::{self, Part},
    },
    order,
    outline::Placement,
    prerequisites, steps,
};
use crate::{markdown::syntax::checkbox::Marker, model::Task};

/// Returns the file's tasks, both as written, for the next reading to reuse, and complete.
pub fn tasks(layout: &ListLayout, earlier: &[AsWritten]) -> (Vec<AsWritten>, Vec<Arc<Task>>) {
    let parts = parts::find(layout);
    let as_written = as_written::read_all(layout, &note_lines(layout, &parts), earlier);

    // The steps below copy a task only if they change it.
    let mut tasks: Vec<_> = as_written
        .iter()
        .map(|written| written.task.clone())
        .collect();
    number_repeated_ids(&mut tasks);
    if layout.dialect.nests_by_number {
        nest_by_number(&mut tasks);
    }
    steps::join(layout, &parts, &mut tasks);
    not_work::set_reasons(layout, &parts, &mut tasks);
    prerequisites::link(&mut tasks, as_written.iter().map(|it| &it.mentions));
    inherit_from_scopes(&mut tasks, &layout.outline.placements);
    order::set_follows(layout, &mut tasks);
    if let Some(tag) = &layout.syntax.only_tag {
        not_work::set_untagged_aside(tag, &mut tasks);
    }
    (as_written, tasks)
}

/// Returns the lines of each box's notes. A task's notes include its criteria and its steps.
fn note_lines(layout: &ListLayout, parts: &[Option<Part>]) -> Vec<Vec<usize>> {
    let mut note_lines = vec![Vec::new(); layout.boxes.len()];
    for (line, enclosing_box) in layout.outline.box_of_line.iter().enumerate() {
        let Some(enclosing_box) = *enclosing_box else {
            continue;
        };
        // A `Status:` field is the task's marker, and so is no part of its text.
        let checkbox = &layout.boxes[enclosing_box];
        let bytes = layout.lines[line].offset..layout.lines[line].offset_of("");
        let is_status = matches!(checkbox.ranges.kind, Marker::Word(_))
            && bytes.contains(&checkbox.ranges.marker.start);
        if checkbox.line != line && !is_status {
            note_lines[enclosing_box].push(line);
        }
        if let Some(part) = parts[enclosing_box] {
            note_lines[part.task].push(line);
        }
    }
    note_lines
}

/// Gives each task the attributes of the headings and labels around it.
fn inherit_from_scopes(tasks: &mut [Arc<Task>], placements: &[Placement]) {
    let mut start = 0;
    for group in placements.chunk_by(|one, next| Rc::ptr_eq(&one.scope, &next.scope)) {
        let end = start + group.len();
        inheritance::pass_down(&mut tasks[start..end], &group[0].scope.attributes);
        start = end;
    }
}

/// Makes `1.1` a subtask of the `1` above it.
fn nest_by_number(tasks: &mut [Arc<Task>]) {
    let mut numbered: HashMap<String, usize> = HashMap::default();
    for (index, task) in tasks.iter_mut().enumerate() {
        if !task.id_is_written {
            continue;
        }
        if task.parent.is_none()
            && let Some((outer, _)) = task.id.rsplit_once('.')
            && let Some(&parent) = numbered.get(outer)
        {
            Arc::make_mut(task).parent = Some(parent);
        }
        numbered.insert(task.id.clone(), index);
    }
}

/// Appends `-2`, `-3` and so on to repeated derived ids, which tasks with the same title have.
fn number_repeated_ids(tasks: &mut [Arc<Task>]) {
    let mut counts: HashMap<String, usize> = HashMap::default();
    for task in tasks.iter_mut().filter(|task| !task.id_is_written) {
        let count = counts.entry(task.id.clone()).or_default();
        *count += 1;
        if *count > 1 {
            Arc::make_mut(task).id = format!("{}-{count}", task.id);
        }
    }
}
