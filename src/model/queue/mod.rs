//! A repository's merge queue: its finished work as one stack, what the checks have said about
//! that, and where `autopilot/next` is.

mod misfit;
mod results;
mod stack;

use serde::{Deserialize, Serialize};

pub use self::{
    misfit::{Blame, Misfit, MisfitCause, Rework},
    results::{Known, ProjectCheck, Results, TreeResult},
    stack::{Layer, LeftOut, LeftOutCause, Point, QueueId, Stack, StackItem, StackRequest},
};
use super::{CheckResult, Digest, TaskKey, Time};

/// The branch that holds the main branch and all the finished work that passes the check with it.
pub const NEXT_BRANCH: &str = "autopilot/next";

/// Older results are forgotten, since their trees are unlikely to come back.
const MOST_RESULTS: usize = 200;

/// The repository on this machine that has the branches of one node's jobs in one project.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RepositoryHere {
    pub node: String,
    /// The node is another machine, whose commits are copied here.
    pub is_remote: bool,
    pub project: Option<String>,
    /// The top folder of its checkout.
    pub top: String,
    /// Changes whenever a branch other than a job's moves.
    pub stamp: Digest,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MergeQueue {
    pub id: QueueId,
    /// The stack that was last built.
    pub stack: Option<Stack>,
    /// Oldest first.
    results: Vec<TreeResult>,
    pub blames: Vec<Blame>,
    pub trial_merges: Vec<TrialMerge>,
    /// The checks that failed when they last ran on the main branch.
    pub red: Vec<RedMain>,
    /// What `autopilot/next` was last set to.
    pub published: Option<Publication>,
    /// What was last pushed as `autopilot/next`.
    pub pushed: Option<Publication>,
    /// Why git's last attempt at each of these failed, if it did.
    pub build_problem: Option<String>,
    pub update_problem: Option<String>,
}

/// One task's work on a lower point of the stack than its own, to find out what it fails with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialMerge {
    pub onto: String,
    pub tip: String,
    /// Absent if the two conflict.
    pub result: Option<Point>,
}

/// A check that fails on the main branch itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RedMain {
    pub check: Digest,
    pub error: String,
    pub output: String,
    pub since: Time,
}

/// A point of a stack that a branch is set to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Publication {
    pub branch: String,
    pub commit: String,
    /// The tasks whose work it holds, each with the commit of its branch that was merged.
    pub work: Vec<(TaskKey, String)>,
}

impl Publication {
    /// The point of a stack that has this many layers.
    pub fn of(stack: &Stack, branch: &str, height: usize) -> Self {
        let layers = stack.layers[..height].iter();
        let work = layers.map(|layer| (layer.task, layer.tip.commit.clone()));
        Self {
            branch: branch.into(),
            commit: stack.point(height).commit.clone(),
            work: work.collect(),
        }
    }
}

impl MergeQueue {
    pub fn new(id: QueueId) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    pub fn results(&self) -> Results<'_> {
        Results::new(self.stack.as_ref(), &self.results)
    }

    /// As [`Self::results`], for another stack than the queue's own.
    pub fn results_with<'a>(&'a self, stack: &'a Stack) -> Results<'a> {
        Results::new(Some(stack), &self.results)
    }

    pub fn red(&self, check: Digest) -> Option<&RedMain> {
        self.red.iter().find(|red| red.check == check)
    }

    /// Takes in a stack that has just been built.
    pub fn record_stack(&mut self, stack: Stack, now: Time) {
        // The main branch may now be a tree that only the old stack knew to have passed.
        for check in self.results().checks_passed_by(&stack.main.tree) {
            self.add_result(check, &stack.main.tree, CheckResult::Passed, now);
        }
        let is_of_present_work = |blame: &Blame| {
            let mut left_out = stack.left_out.iter();
            left_out.any(|work| work.tip == blame.tip)
        };
        self.blames.retain(is_of_present_work);
        self.trial_merges.clear();
        self.stack = Some(stack);
        self.build_problem = None;
        self.update_red(now);
    }

    /// Takes in a check's result. Returns whether the tree has passed after it had failed, which
    /// shows that the check is flaky.
    pub fn record_result(
        &mut self,
        check: Digest,
        tree: &str,
        result: CheckResult,
        now: Time,
    ) -> bool {
        let had_failed = matches!(self.results().get(check, tree), Known::Failed { .. });
        let is_flaky = had_failed && result == CheckResult::Passed;
        // A check that could not be repeated leaves its failure standing.
        let result = match (result, self.results().get(check, tree)) {
            (CheckResult::NotRun { .. }, Known::Failed { last, .. }) => last.result.clone(),
            (result, _) => result,
        };
        self.add_result(check, tree, result, now);
        self.update_red(now);
        is_flaky
    }

    /// Has a red main branch checked again, and what could not be checked, because a person may
    /// have mended the cause.
    pub fn forget_failures(&mut self) {
        let main = self.stack.as_ref().map(|stack| &stack.main.tree);
        self.results.retain(|last| match last.result {
            CheckResult::Passed => true,
            CheckResult::Failed { .. } => Some(&last.tree) != main,
            CheckResult::NotRun { .. } => false,
        });
    }

    fn add_result(&mut self, check: Digest, tree: &str, result: CheckResult, at: Time) {
        let is_same = |last: &TreeResult| last.check == check && last.tree == tree;
        let last = self.results.iter().position(is_same);
        let last = last.map(|place| self.results.remove(place));
        let kind = std::mem::discriminant(&result);
        let last = last.filter(|last| std::mem::discriminant(&last.result) == kind);
        self.results.push(TreeResult {
            check,
            tree: tree.into(),
            result,
            at,
            times: last.map_or(1, |last| last.times.saturating_add(1)),
        });
        if self.results.len() > MOST_RESULTS {
            self.results.remove(0);
        }
    }

    /// A main branch that has moved counts as red until its new tree has been checked.
    fn update_red(&mut self, now: Time) {
        let Some(stack) = &self.stack else { return };
        let results = Results::new(Some(stack), &self.results);
        self.red
            .retain(|red| !results.has_passed(red.check, &stack.main.tree));
        for last in &self.results {
            if let CheckResult::Failed { error, output } = &last.result
                && last.tree == stack.main.tree
            {
                let earlier = self.red.iter().position(|red| red.check == last.check);
                let earlier = earlier.map(|place| self.red.remove(place));
                self.red.push(RedMain {
                    check: last.check,
                    error: error.clone(),
                    output: output.clone(),
                    since: earlier.map_or(now, |red| red.since),
                });
            }
        }
    }
}
