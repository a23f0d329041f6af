//! The question that a checkout is asked about merges, and its answer. `scripts/survey.sh` is the other end.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;

use super::scripts::MERGE_CHECK;
use crate::{
    model::{Branch, TaskKey, text::word},
    node::Node,
};

/// Time enough for a fetch.
const MERGE_CHECK_TIMEOUT: Duration = Duration::from_secs(60);

/// Their names must fit on a command line. Any more are taken one by one.
const MOST_TIDIED_AT_ONCE: usize = 1_000;

/// A repository to look for merges in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkout {
    /// Absent for the user's checkout on this machine, where another node's work may be merged.
    pub node: Option<String>,
    pub directory: String,
    pub remote: String,
    pub main: String,
}

/// The branches to ask a checkout about, a line for each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MergeQuery {
    pub lines: BTreeMap<String, BranchQuery>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BranchQuery {
    pub task: TaskKey,
    pub head: String,
    /// The commit that its work builds on. Absent if it has no commits.
    pub base: Option<String>,
    /// The commit of the main branch in which this checkout was seen to have the work.
    pub merge_point: Option<String>,
    /// Present once its task has been reopened, since its merge was undone.
    pub lost_merge_point: Option<String>,
    pub on_merged: OnMerged,
    pub worktree: String,
}

/// What is to be done with a branch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OnMerged {
    /// Remove it with its worktree, if it is merged.
    Tidy,
    /// Say whether it is merged. Bring it back if its merge has been undone, and keep it fit to be merged.
    Keep,
    /// Only say whether its commits are merged. It may be another node's, so a branch of its name means nothing.
    Look,
    /// Bring it back, since its merge has been undone in another checkout.
    Restore,
    /// Say whether a person has committed the work that its job could not, and has merged that.
    AwaitCommit,
    /// Delete the refs and the build output that have been kept since it was moved or removed.
    Forget,
}

/// What a checkout said.
#[derive(Debug)]
pub struct MergeReport {
    pub checkout: Checkout,
    pub query: MergeQuery,
    answer: String,
}

/// One thing that a checkout said of a branch.
pub struct BranchReply<'a> {
    /// The word for what happened, such as `merged`.
    pub news: &'a str,
    pub branch: &'a str,
    pub detail: &'a str,
    /// What it was asked about that branch.
    pub line: &'a BranchQuery,
}

impl MergeQuery {
    /// The tasks whose commits it asks about.
    pub fn tasks(&self) -> impl Iterator<Item = TaskKey> {
        self.lines
            .values()
            .filter(|line| line.base.is_some())
            .map(|line| line.task)
    }
}

impl MergeReport {
    /// Each line of the answer that is about a branch which was asked about.
    pub fn replies(&self) -> impl Iterator<Item = BranchReply<'_>> {
        self.answer.lines().filter_map(|answer| {
            let mut words = answer.splitn(3, ' ');
            let news = words.next().unwrap_or_default();
            let branch = words.next().unwrap_or_default();
            let detail = words.next().unwrap_or_default();
            Some(BranchReply {
                news,
                branch,
                detail,
                line: self.query.lines.get(branch)?,
            })
        })
    }

    /// Names the state of the checkout's branches.
    pub fn seen(&self) -> &str {
        self.answer
            .lines()
            .find_map(|line| line.strip_prefix("seen "))
            .unwrap_or_default()
    }
}

impl BranchQuery {
    pub fn new(task: TaskKey, branch: &Branch, on_merged: OnMerged) -> Self {
        Self {
            task,
            head: branch.head.clone(),
            base: branch.base(),
            merge_point: None,
            lost_merge_point: None,
            on_merged,
            worktree: branch.worktree.clone(),
        }
    }

    fn written(&self, name: &str, age: &str) -> String {
        let base = self.base.as_deref().unwrap_or("-");
        let lost_merge_point = self
            .lost_merge_point
            .as_ref()
            .map(|commit| format!("lost:{commit}"));
        let merge_point = self
            .merge_point
            .as_deref()
            .or(lost_merge_point.as_deref())
            .unwrap_or("-");
        format!(
            "{name} {} {base} {merge_point} {} {age} {}\n",
            self.head,
            word(self.on_merged),
            self.worktree
        )
    }
}

/// Asks a checkout on `node`. It skips what the `last` merge check asked, if its branches are still as `seen` then.
pub fn ask(
    node: Node,
    checkout: Checkout,
    query: MergeQuery,
    last: &MergeQuery,
    seen: &str,
) -> impl Future<Output = MergeReport> + use<> {
    let (old, new): (Vec<_>, Vec<_>) = query
        .lines
        .iter()
        .partition(|&(name, line)| last.lines.get(name) == Some(line));
    let mut command = [
        "/bin/sh",
        "-c",
        &MERGE_CHECK,
        "sh",
        &checkout.remote,
        &checkout.main,
        seen,
    ]
    .map(String::from)
    .to_vec();
    let empty = new
        .iter()
        .filter(|(_, line)| line.on_merged == OnMerged::Tidy && line.base.is_none());
    command.extend(
        empty
            .take(MOST_TIDIED_AT_ONCE)
            .map(|(name, _)| format!("refs/heads/{name}")),
    );
    let lines = old
        .iter()
        .map(|line| (line, "old"))
        .chain(new.iter().map(|line| (line, "new")));
    let input: String = lines
        .map(|((name, line), age)| line.written(name, age))
        .collect();
    async move {
        let output = node
            .exec(
                &command,
                &checkout.directory,
                input.as_bytes(),
                MERGE_CHECK_TIMEOUT,
            )
            .await;
        let output = output
            .inspect_err(|error| tracing::debug!("no survey of {}: {error}", checkout.directory));
        let answer = output
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
            .unwrap_or_default();
        MergeReport {
            checkout,
            query,
            answer,
        }
    }
}
