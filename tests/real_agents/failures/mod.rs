//! Each way in which a run can end badly: whose fault it is, and who rests for how long.
//!
//! These tests also record the streams in `tests/fixtures/agents/`; see `tests/real_agents/record`.

mod case;
mod gemini;
mod opencode;
mod providers;
mod stalls;
