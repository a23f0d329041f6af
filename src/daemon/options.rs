//! The ways in which the daemon's loop can be run.

use crate::{driver::Goal, model::TaskKey};

#[derive(Clone, Copy, Debug, Default)]
pub struct LoopOptions {
    /// End when nothing more can start and all runs have ended.
    pub once: bool,
    /// Only report what would be done.
    pub dry_run: bool,
    /// Start nothing but this task, and end when its job has.
    pub only: Option<TaskKey>,
}

impl LoopOptions {
    pub(super) fn goal(self) -> Goal {
        let Self { once, only, .. } = self;
        if self.dry_run {
            Goal::DryRun { once, only }
        } else {
            Goal::Dispatch { once, only }
        }
    }
}
