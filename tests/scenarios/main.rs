//! Drives the real binary on real files, with a cleared environment and stand-in programs.

#![allow(
    clippy::unwrap_used,
    reason = "a test fails by panicking, and so do its helpers"
)]

#[cfg(target_os = "linux")]
mod soak;
mod support;

mod commands;
mod confinement;
mod console;
mod dispatch;
mod faults;
mod flows;
mod format;
mod gate;
mod git;
mod merging;
mod morning;
mod moves;
mod nodes;
mod tasks;
mod worktrees;
