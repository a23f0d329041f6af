//! The pieces of Markdown that task files and decision logs have in common.

pub mod checkbox;
pub mod dates;
pub mod document;
pub mod ids;
pub mod inline;
pub mod line;
pub mod note;
pub mod privacy;
