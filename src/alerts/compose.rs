//! Merges the notices that are waiting into one message that fits the service's limit.

use std::collections::{BTreeMap, BTreeSet};

use super::{message::Message, provider::Provider};
use crate::model::{Notice, Topic, text::excerpt};

/// The most notices that are written out in a message for a person.
pub const MOST_NOTICES_SHOWN: usize = 10;
/// If more notices of one topic than this are left over, they are counted and never sent singly.
const MOST_LEFT_OVER: usize = 20;
/// The part of a message's length that is kept free for the title and the counts.
const RESERVED_LENGTH: usize = 500;
const LONGEST_TITLE: usize = 100;
const WORKSPACE_CHARACTERS: usize = 40;
const PARAGRAPH_BREAK: &str = "\n\n";

/// How much of each notice a message holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Full,
    /// None of the user's text, for use after the service has refused the full message.
    TopicsOnly,
}

/// Composes the next message from a workspace's outbox. `waiting` must not be empty.
pub(super) fn compose(
    provider: &Provider,
    workspace: &str,
    waiting: &[(i64, Notice)],
    content: Content,
) -> Message {
    let (outdated, mut waiting) = without_outdated(waiting);
    // Topics are ordered by urgency.
    waiting.sort_by_key(|(number, notice)| (notice.topic, *number));

    let mut paragraphs = paragraphs_that_fit(provider, &waiting, content);
    let (written, left_over) = waiting.split_at(paragraphs.len());
    let mut covers: Vec<_> = written.iter().map(|(number, _)| *number).collect();
    for (topic, numbers) in numbers_by_topic(left_over) {
        if numbers.len() > MOST_LEFT_OVER && !provider.shows_all() {
            paragraphs.push(format!("{}: {} more", topic.label(), numbers.len()));
            covers.extend(numbers);
        }
    }
    if covers.len() > written.len() || content == Content::TopicsOnly {
        paragraphs.push(provider.escape("`autopilot status --since 1d` has the rest."));
    }

    covers.extend(outdated);

    let shown = match content {
        Content::Full => written.iter().map(|(_, notice)| notice.clone()).collect(),
        // A shown notice gets buttons, and no one should approve what they could not read.
        Content::TopicsOnly => Vec::new(),
    };
    let title = format!("autopilot: {}", excerpt(workspace, WORKSPACE_CHARACTERS));
    Message {
        title: fit(provider, &title, LONGEST_TITLE),
        body: paragraphs.join(PARAGRAPH_BREAK),
        shown,
        covers,
    }
}

/// Returns the numbers of the outdated notices, and the other notices. One that offers choices about
/// a task is outdated if a later one does too.
fn without_outdated(waiting: &[(i64, Notice)]) -> (Vec<i64>, Vec<&(i64, Notice)>) {
    let mut tasks = BTreeSet::new();
    let mut outdated = Vec::new();
    let mut current = Vec::new();
    for numbered @ (number, notice) in waiting.iter().rev() {
        let has_choices = notice.buttons.is_some() && notice.task.is_some();
        if has_choices && !tasks.insert((&notice.task, &notice.subject)) {
            outdated.push(*number);
        } else {
            current.push(numbered);
        }
    }
    (outdated, current)
}

/// An escaped paragraph for each notice, from the first on, for as long as there is room.
fn paragraphs_that_fit(
    provider: &Provider,
    waiting: &[&(i64, Notice)],
    content: Content,
) -> Vec<String> {
    let most = if provider.shows_all() {
        usize::MAX
    } else {
        MOST_NOTICES_SHOWN
    };
    let mut room = provider.longest - RESERVED_LENGTH;
    let mut paragraphs = Vec::new();
    for (_, notice) in waiting.iter().take(most) {
        let text = paragraph(notice, content);
        // The first is cut to fit, so that every message has one. The others can wait their turn.
        let text = if paragraphs.is_empty() {
            fit(provider, &text, room)
        } else {
            provider.escape(&text)
        };
        let Some(left) = room.checked_sub(provider.length(&text)) else {
            break;
        };
        room = left.saturating_sub(PARAGRAPH_BREAK.len());
        paragraphs.push(text);
    }
    paragraphs
}

fn numbers_by_topic(notices: &[&(i64, Notice)]) -> BTreeMap<Topic, Vec<i64>> {
    let mut numbers = BTreeMap::<Topic, Vec<i64>>::new();
    for (number, notice) in notices {
        numbers.entry(notice.topic).or_default().push(*number);
    }
    numbers
}

fn paragraph(notice: &Notice, content: Content) -> String {
    let label = notice.topic.label();
    if content == Content::TopicsOnly {
        return format!("{label} (the text was refused)");
    }
    let mut text = match &notice.task {
        Some(id) => format!("{label}: {id} {}", notice.subject),
        None => format!("{label}: {}", notice.subject),
    };
    for line in &notice.lines {
        text.push('\n');
        text.push_str(line);
    }
    text
}

/// Escapes as much of the text as fits in `room`. Neither a character nor its escape is ever split.
pub(super) fn fit(provider: &Provider, text: &str, room: usize) -> String {
    let whole = provider.escape(text);
    if provider.length(&whole) <= room {
        return whole;
    }
    let mut room = room - provider.length("…");
    let mut fitting = String::new();
    for character in text.chars() {
        let escaped = provider.escape(character.encode_utf8(&mut [0; 4]));
        let Some(left) = room.checked_sub(provider.length(&escaped)) else {
            break;
        };
        room = left;
        fitting.push_str(&escaped);
    }
    fitting + "…"
}
