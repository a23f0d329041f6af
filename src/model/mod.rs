//! The vocabulary that every other module shares. It knows no file format, storage or clock.

mod backoff;
mod blocker;
mod check;
mod choice;
mod diagnostic;
pub mod diff;
mod digest;
pub mod error_line;
mod event;
pub mod identity;
mod index;
mod job;
pub mod local_network;
mod node;
mod notice;
pub mod obstacles;
mod projects;
mod proposal;
mod protected_paths;
mod queue;
mod record;
pub mod secrets;
mod snapshot;
mod sync;
mod task;
mod task_state;
pub mod text;
mod trust;
mod verdict;

pub use backoff::Backoff;
pub use blocker::{Blocker, BlockerKind};
pub use check::CheckResult;
pub use choice::{Choice, InboxCommand, offered};
pub use diagnostic::Diagnostic;
pub use digest::Digest;
pub use event::{Event, EventKind};
pub use index::{NodeIx, TaskIx};
pub use job::activity::{Activity, ActivityKind, RunProgress};
pub use job::base::{BuiltOn, JobBase};
pub use job::branch_event::{BranchEvent, CommitByHand, MergeCheckContext};
pub use job::measurement::{Count, Measurement, StepFinding};
pub use job::output::{Branch, BranchCommit, Output};
pub use job::transfer::{SentCommits, Transfer};
pub use job::wording::Wording;
pub use job::work_branch::{Export, MergeObstacle, MergePoint, WaitingExport, WorkBranch};
pub use job::{
    Exit, Failure, FailureCode, Job, JobId, JobOutcome, JobOutcomeKind, Run, RunArtifacts, RunEnd,
    RunId, RunKind, RunOutcome, RunParams, RunReport, RunStatus, UserReply,
};
pub use node::health::{Cooldown, CooldownScope, NodeHealth, RunOrigin, Spent};
pub use node::status::{NodeContact, Reachability, Worker};
pub use node::trouble::{NodeTrouble, NodeTroubleKind};
pub use notice::{ChannelState, Notice, NoticeButtons, SentState, Topic};
pub use projects::{ProjectMatcher, project_of};
pub use proposal::{Proposal, ProposalId, ProposalKind, ProposalSource};
pub use protected_paths::ProtectedPaths;
pub use queue::{
    Blame, Known, Layer, LeftOut, LeftOutCause, MergeQueue, Misfit, MisfitCause, NEXT_BRANCH,
    Point, ProjectCheck, Publication, QueueId, RedMain, RepositoryHere, Results, Rework, Stack,
    StackItem, StackRequest, TreeResult, TrialMerge,
};
pub use record::evidence::{Abridged, Coverage, Evidence};
pub use record::known::{KnownRecord, RecordPlace, Relation};
pub use record::records::{NumberedRecord, RecordNumber, Records};
pub use record::rule::{RuleNote, StandingRule};
pub use record::{Record, RecordKind};
pub use snapshot::{JudgeBackoff, JudgeBackoffs, Snapshot};
pub use sync::{Addition, Fetches, LastSync, SyncState, owned_by};
pub use task::board::{Board, Entry, TaskKey};
pub use task::edit::Edit;
pub use task::waiters::{Freed, Waiters};
pub use task::{Attributes, Change, Note, NoteKind, Premise, Status, Task};
pub use task_state::{
    ApprovalGrant, CloseInfo, Keep, PastAnswer, PastJob, Stage, StateChange, TaskState,
};
pub use trust::{
    HoldingRecord, KnownObstacles, Obstacles, Presence, PrivateTitle, RestrainedTask, Restraint,
    Untrusted, UntrustedChange, UntrustedKind, branch_key,
};
pub use verdict::cache::{Confirmed, Duplicate, ProbeAnswer, Quote, VerdictCache, Vote};
pub use verdict::code::{CodeCheck, CodeQuote, CodeVote, Lookup, LookupKind};
pub use verdict::prompt::{Prompt, Usage, estimate_tokens};
pub use verdict::{Action, DecidedBy, Finding, Verdict, Work};

/// An instant on the wall clock, which keeps counting while the machine sleeps.
pub type Time = chrono::DateTime<chrono::Utc>;
