//! The changes that git or a job has made and a person has yet to accept, and what is tracked to
//! notice them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use chrono::NaiveDate;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Diagnostic, Digest, Evidence, Record, Records, Status, Task, TaskKey, obstacles};

/// What the planner and the views must know of the changes that are not trusted.
#[derive(Debug, Default)]
pub struct Untrusted {
    pub changes: Vec<UntrustedChange>,
    /// The tasks that these changes keep from starting, each with the reason.
    pub holds: HashMap<TaskKey, String>,
    /// What exists only on the checked-out branch: records by their [`Record::digest`], and tasks
    /// by their [`branch_key`].
    pub branch_only: BTreeSet<Digest>,
    /// The checked-out branch lacks changes that the main branch has made to the list.
    pub is_behind_main: bool,
}

/// A change that has no effect until a person trusts it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UntrustedChange {
    pub kind: UntrustedKind,
    /// Identifies exactly this change, for `autopilot trust`.
    pub token: String,
    pub file: Arc<str>,
    /// This is sent in notices and to agents, so it quotes no task or record.
    pub message: String,
    /// One line for each thing that has changed.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum UntrustedKind {
    Config,
    /// A file that the config runs, as the branch which is checked out has changed it.
    Script,
    /// Something that kept a task back, or a text private, is gone.
    Release,
    /// The tasks and records that only the branch which is checked out has.
    Branch,
}

impl UntrustedChange {
    /// Shortens a digest to a token that can be typed, but is too long to be matched by trial and
    /// error.
    pub fn token_for(digest: Digest) -> String {
        format!("{:.16}", digest.to_string())
    }

    pub fn command(&self) -> String {
        format!("`autopilot trust {}`", self.token)
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let advice = format!(
            "`autopilot inbox` shows it, and {} accepts it",
            self.command()
        );
        Diagnostic::about(&self.file, format!("{}; {advice}", self.message))
    }
}

/// Returns the key of a task on a branch, which covers its text and whether it is closed.
pub fn branch_key(revision: Digest, is_closed: bool) -> Digest {
    Digest::of([&revision.to_bytes()[..], &[u8::from(is_closed)]])
}

impl Untrusted {
    /// Whether a task may be open again only because git has put an older list in place, which is
    /// reported as such.
    pub fn explains_reopening(&self, task: TaskKey) -> bool {
        self.is_behind_main || self.holds.contains_key(&task)
    }

    pub fn has_branch_only(&self, record: &Record) -> bool {
        !self.branch_only.is_empty() && self.branch_only.contains(&record.digest())
    }

    pub fn is_branch_only(&self, evidence: &Evidence, records: &Records) -> bool {
        match records.get(evidence.revision) {
            Some(numbered) => self.has_branch_only(&numbered.record),
            None => [true, false]
                .into_iter()
                .map(|is_closed| branch_key(evidence.revision, is_closed))
                .any(|key| self.branch_only.contains(&key)),
        }
    }
}

/// Something that a person wrote to keep a task from workers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restraint {
    Hold(String),
    Private,
    NotBefore(NaiveDate),
    Owner(String),
    /// A marker such as `[?]`.
    SetAside,
    /// One of the others that cannot be read, and holds the task for that reason.
    Unreadable,
}

impl Restraint {
    pub fn all_on(task: &Task) -> impl Iterator<Item = Self> {
        let attributes = &task.attributes;
        let owner = attributes
            .owner
            .as_ref()
            .filter(|owner| !owner.eq_ignore_ascii_case("autopilot"));
        let is_set_aside =
            matches!(task.status, Status::Waiting | Status::Observing) && task.our_note.is_none();
        let all = [
            attributes.hold.clone().map(Self::Hold),
            attributes.private.then_some(Self::Private),
            attributes.not_before.map(Self::NotBefore),
            owner.cloned().map(Self::Owner),
            is_set_aside.then_some(Self::SetAside),
            attributes.unreadable.as_ref().map(|_| Self::Unreadable),
        ];
        all.into_iter().flatten()
    }

    /// Whether the task is still kept back in this way, and for as long.
    pub fn is_on(&self, task: &Task) -> bool {
        match self {
            Self::NotBefore(date) => task.attributes.not_before >= Some(*date),
            Self::SetAside => !task.status.is_open(),
            _ => Self::all_on(task).any(|other| other.is_same_kind(self)),
        }
    }

    pub fn is_same_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// Whether it would make a difference to this task today.
    pub fn matters(&self, task: &Task, today: NaiveDate) -> bool {
        let is_unfinished = !task.status.is_closed() && task.not_work.is_none();
        match self {
            Self::Private => true,
            Self::NotBefore(date) => is_unfinished && *date > today,
            _ => is_unfinished,
        }
    }
}

impl fmt::Display for Restraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hold(word) => f.write_str(word),
            Self::Private => f.write_str("#private"),
            Self::NotBefore(date) => write!(f, "not-before:{date}"),
            Self::Owner(owner) => write!(f, "owner @{owner}"),
            Self::SetAside => f.write_str("marker for waiting"),
            Self::Unreadable => f.write_str("word that could not be read"),
        }
    }
}

/// Whether something that is tracked is still in the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Present,
    /// It is gone, and it is not yet known whether git or a person removed it.
    Untraced,
    /// Git removed it, so it still counts.
    Lost,
}

/// A task's restraints, as last seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RestrainedTask {
    pub file: Arc<str>,
    pub title: String,
    pub restraints: Vec<(Restraint, Presence)>,
}

/// A task's [obstacles](super::obstacles), as they were last seen and as a person last left them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u8; 2]", into = "[u8; 2]")]
pub struct Obstacles {
    pub seen: u8,
    pub intended: u8,
}

impl Obstacles {
    pub const OUT_OF_PLAY: Self = Self::as_intended(obstacles::OUT_OF_PLAY);

    pub const fn as_intended(count: u8) -> Self {
        Self {
            seen: count,
            intended: count,
        }
    }

    /// Whether git has taken any away.
    pub fn has_lost(self) -> bool {
        self.seen < self.intended
    }
}

impl From<[u8; 2]> for Obstacles {
    fn from([seen, intended]: [u8; 2]) -> Self {
        Self { seen, intended }
    }
}

impl From<Obstacles> for [u8; 2] {
    fn from(obstacles: Obstacles) -> Self {
        [obstacles.seen, obstacles.intended]
    }
}

/// The obstacles of every task. Those that are finished or deleted take no room, so it stays small
/// on a long list.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownObstacles {
    /// Tasks with later keys have not been seen.
    pub newest: TaskKey,
    /// The task files that were read.
    pub files: BTreeSet<Arc<str>>,
    /// A task that has been seen and is not here has [`Obstacles::OUT_OF_PLAY`].
    pub tasks: BTreeMap<TaskKey, Obstacles>,
}

impl KnownObstacles {
    pub fn of(&self, task: TaskKey) -> Option<Obstacles> {
        if task > self.newest {
            return None;
        }
        let known = self.tasks.get(&task).copied();
        Some(known.unwrap_or(Obstacles::OUT_OF_PLAY))
    }
}

/// The title of a private record, by which the record is recognised if it loses its tag.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PrivateTitle {
    pub file: Arc<str>,
    pub title: Digest,
    /// The digests of the records with that title that are meant to be public.
    pub public: BTreeSet<Digest>,
    /// The digests of those that have lost the tag without a person's edit.
    pub exposed: Vec<(Digest, Presence)>,
}

/// A record that a person wrote, and that the gate holds against a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldingRecord {
    pub file: Arc<str>,
    pub id: String,
    pub words: Digest,
    pub presence: Presence,
}
