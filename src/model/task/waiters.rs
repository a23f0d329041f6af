//! Which tasks wait for which.

use foldhash::{HashMap, HashSet};

use crate::model::TaskIx;

/// For each task, those that wait for it.
#[derive(Debug, Default)]
pub struct Waiters(HashMap<TaskIx, Vec<TaskIx>>);

/// A task that is free to start once others have finished.
#[derive(Clone, Copy, Debug)]
pub struct Freed {
    pub task: TaskIx,
    /// The last of the tasks that it waits for.
    pub by: TaskIx,
    /// How many it waits for.
    pub awaited: usize,
}

impl Waiters {
    pub fn add(&mut self, awaited: TaskIx, waiter: TaskIx) {
        let waiters = self.0.entry(awaited).or_default();
        // A task may name the one that it also follows.
        if waiters.last() != Some(&waiter) {
            waiters.push(waiter);
        }
    }

    pub fn of(&self, awaited: TaskIx) -> &[TaskIx] {
        self.0.get(&awaited).map_or(&[], Vec::as_slice)
    }

    /// The tasks that become free, in order, if the `first` finish, and so does each freed task that
    /// `can_run`.
    pub fn freed_by(&self, first: &[TaskIx], can_run: impl Fn(TaskIx) -> bool) -> Vec<Freed> {
        let awaited_counts = self.awaited_counts();
        let mut finished_counts = HashMap::<TaskIx, usize>::default();
        let mut finished = first.to_vec();
        let mut freed = Vec::new();
        let mut next = 0;
        while let Some(&by) = finished.get(next) {
            for &task in self.of(by) {
                let count = finished_counts.entry(task).or_default();
                *count += 1;
                let awaited = awaited_counts[&task];
                if *count == awaited && can_run(task) {
                    finished.push(task);
                    freed.push(Freed { task, by, awaited });
                }
            }
            next += 1;
        }
        freed
    }

    /// The tasks that wait, directly or not, for a circle of tasks that wait for each other.
    pub fn in_circles(&self) -> HashSet<TaskIx> {
        let mut waiting: HashSet<_> = self.0.values().flatten().copied().collect();
        let awaited = self.0.keys().copied();
        let free: Vec<_> = awaited.filter(|task| !waiting.contains(task)).collect();
        for freed in self.freed_by(&free, |_| true) {
            waiting.remove(&freed.task);
        }
        waiting
    }

    fn awaited_counts(&self) -> HashMap<TaskIx, usize> {
        let mut counts = HashMap::default();
        for &waiter in self.0.values().flatten() {
            *counts.entry(waiter).or_default() += 1;
        }
        counts
    }
}
