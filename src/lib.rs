//! Watches a Markdown task list, closes the dead tasks and dispatches the living ones.
//!
//! A module imports only those that are listed before it, and the pure ones touch no file,
//! network, database or clock. `tests/architecture.rs` keeps both true, and `docs/architecture.md`
//! explains the whole.

// Pure
pub mod model;

pub mod markdown;

pub mod schedule;

pub mod agent;

pub mod gate;

pub mod flow;

pub mod plan;

// Primitives
#[cfg(test)]
pub mod fakes;

pub mod clock;

pub mod process;

pub mod http;

pub mod git;

pub mod github;

// Adapters
pub mod config;

pub mod store;

pub mod state;

pub mod workspace;

pub mod judge;

pub mod panel;

pub mod probe;

pub mod node;

pub mod worktree;

pub mod alerts;

pub mod service;

// Application
pub mod observe;

pub mod session;

pub mod inquiry;

pub mod sync;

pub mod execute;

pub mod driver;

pub mod ops;

pub mod daemon;

// Ways in
pub mod mcp;

pub mod web;

pub mod cli;
