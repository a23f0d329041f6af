//! What a driver is run for, which is all that differs between its callers.

use crate::model::TaskKey;

#[derive(Clone, Debug)]
pub enum Goal {
    /// Gate the tasks, close the dead ones and start the living ones.
    Dispatch {
        /// The loop ends when nothing is left to do, so it repeats nothing on a timer.
        once: bool,
        /// No other task than this is started.
        only: Option<TaskKey>,
    },
    /// Gate and plan as `Dispatch` does, but commit no effect and push nothing.
    DryRun { once: bool, only: Option<TaskKey> },
    /// Only ask the judges, about these tasks, or about all if none is named.
    Gate { tasks: Vec<TaskKey> },
    /// Gate the next task in line, and start it on the pull node of this name.
    Claim { node: String },
}

impl Goal {
    /// Whether this is the daemon's loop, which keeps timers and never waits for slow work. A
    /// command waits for each result instead.
    pub(super) fn is_daemon(&self) -> bool {
        matches!(self, Self::Dispatch { .. } | Self::DryRun { .. })
    }

    pub(super) fn is_dry_run(&self) -> bool {
        matches!(self, Self::DryRun { .. })
    }

    /// Whether probes and fetches are repeated at their intervals.
    pub(super) fn repeats_work(&self) -> bool {
        matches!(
            self,
            Self::Dispatch { once: false, .. } | Self::DryRun { once: false, .. }
        )
    }

    /// The one task that the daemon is limited to.
    pub(super) fn only(&self) -> Option<TaskKey> {
        match self {
            Self::Dispatch { only, .. } | Self::DryRun { only, .. } => *only,
            Self::Gate { .. } | Self::Claim { .. } => None,
        }
    }
}
