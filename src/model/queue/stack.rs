//! A stack is the main branch with finished work merged onto it, one task after the other.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::misfit::{Blame, Misfit};
use crate::model::{Digest, TaskKey};

/// Names a merge queue. There is one for each main branch of each repository on this machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct QueueId {
    /// The top folder of the checkout.
    pub repository: String,
    pub main: String,
}

/// What a stack is to be built from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackRequest {
    pub queue: QueueId,
    /// Changes whenever a branch other than a job's moves.
    pub stamp: Digest,
    /// The remote whose main branch counts too, if it is ahead.
    pub remote: Option<String>,
    /// Each comes after all that it builds on.
    pub items: Vec<StackItem>,
    /// The bases of jobs whose checks have failed.
    pub bases: Vec<String>,
    pub blames: Vec<Blame>,
}

/// One task's finished work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackItem {
    pub task: TaskKey,
    pub id: String,
    pub title: String,
    pub project: Option<String>,
    pub branch: String,
    /// The commit that its job left. A person may have moved the branch since.
    pub head: String,
    /// The commit that its own commits build on. Absent if it has none.
    pub base: Option<String>,
    /// The items of the same request that it builds on.
    pub needs: Vec<TaskKey>,
    /// It was built on other tasks' work, which may have been merged since.
    pub is_built_on_others: bool,
    /// The check that `head` has passed.
    pub passed_check: Option<Digest>,
    /// Its project has work merged without asking.
    pub is_auto: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stack {
    /// The digest of the request that it was built from.
    pub request: Digest,
    pub stamp: Digest,
    pub main: Point,
    /// Those that only a person may merge come after those that need no one's word.
    pub layers: Vec<Layer>,
    pub left_out: Vec<LeftOut>,
    /// The tree of each of the request's bases that the repository has.
    pub base_trees: BTreeMap<String, String>,
}

/// A commit with its tree, which is what a check's result is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub commit: String,
    pub tree: String,
}

/// One task's work in a stack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub task: TaskKey,
    pub head: String,
    /// Where its branch was, which is what has been merged.
    pub tip: Point,
    /// The commit that it was merged onto.
    pub onto: String,
    /// The merge. For work that adds no commit, it is the point below.
    pub result: Point,
    /// The check that `tip` has passed in its own job.
    pub passed_check: Option<Digest>,
    /// It may be merged without asking.
    pub is_auto: bool,
}

/// Work that was asked for and is not in the stack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub task: TaskKey,
    pub head: String,
    pub tip: String,
    pub onto: String,
    pub cause: LeftOutCause,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutCause {
    Misfit(Misfit),
    /// It builds on this task's work, which is left out.
    Behind(TaskKey),
    /// The repository lacks its branch.
    NoBranch,
    /// Its branch has commits that are neither its own nor in the main branch.
    ForeignCommits,
}

impl StackRequest {
    pub fn digest(&self) -> Digest {
        Digest::of([format!("{self:?}")])
    }
}

impl Stack {
    /// The main branch at 0, and then the result of each layer.
    pub fn point(&self, height: usize) -> &Point {
        match height.checked_sub(1) {
            Some(layer) => &self.layers[layer].result,
            None => &self.main,
        }
    }

    pub fn top(&self) -> &Point {
        self.point(self.layers.len())
    }
}

impl Blame {
    /// Whether it still holds for this commit of a task's branch, on top of what `stack` has so far.
    pub fn applies(&self, task: TaskKey, tip: &str, stack: &Stack) -> bool {
        let has_other_work = || {
            let mut layers = stack.layers.iter();
            layers.any(|layer| layer.tip.commit == self.against)
        };
        self.task == task
            && self.tip == tip
            && (self.against == stack.main.commit || has_other_work())
    }
}
