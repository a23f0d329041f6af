//! What may be written into the user's files.

use crate::session::{Error, Result};

const CONFLICT_MARKERS: [&str; 2] = ["<<<<<<<", ">>>>>>>"];

/// The text, trimmed and with plain line ends, unless it is empty or would make its file count as damaged.
pub(super) fn writable(what: &str, text: &str) -> Result<String> {
    let text = text.replace("\r\n", "\n").trim().to_owned();
    let begins_a_line = |marker: &&str| {
        text.lines()
            .any(|line| line.trim_start().starts_with(marker))
    };
    let fault = if text.is_empty() {
        "needs some words".to_owned()
    } else if let Some(control) = text
        .chars()
        .find(|c| c.is_control() && !matches!(c, '\n' | '\t'))
    {
        format!(
            "can't hold the control character U+{:04X}; take it out",
            u32::from(control)
        )
    } else if let Some(marker) = CONFLICT_MARKERS.into_iter().find(begins_a_line) {
        format!(
            "can't have a line that begins with `{marker}`, which marks a merge conflict; reword it"
        )
    } else {
        return Ok(text);
    };
    Err(Error::Invalid(format!("{what} {fault}")))
}
