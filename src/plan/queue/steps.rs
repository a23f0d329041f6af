//! Decides what each merge queue does in this pass: which stack it builds, which tree it checks,
//! and which branch it moves.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use foldhash::HashSet;

use super::{
    request::{checks_of, empty_request, requests_for},
    verify::{CheckRequest, Finding, Verifier},
};
use crate::{
    model::{
        Backoff, Known, MergeQueue, NEXT_BRANCH, Point, ProjectCheck, Publication, QueueId,
        Results, Stack, StackRequest, TaskKey,
    },
    plan::{Effect, Planner},
};

/// The main branch may be red for a reason outside the repository, such as a server that is down.
const RED_MAIN_BACKOFF: Backoff = Backoff::doubling(TimeDelta::minutes(5), TimeDelta::hours(2));
const NOT_RUN_BACKOFF: Backoff = Backoff::doubling(TimeDelta::minutes(1), TimeDelta::hours(1));

/// What one merge queue is to do.
#[derive(Clone, Debug, PartialEq)]
pub struct QueuePlan {
    pub request: StackRequest,
    /// The stack was built from this very request. Nothing else is done until it has been.
    pub is_current: bool,
    pub check: Option<CheckRequest>,
    pub update: Option<QueueUpdate>,
}

/// Something for git to do.
#[derive(Clone, Debug, PartialEq)]
pub enum QueueUpdate {
    /// Set `autopilot/next`.
    Publish(Publication),
    /// Set `autopilot/next` on the remote.
    Push(Publication),
    /// Fast-forward the main branch, in a project that has opted in.
    Merge(Publication),
    /// Merge two commits on no branch.
    TryMerge { onto: String, tip: String },
}

/// A queue whose stack is current.
struct Current<'a> {
    queue: &'a MergeQueue,
    stack: &'a Stack,
    results: Results<'a>,
    checks: Vec<&'a ProjectCheck>,
}

impl<'a> Planner<'a> {
    pub(in crate::plan) fn plan_queues(&mut self) {
        // With a file missing or half merged, tasks would seem to have been dropped.
        if !self.snapshot.blockers.is_empty() {
            return;
        }
        let mut last_repository = None;
        for (id, request) in self.stack_requests() {
            // A repository seldom has two main branches with work for each.
            let branch = if last_repository.as_ref() == Some(&id.repository) {
                format!("{NEXT_BRANCH}-{}", id.main)
            } else {
                NEXT_BRANCH.to_owned()
            };
            last_repository = Some(id.repository);
            if self.awaits_merge_check(&request) {
                continue;
            }
            let queue_plan = self.plan_queue(request, &branch);
            self.plan.queues.push(queue_plan);
        }
    }

    fn stack_requests(&self) -> BTreeMap<QueueId, StackRequest> {
        let snapshot = self.snapshot;
        let wanted = self.plan.finished.wanted(snapshot);
        let mut requests = requests_for(snapshot, self.policy, &wanted);
        for request in requests.values_mut() {
            self.await_other_repositories(request);
        }
        let new_request = |id: &QueueId| empty_request(snapshot, self.policy, id);
        for (id, _, base) in &self.bases_to_check {
            let request = requests.entry(id.clone()).or_insert_with_key(new_request);
            if !request.bases.contains(base) {
                request.bases.push(base.clone());
            }
        }
        // Once it exists, `autopilot/next` follows the main branch even with no work on it.
        for queue in &snapshot.queues {
            let is_here = snapshot.repositories_of(&queue.id).next().is_some();
            let is_replaced = requests
                .keys()
                .any(|id| id.repository == queue.id.repository);
            if is_here && !is_replaced {
                requests.insert(queue.id.clone(), new_request(&queue.id));
            }
        }
        requests
    }

