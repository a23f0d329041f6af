//! Starting, scheduling and ending work.

mod agent_ends;
mod agents;
mod claims;
mod daemon;
mod environment;
mod money;
mod overnight;
mod recordings;
pub mod running;
mod scheduling;
