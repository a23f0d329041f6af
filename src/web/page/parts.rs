//! Small pieces that several pages share.

use maud::{Markup, html};
use serde::Serialize;

use crate::{
    clock,
    model::{
        RunProgress, Time,
        text::{span, word},
    },
};

/// Text that a person or a model wrote. Korean is marked as such, so that it gets its own fonts and
/// a screen reader's Korean voice, and text between backticks is shown as code.
pub fn prose(text: &str) -> Markup {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        span lang=[language(text)] {
            @if is_paired {
                @for (index, part) in text.split('`').enumerate() {
                    @if index % 2 == 1 { code { (part) } } @else { (part) }
                }
            } @else { (text) }
        }
    }
}

/// The `lang` attribute for a text that holds Korean.
pub fn language(text: &str) -> Option<&'static str> {
    text.chars()
        .any(|c| ('가'..='힣').contains(&c))
        .then_some("ko")
}

/// The icon for a view or a run's status. Any other name gets a clock.
pub fn icon(name: &str) -> Markup {
    let path = match name {
        "Runs" => "M1.5 8h3l2-5 3 10 2-5h3",
        "Inbox" => "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14",
        "Gate" => "M8 1.5l5.5 2v4c0 3.5-2.5 5.8-5.5 7-3-1.2-5.5-3.5-5.5-7v-4zM5.7 8l1.7 1.7 3-3.2",
        "Nodes" => "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.75h.1M4.5 11.25h.1",
        "Charts" => "M3 13.5V8M8 13.5v-11M13 13.5v-8",
        "completed" => "M4.5 8.3l2.4 2.4 4.6-5",
        "failed" => "M5.3 5.3l5.4 5.4M10.7 5.3l-5.4 5.4",
        "asked" => "M6.2 6.3a1.8 1.8 0 1 1 2.6 1.6c-.5.3-.8.6-.8 1.2M8 11.4v.1",
        "cancelled" => "M5 8h6",
        "running" => "M8 1.5a6.5 6.5 0 0 1 6.5 6.5",
        _ => "M8 4.5V8l2.3 1.5",
    };
    html! { svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(path) {} } }
}

/// A run's status as an icon, which tells it by shape as well as by colour.
pub fn mark(status: &str) -> Markup {
    html! {
        span class={ "mark " (status) } role="img" aria-label=(status) title=(status) {
            (icon(status))
        }
    }
}

/// An enum's variant as a label, coloured by its name.
pub fn pill(value: impl Serialize) -> Markup {
    let name = word(value);
    labelled_pill(&name, &name.replace('_', " "))
}

pub fn labelled_pill(tone: &str, label: &str) -> Markup {
    html! { span class={ "pill " (tone) } { (label) } }
}

/// One of our own messages as a sentence. Text that may begin with someone's own word, such as
/// "iOS", must not be passed through this.
pub fn sentence(text: &str) -> Markup {
    let first_word = text.split(' ').next().unwrap_or_default();
    if first_word.is_empty() || !first_word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return prose(text);
    }
    prose(&(text[..1].to_uppercase() + &text[1..]))
}

pub fn ago(time: Time) -> Markup {
    html! {
        time datetime=(time.to_rfc3339()) title=(clock::local(time).format("%F %T")) {
            (span(time, clock::now())) " ago"
        }
    }
}

/// The time of day, with the date unless that is today.
pub fn when(time: Time) -> Markup {
    let format = if clock::day(time) == clock::day(clock::now()) {
        "%H:%M"
    } else {
        "%b %-d, %H:%M"
    };
    html! { time datetime=(time.to_rfc3339()) { (clock::local(time).format(format)) } }
}

/// How long something took, or has taken so far.
pub fn took(started: Time, ended: Option<Time>) -> String {
    span(started, ended.unwrap_or_else(clock::now))
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 {
        format!("${amount:.4}")
    } else {
        format!("${amount:.2}")
    }
}

pub fn progress(progress: &RunProgress) -> Markup {
    let RunProgress {
        current,
        total,
        label,
    } = progress;
    html! {
        span.progress {
            progress value=(current) max=(total) aria-label="Progress" {}
            span { (current) "/" (total) " " (prose(label)) }
        }
    }
}

/// A name and its value, as an entry of a `dl.facts` list.
pub fn fact(name: &str, value: impl maud::Render) -> Markup {
    html! { div { dt { (name) } dd { (value) } } }
}

/// What is shown in place of a list that has no entries.
pub fn empty(title: &str, help: &str) -> Markup {
    html! { div.empty { h2 { (title) } p { (prose(help)) } } }
}

/// An address with those of the parameters that are not empty.
pub fn address(path: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    let query = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(given)
        .finish();
    if query.is_empty() {
        path.into()
    } else {
        format!("{path}?{query}")
    }
}

pub fn search(placeholder: &str, words: &str) -> Markup {
    html! {
        input #search type="search" name="q" value=(words) placeholder=(placeholder)
            aria-label=(placeholder) aria-keyshortcuts="/" autocomplete="off";
    }
}
