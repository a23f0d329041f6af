//! The flows of a config, as a table of contracts and a graph.

use serde::Serialize;

use crate::{
    flow::{Contract, Flow, StepKind, SubflowCounts, TASK},
    ops::Refused,
    session::{Result, Session},
};

#[derive(Debug, Serialize)]
pub struct FlowList {
    #[serde(flatten)]
    pub counts: SubflowCounts,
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

/// Lists every flow, or the named one. They are all valid, or the session would not have opened.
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
        counts: session.config().flows.tally,
        flows: shown.map(view).collect(),
    })
}

/// Draws a flow as a Mermaid graph. Solid arrows carry inputs, and dotted ones carry findings.
///
/// Names need no escaping, because a step's name can hold nothing that Mermaid would act on.
fn mermaid(flow: &Flow) -> String {
    let mut lines = vec![format!("{TASK}([{TASK}])")];
    for (at, step) in flow.steps.iter().enumerate() {
        let contract = &step.contract;
        let name = &contract.name;
        if contract.kind == StepKind::Work {
            lines.push(format!("s{at}[\"{name}\"]"));
        } else {
            lines.push(format!("s{at}{{{{\"{name}\"}}}}"));
        }
        if contract.takes(TASK) {
            lines.push(format!("{TASK} --> s{at}"));
        }
        for input in &step.inputs {
            lines.push(format!("s{input} --> s{at}"));
        }
        let returns_to = contract.returns_to.as_ref();
        if let Some(owner) = returns_to.and_then(|name| flow.position(name)) {
            lines.push(format!("s{at} -.-> s{owner}"));
        }
    }
    format!("flowchart LR\n    {}\n", lines.join("\n    "))
}
