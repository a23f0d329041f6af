//! The operations that report on a workspace, and the shapes in which they report.

pub mod daily_stats;
pub mod flows;
pub mod inbox;
pub mod json;
pub mod logs;
pub mod next_steps;
pub mod nodes;
pub mod queue;
pub mod run;
pub mod scan;
pub mod status;
pub mod sync;
pub mod timeline;
pub mod verdicts;
pub mod why;
