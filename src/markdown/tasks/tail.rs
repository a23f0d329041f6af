//! Describes how a task file ends, so that a new task can be appended in the same style.

use crate::markdown::syntax::{
    checkbox::Checkbox,
    line::{Line, LineKind},
};

/// How a file ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tail {
    /// The bullet of the last top-level task that has one.
    pub bullet: Option<u8>,
    /// The last line is not blank.
    pub needs_gap: bool,
    /// The last line is part of a list.
    pub is_in_list: bool,
    /// The last line with any text is part of a code fence, a comment or an HTML block.
    pub is_in_block: bool,
}

impl Tail {
    pub fn of(lines: &[Line], boxes: &[Checkbox]) -> Self {
        let outermost = boxes
            .iter()
            .map(|checkbox| &lines[checkbox.line])
            .filter(|line| line.indent == 0);
        let last = lines.last();
        let last_written = lines.iter().rfind(|line| line.kind != LineKind::Blank);
        Self {
            bullet: outermost
                .filter_map(|line| line.bullet)
                .rfind(|bullet| b"-*+".contains(bullet)),
            needs_gap: last.is_some_and(|last| last.kind != LineKind::Blank),
            is_in_list: last.is_some_and(|last| {
                last.kind == LineKind::Text && (last.bullet.is_some() || last.indent > 0)
            }),
            is_in_block: last_written.is_some_and(|line| {
                matches!(
                    line.kind,
                    LineKind::Fenced | LineKind::Comment | LineKind::Html
                )
            }),
        }
    }
}
