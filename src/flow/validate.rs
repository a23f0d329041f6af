//! Refuses flows that could pass bad work or never end, before any of them runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde::Serialize;

use super::{
    Contract, Flow, REPORT, Step, StepKind, TASK, VerifyCommand, contract::COMMON_PARTS,
    graph::join,
};

/// A job's progress is worked out on every pass, so its flow must stay small.
const MOST_STEPS: usize = 64;

/// A `[[subflow]]`, as it was written.
#[derive(Clone, Debug, Default)]
pub struct Subflow {
    pub contract: Contract,
    /// Its `pass`, if that is a command. It becomes the step `NAME/pass`.
    pub check: Option<VerifyCommand>,
    /// The fields that it must have and does not.
    pub unstated: Vec<&'static str>,
}

/// A `[[flow]]`, as it was written.
#[derive(Clone, Debug, Default)]
pub struct DeclaredFlow {
    /// Without its steps.
    pub flow: Flow,
    pub subflows: Vec<String>,
}

/// Three counts of the same subflows, which must agree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct SubflowCounts {
    /// Those that flows list.
    pub declared: usize,
    pub contract_rows: usize,
    pub keyword_rows: usize,
}

impl std::fmt::Display for SubflowCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            declared,
            contract_rows,
            keyword_rows,
        } = self;
        write!(
            f,
            "declared subflows {declared}, contract rows {contract_rows}, keyword rows {keyword_rows}"
        )
    }
}

/// What is wrong, and the index of the table that it is wrong with.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    Subflow(usize, String),
    Flow(usize, String),
}

pub fn validate(
    subflows: &[Subflow],
    outlines: &[DeclaredFlow],
) -> Result<(Vec<Flow>, SubflowCounts), Refusal> {
    let mut by_name = BTreeMap::new();
    for (at, subflow) in subflows.iter().enumerate() {
        for contract in contracts(subflow) {
            if contract.name == TASK || by_name.insert(contract.name.clone(), at).is_some() {
                return Err(Refusal::Subflow(
                    at,
                    format!("the name `{}` is taken; rename it", contract.name),
                ));
            }
        }
    }
    let tally = count(subflows, outlines)?;
    for (at, subflow) in subflows.iter().enumerate() {
        let fault = fault_of(subflow, |name| name == TASK || by_name.contains_key(name));
        fault.map_or(Ok(()), |fault| {
            Err(Refusal::Subflow(
                at,
                format!("`{}` {fault}", subflow.contract.name),
            ))
        })?;
    }
    check_keywords(subflows, outlines)?;
    let build = |(
        at,
        DeclaredFlow {
            flow,
            subflows: names,
        },
    ): (usize, &DeclaredFlow)| {
        if !(1..=MOST_STEPS).contains(&names.len())
            || BTreeSet::from_iter(names).len() < names.len()
        {
            return Err(Refusal::Flow(
                at,
                format!("`steps` must list from 1 to {MOST_STEPS} subflows, each once"),
            ));
        }
        let members: Vec<_> = names
            .iter()
            .flat_map(|name| contracts(&subflows[by_name[name]]))
            .collect();
        let built = Flow {
            steps: join(members.clone()),
            is_declared: true,
            ..flow.clone()
        };
        let placed = || {
            built
                .steps
                .iter()
                .find_map(|step| Some((&step.contract, fault_in(&built, step)?)))
        };
        match unplaced(&built, &members).or_else(placed) {
            Some((Contract { name, .. }, fault)) => Err(Refusal::Subflow(
                by_name[name],
                format!("in the flow `{}`, `{name}` {fault}", flow.name),
            )),
            None => Ok(built),
        }
    };
    Ok((
        outlines
            .iter()
            .enumerate()
            .map(build)
            .collect::<Result<_, _>>()?,
        tally,
    ))
}

fn contracts(
    Subflow {
        contract, check, ..
    }: &Subflow,
) -> impl Iterator<Item = Contract> {
    let check = check
        .clone()
        .map(|check| Contract::check_of(&contract.name, format!("{}/pass", contract.name), check));
    [contract.clone()].into_iter().chain(check)
}

