//! The right pane: what a run needs from a person, and each thing that it made, with that type's
//! action.

use maud::{Markup, html};

use super::{
    actions,
    file_preview::{Files, Preview},
    parts::{address, prose, sentence},
};
use crate::{
    model::{
        Branch, Output, RunId,
        text::{excerpt, word},
    },
    node::{LARGEST_OUTPUTS, MOST_OUTPUTS},
    ops::RunDetail,
    session::{Result, Session},
};

/// How many outputs are previewed in the page. The rest are only offered as downloads.
const MOST_PREVIEWS: usize = 12;
const WIDE_DIFF_BYTES: u64 = 512 << 10;
/// A note of more bytes than this is folded, and shows only its beginning.
const LONGEST_UNFOLDED_NOTE: usize = 400;

pub fn pane(session: &Session, detail: &RunDetail) -> Result<Markup> {
    let run = &detail.run;
    let files = Files::new(session)?;
    let outputs = all_outputs(detail);
    // A person takes what is shown beside a button for what the button acts on. So outputs that are
    // out of date are marked as such, and not previewed.
    let replaced_by = if detail.waiting.is_some() {
        detail.replaced_by
    } else {
        None
    };
    let previews = if replaced_by.is_some() {
        0
    } else {
        MOST_PREVIEWS
    };
    Ok(html! {
        (task_card(detail))
        h2 { "Outputs" span { (outputs.len()) } }
        @if let Some(later) = replaced_by {
            p.notice {
                "These are out of date. "
                a href={ "/runs/" (later) } { "Run " (later) } " has replaced them."
            }
        }
        @if !detail.files_refused.is_empty() {
            p.muted {
                "Not offered, being past " (MOST_OUTPUTS) " files or "
                (LARGEST_OUTPUTS >> 20) " MiB in all: "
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
        @for (index, output) in outputs.iter().enumerate() {
            div.card.output id={ (run.id) "-output-" (index) } {
                (output_card(&files, detail, output, index < previews))
            }
        }
    })
}

/// What the run's task waits for, or else where it stands, with the buttons that act on it.
fn task_card(detail: &RunDetail) -> Markup {
    let RunDetail { run, job, case, .. } = detail;
    let stop = || actions::stop(run.id, case.as_ref().map(|case| case.token));
    html! {
        @if let Some(item) = &detail.waiting {
            section.card.matter id=(actions::card_id(item)) {
                h2 { (item.kind.heading()) }
                (actions::facts(item))
                (actions::for_inbox_item(item))
            }
        } @else if let Some(case) = case {
            section.card {
                h2 { "Its task" }
                p { (sentence(&case.task.reason)) }
                @if job.outcome.is_none() { (stop()) } @else { (actions::for_case(case)) }
            }
        } @else if job.outcome.is_none() {
            section.card {
                h2 { "Its task" }
                p { "Its line is no longer in the list, but its job goes on." }
                (stop())
            }
        }
    }
}

/// The diff for the wide pane: the one that awaits review, whichever run is shown, or else this
/// run's own.
pub fn wide_diff(session: &Session, detail: &RunDetail) -> Result<Markup> {
    let shown = &detail.run;
    let own = shown.outputs.iter().find_map(Output::branch);
    let change = match &detail.waiting {
        Some(item) if item.change().is_some() || detail.replaced_by.is_some() => item.change(),
        _ => own.map(|branch| (shown.id, branch)),
    };
    let Some((run, branch)) = change.filter(|(_, branch)| !branch.commits.is_empty()) else {
        return Ok(Markup::default());
    };
    Ok(html! {
        section.change id={ (run) "-change" } aria-label="The change" {
            h2 {
                "The change"
                @if run != shown.id { " to review, from " a href={ "/runs/" (run) } { (run) } }
                " " span.muted { (branch.size()) }
            }
            (Files::new(session)?.change(run, WIDE_DIFF_BYTES, false))
        }
    })
}

/// The outputs that the run reported, followed by the files that it left without reporting them.
fn all_outputs(detail: &RunDetail) -> Vec<Output> {
    let reported = &detail.run.outputs;
    let mut outputs = reported.clone();
    for name in &detail.files {
        if !reported.iter().any(|output| path(output) == Some(name)) {
            outputs.push(Output::File { path: name.clone() });
        }
    }
    outputs
}

/// The name of the file that holds an output, if it has one. A branch's file is its diff.
fn path(output: &Output) -> Option<&str> {
    output.path().or(output.branch().map(|_| Branch::DIFF))
}

fn output_card(files: &Files, detail: &RunDetail, output: &Output, is_previewed: bool) -> Markup {
    let run = detail.run.id;
    let kind = serde_json::to_value(output)
        .map(|value| word(&value["type"]))
        .unwrap_or_default();
    let preview = if !is_previewed {
        Preview::None
    } else if matches!(output, Output::Log { .. }) {
        Preview::Log
    } else {
        Preview::Exact
    };
    let body = match output {
        Output::Note { text } if text.len() > LONGEST_UNFOLDED_NOTE => {
            html! { details { summary { (prose(&excerpt(text, 80))) } p.text { (prose(text)) } } }
        }
        Output::Note { text } | Output::FollowUp { text } => html! { p.text { (prose(text)) } },
        Output::Url { url } if url.starts_with("https://") || url.starts_with("http://") => {
            html! { a href=(url) target="_blank" rel="noopener noreferrer" { (url) " ↗" } }
        }
        Output::Url { url } => html! { p { (url) } },
        Output::Decision { text } => decision(text, detail),
        Output::Change(branch) => change(files, run, branch),
        Output::File { path } | Output::Log { path } | Output::Preview { path } => {
            files.show(run, path, preview)
        }
    };
    html! { h3 { (kind.replace('_', " ")) } (body) }
}

fn change(files: &Files, run: RunId, branch: &Branch) -> Markup {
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
        (files.show(run, Branch::DIFF, Preview::None))
    }
}

fn decision(text: &str, detail: &RunDetail) -> Markup {
    html! {
        p.text { (prose(text)) }
        @if detail.closed.is_empty() { p.muted { "It has closed no task." } }
        @for task in detail.closed.iter().map(|case| &case.task) {
            p {
                span.muted { "Closed " }
                a href=(address("/gate", &[("closed", "true"), ("q", &task.id)])) {
                    (prose(&task.title))
                }
            }
        }
    }
}
