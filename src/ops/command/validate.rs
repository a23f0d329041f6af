//! Checks text before it is written into the user's files.

use crate::{ops::Invalid, session::Result};

const CONFLICT_MARKERS: [&str; 2] = ["<<<<<<<", ">>>>>>>"];

/// Returns the text trimmed and with plain line ends. It refuses text that is empty or would make
/// its file count as damaged, and `what` names the text in that refusal.
pub(super) fn writable(what: &'static str, text: &str) -> Result<String> {
    let text = text.replace("\r\n", "\n").trim().to_owned();
    if text.is_empty() {
        return Err(Invalid::EmptyText { what }.into());
    }
    let is_forbidden = |c: &char| c.is_control() && !matches!(c, '\n' | '\t');
    if let Some(control) = text.chars().find(is_forbidden) {
        let code_point = u32::from(control);
        return Err(Invalid::ControlCharacter { what, code_point }.into());
    }
    for marker in CONFLICT_MARKERS {
        if text
            .lines()
            .any(|line| line.trim_start().starts_with(marker))
        {
            return Err(Invalid::ConflictMarker { what, marker }.into());
        }
    }
    Ok(text)
}
