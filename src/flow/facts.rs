//! What was observed around a run, apart from its result file.

use chrono::{DateTime, FixedOffset};

use crate::{
    agent::SessionSummary,
    model::{Branch, NodeTrouble, Run, RunKind},
};

/// All that is known of a run besides its artifacts.
pub struct RunContext<'a> {
    pub kind: RunKind,
    /// Present if an agent did the run.
    pub session_summary: Option<SessionSummary>,
    pub facts: RunFacts,
    /// The user's phrases that mean a usage limit.
    pub limit_patterns: &'a [String],
    /// The earlier runs of its job.
    pub earlier: &'a [Run],
    /// When it ended, on its node's clock.
    pub now: DateTime<FixedOffset>,
}

/// The `worktree` module fills this in from its script's report. For a run without that script,
/// it is empty. Secrets have been removed from all of its text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunFacts {
    /// The node's offset from UTC, if it is another machine.
    pub utc_offset: Option<FixedOffset>,
    /// The fault of the node that kept the command from starting.
    pub trouble: Option<NodeTrouble>,
    /// What a person must put right before this task can go on.
    pub obstacle: Option<String>,
    /// Where the worker has left work that its branch lacks.
    pub stranded: Option<String>,
    /// What the worker has left half done, such as a merge, which another attempt can finish.
    pub unfinished: Option<String>,
    /// A file that the task names and the user has, but the run did not.
    pub lacking_file: Option<String>,
    /// A review changed the files that it was to judge.
    pub was_altered: bool,
    /// A check of one commit had to wait for its turn, which used up some of its time.
    pub has_waited: bool,
    /// The agent had finished and did not exit, so it was ended.
    pub has_lingered: bool,
    /// The setup command failed, so the run's own command did not run.
    pub setup_failure: Option<SetupFailure>,
    /// The id of the git tree that a job's check ran on.
    pub checked_tree: Option<String>,
    /// Remarks for the user.
    pub notes: Vec<String>,
    /// The job's branch, as the run left it.
    pub branch: Option<Branch>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SetupFailure {
    /// Names the command and says how it ended.
    pub message: String,
    /// The worktree held nothing of the job's own, so the failure is not its task's fault.
    pub is_blameless: bool,
}
