//! Refuses flows that could pass bad work or never end, before any of them runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{
    Contract, Flow, StepKind, TASK, VerifyCommand, contract::COMMON_PARTS, graph::in_running_order,
    structure,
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
    /// The flow, as yet without its steps.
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
            "declared subflows {declared}, contract rows {contract_rows}, \
             keyword rows {keyword_rows}"
        )
    }
}

/// What is wrong, and the index of the table that it is wrong with.
#[derive(Debug, PartialEq)]
pub enum ValidationError {
    Subflow(usize, String),
    Flow(usize, String),
}

/// Builds the declared flows, or gives the first thing that is wrong with them.
pub fn validate(
    subflows: &[Subflow],
    flows: &[DeclaredFlow],
) -> Result<(Vec<Flow>, SubflowCounts), ValidationError> {
    let by_name = index_by_name(subflows)?;
    let counts = check_counts(subflows, flows)?;
    let is_known = |name: &str| name == TASK || by_name.contains_key(name);
    for (at, subflow) in subflows.iter().enumerate() {
        if let Some(problem) = contract_problem(subflow, is_known) {
            let name = &subflow.contract.name;
            return Err(ValidationError::Subflow(at, format!("`{name}` {problem}")));
        }
    }
    check_keywords(subflows, flows)?;

    let mut built = Vec::new();
    for (at, declared) in flows.iter().enumerate() {
        let names = &declared.subflows;
        let has_repeats = BTreeSet::from_iter(names).len() < names.len();
        if !(1..=MOST_STEPS).contains(&names.len()) || has_repeats {
            let message = format!("`steps` must list from 1 to {MOST_STEPS} subflows, each once");
            return Err(ValidationError::Flow(at, message));
        }
        let members = names.iter().map(|name| &subflows[by_name[name]]);
        let contracts: Vec<_> = members.flat_map(Subflow::contracts).collect();
        let flow = Flow {
            steps: in_running_order(contracts.clone()),
            is_declared: true,
            ..declared.flow.clone()
        };
        if let Some((Contract { name, .. }, problem)) = structure::first_problem(&flow, &contracts)
        {
            let message = format!("in the flow `{}`, `{name}` {problem}", flow.name);
            return Err(ValidationError::Subflow(by_name[name], message));
        }
        built.push(flow);
    }
    Ok((built, counts))
}

impl Subflow {
    /// Its own contract, followed by that of its check if it has one.
    fn contracts(&self) -> Vec<Contract> {
        let name = &self.contract.name;
        let mut contracts = vec![self.contract.clone()];
        if let Some(check) = &self.check {
            contracts.push(Contract::check_of(
                name,
                format!("{name}/pass"),
                check.clone(),
            ));
        }
        contracts
    }

    fn states_keywords(&self) -> bool {
        !self.unstated.contains(&"keywords")
    }

    /// The first field that it must have and does not.
    fn missing_field(&self) -> Option<&'static str> {
        let contract = &self.contract;
        let must_return = contract.kind != StepKind::Work || contract.same_build;
        if let Some(&field) = self.unstated.first() {
            Some(field)
        } else if contract.pass.trim().is_empty() {
            Some("pass")
        } else if must_return && contract.returns_to.is_none() {
            Some("returns_to")
        } else if contract.kind == StepKind::Check && contract.command.is_none() {
            Some("command")
        } else {
            None
        }
    }
}

/// Maps the name of each contract to the index of its subflow.
fn index_by_name(subflows: &[Subflow]) -> Result<BTreeMap<String, usize>, ValidationError> {
    let mut by_name = BTreeMap::new();
    for (at, subflow) in subflows.iter().enumerate() {
        for Contract { name, .. } in subflow.contracts() {
            if name == TASK || by_name.contains_key(&name) {
                let message = format!("the name `{name}` is taken; rename it");
                return Err(ValidationError::Subflow(at, message));
            }
            by_name.insert(name, at);
        }
    }
    Ok(by_name)
}

/// Each subflow must be listed by a flow, have a contract, and state its keywords.
fn check_counts(
    subflows: &[Subflow],
    flows: &[DeclaredFlow],
) -> Result<SubflowCounts, ValidationError> {
    let declared: BTreeSet<_> = flows.iter().flat_map(|flow| &flow.subflows).collect();
    let written: BTreeSet<_> = subflows
        .iter()
        .map(|subflow| &subflow.contract.name)
        .collect();
    let with_keywords = subflows.iter().filter(|subflow| subflow.states_keywords());
    let counts = SubflowCounts {
        declared: declared.len(),
        contract_rows: subflows.len(),
        keyword_rows: with_keywords.count(),
    };
    for (at, flow) in flows.iter().enumerate() {
        if let Some(name) = flow.subflows.iter().find(|name| !written.contains(name)) {
            let message = format!("`{name}` has no contract; add its [[subflow]] ({counts})");
            return Err(ValidationError::Flow(at, message));
        }
    }
    for (at, subflow) in subflows.iter().enumerate() {
        let name = &subflow.contract.name;
        if !declared.contains(name) {
            let message = format!("no flow has `{name}`; add it to a flow's `steps` ({counts})");
            return Err(ValidationError::Subflow(at, message));
        }
        if !subflow.states_keywords() {
            let message = format!("`{name}` has no `keywords`; write [] for none ({counts})");
            return Err(ValidationError::Subflow(at, message));
        }
    }
    Ok(counts)
}

/// What is wrong with a contract, whichever flow it is in.
fn contract_problem(subflow: &Subflow, is_known: impl Fn(&str) -> bool) -> Option<String> {
    let contract = &subflow.contract;
    if let Some(field) = subflow.missing_field() {
        return Some(format!("has no `{field}` in its contract; add it"));
    }
    let mut named_inputs = contract.inputs.iter().chain(&contract.never);
    if let Some(name) = named_inputs.find(|name| !is_known(name)) {
        return Some(format!(
            "names the unknown input `{name}`; an input is `{TASK}` or a subflow"
        ));
    }
    if contract.returns_to.as_ref() == Some(&contract.name) {
        return Some("returns to itself; name the step whose work it takes".into());
    }
    let mut parts = contract.axes.values().flatten();
    if let Some(part) = parts.find(|part| COMMON_PARTS.contains(&part.as_str())) {
        return Some(format!(
            "lists `{part}`, which every axis has; list only the ways of not matching"
        ));
    }
    if subflow.check.is_some() && contract.kind != StepKind::Work {
        return Some("is no work, so its `pass` is a sentence; `command` is what it runs".into());
    }
    None
}

/// No keyword may belong to two subflows or flows.
fn check_keywords(subflows: &[Subflow], flows: &[DeclaredFlow]) -> Result<(), ValidationError> {
    let mut owners = BTreeMap::new();
    let mut register = |name: &str, keywords: &[String]| {
        for word in keywords {
            let earlier_owner = owners.insert(word.to_lowercase(), name.to_owned());
            if let Some(first) = earlier_owner {
                return Err(format!(
                    "the keyword `{word}` is claimed by `{first}` and by `{name}`; remove one"
                ));
            }
        }
        Ok(())
    };
    for (at, Subflow { contract, .. }) in subflows.iter().enumerate() {
        register(&contract.name, &contract.keywords)
            .map_err(|problem| ValidationError::Subflow(at, problem))?;
    }
    for (at, DeclaredFlow { flow, .. }) in flows.iter().enumerate() {
        register(&flow.name, &flow.keywords)
            .map_err(|problem| ValidationError::Flow(at, problem))?;
    }
    Ok(())
}
