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
    ops::{self, FileExcerpt, InboxItem, RunDetail},
    session::{Result, Session},
    web::{access::Token, files},
};

/// How much of one file, and how many files, are shown in the page. The rest are downloads.
const PREVIEW_BYTES: u64 = 32 << 10;
const MOST_PREVIEWS: usize = 12;

/// How a file is shown in the page, beside the link that downloads it.
#[derive(Clone, Copy, PartialEq)]
enum Preview {
    None,
    /// As it is, since a person may be reviewing it.
    Exact,
    /// Like a run's own output, without secrets or terminal codes.
    Log,
}

/// Reads the files that runs left, and links to them.
struct Files<'a> {
    session: &'a Session,
    token: Token,
}

pub fn pane(session: &Session, detail: &RunDetail) -> Result<Markup> {
    let RunDetail { run, job, case, .. } = detail;
    let files = Files {
        session,
        token: Token::read(session.paths())?,
    };
    let unclaimed = detail
        .files
        .iter()
        .filter(|&name| !run.outputs.iter().any(|output| path(output) == Some(name)));
    let outputs: Vec<_> = run
        .outputs
        .iter()
        .cloned()
        .chain(unclaimed.map(|name| Output::File { path: name.clone() }))
        .collect();
    // What is shown beside a button is taken for what the button acts on.
    let replaced_by = detail.replaced_by.filter(|_| detail.waiting.is_some());
    let previews = if replaced_by.is_some() {
        0
    } else {
        MOST_PREVIEWS
    };
    Ok(html! {
        @if let Some(item) = &detail.waiting {
            section.card.matter id=(actions::card_id(item)) {
                h2 { (actions::heading(item)) }
                (actions::for_matter(item))
            }
            (change_of_another_run(&files, item, run.id))
        } @else if let Some(case) = case {
            section.card {
                h2 { "Its task" }
                p.sentence { (prose(&case.task.reason)) }
                @if job.outcome.is_none() {
                    div.actions { (actions::button("cancel", &run.id.to_string(), case.token, "Stop")) }
                } @else {
                    (actions::for_case(case))
                }
            }
        }
        h2 { "Outputs" span { (outputs.len()) } }
        @if let Some(later) = replaced_by {
            p.notice { "These are out of date. " a href={ "/runs/" (later) } { "Run " (later) } " has replaced them." }
        }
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
            div.card.output id={ (run.id) "-output-" (at) } { (one(&files, detail, output, at < previews)) }
        }
    })
}

/// The change that awaits review, unless it is among the outputs of the run that is shown.
fn change_of_another_run(files: &Files, item: &InboxItem, shown: RunId) -> Markup {
    html! {
        @if let Some((run, branch)) = item.change().filter(|&(run, _)| run != shown) {
            div.card.output id={ (run) "-change" } {
                h3 { "The change to review, from " a href={ "/runs/" (run) } { (run) } }
                (change(files, run, branch, Preview::Exact))
            }
        }
    }
}

fn path(output: &Output) -> Option<&str> {
    output.path().or(output.branch().map(|_| Branch::DIFF))
}

fn one(files: &Files, detail: &RunDetail, output: &Output, is_previewed: bool) -> Markup {
    let run = detail.run.id;
    let kind = serde_json::to_value(output)
        .map(|value| word(&value["type"]))
        .unwrap_or_default();
    let preview = match output {
        _ if !is_previewed => Preview::None,
        Output::Log { .. } => Preview::Log,
        _ => Preview::Exact,
    };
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
        Output::Change(branch) => change(files, run, branch, preview),
        Output::File { path } | Output::Log { path } | Output::Preview { path } => {
            files.show(run, path, preview)
        }
    };
    html! { h3 { (kind) } (body) }
}

fn change(files: &Files, run: RunId, branch: &Branch, preview: Preview) -> Markup {
    if branch.commits.is_empty() {
        return html! { p.muted { "It changed nothing." } };
    }
    html! {
        p { code { (branch.name) } " → " code { (branch.main) } }
        p.muted { (branch.size()) }
        ul.commits {
            @for commit in &branch.commits {
                li { span.id { (format!("{:.7}", commit.id)) } " " (prose(&commit.subject)) }
            }
        }
        (files.show(run, Branch::DIFF, preview))
    }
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

impl Files<'_> {
    fn show(&self, run: RunId, name: &str, preview: Preview) -> Markup {
        let link = files::signed_address(&self.token, run, name);
        let is_picture = files::picture_type(name).is_some();
        let wanted = if preview == Preview::None || is_picture {
            0
        } else {
            PREVIEW_BYTES
        };
        let (bytes, size) =
            match ops::output_file(self.session, run, name, FileExcerpt::First(wanted)) {
                Ok(read) => read,
                Err(error) => return html! { p.muted { (prose(&error.to_string())) } },
            };
        let is_cut = size > PREVIEW_BYTES;
        let is_diff = name.ends_with(".diff") || name.ends_with(".patch");
        html! {
            p.row { a href=(link) download { (prose(name)) " ↓" } span.muted { (indicatif::DecimalBytes(size)) } }
            @if is_picture && preview != Preview::None {
                a href=(link) target="_blank" { img src=(link) alt=(name) loading="lazy"; }
            }
            @if let Some(text) = readable(&bytes, preview) {
                details open[is_diff] {
                    summary { @if is_cut { "How it begins" } @else if is_diff { "Diff" } @else { "Preview" } }
                    pre lang=[language(&text)] tabindex="0" { @if is_diff { (diff(&text)) } @else { (text) } }
                }
            }
            @if is_cut && preview == Preview::Log { (self.end_of_log(run, name)) }
        }
    }

    fn end_of_log(&self, run: RunId, name: &str) -> Markup {
        let (bytes, _) =
            ops::output_file(self.session, run, name, FileExcerpt::Last(PREVIEW_BYTES))
                .unwrap_or_default();
        // Half a line may hold half a secret.
        let lines = memchr::memchr(b'\n', &bytes).map(|end| &bytes[end + 1..]);
        html! {
            @if let Some(text) = lines.and_then(|lines| readable(lines, Preview::Log)) {
                details { summary { "How it ends" } pre lang=[language(&text)] tabindex="0" { (text) } }
            }
        }
    }
}

fn readable(bytes: &[u8], preview: Preview) -> Option<String> {
    if bytes.is_empty() || bytes.contains(&0) {
        return None;
    }
    let text = String::from_utf8_lossy(bytes);
    Some(if preview == Preview::Log {
        harmless(&redact(&text))
    } else {
        text.chars().map(visible).collect()
    })
}

/// A control character as its Unicode picture, such as ␛, so that a reviewer sees that it is there.
fn visible(character: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    if character >= ' ' || matches!(character, '\n' | '\t' | '\r') {
        return character;
    }
    char::from_u32(CONTROL_PICTURES + u32::from(character)).unwrap_or(character)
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
