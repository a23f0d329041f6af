//! Shares out the slots, and starts a run once [`super::clearance`] has nothing left to wait for.

use foldhash::HashMap;

use super::{
    Effect, NodePolicy, Planner, Row, RowAction, capacity::Unavailable, clearance::needs_clearance,
    hold, placement::Candidate, wait,
};
use crate::{
    flow::NextRun,
    model::{Action, Entry, NodeIx},
};

const USUAL_PRIORITY: u8 = 2;

/// A task's place in the queue. The lowest goes first, and the fields count in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_no_job: bool,
    is_unrequested: bool,
    priority: u8,
}

impl<'a> Planner<'a> {
    /// Puts the row that is being decided in line for a slot, unless something keeps every task
    /// from starting.
    pub(super) fn want_slot(&mut self, entry: &Entry, row: &Row, next: NextRun) -> RowAction {
        if let Some(blocker) = self.snapshot.blockers.first() {
            return hold(blocker.to_string());
        }
        if let Some(refusal) = self.refused_ownership(entry) {
            return refusal;
        }
        let awaits_judge = row.assessment.awaits_judge && needs_clearance(next.kind);
        let mut candidate = match self.place(row.task, next) {
            Ok(candidate) => candidate,
            Err(reason) => return hold(reason),
        };
        let obstacle = self.keep_to_worktrees(row.task, &mut candidate);
        if let Some(obstacle) = obstacle.or_else(|| self.by_red_main(entry, &candidate)) {
            return obstacle;
        }
        if self.snapshot.paused.is_some() {
            self.plan.paused.push(candidate.row);
            return wait("dispatch is paused; `autopilot resume` lifts that");
        }

        let nodes = &self.policy.nodes;
        let unavailable = self.why_no_node_is_available(entry, &candidate);
        let waits_on_purpose = unavailable.is_some_and(|(_, why)| why.is_intended());
        let is_for_a_claim = !candidate
            .nodes
            .iter()
            .any(|&at| is_started_by_daemon(&nodes[at], &candidate));
        if !is_for_a_claim && !waits_on_purpose {
            self.plan.first_waiting.get_or_insert(candidate.row);
        }
        self.candidates.push(candidate);

        if let Some((node, why)) = unavailable {
            return self.explain_on(node, why);
        }
        if awaits_judge {
            return hold(row.assessment.finding.reason.clone());
        }
        let reason = if nodes.is_empty() {
            "ready, but no node is configured"
        } else if is_for_a_claim {
            "ready for `autopilot claim`"
        } else {
            "ready, and waiting for a free slot"
        };
        RowAction(Action::Dispatch, reason.into())
    }

    /// If none of its nodes can take a run, one of them with its cause. A cause that the user has
    /// set up is preferred, since it says that the wait is on purpose.
    fn why_no_node_is_available(
        &self,
        entry: &Entry,
        candidate: &Candidate<'a>,
    ) -> Option<(NodeIx, Unavailable<'a>)> {
        let mut causes = Vec::new();
        for &node in &candidate.nodes {
            let why = self.unavailable(node, self.demand(entry, candidate, node))?;
            causes.push((node, why));
        }
        causes.into_iter().max_by_key(|(_, why)| why.is_intended())
    }

