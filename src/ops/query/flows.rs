//! The flows of a config, as a table of contracts and a graph.

use std::fmt::Write;

use serde::Serialize;

use crate::{
    flow::{Contract, Flow, StepKind, SubflowCounts, TASK},
    ops::Refused,
    session::{Result, Session},
};

#[derive(Debug, Serialize)]
pub struct FlowList {
    #[serde(flatten)]
    pub tally: SubflowCounts,
    pub flows: Vec<FlowView>,
}

#[derive(Debug, Serialize)]
pub struct FlowView {
    pub name: String,
    /// Tasks that pick no flow take this one.
    pub default: bool,
    pub keywords: Vec<String>,
    pub rounds: u32,
    pub approve: bool,
    pub steps: Vec<Contract>,
    pub mermaid: String,
}

/// Every flow, or the named one. The guard has passed them, or the session would not have opened.
pub fn flows(session: &Session, name: Option<&str>) -> Result<FlowList> {
    let catalog = &session.policy().flows;
    let only = name
        .map(|name| catalog.named(name))
        .transpose()
        .map_err(|cause| Refused::UnknownFlow { cause })?;
    let view = |flow: &Flow| FlowView {
        name: flow.name.clone(),
        default: flow.name == catalog.usual().name,
        keywords: flow.keywords.clone(),
        rounds: flow.rounds.unwrap_or(session.policy().retry.attempts),
        approve: flow.approve,
        steps: flow
            .steps
            .iter()
            .map(|step| step.contract.clone())
            .collect(),
        mermaid: mermaid(flow),
    };
    let shown = catalog
        .all()
        .filter(|flow| only.is_none_or(|only| only.name == flow.name));
    Ok(FlowList {
        tally: session.config().flows.tally,
        flows: shown.map(view).collect(),
    })
}

/// Solid arrows carry inputs, and dotted ones findings. A step's name holds nothing that Mermaid would act on.
fn mermaid(flow: &Flow) -> String {
    let mut graph = format!("flowchart LR\n    {TASK}([{TASK}])\n");
    for (at, step) in flow.steps.iter().enumerate() {
        let contract = &step.contract;
        let (open, close) = if contract.kind == StepKind::Work {
            ("[", "]")
        } else {
            ("{{", "}}")
        };
        let task = contract.takes(TASK).then(|| format!("{TASK} --> s{at}"));
        let inputs = step
            .inputs
            .iter()
            .map(|input| format!("s{input} --> s{at}"));
        let owner = contract
            .returns_to
            .as_ref()
            .and_then(|name| flow.position(name));
        let lines = [format!("s{at}{open}\"{}\"{close}", contract.name)]
            .into_iter()
            .chain(task)
            .chain(inputs);
        for line in lines.chain(owner.map(|owner| format!("s{at} -.-> s{owner}"))) {
            let _ = writeln!(graph, "    {line}");
        }
    }
    graph
}
