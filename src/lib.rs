//! Watches a Markdown task list, closes the dead tasks and dispatches the living ones.

pub mod model;

pub mod markdown;
pub mod schedule;

pub mod clock;
pub mod process;

pub mod config;
pub mod judge;
pub mod service;
pub mod workspace;
