//! Drives the real coding agents through the real binary, against a scripted model on loopback.
//!
//! Every test is ignored, since it must run in the isolation that `tests/real_agents/run` gives it.

#![allow(
    clippy::unwrap_used,
    reason = "a test fails by panicking, and so do its helpers"
)]

#[path = "../scenarios/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the scenarios use the rest")]
mod scenarios;
mod support;

mod doctor;
mod failures;
mod hook;
mod jobs;
mod judges;
mod money;
mod shell;
