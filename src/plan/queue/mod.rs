//! The rules of the merge queues: which finished work belongs on `autopilot/next`, what is checked,
//! what goes back to its worker, and what a job's branch is built on.
//!
//! | File | Decides |
//! |---|---|
//! | `finished.rs` | Which finished work may be built on and merged, and in which order |
//! | `request.rs` | What a stack is built from |
//! | `verify.rs` | Which tree of a stack is checked next, and whose work makes it fail |
//! | `steps.rs` | What each queue does in this pass |
//! | `rework.rs` | What becomes of work that is not in its stack |
//! | `base.rs` | What a job's branch is built on |
//! | `red_main.rs` | Whether a failed check is the job's fault, and who may run while main is red |
//! | `selection.rs` | What `autopilot merge` merges |

mod base;
mod exclusion;
mod finished;
mod red_main;
mod request;
mod rework;
mod selection;
mod set_aside;
mod steps;
mod verify;

pub use self::{
    base::{Prerequisites, StartPoint},
    exclusion::{Exclusion, describe_misfit},
    finished::FinishedWork,
    red_main::{RedProject, red_projects},
    selection::{Selection, select_for_merge},
    steps::{QueuePlan, QueueUpdate},
    verify::CheckRequest,
};
