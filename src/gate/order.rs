//! Says what each task comes after, by its file and by the judges together.

use foldhash::{HashMap, HashSet};

use super::{GatePolicy, classes};
use crate::model::{Board, Snapshot, TaskIx, Waiters, Work};

/// What the judges have said that bears on the order.
#[derive(Default)]
pub(super) struct JudgedOrder {
    /// What is put before each task that has not begun. It never makes tasks wait for each other.
    after: HashMap<TaskIx, Vec<TaskIx>>,
    /// The boxes that are no task. Nothing waits for them.
    no_tasks: HashSet<TaskIx>,
}

/// The order of the tasks in one snapshot.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    board: &'a Board,
    judged: &'a JudgedOrder,
}

impl JudgedOrder {
    pub fn find(snapshot: &Snapshot, policy: &GatePolicy) -> Self {
        let board = &snapshot.board;
        let mut judged = Self::default();
        for (&key, unchecked) in &snapshot.verdict_caches {
            let may_matter = unchecked.work == Work::NoTask || !unchecked.after.is_empty();
            let Some(index) = may_matter.then(|| board.index_of(key)).flatten() else {
                continue;
            };
            let entry = &board[index];
            if classes::is_no_task(snapshot, policy, entry) {
                judged.no_tasks.insert(index);
            } else if let Some(answers) = classes::answers_before_start(snapshot, policy, entry)
                && !entry.task.attributes.ignores_order
            {
                let earlier = answers.after.iter().filter_map(|&key| board.index_of(key));
                judged.after.insert(index, earlier.collect());
            }
        }
        // Where judges contradict each other, the task that is higher in the list goes first.
        judged.break_circles(board, |task, earlier| earlier >= task);
        judged.break_circles(board, |_, _| true);
        judged
    }

    pub fn on<'a>(&'a self, board: &'a Board) -> Order<'a> {
        Order {
            board,
            judged: self,
        }
    }

    /// Among the tasks that wait for each other, drops the judges' links that `may_go`.
    fn break_circles(&mut self, board: &Board, may_go: impl Fn(TaskIx, TaskIx) -> bool) {
        if self.after.is_empty() {
            return;
        }
        let waiters = self
            .on(board)
            .waiters(|index| board[index].task.is_to_be_done());
        let stuck = waiters.in_circles();
        for (&task, earlier) in &mut self.after {
            earlier.retain(|&earlier| !(stuck.contains(&earlier) && may_go(task, earlier)));
        }
    }
}

impl<'a> Order<'a> {
    /// Who waits for whom, among the tasks that are `unfinished`.
    pub fn waiters(&self, unfinished: impl Fn(TaskIx) -> bool) -> Waiters {
        let mut waiters = Waiters::default();
        let counts = |index: TaskIx| !self.is_no_task(index) && unfinished(index);
        for (index, entry) in self.board.iter() {
            let has_relations = entry.task.parent.is_some()
                || self.board.prerequisites(entry).next().is_some()
                || self.judged.after.contains_key(&index);
            if !has_relations || !counts(index) {
                continue;
            }
            if let Some(parent) = self.board.ancestors(entry).find(|&at| !self.is_no_task(at)) {
                waiters.add(index, parent);
            }
            for earlier in self
                .prerequisites(index)
                .into_iter()
                .filter(|&at| counts(at))
            {
                waiters.add(earlier, index);
            }
        }
        waiters
    }

    pub fn is_no_task(&self, index: TaskIx) -> bool {
        self.judged.no_tasks.contains(&index)
    }

    /// The tasks that a judge has put before this one.
    pub fn by_judge(&self, index: TaskIx) -> &'a [TaskIx] {
        self.judged.after.get(&index).map_or(&[], Vec::as_slice)
    }

    /// The tasks that this one comes after, with those that its file gives first. A box that is no
    /// task stands for its subtasks and for what it comes after.
    pub fn prerequisites(&self, index: TaskIx) -> Vec<TaskIx> {
        let board = self.board;
        let mut found: Vec<_> = board.prerequisites(&board[index]).collect();
        found.extend(self.by_judge(index));
        if !found.iter().any(|&earlier| self.is_no_task(earlier)) {
            return found;
        }
        let mut seen: HashSet<_> = found.iter().copied().chain([index]).collect();
        let mut next = 0;
        while let Some(&earlier) = found.get(next) {
            if self.is_no_task(earlier) {
                let behind = board
                    .prerequisites(&board[earlier])
                    .chain(board.children(earlier));
                found.extend(behind.filter(|&at| seen.insert(at)));
            }
            next += 1;
        }
        found.retain(|&earlier| !self.is_no_task(earlier));
        found
    }

    /// The tasks whose work the task at `index` builds on: its prerequisites and its subtasks.
    pub fn predecessors(&self, index: TaskIx) -> impl Iterator<Item = TaskIx> + use<'a> {
        let prerequisites = self.prerequisites(index).into_iter();
        prerequisites.chain(self.board.descendants(index))
    }
}
