//! Decides which tree of a stack to check next.
//!
//! The top is checked first, so work that arrives together shares one check. If that fails, the
//! stack is bisected to find the first work that makes it fail, and once more to find the earlier
//! work that it fails with.

use crate::model::{
    Blame, Known, Misfit, MisfitCause, Point, ProjectCheck, Results, Stack, TreeResult, TrialMerge,
};

/// A tree must fail this often before any work is blamed, since rework costs more than a check.
const FAILURES_BEFORE_BLAME: u32 = 2;

/// One check to be run.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckRequest {
    pub check: ProjectCheck,
    pub point: Point,
}

impl CheckRequest {
    pub(super) fn of(check: &ProjectCheck, point: &Point) -> Self {
        Self {
            check: check.clone(),
            point: point.clone(),
        }
    }
}

/// What one check's results so far call for.
#[derive(Debug, PartialEq)]
pub(super) enum Finding {
    /// The top of the stack passes, or nothing in the stack can be blamed for its failure.
    Nothing,
    Check(CheckRequest),
    /// The two commits must be merged, for the result to be checked.
    TryMerge {
        onto: String,
        tip: String,
    },
    Blame(Blame),
}

/// One check's results on one stack.
pub(super) struct Verifier<'a> {
    pub stack: &'a Stack,
    pub trial_merges: &'a [TrialMerge],
    pub results: &'a Results<'a>,
    pub check: &'a ProjectCheck,
}

