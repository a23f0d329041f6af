//! Puts a plan into plain words. Variants go by their stored names, which outlast any renaming in
//! the code.
//!
//! A row reads `TASK VERDICT, ACTION: REASON [needs ...]`, and an effect begins with `=>`.

use serde::Serialize;

use super::Fixture;
use crate::{
    flow::NextRun,
    gate::tests::fixture::id_list,
    model::{Finding, JobOutcome, TaskIx, TaskKey, Time},
    plan::{Effect, Need, PendingApproval, Plan, Row, RunStart},
};

pub fn plan(fixture: &Fixture, plan: &Plan) -> Vec<String> {
    let mut lines = rows(fixture, plan);
    lines.extend(
        effects(fixture, plan)
            .iter()
            .map(|effect| format!("=> {effect}")),
    );
    lines.extend(queue(fixture, plan));
    lines.extend(waits(fixture, plan));
    if lines.is_empty() {
        lines.push("nothing to do".into());
    }
    lines
}

/// Neighbouring tasks whose rows say the same share a line.
fn rows(fixture: &Fixture, plan: &Plan) -> Vec<String> {
    let rows: Vec<_> = plan
        .rows
        .iter()
        .map(|planned| (id(fixture, planned.task), row(fixture, planned)))
        .collect();
    let lines = rows.chunk_by(|one, next| one.1 == next.1).map(|alike| {
        let ids: Vec<_> = alike.iter().map(|(id, _)| id).collect();
        format!("{} {}", id_list(&ids), alike[0].1)
    });
    lines.collect()
}

fn row(fixture: &Fixture, row: &Row) -> String {
    let line = format!(
        "{}, {}: {}",
        name(row.assessment.finding.verdict),
        name(row.action),
        row.reason
    );
    match row.need(&fixture.base.snapshot) {
        Some(needed) => format!("{line} [needs {}]", need(needed)),
        None => line,
    }
}

fn need(need: Need) -> &'static str {
    match need {
        Need::Clarification => "a clarification",
        Need::Approval(PendingApproval::Start) => "approval to start",
        Need::Approval(PendingApproval::Step { .. }) => "approval of a step",
        Need::Approval(PendingApproval::Close) => "approval to close",
        Need::Approval(PendingApproval::Export) => "approval of an exported decision",
        Need::Approval(PendingApproval::Work) => "a merge or approval of its work",
        Need::Doubt => "keep or close",
        Need::DoubtAfterJob => "keep or close, after its job",
        Need::Answer => "an answer",
        Need::Review => "a review",
        Need::Failure => "a look at its failure",
        Need::Stopped => "a word after its stop",
        Need::FalsePremise => "a look at its premise",
        Need::Marked => "what its marker waits for",
        Need::OpenAgain => "a word on why it is open again",
        Need::AfterCancelled(_) => "a word on what it comes after",
        Need::OldClaim => "a look at an old claim",
    }
}

pub fn effects(fixture: &Fixture, plan: &Plan) -> Vec<String> {
    plan.effects
        .iter()
        .map(|planned| effect(fixture, planned))
        .collect()
}

fn effect(fixture: &Fixture, effect: &Effect) -> String {
    let base = &fixture.base;
    match effect {
        Effect::Start(start) => {
            let RunStart {
                task,
                node,
                next,
                params,
                ..
            } = &**start;
            let node = &fixture.policy.nodes[*node].name;
            let allowance = params
                .allowance
                .map(|usd| format!(", with ${usd:.2}"))
                .unwrap_or_default();
            format!(
                "start {} on {node}: {}{allowance}",
                id(fixture, *task),
                run(fixture, *task, next)
            )
        }
        Effect::Stop { task, outcome } => {
            format!(
                "stop the job of {} as {}",
                base.id_of(*task),
                describe_outcome(outcome)
            )
        }
        Effect::Finish { task, outcome } => {
            format!(
                "end the job of {} as {}",
                base.id_of(*task),
                describe_outcome(outcome)
            )
        }
        Effect::Close { task, finding } => {
            format!(
                "close {} as {}",
                id(fixture, *task),
                describe_finding(finding)
            )
        }
        Effect::HoldClose { task } => {
            format!("leave the close of {} to a person", base.id_of(*task))
        }
        Effect::Keep { task } => format!("keep {}", id(fixture, *task)),
        Effect::Accept { task } => format!("tick {} as merged", id(fixture, *task)),
        Effect::AwaitMergeAgain { task } => {
            format!("have {} wait with its branch", id(fixture, *task))
        }
        Effect::Rework { task, .. } => format!("send {} back", id(fixture, *task)),
        Effect::Blame { blame, .. } => format!("leave {} out", base.id_of(blame.task)),
        Effect::ExcuseCheck { run, .. } => format!("excuse {run}"),
        Effect::Probe(probe) => format!("ask the probe {probe}"),
    }
}