    /// Goes through the queue, and gives each run a slot if one is free.
    pub(super) fn launch(&mut self) {
        let snapshot = self.snapshot;
        let with_jobs = snapshot
            .jobs
            .keys()
            .filter_map(|&key| snapshot.board.get(key));
        let mut task_by_target: HashMap<_, _> = with_jobs
            .filter_map(|entry| Some((entry.task.attributes.target.as_ref()?, entry)))
            .collect();
        // A job's result, a close or a keep changes the evidence. The pass that follows will see
        // it.
        let is_evidence_changing = self
            .plan
            .effects
            .iter()
            .any(|effect| !matches!(effect, Effect::Probe(_) | Effect::Stop { .. }));

        for candidate in self.take_queue() {
            let row = candidate.row;
            let task = self.plan.rows[row].task;
            let entry = &snapshot.board[task];
            let target = entry.task.attributes.target.as_ref();
            if let Some(other) = target.and_then(|target| task_by_target.get(target))
                && other.key != entry.key
                && !snapshot.jobs.contains_key(&entry.key)
            {
                let reason = format!("{} has the same target", other.task.id);
                self.plan.rows[row].set_action(wait(reason));
                continue;
            }
            if !self.may_act_on(entry.key) {
                continue;
            }
            let Some(node) = self.best_free_node(entry, &candidate) else {
                continue;
            };

            let allowance = self.count_start(node, self.demand(entry, &candidate, node));
            if let Some(target) = target {
                task_by_target.insert(target, entry);
            }
            let planned = &mut self.plan.rows[row];
            if planned.action == Action::Dispatch {
                planned.next_on = Some(node);
                planned.reason =
                    format!("next to start, on {}", self.policy.nodes[node].name).into();
            }

            if needs_clearance(candidate.next.kind) {
                // A reservation that exists is kept up, but none is made on evidence that is about
                // to change.
                if is_evidence_changing && !self.context.reservations.contains_key(&entry.key) {
                    continue;
                }
                let reservation = self.reserve_slot(row);
                if let Some(delay) = self.launch_delay(row, reservation) {
                    self.wait_for(delay);
                    continue;
                }
                if is_evidence_changing {
                    continue;
                }
            }
            self.plan.reservations.remove(&entry.key);
            let point = self.start_point(task, &candidate, node);
            let Candidate { flow, next, .. } = candidate;
            let start = self
                .lifecycle()
                .run_start(task, flow, next, node, allowance, point);
            self.plan.effects.push(Effect::Start(Box::new(start)));
        }
    }

    /// The candidates in the order in which they get a slot. The sort is stable, so file order
    /// breaks ties.
    fn take_queue(&mut self) -> Vec<Candidate<'a>> {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.sort_by_cached_key(|candidate| self.rank(candidate.row));
        let mut paused = std::mem::take(&mut self.plan.paused);
        paused.sort_by_cached_key(|&row| self.rank(row));
        paused.dedup();
        self.plan.paused = paused;
        self.plan.queue = candidates.iter().map(|candidate| candidate.row).collect();
        self.plan.queue.dedup();
        candidates
    }

    fn rank(&self, row: usize) -> Rank {
        let entry = &self.snapshot.board[self.plan.rows[row].task];
        Rank {
            has_no_job: !self.snapshot.jobs.contains_key(&entry.key),
            is_unrequested: !self.is_requested(entry),
            priority: entry.task.attributes.priority.unwrap_or(USUAL_PRIORITY),
        }
    }

    /// The node where an earlier run left its commits, for the caches in its worktree. Else the one
    /// with the most free slots, else the first.
    fn best_free_node(&self, entry: &Entry, candidate: &Candidate<'a>) -> Option<NodeIx> {
        let nodes = &self.policy.nodes;
        let free_slots = |at: NodeIx| nodes[at].slots.saturating_sub(self.capacity.busy(at));
        let can_take_it = |&at: &NodeIx| {
            free_slots(at) > 0
                && self.can_be_started_on(at, candidate)
                && self
                    .unavailable(at, self.demand(entry, candidate, at))
                    .is_none()
        };
        let job = self.snapshot.jobs.get(&entry.key);
        let earlier = self.snapshot.task_state(entry.key).work_branch();
        let earlier = earlier.filter(|work| !work.removed);
        let branch = job.and_then(|job| job.branch());
        let branch = branch.or(earlier.map(|work| (work.node.as_str(), &work.branch)));
        let has_commits = |at: NodeIx| {
            branch
                .is_some_and(|(node, branch)| node == nodes[at].name && !branch.commits.is_empty())
        };
        // Of equal nodes `max_by_key` takes the last, so they are reversed.
        let usable = candidate.nodes.iter().copied().rev().filter(can_take_it);
        usable.max_by_key(|&at| (has_commits(at), free_slots(at)))
    }

    /// Whether whoever carries out this plan, the daemon or a claim, could start this run on this
    /// node. A claim is for one run only.
    fn can_be_started_on(&self, node: NodeIx, candidate: &Candidate) -> bool {
        let is_sent = is_started_by_daemon(&self.policy.nodes[node], candidate);
        let Some(claimant) = self.context.claimant else {
            return is_sent;
        };
        let is_start = |effect: &Effect| matches!(effect, Effect::Start(_));
        claimant == node
            && !is_sent
            && self.plan.reservations.is_empty()
            && !self.plan.effects.iter().any(is_start)
    }
}

/// Whether the daemon starts this run on this node. On a pull node it starts only steps that have a
/// command.
fn is_started_by_daemon(node: &NodePolicy, candidate: &Candidate) -> bool {
    let step = &candidate.flow.steps[candidate.next.step];
    !node.is_pulled || step.contract.command.is_some()
}
