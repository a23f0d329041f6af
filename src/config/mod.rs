//! Loads and validates the config. It knows nothing of what the settings are used for.

mod judge;

pub use judge::{Judge, JudgeKind, Role};

fn yes() -> bool {
    true
}
