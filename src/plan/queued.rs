//! How runs reach their nodes: by being sent or claimed, and past the gate again after a wait in a queue.

use super::{Effect, Node, Planner, Row, RowAction, wait};
use crate::{
    flow::NextRun,
    model::{Entry, Job, NodeIx, Run, RunKind, Status},
};

impl Planner<'_> {
    /// Whether the daemon starts this run on this node. On a pull node it starts only steps that have a command.
    pub(super) fn is_sent(&self, node: &Node, entry: &Entry, next: &NextRun) -> bool {
        let flow = || {
            self.policy.flow_of(
                &self.snapshot.board,
                entry,
                self.snapshot.jobs.get(&entry.key),
            )
        };
        !node.is_pulled || flow().is_ok_and(|flow| flow.steps[next.step].contract.command.is_some())
    }

    /// Whether whoever carries out this plan, the daemon or a claim, could start this run on this node.
    /// A claim is for one run only.
    pub(super) fn is_open_to(&self, node: NodeIx, entry: &Entry, next: &NextRun) -> bool {
        let is_sent = self.is_sent(&self.policy.nodes[node], entry, next);
        self.context.claimant.map_or(is_sent, |claimant| {
            claimant == node
                && !is_sent
                && self.plan.reservations.is_empty()
                && !self
                    .plan
                    .effects
                    .iter()
                    .any(|effect| matches!(effect, Effect::Start { .. }))
        })
    }

    /// Notes which of a job's queued runs could still be launched. The rest are taken back if their node asks.
    pub(super) fn gate_again(&mut self, entry: &Entry, job: &Job, row: &mut Row) {
        let snapshot = self.snapshot;
        // If no worker has begun, the tick is a person's.
        if entry.task.status == Status::Done && job.begun_runs().all(|run| run.queued) {
            return;
        }
        for run in job
            .live_runs()
            .filter(|run| run.queued && snapshot.blockers.is_empty() && snapshot.paused.is_none())
        {
            let is_cleared = run.kind == RunKind::Check
                || (run.params.revision == entry.revision_in_context()
                    && !row.assessment.awaits_judge
                    && self.refusal_of_more_work(entry, row).is_none()
                    && !self.is_settling(
                        snapshot
                            .records
                            .last_edited()
                            .max(self.gate.last_link_edited_at()),
                    ));
            self.plan.still_cleared.extend(is_cleared.then_some(run.id));
        }
    }

    /// A run is called running only once its node has acknowledged it.
    pub(super) fn running(&self, job: &Job) -> RowAction {
        let told = |run: &Run| match run.queued {
            true => format!(
                "sent to {} as {}, which has yet to acknowledge it",
                run.node, run.id
            ),
            false => format!("running as {} on {}", run.id, run.node),
        };
        wait(job.live_runs().map(told).collect::<Vec<_>>().join(", ") + &self.trouble_of(job))
    }

    /// What is wrong with the node of a live run, to be added to a reason.
    pub(super) fn trouble_of(&self, job: &Job) -> String {
        let trouble = job
            .live_runs()
            .find_map(|run| self.context.node_trouble.get(&run.node));
        trouble
            .map(|trouble| format!("; {trouble}"))
            .unwrap_or_default()
    }
}