    /// Work is not merged without asking while it builds on unmerged work in another repository.
    /// That puts it after the work that can be, which it would otherwise hold up.
    fn await_other_repositories(&self, request: &mut StackRequest) {
        if !request.items.iter().any(|item| item.is_auto) {
            return;
        }
        let here: HashSet<_> = request.items.iter().map(|item| item.task).collect();
        let mut not_mergeable_here = HashSet::default();
        // Work comes after all that it builds on, so one pass finds a whole chain.
        for task in self.plan.finished.tasks() {
            let Some(work) = self.snapshot.task_state(task).work_branch() else {
                continue;
            };
            let is_elsewhere = !here.contains(&task) && !work.only_hands_on();
            let mut earlier = work.base.tasks();
            if is_elsewhere || earlier.any(|task| not_mergeable_here.contains(&task)) {
                not_mergeable_here.insert(task);
            }
        }
        for item in &mut request.items {
            item.is_auto &= !not_mergeable_here.contains(&item.task);
        }
    }

    /// A branch that the merge check has yet to look at may be merged already, or may hold commits
    /// that the main branch has dropped.
    fn awaits_merge_check(&self, request: &StackRequest) -> bool {
        let mut with_commits = request.items.iter().filter(|item| item.base.is_some());
        with_commits.any(|item| self.context.awaiting_merge_check.contains(&item.task))
    }

    fn plan_queue(&mut self, request: StackRequest, branch: &str) -> QueuePlan {
        let mut queue_plan = QueuePlan {
            is_current: false,
            check: None,
            update: None,
            request,
        };
        let request = &queue_plan.request;
        let Some(queue) = self.snapshot.queue(&request.queue) else {
            return queue_plan;
        };
        let stack = queue.stack.as_ref();
        let Some(stack) = stack.filter(|stack| stack.request == request.digest()) else {
            return queue_plan;
        };
        let current = Current {
            queue,
            stack,
            results: queue.results(),
            checks: checks_of(self.policy, request),
        };
        let auto_height = self.auto_merge_height(stack);
        let mut wanted = self.checks_of_bases(&current);
        wanted.extend(self.checks_of_red_main(&current));
        let mut trial_merge = None;
        for finding in current.findings() {
            match finding {
                Finding::Nothing => {}
                Finding::Check(check) => wanted.push(check),
                Finding::TryMerge { onto, tip } => {
                    trial_merge = Some(QueueUpdate::TryMerge { onto, tip });
                }
                Finding::Blame(blame) => {
                    let queue = queue.id.clone();
                    self.plan.effects.push(Effect::Blame { queue, blame });
                }
            }
        }
        wanted.extend(current.first_checks_at(auto_height));
        let check = wanted
            .into_iter()
            .find(|check| self.may_run_check(&current.results, check));
        let update = trial_merge
            .or_else(|| current.publication_due(branch))
            .or_else(|| self.merge_due(&current, auto_height))
            .or_else(|| current.push_due(request));
        queue_plan.is_current = true;
        queue_plan.check = check;
        queue_plan.update = update;
        queue_plan
    }

    /// Jobs wait for these, so they come first. If a base fails, the main branch may be the cause.
    fn checks_of_bases(&self, current: &Current) -> Vec<CheckRequest> {
        let mut wanted = Vec::new();
        for (id, check, base) in &self.bases_to_check {
            let tree = current.stack.base_trees.get(base);
            let Some(tree) = tree.filter(|_| *id == current.queue.id) else {
                continue;
            };
            let point = match current.results.get(check.digest, tree) {
                Known::Nothing => Point {
                    commit: base.clone(),
                    tree: tree.clone(),
                },
                Known::Failed { .. } => current.stack.main.clone(),
                Known::Passed | Known::NotRun { .. } => continue,
            };
            if matches!(
                current.results.get(check.digest, &point.tree),
                Known::Nothing
            ) {
                wanted.push(CheckRequest::of(check, &point));
            }
        }
        wanted
    }

    fn checks_of_red_main(&mut self, current: &Current) -> Vec<CheckRequest> {
        let main = &current.stack.main;
        let mut wanted = Vec::new();
        for check in self.policy.checks() {
            if current.queue.red(check.digest).is_none() {
                continue;
            }
            if let Known::Failed { last, .. } = current.results.get(check.digest, &main.tree) {
                let due = last.at + RED_MAIN_BACKOFF.delay(last.times - 1);
                if due > self.now {
                    self.wake_at(due);
                    continue;
                }
            }
            wanted.push(CheckRequest::of(check, main));
        }
        wanted
    }

