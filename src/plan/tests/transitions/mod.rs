//! Tests of the transitions. Each gives a text fixture to [`check`] and compares what was stored.

mod branches;
mod commands;
mod job_ends;
mod keep;
mod user;

use super::{Fixture, plan_until_done, render::name};
use crate::{
    gate::tests::fixture::phases,
    model::{Stage, TaskKey},
    plan::{JobChange, Transition},
};

/// For each phase of a fixture: the transitions of its commands and plans, then the state that each
/// of their tasks is left in.
fn check(text: &str) -> String {
    let mut fixture = Fixture::default();
    let mut output = Vec::new();
    for phase in phases(text) {
        fixture.read(phase);
        plan_until_done(&mut fixture);
        let stored = std::mem::take(&mut fixture.stored);
        let mut lines = Vec::new();
        let mut tasks = Vec::new();
        for transition in &stored {
            let id = fixture.base.id_of(transition.task);
            lines.extend(
                describe(transition)
                    .iter()
                    .map(|line| format!("{id} {line}")),
            );
            tasks.push(transition.task);
        }
        tasks.sort();
        tasks.dedup();
        lines.extend(tasks.into_iter().map(|task| describe_state(&fixture, task)));
        if lines.is_empty() {
            lines.push("nothing is stored".into());
        }
        output.push(lines.join("\n"));
    }
    output.join("\n---\n")
}

fn describe(transition: &Transition) -> Vec<String> {
    let mut lines = Vec::new();
    match &transition.job_change {
        Some(JobChange::Stop(outcome)) => {
            lines.push(format!("job: stop as {}", name(outcome.kind)))
        }
        Some(JobChange::End(_, outcome)) => {
            lines.push(format!("job: end as {}", name(outcome.kind)))
        }
        None => {}
    }
    if let Some(edit) = &transition.edit {
        let mut line = format!("marker: {}", name(edit.change.status));
        if let Some(note) = &edit.change.note {
            line += &format!(" ({}: {})", name(note.kind), note.text);
        }
        if edit.only_revision.is_some() {
            line += ", unless it is reworded";
        }
        lines.push(line);
    }
    if let Some(event) = &transition.event {
        lines.push(format!("event {}: {}", name(event.kind), event.message));
    }
    if let Some(verdict) = transition.user_verdict {
        lines.push(format!("the user's verdict: {verdict:?}"));
    }
    lines
}

fn describe_state(fixture: &Fixture, task: TaskKey) -> String {
    let snapshot = &fixture.base.snapshot;
    let state = snapshot.task_state(task);
    let mut facts = vec![match state.stage() {
        Stage::Open { .. } => "open".to_owned(),
        Stage::JobEnded { job, .. } => format!("job ended as {}", name(job.outcome.kind)),
        Stage::Unmerged { .. } => "unmerged".to_owned(),
        Stage::Merged { .. } => "merged".to_owned(),
        Stage::Closed { close, .. } => format!("closed by {}", name(close.finding.source)),
    }];
    if let Some(objection) = state.work_branch().and_then(|work| work.objection.as_ref()) {
        facts.push(format!("sent back ({objection})"));
    }
    if let Some(keep) = state.keep() {
        let records: Vec<_> = keep
            .grounds
            .iter()
            .map(|evidence| &*evidence.record)
            .collect();
        facts.push(format!("kept against [{}]", records.join(", ")));
    }
    if !state.approved().is_empty() {
        facts.push("has an unused approval".into());
    }
    if state.requested().is_some() {
        facts.push("requested".into());
    }
    if let Some(run) = snapshot
        .jobs
        .get(&task)
        .and_then(|job| job.live_runs().last())
    {
        facts.push(format!("running as {}", run.id));
        if run.params.start_approved.is_some() {
            facts.push("on an approval of its start".into());
        }
        if run.params.step_approved.is_some() {
            facts.push("on an approval of its step".into());
        }
    }
    format!("= {}: {}", fixture.base.id_of(task), facts.join(", "))
}
