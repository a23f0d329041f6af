//! Merges the notices that are waiting into one message that fits.

use std::collections::BTreeMap;

use super::provider::Provider;
use crate::model::{Notice, Topic, secrets::redact, text::excerpt};

const SUBJECT_CHARACTERS: usize = 160;
const LINE_CHARACTERS: usize = 400;
const MOST_SHOWN: usize = 10;
/// With more than this of one topic left over, they are counted and not sent one by one.
const FLOOD: usize = 20;
/// Kept free for the title and the counts.
const RESERVE: usize = 500;

#[derive(Debug)]
pub(super) struct Message {
    pub title: String,
    /// Escaped for the service.
    pub body: String,
    /// The notices that are written out.
    pub shown: Vec<Notice>,
    /// The numbers of those, and of the ones that are only counted.
    pub covers: Vec<i64>,
}

/// Makes a notice fit to be kept and sent: no secrets, no control characters, and of bounded length.
pub fn tidy(notice: Notice) -> Notice {
    // A secret that is cut first would no longer be recognised. Direction marks could make words read as others.
    let is_direction_mark = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let clean = |text: &str, most| excerpt(&redact(&text.replace(is_direction_mark, "")), most);
    Notice {
        task: notice.task.map(|id| clean(&id, 40)),
        subject: clean(&notice.subject, SUBJECT_CHARACTERS),
        lines: notice
            .lines
            .iter()
            .map(|line| clean(line, LINE_CHARACTERS))
            .filter(|line| !line.is_empty())
            .collect(),
        ..notice
    }
}

/// The next message from a workspace's waiting notices, of which there must be one at least.
///
/// A `bare` one has none of the user's text, for when a service has refused the full one.
pub(super) fn compose(
    provider: &Provider,
    workspace: &str,
    waiting: &[(i64, Notice)],
    bare: bool,
) -> Message {
    let mut waiting: Vec<_> = waiting.iter().collect();
    waiting.sort_by_key(|(number, notice)| (notice.topic, *number));
    let (mut paragraphs, mut shown, mut covers) = (Vec::new(), Vec::new(), Vec::new());
    let mut room = provider.longest - RESERVE;
    for (number, notice) in waiting.iter().take(if provider.shows_all() {
        usize::MAX
    } else {
        MOST_SHOWN
    }) {
        let text = if bare {
            format!("{} (the text was refused)", notice.topic.label())
        } else {
            paragraph(notice)
        };
        let text = fit(
            provider,
            &text,
            if shown.is_empty() { room } else { usize::MAX },
        );
        let Some(left) = room.checked_sub(provider.length(&text)) else {
            break;
        };
        room = left.saturating_sub(2);
        paragraphs.push(text);
        shown.push(notice.clone());
        covers.push(*number);
    }
    let mut left_over = BTreeMap::<Topic, Vec<i64>>::new();
    for (number, notice) in &waiting[shown.len()..] {
        left_over.entry(notice.topic).or_default().push(*number);
    }
    for (topic, numbers) in left_over
        .into_iter()
        .filter(|(_, numbers)| numbers.len() > FLOOD && !provider.shows_all())
    {
        paragraphs.push(format!("{}: {} more", topic.label(), numbers.len()));
        covers.extend(numbers);
    }
    if covers.len() > shown.len() || bare {
        paragraphs.push(provider.escape("`autopilot status --since 1d` has the rest."));
    }
    let title = fit(
        provider,
        &format!("autopilot: {}", excerpt(workspace, 40)),
        100,
    );
    // A button must not stand for what was not shown.
    shown.retain(|_| !bare);
    Message {
        title,
        body: paragraphs.join("\n\n"),
        shown,
        covers,
    }
}

fn paragraph(notice: &Notice) -> String {
    let task = notice
        .task
        .as_ref()
        .map(|id| format!("{id} "))
        .unwrap_or_default();
    let heading = format!("{}: {task}{}", notice.topic.label(), notice.subject);
    notice
        .lines
        .iter()
        .fold(heading, |text, line| text + "\n" + line)
}

/// Escapes as much of the text as fits in `room`. Neither a character nor its escape is ever split.
fn fit(provider: &Provider, text: &str, room: usize) -> String {
    let whole = provider.escape(text);
    if provider.length(&whole) <= room {
        return whole;
    }
    let mut left = room - provider.length("…");
    let pieces = text
        .chars()
        .map(|c| provider.escape(c.encode_utf8(&mut [0; 4])));
    let fitting = pieces.map_while(|piece| {
        left = left.checked_sub(provider.length(&piece))?;
        Some(piece)
    });
    fitting.collect::<String>() + "…"
}
