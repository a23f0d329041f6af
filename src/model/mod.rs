//! The vocabulary that every other module shares. It knows no file format, storage or clock.

mod diagnostic;
mod digest;
mod prompt;
mod record;
mod task;
pub mod text;

pub use diagnostic::Diagnostic;
pub use digest::Digest;
pub use prompt::{Prompt, Usage, estimate_tokens};
pub use record::{Record, RecordKind};
pub use task::{Change, Note, NoteKind, Premise, Status, Task, Words};

/// An instant on the wall clock, which keeps counting while the machine sleeps.
pub type Time = chrono::DateTime<chrono::Utc>;