    fn may_run_check(&mut self, results: &Results, request: &CheckRequest) -> bool {
        let Known::NotRun { last, .. } = results.get(request.check.digest, &request.point.tree)
        else {
            return true;
        };
        let due = last.at + NOT_RUN_BACKOFF.delay(last.times - 1);
        if due > self.now {
            self.wake_at(due);
        }
        due <= self.now
    }

    /// How many of a stack's layers may be merged without asking, once they pass the check.
    fn auto_merge_height(&self, stack: &Stack) -> usize {
        let layers = stack.layers.iter();
        layers
            .take_while(|layer| layer.is_auto && self.has_cleared_gate(layer.task))
            .count()
    }

    fn merge_due(&mut self, current: &Current, auto_height: usize) -> Option<QueueUpdate> {
        let height = current.passed_height(auto_height);
        let publication = current.publication(&current.queue.id.main, height);
        if publication.commit == current.stack.main.commit || self.snapshot.paused.is_some() {
            return None;
        }
        if let Some(delay) = self.merge_delay() {
            self.wait_for(delay);
            return None;
        }
        Some(QueueUpdate::Merge(publication))
    }
}

impl Current<'_> {
    /// What each check's results call for.
    fn findings(&self) -> Vec<Finding> {
        let verifier = |check| Verifier {
            stack: self.stack,
            trial_merges: &self.queue.trial_merges,
            results: &self.results,
            check,
        };
        let checks = self.checks.iter();
        checks.map(|check| verifier(check).finding()).collect()
    }

    /// The greatest height up to `most` that has passed every check. The main branch needs none.
    fn passed_height(&self, most: usize) -> usize {
        let has_passed = |&height: &usize| {
            let tree = &self.stack.point(height).tree;
            let mut checks = self.checks.iter();
            *tree == self.stack.main.tree
                || checks.all(|check| self.results.has_passed(check.digest, tree))
        };
        (0..=most).rfind(has_passed).unwrap_or(0)
    }

    /// The checks that have never run on the point at this height.
    fn first_checks_at(&self, height: usize) -> Vec<CheckRequest> {
        let point = self.stack.point(height);
        let is_new = |check: &&&ProjectCheck| {
            let known = self.results.get(check.digest, &point.tree);
            point.tree != self.stack.main.tree && matches!(known, Known::Nothing)
        };
        let checks = self.checks.iter().filter(is_new);
        checks.map(|check| CheckRequest::of(check, point)).collect()
    }

    fn publication(&self, branch: &str, height: usize) -> Publication {
        Publication::of(self.stack, branch, height)
    }

    /// While newer trees are being checked, the branch keeps the work that it has, unless any of
    /// that has left the stack.
    fn publication_due(&self, branch: &str) -> Option<QueueUpdate> {
        let height = self.passed_height(self.stack.layers.len());
        let publication = self.publication(branch, height);
        let is_due = match &self.queue.published {
            None => height > 0,
            Some(published) if *published == publication => false,
            Some(published) => published.work.len() <= height || !self.has_all(&published.work),
        };
        is_due.then_some(QueueUpdate::Publish(publication))
    }

    fn has_all(&self, work: &[(TaskKey, String)]) -> bool {
        let layers = self.stack.layers.iter();
        let tips: HashSet<_> = layers
            .map(|layer| (layer.task, &layer.tip.commit))
            .collect();
        work.iter().all(|(task, tip)| tips.contains(&(*task, tip)))
    }

    /// With no work on it, the branch is pushed only to take work off the remote's, since it would
    /// otherwise publish each commit of the user's main branch.
    fn push_due(&self, request: &StackRequest) -> Option<QueueUpdate> {
        let published = self.queue.published.as_ref()?;
        let pushed = self.queue.pushed.as_ref();
        let has_work =
            !published.work.is_empty() || pushed.is_some_and(|pushed| !pushed.work.is_empty());
        let is_due = request.remote.is_some() && has_work && pushed != Some(published);
        is_due.then(|| QueueUpdate::Push(published.clone()))
    }
}
