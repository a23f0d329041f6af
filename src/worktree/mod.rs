//! Looks after jobs' git branches and worktrees, with shell scripts that run on any node.
//!
//! There are three main scripts. The run wrapper runs a step in its job's worktree and commits the work.
//! The merge check asks a checkout which branches are merged, and removes those that are finished.
//! The transfer script copies commits to and from other machines.
//! `protocol/` holds all that they are given and all that they report, so that no other module
//! knows the name of a variable or a fact.

pub mod merge_check;
mod protocol;
mod scripts;
#[cfg(test)]
mod tests;
pub mod transfer;

pub use protocol::{
    confinement::{
        Confinement, ConfinementMode, agent_sandbox_probe, read_sandbox_probe, sandbox_probe,
    },
    merge_check::{BranchAction, BranchQuery, BranchReply, Checkout, MergeQuery, MergeReport},
    run_input::{BranchBase, CommitToCheck, PathKind, RepositoryPath, WrappedRun, WrapperInput},
    run_output::{read_agent, read_facts},
};
