//! The vocabulary that every other module shares. It knows no file format, storage or clock.

mod diagnostic;
mod digest;
mod event;
pub mod identity;
mod index;
mod job;
mod node;
mod notice;
pub mod obstacles;
mod record;
pub mod secrets;
mod snapshot;
mod sync;
mod task;
pub mod text;
mod trust;
mod verdict;

pub use diagnostic::Diagnostic;
pub use digest::Digest;
pub use event::{Event, EventKind};
pub use index::{NodeIx, TaskIx};
pub use job::activity::{Chore, ChoreKind, RunProgress};
pub use job::measurement::{Count, Fault, Measurement};
pub use job::output::{Branch, BranchCommit, Output};
pub use job::work_branch::{Delivery, Export, Landing, WaitingExport};
pub use job::{
    Ending, EndingKind, Exit, Failure, FailureCode, Job, JobId, Outcome, Remains, Reply, Report, Run, RunEnd, RunId,
    RunKind, RunStatus, Terms,
};
pub use node::health::{Health, Rest, Scope, Site, Spent};
pub use node::status::{NodeContact, Reach, Worker};
pub use node::trouble::{Trouble, TroubleKind};
pub use notice::{Notice, Route, Telling, Topic};
pub use record::known::{KnownRecord, RecordPlace, Relation};
pub use record::records::{Log, Logged, RecordNumber};
pub use record::{Record, RecordKind};
pub use snapshot::{Setback, Setbacks, Snapshot};
pub use sync::{Contact, Fetches, Sharing, claimed_by};
pub use task::board::{Board, Entry, TaskKey};
pub use task::keep::Keep;
pub use task::state::{Closure, Edit, Grant, PastJob, Standing};
pub use task::{Change, Note, NoteKind, Premise, Status, Task, Words};
pub use trust::{
    HoldingRecord, KnownObstacles, Obstacles, Presence, PrivateTitle, RestrainedTask, Restraint, Untrusted,
    UntrustedChange, UntrustedKind, branch_key,
};
pub use verdict::cache::{Memory, Quote, Reading, Ruling, Twin, Vote};
pub use verdict::prompt::{Prompt, Usage, estimate_tokens};
pub use verdict::{Action, Coverage, Evidence, Finding, Source, Verdict, Work};

/// An instant on the wall clock, which keeps counting while the machine sleeps.
pub type Time = chrono::DateTime<chrono::Utc>;