impl<'a> Verifier<'a> {
    pub fn known(&self, height: usize) -> Known<'a> {
        self.results
            .get(self.check.digest, &self.stack.point(height).tree)
    }

    fn has_passed(&self, height: usize) -> bool {
        matches!(self.known(height), Known::Passed)
    }

    fn has_failed(&self, height: usize) -> bool {
        matches!(self.known(height), Known::Failed { .. })
    }

    fn ask(&self, height: usize) -> Finding {
        Finding::Check(CheckRequest::of(self.check, self.stack.point(height)))
    }

    pub fn finding(&self) -> Finding {
        let top = self.stack.layers.len();
        if self.stack.top().tree == self.stack.main.tree {
            return Finding::Nothing;
        }
        if let Err(height) = self.repair() {
            return self.ask(height);
        }
        match self.known(top) {
            Known::Passed => Finding::Nothing,
            Known::Nothing | Known::NotRun { .. } => self.ask(top),
            Known::Failed { .. } => self.find_culprit(),
        }
    }

    /// If the main branch fails and a later point passes, the height of the work that mends it. The
    /// error is the height that must be checked to tell.
    pub fn repair(&self) -> Result<Option<usize>, usize> {
        if !self.has_failed(0) {
            return Ok(None);
        }
        let mut heights = 1..=self.stack.layers.len();
        let Some(passing) = heights.find(|&height| self.has_passed(height)) else {
            return Ok(None);
        };
        let failing = (0..passing).rfind(|&height| self.has_failed(height));
        match failing {
            Some(failing) if failing + 1 < passing => Err(failing.midpoint(passing)),
            _ => Ok(Some(passing)),
        }
    }

    /// The top has failed.
    fn find_culprit(&self) -> Finding {
        let top = self.stack.layers.len();
        let Some(passing) = (0..top).rfind(|&height| self.has_passed(height)) else {
            if self.has_failed(0) {
                return Finding::Nothing;
            }
            return self.ask(0);
        };
        let failing = (passing..top).find(|&height| self.has_failed(height));
        let failing = failing.unwrap_or(top);
        if passing + 1 < failing {
            return self.ask(passing.midpoint(failing));
        }
        match self.known(failing) {
            Known::Failed {
                error,
                output,
                last: TreeResult { times, .. },
            } if *times >= FAILURES_BEFORE_BLAME => {
                let cause = MisfitCause::FailedCheck {
                    error: error.into(),
                    output: output.into(),
                };
                self.find_other_work(failing, cause)
            }
            _ => self.ask(failing),
        }
    }

    /// Finds the lowest point that the work at the height `culprit` fails on. The work will depend
    /// on whatever it is fitted to, so that should be no more than is needed.
    fn find_other_work(&self, culprit: usize, cause: MisfitCause) -> Finding {
        let layer = &self.stack.layers[culprit - 1];
        let mut lowest = 0;
        let mut failing = culprit - 1;
        while lowest < failing {
            let height = lowest.midpoint(failing);
            let onto = self.stack.point(height).commit.clone();
            let tip = layer.tip.commit.clone();
            let mut trials = self.trial_merges.iter();
            let Some(trial) = trials.find(|trial| trial.onto == onto && trial.tip == tip) else {
                return Finding::TryMerge { onto, tip };
            };
            // A merge that conflicts shows nothing against that point.
            let Some(point) = &trial.result else {
                lowest = height + 1;
                continue;
            };
            match self.results.get(self.check.digest, &point.tree) {
                Known::Failed { .. } => failing = height,
                Known::Passed => lowest = height + 1,
                Known::Nothing | Known::NotRun { .. } => {
                    return Finding::Check(CheckRequest::of(self.check, point));
                }
            }
        }
        let other = failing.checked_sub(1).map(|at| &self.stack.layers[at]);
        let against = other.map_or(&self.stack.main, |other| &other.tip);
        Finding::Blame(Blame {
            task: layer.task,
            tip: layer.tip.commit.clone(),
            against: against.commit.clone(),
            misfit: Misfit {
                with: other.iter().map(|other| other.task).collect(),
                cause,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{CheckResult, Layer, MergeQueue, TaskKey, Time};

    /// A point whose commit and tree both list the tasks that it has, as in `,1,2,`.
    fn point(tasks: impl IntoIterator<Item = usize>) -> Point {
        let name: String = tasks.into_iter().map(|task| format!("{task},")).collect();
        Point {
            commit: format!(",{name}"),
            tree: format!(",{name}"),
        }
    }

    fn queue_of(length: usize) -> MergeQueue {
        let layer = |task: usize| Layer {
            task: TaskKey(task as i64),
            tip: point([task]),
            result: point(1..=task),
            ..Layer::default()
        };
        let stack = Stack {
            main: point([]),
            layers: (1..=length).map(layer).collect(),
            ..Stack::default()
        };
        let mut queue = MergeQueue::default();
        queue.record_stack(stack, Time::default());
        queue
    }

    /// Does what the verifier asks until it has found something. Also returns the number of checks.
    fn verify(queue: &mut MergeQueue, fails: impl Fn(&str) -> bool) -> (Finding, u32) {
        let check = ProjectCheck::new(None, &[]);
        let mut checks = 0;
        loop {
            let verifier = Verifier {
                stack: queue.stack.as_ref().unwrap(),
                trial_merges: &queue.trial_merges,
                results: &queue.results(),
                check: &check,
            };
            match verifier.finding() {
                Finding::Check(CheckRequest { point, .. }) => {
                    checks += 1;
                    assert!(checks < 100, "the search does not end");
                    let result = if fails(&point.tree) {
                        CheckResult::Failed {
                            error: String::new(),
                            output: String::new(),
                        }
                    } else {
                        CheckResult::Passed
                    };
                    queue.record_result(check.digest, &point.tree, result, Time::default());
                }
                Finding::TryMerge { onto, tip } => {
                    let name = format!("{onto}{}", &tip[1..]);
                    let result = Some(Point {
                        commit: name.clone(),
                        tree: name,
                    });
                    queue.trial_merges.push(TrialMerge { onto, tip, result });
                }
                finding => return (finding, checks),
            }
        }
    }

    fn has(tree: &str, task: usize) -> bool {
        tree.contains(&format!(",{task},"))
    }

    #[test]
    fn every_pair_that_fails_together_is_found_in_a_logarithmic_number_of_checks() {
        const LENGTH: usize = 32;
        for later in 1..=LENGTH {
            // With 0, the later work fails on the main branch alone.
            for earlier in 0..later {
                let fails = |tree: &str| has(tree, later) && (earlier == 0 || has(tree, earlier));
                let (Finding::Blame(blame), checks) = verify(&mut queue_of(LENGTH), fails) else {
                    panic!("nothing is blamed for {earlier} and {later}");
                };
                let with = Vec::from_iter((earlier > 0).then_some(TaskKey(earlier as i64)));
                assert_eq!(
                    (blame.task, blame.misfit.with),
                    (TaskKey(later as i64), with)
                );
                assert!(checks <= 3 + 2 * LENGTH.ilog2(), "{checks}");
            }
        }
    }

    #[test]
    fn a_stack_that_passes_takes_one_check_and_a_red_main_branch_blames_no_one() {
        assert_eq!(verify(&mut queue_of(32), |_| false), (Finding::Nothing, 1));
        let mut queue = queue_of(32);
        assert_eq!(verify(&mut queue, |_| true), (Finding::Nothing, 2));
        assert_eq!(queue.red.len(), 1);
    }
}
