//! The message that is sent to a service, and the cleaning that each notice gets beforehand.

use crate::model::{
    Notice, Topic,
    secrets::redact,
    text::{excerpt, excerpt_of_lines, is_direction_mark},
};

const ID_CHARACTERS: usize = 40;
pub(super) const SUBJECT_CHARACTERS: usize = 160;
const LINE_CHARACTERS: usize = 400;

#[derive(Debug)]
pub(super) struct Message {
    pub title: String,
    /// The text, escaped for the service.
    pub body: String,
    /// The notices that are written out.
    pub shown: Vec<Notice>,
    /// The outbox numbers of the notices that are written out or counted. They leave the outbox
    /// once the message is delivered.
    pub covers: Vec<i64>,
}

/// Makes a notice fit to be kept and sent: no secrets, no control characters, and of bounded
/// length.
pub fn tidy(notice: Notice) -> Notice {
    // Secrets are removed first, because one that has been cut short would not be recognised.
    let inert = |text: &str| redact(&text.replace(is_direction_mark, "")).into_owned();
    let clean = |text: &str, most| excerpt(&inert(text), most);
    Notice {
        task: notice.task.map(|id| clean(&id, ID_CHARACTERS)),
        subject: clean(&notice.subject, SUBJECT_CHARACTERS),
        lines: notice
            .lines
            .iter()
            .map(|line| match notice.topic {
                // Elsewhere, a line break could make a task's text pass for a notice of its own.
                Topic::Question => excerpt_of_lines(&inert(line), LINE_CHARACTERS),
                _ => clean(line, LINE_CHARACTERS),
            })
            .filter(|line| !line.is_empty())
            .collect(),
        ..notice
    }
}
