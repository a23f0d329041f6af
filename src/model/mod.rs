//! The vocabulary that every other module shares. It knows no file format, storage or clock.

mod board;
mod chore;
mod contact;
mod delivery;
mod diagnostic;
mod digest;
mod event;
mod fleet;
pub mod identity;
mod index;
mod job;
mod keep;
mod known_record;
mod log;
mod measurement;
mod memory;
mod notice;
pub mod obstacles;
mod output;
mod prompt;
mod record;
pub mod secrets;
mod sharing;
mod snapshot;
mod standing;
mod task;
pub mod text;
mod trouble;
mod trust;
mod verdict;

pub use board::{Board, Entry, TaskKey};
pub use chore::{Chore, ChoreKind, RunProgress};
pub use contact::{NodeContact, Reach, Worker};
pub use delivery::{Delivery, Export, Landing, WaitingExport};
pub use diagnostic::Diagnostic;
pub use digest::Digest;
pub use event::{Event, EventKind};
pub use fleet::{Health, Rest, Scope, Site, Spent};
pub use index::{NodeIx, TaskIx};
pub use job::{
    Ending, EndingKind, Exit, Failure, FailureCode, Job, JobId, Outcome, Remains, Reply, Report, Run, RunEnd, RunId,
    RunKind, RunStatus, Terms,
};
pub use keep::Keep;
pub use known_record::{KnownRecord, RecordPlace, Relation};
pub use log::{Log, Logged, RecordNumber};
pub use measurement::{Count, Fault, Measurement};
pub use memory::{Memory, Quote, Reading, Ruling, Twin, Vote};
pub use notice::{Notice, Route, Telling, Topic};
pub use output::{Branch, BranchCommit, Output};
pub use prompt::{Prompt, Usage, estimate_tokens};
pub use record::{Record, RecordKind};
pub use sharing::{Contact, Fetches, Sharing, claimed_by};
pub use snapshot::{Setback, Setbacks, Snapshot};
pub use standing::{Closure, Edit, Grant, PastJob, Standing};
pub use task::{Change, Note, NoteKind, Premise, Status, Task, Words};
pub use trouble::{Trouble, TroubleKind};
pub use trust::{
    HoldingRecord, KnownObstacles, Obstacles, Presence, PrivateTitle, RestrainedTask, Restraint, Untrusted,
    UntrustedChange, UntrustedKind, branch_key,
};
pub use verdict::{Action, Coverage, Evidence, Finding, Source, Verdict, Work};

/// An instant on the wall clock, which keeps counting while the machine sleeps.
pub type Time = chrono::DateTime<chrono::Utc>;
