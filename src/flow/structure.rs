//! Checks how the steps of one flow fit together. `validate.rs` has checked each contract alone.

use std::path::Path;

use super::{Contract, Flow, REPORT, Step, StepKind, TASK};

/// The first contract that has a problem in this flow, with the rest of a sentence about it.
/// `contracts` are all that the flow was built from, including any that could not be put in order.
pub(super) fn first_problem<'a>(
    flow: &'a Flow,
    contracts: &'a [Contract],
) -> Option<(&'a Contract, String)> {
    if let Some(found) = unknown_input(contracts).or_else(|| cycle(flow, contracts)) {
        return Some(found);
    }
    flow.steps.iter().find_map(|step| {
        let problem = forbidden_input(flow, step)
            .or_else(|| clashing_inputs(flow, step))
            .or_else(|| wrong_return(flow, step))
            .or_else(|| unreviewed_use(flow, step))?;
        Some((&step.contract, problem))
    })
}

fn named<'a>(contracts: &'a [Contract], name: &str) -> Option<&'a Contract> {
    contracts.iter().find(|contract| contract.name == name)
}

fn upstream<'a>(flow: &'a Flow, step: &'a Step) -> impl Iterator<Item = &'a Contract> {
    step.upstream.iter().map(|&at| &flow.steps[at].contract)
}

fn unknown_input(contracts: &[Contract]) -> Option<(&Contract, String)> {
    for contract in contracts {
        for input in &contract.inputs {
            if input != TASK && named(contracts, input).is_none() {
                let problem =
                    format!("takes the unknown input `{input}`; add that to the flow's `steps`");
                return Some((contract, problem));
            }
        }
    }
    None
}

/// Each contract that was left out of the flow waits for another that was. So a walk along their
/// inputs must come back to one that it has passed.
fn cycle<'a>(flow: &Flow, contracts: &'a [Contract]) -> Option<(&'a Contract, String)> {
    let is_left_out = |contract: &&Contract| flow.position(&contract.name).is_none();
    let mut path = vec![contracts.iter().find(is_left_out)?];
    loop {
        let inputs = path.last()?.inputs.iter();
        let next = inputs
            .filter_map(|input| named(contracts, input))
            .find(is_left_out)?;
        let start = path.iter().position(|passed| passed.name == next.name);
        path.push(next);
        if let Some(start) = start {
            let names: Vec<_> = path[start..].iter().map(|step| &*step.name).collect();
            let names = names.join(" takes ");
            let problem = format!("is in a cycle: {names}; remove one of those inputs");
            return Some((next, problem));
        }
    }
}

/// Nothing that a step lists in `never` may reach it.
fn forbidden_input(flow: &Flow, step: &Step) -> Option<String> {
    for forbidden in &step.contract.never {
        let returns_here = |other: &Step| other.contract.name == *forbidden && other.examines(step);
        let how = if step.contract.takes(forbidden) {
            "as an input".to_owned()
        } else if let Some(carrier) = upstream(flow, step).find(|other| other.takes(forbidden)) {
            format!("through `{}`", carrier.name)
        } else if flow.steps.iter().any(returns_here) {
            "as findings".to_owned()
        } else {
            continue;
        };
        return Some(format!(
            "must never see `{forbidden}`, which reaches it {how}"
        ));
    }
    None
}

/// A file or folder among a step's inputs.
struct InputPath<'a> {
    /// In lower case, since macOS ignores case in file names.
    path: String,
    source: &'a str,
    /// It is the report that we write, and not one of the source's outputs.
    is_report: bool,
}

/// No file among a step's inputs may replace another.
fn clashing_inputs(flow: &Flow, step: &Step) -> Option<String> {
    let mut inputs = Vec::new();
    for Contract { name, outputs, .. } in flow.sources(step).map(|source| &source.contract) {
        let input = |file: &str| InputPath {
            path: format!("{name}/{file}").to_lowercase(),
            source: name,
            is_report: false,
        };
        inputs.extend(outputs.iter().map(|output| input(output)));
        inputs.push(InputPath {
            is_report: true,
            ..input(REPORT)
        });
    }
    let holds_another = |outer: &&InputPath| {
        inputs.iter().any(|inner| {
            let has_same_writer =
                inner.source == outer.source && inner.is_report == outer.is_report;
            !has_same_writer && Path::new(&inner.path).starts_with(&outer.path)
        })
    };
    let path = &inputs.iter().find(holds_another)?.path;
    Some(format!(
        "would be given two things at $AUTOPILOT_INPUTS/{path}; rename a step or an output"
    ))
}

/// Findings can only go back to work that is upstream.
fn wrong_return(flow: &Flow, step: &Step) -> Option<String> {
    let owner = step.contract.returns_to.as_ref()?;
    if upstream(flow, step).any(|other| other.name == *owner && other.kind == StepKind::Work) {
        return None;
    }
    Some(format!(
        "returns to `{owner}`, which is not work that it takes, directly or through another step"
    ))
}

/// Work that another step takes must be checked or reviewed, unless it has a waiver.
fn unreviewed_use(flow: &Flow, step: &Step) -> Option<String> {
    let contract = &step.contract;
    let waiver = contract.waiver.as_deref().unwrap_or_default();
    if contract.kind != StepKind::Work || !waiver.trim().is_empty() {
        return None;
    }
    // Work must wait for the review of what it builds on. A check need not, since it builds
    // nothing.
    let is_reviewed_for = |user: &Step| match user.contract.kind {
        StepKind::Work => {
            let mut awaited = user.guards.iter().chain(&user.inputs);
            awaited.any(|&at| flow.steps[at].examines(step))
        }
        StepKind::Check | StepKind::Review => flow.steps.iter().any(|other| other.examines(step)),
    };
    let mut users = flow
        .steps
        .iter()
        .filter(|user| user.contract.takes(&contract.name));
    let user = users.find(|user| !is_reviewed_for(user))?;
    Some(format!(
        "feeds `{}` unreviewed; add a check or review that returns to it, or say why not in \
         `waiver`",
        user.contract.name
    ))
}
