//! Drives the real binary on real files, with a cleared environment and stand-in programs.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking, and so do its helpers")]

#[cfg(target_os = "linux")]
mod soak;
mod support;

mod agents;
mod bad_input;
mod browser;
mod browser_actions;
mod bulk_closes;
mod claims;
mod commands;
mod conformance;
mod console;
mod console_access;
mod console_faults;
mod contexts;
mod daemon;
mod environment;
mod faults;
mod flow_settings;
mod flows;
mod format;
mod gate;
mod git_history;
mod git_sharing;
mod git_trust;
mod inbox;
mod inspections;
mod judges;
mod memory;
mod merged_work;
mod morning;
mod moves;
mod nats;
mod not_work;
mod notifications;
mod overruling;
mod own_work;
mod projects;
mod records;
mod remote;
mod repositories;
mod running;
mod scheduling;
mod shared_files;
mod shared_ids;
mod stale_views;
mod stranded_work;
mod waiting_work;
mod whereabouts;
mod worktrees;
mod write_back;
