//! Workspaces that are in a git repository.

mod history;
mod own_work;
mod repositories;
mod sync;
mod trust;
