//! The centre pane: one run, with its job's steps and rounds, and its log.

use maud::{Markup, html};

use super::{
    outputs,
    parts::{address, dollars, fact, mark, pill, progress, prose, sentence, took, when},
};
use crate::{
    model::{ActivityKind, RunStatus, text::word},
    ops::{ActivityView, RunDetail, RunView},
    session::{Result, Session},
    web::reports::LogExcerpt,
};

pub fn pane(session: &Session, detail: &RunDetail) -> Result<Markup> {
    let run = &detail.run;
    let excerpt = LogExcerpt::end_of(session, run.id)?;
    Ok(html! {
        header {
            p.row {
                (pill(run.state()))
                a.id href=(address("/gate", &[("q", &run.task)])) { (run.task) }
                span.id { (run.id) }
            }
            h1 { (prose(&run.title)) }
            (facts(run))
        }
        div.account {
            @if let Some(reported) = &run.progress { (progress(reported)) }
            @if let Some(summary) = &run.summary { p.text { (prose(summary)) } }
            @if let Some(error) = &run.error { (failure(&word(error.code), &error.message)) }
            @for (axis, count) in &run.counts { p { b { (prose(axis)) } " " (count) } }
            @if !run.findings.is_empty() {
                ul.findings {
                    @for finding in &run.findings {
                        li { (prose(&finding.text)) span.muted { " → " (finding.owner) } }
                    }
                }
            }
            (rounds(detail))
        }
        (outputs::wide_diff(session, detail)?)
        (log(run, &excerpt))
    })
}

fn facts(run: &RunView) -> Markup {
    let duration_label = if run.ended.is_some() {
        "Took"
    } else {
        "So far"
    };
    html! {
        dl.facts {
            (fact("Type", word(run.kind)))
            (fact("Node", &run.node))
            (fact("Attempt", run.attempt))
            (fact("Started", when(run.started)))
            (fact(duration_label, took(run.started, run.ended)))
            @if let Some(cost) = run.cost_usd { (fact("Cost", dollars(cost))) }
            @if let Some(cost) = run.assumed_usd { (fact("Assumed cost", dollars(cost))) }
            @for approval in &run.approvals {
                (fact("Approved", html! { (word(approval.kind)) ", " (when(approval.at)) }))
            }
            @if let Some(code) = run.exit_code.filter(|&code| code != 0) { (fact("Exit", code)) }
        }
    }
}

/// The end of a run's log. The page's script asks for more from the offset in `data-next`.
fn log(run: &RunView, excerpt: &LogExcerpt) -> Markup {
    html! {
        section.log aria-label="Log" {
            h2 {
                "Log"
                @if run.status == RunStatus::Running { span.state.running { "live" } }
                @if excerpt.from > 0 {
                    span {
                        "the end of it; " code { "autopilot logs " (run.id) " -n 5000" } " has more"
                    }
                }
            }
            pre id={ "log-" (run.id) } data-keep data-log=(run.id)
                data-next=[excerpt.more.then_some(excerpt.next)]
                data-empty[excerpt.next == 0 && !excerpt.more] tabindex="0" {
                (excerpt.output) span.unfinished { (excerpt.unfinished) }
            }
        }
    }
}

/// The pane for an entry of the timeline that is no run: a gate pass, a probe or a sync.
pub fn activity(activity: &ActivityView) -> Markup {
    let about = match activity.kind {
        ActivityKind::Gate => {
            "The judge read records against open tasks. The Gate view shows the verdicts."
        }
        ActivityKind::Probe => {
            "A probe's answer changed, which makes it a new record. \
             Unchanged answers are not listed."
        }
        ActivityKind::Sync => "The workspace was brought level with its remote.",
    };
    html! {
        header {
            p.row { (pill(activity.status)) span.id { (activity.id) } }
            h1 { (sentence(&activity.title)) }
            dl.facts {
                (fact("Type", word(activity.kind)))
                (fact("Started", when(activity.started)))
                (fact("Took", took(activity.started, Some(activity.ended))))
                @if let Some(cost) = activity.cost_usd { (fact("Cost", dollars(cost))) }
            }
        }
        div.account {
            @if let Some(error) = &activity.error {
                (failure(&error.code, &error.message))
            } @else {
                p.muted { (about) }
            }
        }
    }
}

fn failure(code: &str, message: &str) -> Markup {
    html! { div.failure { code { (code) } p.text { (prose(message)) } } }
}

/// A line for each round, the last of which ends with the steps that have yet to run.
fn rounds(detail: &RunDetail) -> Markup {
    let job = &detail.job;
    let rounds: Vec<&[RunView]> = job
        .runs
        .chunk_by(|one, next| one.round == next.round)
        .collect();
    let has_run = |step: &&String| job.runs.iter().any(|run| run.step == **step);
    html! {
        div.rounds {
            @for (number, runs) in (1..).zip(&rounds) {
                span.muted { @if rounds.len() > 1 { "Round " (number) } @else { "Steps" } }
                ol.steps {
                    @for run in *runs { (step(run, run.id == detail.run.id)) }
                    @if number == rounds.len() {
                        @for step in job.steps.iter().filter(|step| !has_run(step)) {
                            li { span.pending { (step) } }
                        }
                    }
                }
            }
        }
    }
}

/// A link to a run, as one of its job's steps.
pub fn step(run: &RunView, is_shown: bool) -> Markup {
    html! {
        li {
            a href={ "/runs/" (run.id) } aria-current=[is_shown.then_some("step")] {
                (mark(&run.state())) (run.step) small { (took(run.started, run.ended)) }
            }
        }
    }
}
