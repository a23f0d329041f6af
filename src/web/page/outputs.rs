//! The right pane: what a run needs from a person, and each thing that it made, with that type's action.

use maud::{Markup, html};

use super::{
    actions,
    parts::{address, language, prose},
};
use crate::{
    model::{
        Branch, Output, RunId,
        secrets::redact,
        text::{excerpt, harmless, word},
    },
    node::{LARGEST_OUTPUTS, MOST_OUTPUTS},
    ops::{self, RunDetail, Stretch},
    pass::Session,
    web::files,
};

/// How much of one file, and how many files, are shown in the page. The rest are downloads.
const PREVIEW_BYTES: u64 = 32 << 10;
const MOST_PREVIEWS: usize = 12;

pub fn pane(session: &Session, detail: &RunDetail) -> Markup {
    let RunDetail { run, job, case, .. } = detail;
    let unclaimed = detail.files.iter().filter(|&name| !run.outputs.iter().any(|output| path(output) == Some(name)));
    let outputs: Vec<_> =
        run.outputs.iter().cloned().chain(unclaimed.map(|name| Output::File { path: name.clone() })).collect();
    html! {
        @if let Some(item) = &detail.waiting {
            section.card.matter { h2 { (actions::heading(item)) } (actions::for_matter(item)) }
        } @else if let Some(case) = case {
            section.card {
                h2 { "Its task" }
                p.sentence { (prose(&case.task.reason)) }
                @if job.ending.is_none() { div.actions { (actions::button("cancel", &run.id.to_string(), "Stop")) } }
                @else { (actions::for_case(case)) }
            }
        }
        h2 { "Outputs" span { (outputs.len()) } }
        @if !detail.files_refused.is_empty() {
            p.muted {
                "Not offered, being past " (MOST_OUTPUTS) " files or " (LARGEST_OUTPUTS >> 20) " MiB in all: "
                (prose(&detail.files_refused.join(", ")))
            }
        } @else if outputs.is_empty() {
            p.muted {
                @if run.ended.is_some() {
                    "This run left nothing but its log."
                } @else {
                    "What it makes will appear here."
                }
            }
        }
        @for (at, output) in outputs.iter().enumerate() {
            div.card.output id={ (run.id) "-output-" (at) } { (one(session, detail, output, at < MOST_PREVIEWS)) }
        }
    }
}

fn path(output: &Output) -> Option<&str> {
    output.path().or(output.branch().map(|_| Branch::DIFF))
}

fn one(session: &Session, detail: &RunDetail, output: &Output, previews: bool) -> Markup {
    let run = detail.run.id;
    let kind = serde_json::to_value(output).map(|value| word(&value["type"])).unwrap_or_default();
    let body = match output {
        Output::Note { text } if text.len() > 400 => {
            html! { details { summary { (prose(&excerpt(text, 80))) } p.text { (prose(text)) } } }
        }
        Output::Note { text } => html! { p.text { (prose(text)) } },
        Output::Url { url } if url.starts_with("https://") || url.starts_with("http://") => {
            html! { a href=(url) target="_blank" rel="noopener noreferrer" { (url) " ↗" } }
        }
        Output::Url { url } => html! { p { (url) } },
        Output::Decision { text } => decision(text, detail),
        Output::Change(branch) if branch.commits.is_empty() => html! { p.muted { "It changed nothing." } },
        Output::Change(branch) => html! {
            p { code { (branch.name) } " → " code { (branch.main) } }
            p.muted { (branch.size()) }
            ul.commits {
                @for commit in &branch.commits {
                    li { span.id { (format!("{:.7}", commit.id)) } " " (prose(&commit.subject)) }
                }
            }
            (file(session, run, Branch::DIFF, previews))
        },
        Output::Log { path } if previews => html! { (file(session, run, path, true)) (tail(session, run, path)) },
        Output::File { path } | Output::Log { path } | Output::Preview { path } => file(session, run, path, previews),
    };
    html! { h3 { (kind) } (body) }
}

fn decision(text: &str, detail: &RunDetail) -> Markup {
    html! {
        p.text { (prose(text)) }
        @if detail.closed.is_empty() { p.muted { "It has closed no task." } }
        @for task in detail.closed.iter().map(|case| &case.task) {
            p {
                span.muted { "Closed " } a href=(address("/gate", &[("closed", "true"), ("q", &task.id)])) {
                    (prose(&task.title))
                }
            }
        }
    }
}

fn file(session: &Session, run: RunId, name: &str, previews: bool) -> Markup {
    let (link, is_picture) = (files::address(run, name), files::picture_type(name).is_some());
    let (bytes, size) = match ops::output_file(
        session,
        run,
        name,
        Stretch::First(if previews && !is_picture { PREVIEW_BYTES } else { 0 }),
    ) {
        Ok(read) => read,
        Err(error) => return html! { p.muted { (prose(&error.to_string())) } },
    };
    let text = readable(&bytes);
    let is_diff = name.ends_with(".diff") || name.ends_with(".patch");
    html! {
        p.row { a href=(link) download { (prose(name)) " ↓" } span.muted { (indicatif::DecimalBytes(size)) } }
        @if is_picture && previews { a href=(link) target="_blank" { img src=(link) alt=(name) loading="lazy"; } }
        @if let Some(text) = text {
            details open[is_diff] {
                summary { @if size > PREVIEW_BYTES { "How it begins" } @else if is_diff { "Diff" } @else { "Preview" } }
                pre lang=[language(&text)] tabindex="0" { @if is_diff { (diff(&text)) } @else { (text) } }
            }
        }
    }
}

/// The end of a log that is too long to be shown whole.
fn tail(session: &Session, run: RunId, name: &str) -> Markup {
    let (bytes, size) = ops::output_file(session, run, name, Stretch::Last(PREVIEW_BYTES)).unwrap_or_default();
    // Half a line may hold half a secret.
    let lines = memchr::memchr(b'\n', &bytes).filter(|_| size > PREVIEW_BYTES).map(|end| &bytes[end + 1..]);
    html! {
        @if let Some(text) = lines.and_then(readable) {
            details { summary { "How it ends" } pre lang=[language(&text)] tabindex="0" { (text) } }
        }
    }
}

fn readable(bytes: &[u8]) -> Option<String> {
    (!bytes.is_empty() && !bytes.contains(&0)).then(|| harmless(&redact(&String::from_utf8_lossy(bytes))))
}

fn diff(text: &str) -> Markup {
    let tone = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@', b'@', ..] => "muted",
        [b'+', ..] => "added",
        [b'-', ..] => "removed",
        [b' ', ..] => "",
        _ => "muted",
    };
    html! { @for line in text.split_inclusive('\n') { span class=(tone(line)) { (line) } } }
}
