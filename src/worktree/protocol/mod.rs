//! All that passes between this program and the scripts, in both directions.
//!
//! A run outlives the daemon that started it, so a newer release reads the facts of an older
//! script. The names on the wire must therefore never change. `tests/names.rs` checks that the
//! scripts use exactly the names that are declared here.

pub mod confinement;
pub mod merge_check;
pub mod run_input;
pub mod run_output;
pub mod transfer;
pub mod wire_name;
