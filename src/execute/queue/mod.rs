//! Carries out what the planner has decided for the merge queues, and stores what came of it.

mod build;
mod check;
mod guarded;
mod record;
mod repository;
mod update;

pub use self::{
    build::{BuiltStack, build_stack},
    check::{FinishedCheck, start_check},
    record::{
        forget_failures, queue_problems, record_blame, record_check, record_stack, record_update,
    },
    repository::repository_of,
    update::{FinishedUpdate, start_update},
};
