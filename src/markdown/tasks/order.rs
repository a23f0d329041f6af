//! Finds the order that a file implies by numbering its phases, sections or tasks.
//!
//! The outline is walked as a tree. Among siblings, those of one numbered series run one after
//! another, and all others side by side.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    layout::ListLayout,
    stages::{self, Stage, StageKind},
};
use crate::{
    markdown::syntax::{checkbox::Form, ids::WrittenId},
    model::Task,
};

/// Each task lists all of those that it follows, so a bound on tasks that run side by side before
/// others keeps memory linear.
const MAX_SIDE_BY_SIDE: usize = 64;

/// A section or a task, among its siblings.
struct Node<'a> {
    /// The tasks in the section that have the same parent, or else the one task.
    tasks: &'a [usize],
    is_section: bool,
    /// Its place in a series, if it has one.
    stage: Option<Stage>,
}

struct Walk<'a> {
    layout: &'a ListLayout<'a>,
    tasks: &'a [Arc<Task>],
    children: &'a HashMap<Option<usize>, Vec<usize>>,
    /// The tasks that the order of the file does not hold back.
    exempt: HashSet<usize>,
    follows: Vec<(usize, Vec<usize>)>,
}

/// Fills in what each unfinished task follows.
pub fn set_follows(layout: &ListLayout, tasks: &mut [Arc<Task>]) {
    let mut children = HashMap::<_, Vec<_>>::default();
    for (index, task) in tasks.iter().enumerate() {
        children.entry(task.parent).or_default().push(index);
    }
    let mut walk = Walk {
        layout,
        tasks,
        children: &children,
        exempt: named_by_an_earlier_task(tasks),
        follows: Vec::new(),
    };
    if let Some(outermost) = children.get(&None) {
        walk.siblings(outermost, 0, &[], false);
    }
    for (index, follows) in walk.follows {
        Arc::make_mut(&mut tasks[index]).follows.extend(follows);
    }
}

/// What a task says that it comes after overrules the numbers. So a later task that it names, and
/// all that this one names in turn, must not wait for it.
fn named_by_an_earlier_task(tasks: &[Arc<Task>]) -> HashSet<usize> {
    let mut found = HashSet::default();
    if tasks.iter().all(|task| task.attributes.after.is_empty()) {
        return found;
    }
    let ids = tasks.iter().map(|task| task.id.to_lowercase());
    let index_by_id: HashMap<_, _> = ids.zip(0_usize..).collect();
    let named_by = |index: usize| {
        let ids = tasks[index].attributes.after.iter();
        ids.filter_map(|id| index_by_id.get(&id.to_lowercase()).copied())
    };
    let unfinished = (0..tasks.len()).filter(|&index| tasks[index].is_to_be_done());
    let mut to_visit: Vec<_> = unfinished
        .flat_map(|index| named_by(index).filter(move |&named| named > index))
        .collect();
    while let Some(index) = to_visit.pop() {
        let is_new = found.insert(index);
        if is_new {
            to_visit.extend(named_by(index));
        }
    }
    found
}

