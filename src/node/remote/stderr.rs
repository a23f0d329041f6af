//! Picks the explanation out of what a failed program printed.

use crate::model::text::{excerpt, last_line};

/// The last line of a program's standard error, cut to a length that fits in a message.
pub fn last_complaint(stderr: &[u8]) -> Option<String> {
    last_line(&String::from_utf8_lossy(stderr)).map(|line| excerpt(line, 200))
}
