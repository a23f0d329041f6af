//! Finds the boxes that are only a part of another task: its acceptance criteria and its steps.

use super::conditions::is_condition;
use crate::{
    markdown::tasks::{layout::ListLayout, titles},
    model::{Task, text::excerpt},
};

/// How a box belongs to another task.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// The index of that task.
    pub task: usize,
    kind: PartKind,
}

#[derive(Clone, Copy, Debug)]
enum PartKind {
    Criterion,
    Step,
}

impl Part {
    fn criterion_of(task: usize) -> Self {
        Self {
            task,
            kind: PartKind::Criterion,
        }
    }

    fn step_of(task: usize) -> Self {
        Self {
            task,
            kind: PartKind::Step,
        }
    }

    pub fn is_step(self) -> bool {
        matches!(self.kind, PartKind::Step)
    }

    /// Says why the box is not work. `whole` is the task that it is a part of.
    pub fn reason(self, whole: &Task) -> String {
        let name = if whole.id_is_written {
            whole.id.clone()
        } else {
            let start = &whole.title[..whole.title.floor_char_boundary(200)];
            format!("\"{}\"", excerpt(start, 40))
        };
        match self.kind {
            PartKind::Criterion => format!("an acceptance criterion of {name}"),
            PartKind::Step => format!("a step of {name}, which is done as a whole"),
        }
    }
}

/// Returns, for each box, the task that it is a part of, if any.
pub fn find(layout: &ListLayout) -> Vec<Option<Part>> {
    let mut parts = Vec::with_capacity(layout.boxes.len());
    for index in 0..layout.boxes.len() {
        parts.push(part_at(layout, index, &parts));
    }
    parts
}

/// Decides for the box at `index`, given the answers for the boxes `above` it.
fn part_at(layout: &ListLayout, index: usize, above: &[Option<Part>]) -> Option<Part> {
    let placement = &layout.outline.placements[index];
    if let Some(parent) = placement.parent {
        if let Some(part) = above[parent] {
            // Criteria that are listed under a step are no steps themselves.
            let is_criterion = placement.scope.is_criteria();
            return Some(if is_criterion && layout.boxes[part.task].is_one_job() {
                Part::criterion_of(part.task)
            } else {
                part
            });
        }
        if layout.outline.placements[parent].scope.is_criteria() {
            return None;
        }
        if placement.scope.is_criteria() {
            return Some(Part::criterion_of(parent));
        }
        if layout.boxes[parent].is_one_job() {
            // What is put off or left to a person is not ticked with the job.
            let is_set_apart = placement.scope.role != layout.outline.placements[parent].scope.role
                || layout.boxes[index].optional
                || titles::not_now(&layout.boxes[index].text).is_some();
            return (!is_set_apart).then(|| Part::step_of(parent));
        }
        // A group's heading is never dispatched, so its conditions and steps would reach no worker.
        if !layout.is_group_heading(parent) {
            if is_condition(&layout.boxes[index].text) {
                return Some(Part::criterion_of(parent));
            }
            if layout.dialect.children_are_steps {
                return Some(Part::step_of(parent));
            }
        }
    }
    placement.scope.criteria_of.map(Part::criterion_of)
}