impl Walk<'_> {
    /// Orders `tasks`, which have one parent and share their first `depth` headings, after those in
    /// `before`. Returns the last of them, which is all that a later stage must wait for. That is
    /// needed only if they are `in_series`.
    fn siblings(
        &mut self,
        tasks: &[usize],
        depth: usize,
        before: &[usize],
        in_series: bool,
    ) -> Vec<usize> {
        let mut before = before.to_vec();
        let mut last = Vec::new();
        for series in into_series(self.nodes(tasks, depth)) {
            let ends = self.series(&series, depth, &before, in_series);
            if !in_series {
                continue;
            }
            if last.len() + ends.len() > MAX_SIDE_BY_SIDE && !last.is_empty() {
                // These wait for the tasks above them, and so can stand for those.
                before = std::mem::take(&mut last);
                for &end in &ends {
                    self.follow(end, &before);
                }
            }
            last.extend(ends);
        }
        last
    }

    /// Orders the nodes of one series, which are sorted by their numbers.
    fn series(
        &mut self,
        nodes: &[Node],
        depth: usize,
        before: &[usize],
        in_series: bool,
    ) -> Vec<usize> {
        let in_series = in_series || nodes.len() > 1;
        let mut last = Vec::new();
        let stages = nodes.chunk_by(|one, next| one.stage == next.stage);
        for stage in stages.flat_map(|stage| stage.chunks(MAX_SIDE_BY_SIDE)) {
            let previous = if last.is_empty() { before } else { &last };
            let mut ends = Vec::new();
            for node in stage {
                ends.extend(self.node(node, depth, previous, in_series));
            }
            // Tasks that do not wait for the previous stage can't stand for it.
            if ends.iter().all(|&end| self.is_exempt(end)) {
                last.extend(
                    ends.into_iter()
                        .take(MAX_SIDE_BY_SIDE.saturating_sub(last.len())),
                );
            } else {
                last = ends;
            }
        }
        last
    }

    fn node(&mut self, node: &Node, depth: usize, before: &[usize], in_series: bool) -> Vec<usize> {
        if node.is_section {
            return self.siblings(node.tasks, depth + 1, before, in_series);
        }
        let index = node.tasks[0];
        let before = if self.exempt.contains(&index) {
            &[]
        } else {
            before
        };
        let children = self.children.get(&Some(index));
        let last = children.map(|children| self.siblings(children, depth, before, in_series));
        if !self.tasks[index].is_to_be_done() {
            return last.unwrap_or_default();
        }
        self.follow(index, before);
        // A parent runs after its subtasks.
        vec![index]
    }

    fn follow(&mut self, index: usize, before: &[usize]) {
        if !before.is_empty() && !self.is_exempt(index) {
            self.follows.push((index, before.to_vec()));
        }
    }

    fn is_exempt(&self, index: usize) -> bool {
        self.tasks[index].attributes.ignores_order || self.exempt.contains(&index)
    }

    fn nodes<'t>(&self, tasks: &'t [usize], depth: usize) -> Vec<Node<'t>> {
        let heading_of = |index: usize| self.tasks[index].section.get(depth);
        let groups = tasks.chunk_by(|&one, &next| {
            heading_of(one).is_some() && heading_of(one) == heading_of(next)
        });
        let mut nodes = Vec::<Node>::new();
        for tasks in groups {
            let heading = heading_of(tasks[0]);
            let stage = match heading {
                _ if self.layout.dialect.is_ordered => {
                    Some(self.by_position(tasks[0], &nodes, depth))
                }
                Some(heading) => stages::leading(heading).or_else(|| self.stage_by_id(tasks[0])),
                None => self.stage_of_task(tasks[0]),
            };
            nodes.push(Node {
                tasks,
                is_section: heading.is_some(),
                stage,
            });
        }
        nodes
    }

    /// In a dialect where order is dependency, each node comes after the one above it, unless both
    /// are tasks that are marked `[P]`.
    fn by_position(&self, index: usize, above: &[Node], depth: usize) -> Stage {
        let is_parallel = |index: usize| {
            let task = &self.tasks[index];
            task.section.len() <= depth && task.title.contains("[P]")
        };
        let is_unfinished =
            |node: &&Node| node.is_section || self.tasks[node.tasks[0]].is_to_be_done();
        let neighbour = above
            .iter()
            .rev()
            .take(MAX_SIDE_BY_SIDE)
            .find(is_unfinished);
        let shared = neighbour.filter(|node| is_parallel(index) && is_parallel(node.tasks[0]));
        shared
            .and_then(|node| node.stage.clone())
            .unwrap_or_else(|| in_list(index))
    }

    /// A section whose first task is `2.1` is the second, whatever its heading says.
    fn stage_by_id(&self, index: usize) -> Option<Stage> {
        let (number, _) = self.layout.ids[index].as_ref()?.id.split_once('.')?;
        Some(in_list(number.parse().ok()?))
    }

    fn stage_of_task(&self, index: usize) -> Option<Stage> {
        let checkbox = &self.layout.boxes[index];
        let has_number = self.layout.ids[index]
            .as_ref()
            .is_some_and(WrittenId::is_number);
        let has_numbered_bullet =
            matches!(self.layout.lines[checkbox.line].bullet, Some(b'.' | b')'));
        match checkbox.ranges.form {
            Form::File => None,
            Form::GroupHeading | Form::TaskHeading => stages::leading(&checkbox.text),
            _ if has_number || has_numbered_bullet => Some(in_list(index)),
            Form::Item | Form::Row => stages::named(&checkbox.text),
        }
    }
}

/// The place of the task at `index` in a list whose order is that of its lines.
fn in_list(index: usize) -> Stage {
    Stage {
        kind: StageKind::Other,
        label: String::new(),
        number: vec![index as u32],
    }
}

/// Groups siblings into series, each sorted by number. A node in no series is one by itself.
fn into_series(nodes: Vec<Node<'_>>) -> Vec<Vec<Node<'_>>> {
    // "Bug 12" and "Bug 45" are names. With an unknown word, only a count from 0 or 1 is a series.
    let starts_series =
        |stage: &&Stage| stage.is_named() || stage.label.is_empty() || stage.number[0] <= 1;
    let stages = nodes.iter().filter_map(|node| node.stage.as_ref());
    let labels: HashSet<_> = stages
        .filter(starts_series)
        .map(|it| it.label.clone())
        .collect();

    let mut all = Vec::<Vec<Node>>::new();
    let mut place_of_series = HashMap::default();
    for node in nodes {
        let stage = node.stage.as_ref().filter(|it| labels.contains(&it.label));
        let place = match stage {
            Some(stage) => *place_of_series
                .entry(stage.label.clone())
                .or_insert(all.len()),
            None => all.len(),
        };
        if place == all.len() {
            all.push(Vec::new());
        }
        all[place].push(node);
    }
    for series in &mut all {
        series.sort_by_cached_key(|node| node.stage.as_ref().map(|it| it.number.clone()));
    }
    all
}