fn count(subflows: &[Subflow], outlines: &[DeclaredFlow]) -> Result<SubflowCounts, Refusal> {
    let declared: BTreeSet<_> = outlines
        .iter()
        .flat_map(|outline| &outline.subflows)
        .collect();
    let written: BTreeSet<_> = subflows
        .iter()
        .map(|subflow| &subflow.contract.name)
        .collect();
    let has_keywords = |subflow: &Subflow| !subflow.unstated.contains(&"keywords");
    let keyword_rows = subflows
        .iter()
        .filter(|subflow| has_keywords(subflow))
        .count();
    let tally = SubflowCounts {
        declared: declared.len(),
        contract_rows: subflows.len(),
        keyword_rows,
    };
    for (at, outline) in outlines.iter().enumerate() {
        if let Some(name) = outline.subflows.iter().find(|name| !written.contains(name)) {
            return Err(Refusal::Flow(
                at,
                format!("`{name}` has no contract; add its [[subflow]] ({tally})"),
            ));
        }
    }
    for (at, subflow) in subflows.iter().enumerate() {
        let name = &subflow.contract.name;
        if !declared.contains(name) {
            return Err(Refusal::Subflow(
                at,
                format!("no flow has `{name}`; add it to a flow's `steps` ({tally})"),
            ));
        }
        if !has_keywords(subflow) {
            return Err(Refusal::Subflow(
                at,
                format!("`{name}` has no `keywords`; write [] for none ({tally})"),
            ));
        }
    }
    Ok(tally)
}

/// What is wrong with a contract, whichever flow it is in.
fn fault_of(
    Subflow {
        contract,
        check,
        unstated,
    }: &Subflow,
    is_known: impl Fn(&str) -> bool,
) -> Option<String> {
    let is_work = contract.kind == StepKind::Work;
    let missing = unstated.first().copied().or(match contract {
        Contract { pass, .. } if pass.trim().is_empty() => Some("pass"),
        Contract {
            returns_to: None,
            same_build,
            ..
        } if !is_work || *same_build => Some("returns_to"),
        Contract {
            kind: StepKind::Check,
            command: None,
            ..
        } => Some("command"),
        _ => None,
    });
    if let Some(field) = missing {
        return Some(format!("has no `{field}` in its contract; add it"));
    }
    if let Some(name) = contract
        .inputs
        .iter()
        .chain(&contract.never)
        .find(|name| !is_known(name))
    {
        return Some(format!(
            "names the unknown input `{name}`; an input is `{TASK}` or a subflow"
        ));
    }
    if contract.returns_to.as_ref() == Some(&contract.name) {
        return Some("returns to itself; name the step whose work it takes".into());
    }
    if let Some(part) = contract
        .axes
        .values()
        .flatten()
        .find(|part| COMMON_PARTS.contains(&part.as_str()))
    {
        return Some(format!(
            "lists `{part}`, which every axis has; list only the ways of not matching"
        ));
    }
    (check.is_some() && !is_work)
        .then(|| "is no work, so its `pass` is a sentence; `command` is what it runs".into())
}

fn check_keywords(subflows: &[Subflow], outlines: &[DeclaredFlow]) -> Result<(), Refusal> {
    let mut claims = BTreeMap::new();
    let mut stated = |name: &str, keywords: &[String]| {
        keywords.iter().try_for_each(|word| {
            match claims.insert(word.to_lowercase(), name.to_owned()) {
                Some(first) => Err(format!(
                    "the keyword `{word}` is claimed by `{first}` and by `{name}`; remove one"
                )),
                None => Ok(()),
            }
        })
    };
    for (at, Subflow { contract, .. }) in subflows.iter().enumerate() {
        stated(&contract.name, &contract.keywords).map_err(|fault| Refusal::Subflow(at, fault))?;
    }
    for (at, DeclaredFlow { flow, .. }) in outlines.iter().enumerate() {
        stated(&flow.name, &flow.keywords).map_err(|fault| Refusal::Flow(at, fault))?;
    }
    Ok(())
}

