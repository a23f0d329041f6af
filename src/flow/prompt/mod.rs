//! The prompt that a worker is given: `task` writes the whole, and `step` the part that comes from
//! the flow.

mod quote;
pub mod rework;
pub mod step;
pub mod task;
