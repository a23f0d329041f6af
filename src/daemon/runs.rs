//! Sees to it that each live run is awaited by exactly one task, whichever daemon started it.

use foldhash::HashSet;
use tokio::task::JoinSet;

use super::Arrival;
use crate::{
    config::Paths,
    model::{Job, RunId},
    node::{Node, Order},
};

pub(super) struct Runs {
    node: Node,
    awaited: HashSet<RunId>,
    cancelled: HashSet<RunId>,
}

impl Runs {
    pub fn new(paths: &Paths) -> Self {
        Self { node: Node::here(paths), awaited: HashSet::default(), cancelled: HashSet::default() }
    }

    pub fn start(&mut self, order: &Order, arrivals: &mut JoinSet<Arrival>) {
        let (run, remains) = (order.run, self.node.start(order));
        self.awaited.insert(run);
        arrivals.spawn(async move { Arrival::RunEnded(run, remains.await) });
    }

    /// Adopts the runs that no one awaits, and cancels those of jobs that must stop.
    pub fn tend<'a>(&mut self, jobs: impl Iterator<Item = &'a Job>, arrivals: &mut JoinSet<Arrival>) {
        for (job, run) in jobs.flat_map(|job| job.live_runs().map(move |run| (job, run.id))) {
            if self.awaited.insert(run) {
                let node = self.node.clone();
                arrivals.spawn(async move { Arrival::RunEnded(run, node.watch(run).await) });
            }
            if job.stop.is_some() && self.cancelled.insert(run) {
                self.node.cancel(run);
            }
        }
    }

    /// Called once a run's end is in the store.
    pub fn forget(&mut self, run: RunId) {
        self.awaited.remove(&run);
        self.cancelled.remove(&run);
    }
}
