//! Everything that one pass knows.

mod closes;
mod keep;
mod queues;
mod waiting;

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{
    Blocker, Board, Coverage, Digest, Edit, Entry, Job, MergeQueue, NodeHealth, ProbeAnswer,
    Proposal, ProposalId, RecordNumber, Records, RepositoryHere, RuleNote, Spent, Status,
    SyncState, TaskKey, TaskState, Time, Untrusted, VerdictCache,
};

/// The files and the store, read together. The gate and the planner see nothing else.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub board: Board,
    pub records: Records,
    /// What the judges have noted of each record. This may include records that are gone.
    pub rule_notes: HashMap<RecordNumber, RuleNote>,
    /// This may lack the tasks that have left the files.
    pub task_states: HashMap<TaskKey, Arc<TaskState>>,
    /// This too may lack the tasks that have left the files.
    pub verdict_caches: HashMap<TaskKey, VerdictCache>,
    /// The jobs that have not ended.
    pub jobs: BTreeMap<TaskKey, Job>,
    pub edits: HashMap<TaskKey, Edit>,
    /// The proposals that wait for a person, oldest first.
    pub proposals: Vec<(ProposalId, Proposal)>,
    pub repositories: Vec<RepositoryHere>,
    pub queues: Vec<MergeQueue>,
    /// The state of each main branch whose code the judges may read, by its project's name. An
    /// empty name stands for the workspace's own repository.
    pub main_tips: BTreeMap<String, Digest>,
    /// By probe name.
    pub probe_answers: BTreeMap<String, ProbeAnswer>,
    pub judge_backoffs: JudgeBackoffs,
    pub health: NodeHealth,
    /// What each node has used today, by its name. It is empty where there is no budget.
    pub spent: BTreeMap<String, Spent>,
    /// How far the clock has been set back, in all.
    pub set_back: std::time::Duration,
    /// Since when a person has paused dispatch.
    pub paused: Option<Time>,
    /// Absent unless there is an upstream that we fetch.
    pub sync_state: Option<SyncState>,
    pub untrusted: Untrusted,
    /// Reasons why the files can't be trusted as they are. While there is one, nothing starts and
    /// nothing is closed.
    pub blockers: Vec<Blocker>,
}

impl Snapshot {
    /// The name under which this dispatcher owns tasks of a shared list. Absent unless the list is
    /// synced.
    pub fn owner_name(&self) -> Option<&str> {
        self.sync_state.as_ref()?.owner.as_deref()
    }

    /// Returns the name of the other dispatcher that owns a task, if one does.
    pub fn other_owner<'a>(&self, entry: &'a Entry) -> Option<&'a str> {
        let owner = entry.task.owner()?;
        let is_ours = self.owner_name() == Some(owner);
        (!is_ours && self.status(entry) == Status::InProgress).then_some(owner)
    }

    pub fn task_state(&self, task: TaskKey) -> &TaskState {
        self.task_states
            .get(&task)
            .map_or(TaskState::NONE, |state| state)
    }

    /// Counts the records that a judge has read against a task, by its verdict cache.
    pub fn coverage(&self, entry: &Entry, verdict_cache: Option<&VerdictCache>) -> Coverage {
        match verdict_cache {
            Some(verdict_cache) => self
                .records
                .coverage(verdict_cache.through, entry.opened)
                .without(verdict_cache.abridged),
            None => self.records.coverage(0, entry.opened),
        }
    }

    /// The edit that is on its way to this task's line.
    pub fn edit(&self, entry: &Entry) -> Option<&Edit> {
        self.edits
            .get(&entry.key)
            .filter(|edit| edit.applies_to(entry.task.status, entry.task.revision))
    }

    /// A task's true status, which its marker may lag behind or overstate.
    pub fn status(&self, entry: &Entry) -> Status {
        if self.has_lost_waiting_marker(entry) {
            return Status::Waiting;
        }
        let marked = self
            .edit(entry)
            .map_or(entry.task.status, |edit| edit.change.status);
        if marked != Status::Done {
            return marked;
        }
        match self.task_state(entry.key).close_info() {
            // Some lists have no marker for cancelled.
            Some(close_info) => close_info.finding.verdict.closing_status(),
            // A worker may tick its own task, which skips no check.
            None if self
                .jobs
                .get(&entry.key)
                .is_some_and(|job| job.begun_runs().next().is_some()) =>
            {
                Status::InProgress
            }
            None => marked,
        }
    }
}

/// Why the judges have not answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JudgeBackoffs {
    /// No judge can be asked about anything.
    pub all: Option<JudgeBackoff>,
    /// What is left of the budget is kept for the tasks that are starting or running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backlog: Option<JudgeBackoff>,
    /// The last reply left these tasks without a proper answer.
    pub tasks: BTreeMap<TaskKey, JudgeBackoff>,
}

impl JudgeBackoffs {
    /// The backoff that keeps this task waiting longest.
    pub fn of(&self, task: TaskKey) -> Option<&JudgeBackoff> {
        self.all
            .iter()
            .chain(self.tasks.get(&task))
            .max_by_key(|backoff| backoff.until)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgeBackoff {
    pub cause: String,
    /// How many there have been in a row.
    pub count: u32,
    /// When to ask again.
    pub until: Time,
}