fn run(fixture: &Fixture, task: TaskIx, next: &NextRun) -> String {
    let snapshot = &fixture.base.snapshot;
    let entry = &snapshot.board[task];
    let flow = fixture
        .policy
        .flow_of(&snapshot.board, entry, snapshot.jobs.get(&entry.key))
        .unwrap();
    let mut words = name(next.kind);
    if flow.is_declared {
        words += &format!(" `{}`", flow.steps[next.step].contract.name);
    }
    if next.attempt > 1 {
        words += &format!(", attempt {} of {}", next.attempt, next.last_attempt);
    }
    if next.round > 1 {
        words += &format!(", round {}", next.round);
    }
    words
}

fn describe_outcome(outcome: &JobOutcome) -> String {
    let code = outcome
        .code
        .map(|code| format!(" ({})", name(code)))
        .unwrap_or_default();
    let cause = if outcome.cause.is_empty() {
        String::new()
    } else {
        format!(": {}", outcome.cause)
    };
    format!("{}{code}{cause}", name(outcome.kind))
}

fn describe_finding(finding: &Finding) -> String {
    let cited: Vec<_> = finding
        .evidence
        .iter()
        .map(|evidence| &evidence.record)
        .collect();
    format!(
        "{}, by {}, citing {}",
        name(finding.verdict),
        name(finding.source),
        id_list(&cited)
    )
}

fn queue(fixture: &Fixture, plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    let ids: Vec<_> = plan
        .queue
        .iter()
        .map(|&row| id(fixture, plan.rows[row].task))
        .collect();
    if ids.len() > 1 {
        lines.push(format!("queue: {}", id_list(&ids)));
    }
    if !ids.is_empty() && plan.first_waiting.is_none() {
        lines.push("all that is queued waits on purpose".into());
    }
    for (node, reason) in fixture.policy.nodes.iter().zip(&plan.unavailable_nodes) {
        if let Some(reason) = reason {
            lines.push(format!("{} takes no new job: {reason}", node.name));
        }
    }
    lines
}

/// What the plan waits for, and when it is to be made again.
fn waits(fixture: &Fixture, plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    if !plan.reservations.is_empty() {
        lines.push(format!(
            "a slot is kept for {}",
            sorted_ids(fixture, plan.reservations.keys().copied().collect())
        ));
    }
    if plan.wants_sync {
        lines.push("sync with the upstream".into());
    }
    if !plan.ownership.is_empty() {
        lines.push(format!(
            "claim {} upstream",
            sorted_ids(fixture, plan.ownership.clone())
        ));
    }
    if plan.awaits_merge_check {
        lines.push("check the merges".into());
    }
    lines.extend(
        plan.still_cleared
            .iter()
            .map(|run| format!("the queued run {run} may still begin")),
    );
    lines.extend(
        plan.retry_at
            .map(|at| format!("first retry at {}", time(fixture, at))),
    );
    lines.extend(
        plan.wake_at
            .map(|at| format!("plan again at {}", time(fixture, at))),
    );
    lines
}

fn sorted_ids(fixture: &Fixture, mut tasks: Vec<TaskKey>) -> String {
    tasks.sort();
    let ids: Vec<_> = tasks
        .into_iter()
        .map(|task| fixture.base.id_of(task))
        .collect();
    id_list(&ids)
}

fn id(fixture: &Fixture, task: TaskIx) -> &str {
    &fixture.base.snapshot.board[task].task.id
}

fn time(fixture: &Fixture, time: Time) -> String {
    let now = fixture.base.now;
    let local = time.with_timezone(now.offset());
    local
        .format(if local.date_naive() == now.date_naive() {
            "%H:%M:%S"
        } else {
            "%Y-%m-%d %H:%M"
        })
        .to_string()
}

pub fn name(variant: impl Serialize) -> String {
    serde_json::to_value(variant)
        .unwrap()
        .as_str()
        .unwrap()
        .to_owned()
}