/// A contract that could not be put in order, and why.
fn unplaced<'a>(flow: &Flow, members: &'a [Contract]) -> Option<(&'a Contract, String)> {
    let member = |name: &str| members.iter().find(|member| member.name == name);
    for contract in members {
        if let Some(input) = contract
            .inputs
            .iter()
            .find(|&input| input != TASK && member(input).is_none())
        {
            return Some((
                contract,
                format!("takes the unknown input `{input}`; add that to the flow's `steps`"),
            ));
        }
    }
    // Each one that is left waits for another, so following them must come round.
    let is_left = |contract: &&Contract| flow.position(&contract.name).is_none();
    let mut path = vec![members.iter().find(is_left)?];
    loop {
        let next = path
            .last()?
            .inputs
            .iter()
            .filter_map(|input| member(input))
            .find(is_left)?;
        if let Some(start) = path.iter().position(|seen| seen.name == next.name) {
            let cycle: Vec<_> = path[start..]
                .iter()
                .chain([&next])
                .map(|step| step.name.as_str())
                .collect();
            return Some((
                next,
                format!(
                    "is in a cycle: {}; remove one of those inputs",
                    cycle.join(" takes ")
                ),
            ));
        }
        path.push(next);
    }
}

/// A place among a step's inputs where one file would replace another. Letter case does not part them on macOS.
fn shared_path(flow: &Flow, step: &Step) -> Option<String> {
    let mut paths = Vec::new();
    for Contract { name, outputs, .. } in flow.sources(step).map(|source| &source.contract) {
        let files = outputs
            .iter()
            .map(|output| (output.as_str(), false))
            .chain([(REPORT, true)]);
        paths.extend(
            files.map(|(file, is_ours)| (format!("{name}/{file}").to_lowercase(), (name, is_ours))),
        );
    }
    let is_taken = |(path, owner): &&(String, _)| {
        paths
            .iter()
            .any(|(inner, other)| other != owner && Path::new(inner).starts_with(path))
    };
    paths.iter().find(is_taken).map(|(path, _)| path.clone())
}

/// What is wrong with a step in its place.
fn fault_in(flow: &Flow, step: &Step) -> Option<String> {
    let contract = &step.contract;
    let above = || step.upstream.iter().map(|&at| &flow.steps[at].contract);
    for forbidden in &contract.never {
        let returns_here = |other: &Step| other.contract.name == *forbidden && other.examines(step);
        let how = match above().find(|above| above.takes(forbidden)) {
            _ if contract.takes(forbidden) => "as an input".to_owned(),
            Some(carrier) => format!("through `{}`", carrier.name),
            None if flow.steps.iter().any(returns_here) => "as findings".to_owned(),
            None => continue,
        };
        return Some(format!(
            "must never see `{forbidden}`, which reaches it {how}"
        ));
    }
    if let Some(path) = shared_path(flow, step) {
        return Some(format!(
            "would be given two things at $AUTOPILOT_INPUTS/{path}; rename a step or an output"
        ));
    }
    if let Some(owner) = &contract.returns_to
        && !above().any(|above| above.name == *owner && above.kind == StepKind::Work)
    {
        return Some(format!(
            "returns to `{owner}`, which is not work that it takes, directly or through another step"
        ));
    }
    // Work must wait for the review of what it builds on. A check need not, since it builds nothing.
    let is_reviewed_for = |user: &Step| match user.contract.kind {
        StepKind::Work => user
            .guards
            .iter()
            .chain(&user.inputs)
            .any(|&at| flow.steps[at].examines(step)),
        _ => flow.steps.iter().any(|other| other.examines(step)),
    };
    let is_waived = contract
        .waiver
        .as_ref()
        .is_some_and(|why| !why.trim().is_empty());
    let user = flow
        .steps
        .iter()
        .find(|user| user.contract.takes(&contract.name) && !is_reviewed_for(user));
    user.filter(|_| contract.kind == StepKind::Work && !is_waived).map(|user| {
        format!(
            "feeds `{}` unreviewed; add a check or review that returns to it, or say why not in `waiver`",
            user.contract.name
        )
    })
}
