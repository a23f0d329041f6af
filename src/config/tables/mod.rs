//! The tables of the config file, one to a module, with their defaults and their own checks.

pub mod approval;
pub mod console;
pub mod dispatch;
pub mod files;
pub mod flow;
pub mod gate;
pub mod git;
pub mod judge;
pub mod node;
pub mod notify;
pub mod probe;
pub mod project;
pub mod retry;
pub mod verify;
