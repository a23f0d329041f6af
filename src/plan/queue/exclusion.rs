//! Why finished work is not on `autopilot/next`, and the words for that.

use crate::model::{LeftOutCause, Misfit, MisfitCause, Snapshot, TaskKey};

/// Beyond this many, the files of a conflict are only counted.
const MOST_FILES_NAMED: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Exclusion {
    /// The gate speaks against its task.
    Doubted,
    /// A person has set its task aside, in the way that this clause says.
    SetAside(String),
    /// It was made for this title, and its task now has another. A private title is left out.
    Reworded(Option<String>),
    /// A person has undone its merge.
    Undone,
    /// No merge of a branch on this machine would deliver it.
    Unmergeable,
    /// It builds on this task's work, which is excluded or is being done again.
    Behind(TaskKey, RootCause),
    /// It builds on this task's work, which has been dropped.
    OnDropped(TaskKey),
    /// It builds on a version of this task's work that held dropped work.
    OnOutdated(TaskKey),
    /// Its stack was built without it.
    LeftOut(LeftOutCause),
}

/// What holds up a chain of work.
#[derive(Clone, Debug, PartialEq)]
pub struct RootCause {
    /// The first task in the chain that is not ready.
    pub(super) task: TaskKey,
    /// A clause about that task.
    pub(super) cause: String,
}

impl Exclusion {
    /// A clause about the work, such as "it conflicts with T-2 in src/cart.js".
    pub fn describe(&self, snapshot: &Snapshot) -> String {
        match self {
            Self::Doubted => "the gate doubts it".into(),
            Self::SetAside(cause) => cause.clone(),
            Self::Reworded(Some(title)) => {
                format!("its task has been reworded since it was made for \"{title}\"")
            }
            Self::Reworded(None) => "its task has been reworded since it was made".into(),
            Self::Undone => "you undid its merge".into(),
            Self::Unmergeable => "it has no branch here that can be merged".into(),
            Self::Behind(task, root) => {
                let earlier = name(snapshot, *task);
                let cause = if root.task == *task {
                    root.cause.clone()
                } else {
                    format!("{}: {}", name(snapshot, root.task), root.cause)
                };
                format!("it builds on {earlier}, which is not ready ({cause})")
            }
            Self::LeftOut(LeftOutCause::Behind(task)) => {
                format!("it builds on {}, which is not ready", name(snapshot, *task))
            }
            Self::OnDropped(task) if snapshot.board.get(*task).is_some() => {
                format!("it builds on {}, which was dropped", name(snapshot, *task))
            }
            Self::OnDropped(task) => format!("it builds on {}", name(snapshot, *task)),
            Self::OnOutdated(task) => format!(
                "it builds on an earlier version of {}, which held dropped work",
                name(snapshot, *task)
            ),
            Self::LeftOut(LeftOutCause::Misfit(misfit)) => describe_misfit(snapshot, misfit),
            Self::LeftOut(LeftOutCause::NoBranch) => "its branch is not in this repository".into(),
            Self::LeftOut(LeftOutCause::ForeignCommits) => {
                "its branch has commits that are neither its own nor in the main branch".into()
            }
        }
    }

    pub fn misfit(&self) -> Option<&Misfit> {
        match self {
            Self::LeftOut(LeftOutCause::Misfit(misfit)) => Some(misfit),
            _ => None,
        }
    }

    /// Whether the cause lies in the work that it builds on.
    pub fn is_inherited(&self) -> bool {
        matches!(
            self,
            Self::Behind(..) | Self::OnDropped(_) | Self::OnOutdated(_)
        )
    }
}

pub fn describe_misfit(snapshot: &Snapshot, misfit: &Misfit) -> String {
    let names: Vec<_> = misfit
        .with
        .iter()
        .map(|&task| name(snapshot, task))
        .collect();
    let others = if names.is_empty() {
        "the main branch".to_owned()
    } else {
        names.join(" and ")
    };
    match &misfit.cause {
        MisfitCause::Conflict { files } => {
            let (named, rest) = files.split_at(files.len().min(MOST_FILES_NAMED));
            let more = match rest.len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            format!("it conflicts with {others} in {}{more}", named.join(", "))
        }
        MisfitCause::FailedCheck { error, .. } if error.is_empty() => {
            format!("it fails the check together with {others}")
        }
        MisfitCause::FailedCheck { error, .. } => {
            format!("it fails the check together with {others} ({error})")
        }
    }
}

pub(super) fn name(snapshot: &Snapshot, task: TaskKey) -> &str {
    let entry = snapshot.board.get(task);
    entry.map_or("a task that has left the list", |entry| &entry.task.id)
}
