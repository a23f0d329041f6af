//! Reading and writing task files.

mod bad_input;
mod contexts;
pub mod not_work;
mod plans;
mod projects;
mod shared_files;
mod shared_ids;
mod write_back;
