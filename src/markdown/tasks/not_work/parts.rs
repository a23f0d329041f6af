//! Finds the boxes that are only a part of another task: its acceptance criteria and its steps.

use super::conditions::is_condition;
use crate::{
    markdown::tasks::layout::ListLayout,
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
        if above[parent].is_some() {
            return above[parent];
        }
        if layout.outline.placements[parent].scope.is_criteria() {
            return None;
        }
        if placement.scope.is_criteria() {
            return Some(Part::criterion_of(parent));
        }
        // A heading is never dispatched, so its conditions and steps would reach no worker.
        if !layout.is_heading(parent) {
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
