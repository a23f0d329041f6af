//! `flows check` and `flows show`. The second prints Markdown, so that it can be kept with the
//! project.

use console::{Alignment, pad_str};

use super::{
    args::FlowsAction,
    output::{Out, plain, widest, word},
};
use crate::{
    flow::Contract,
    model::text::counted,
    ops::{self, FlowList, FlowView},
    session::{Result, Session},
};

const COLUMNS: [&str; 10] = [
    "step",
    "kind",
    "keywords",
    "inputs",
    "never sees",
    "outputs",
    "axes",
    "passes when",
    "exports",
    "returns to",
];

pub fn flows(session: &Session, action: Option<FlowsAction>, out: &mut Out) -> Result<()> {
    match action.unwrap_or(FlowsAction::Show { name: None }) {
        FlowsAction::Check => out.show(&ops::flows(session, None)?, render_check),
        FlowsAction::Show { name } => out.show(&ops::flows(session, name.as_deref())?, render),
    }
    Ok(())
}

fn render_check(list: &FlowList, out: &mut Out) {
    let names: Vec<_> = list.flows.iter().map(|flow| flow.name.as_str()).collect();
    writeln!(
        out,
        "{}: they agree\n{}: {}",
        list.counts,
        counted(names.len(), "flow"),
        names.join(", ")
    );
}

fn render(list: &FlowList, out: &mut Out) {
    for flow in &list.flows {
        writeln!(out, "## {}\n\n{}\n", flow.name, plain(&description(flow)));
        table(&flow.steps, out);
        writeln!(out, "\n```mermaid\n{}```\n", flow.mermaid);
    }
    writeln!(out, "{}", list.counts);
}

fn description(flow: &FlowView) -> String {
    let mut sentences = Vec::new();
    if flow.default {
        sentences.push("The default.".to_owned());
    }
    if !flow.keywords.is_empty() {
        sentences.push(format!("Keywords: {}.", flow.keywords.join(", ")));
    }
    let rounds = counted(flow.rounds as usize, "round");
    sentences.push(format!("At most {rounds}."));
    if flow.approve {
        sentences.push("A task needs approval to enter it.".to_owned());
    }
    sentences.join(" ")
}

type TableRow = [String; COLUMNS.len()];

/// Prints the steps as a Markdown table, without the columns that no step fills.
fn table(steps: &[Contract], out: &mut Out) {
    let rows: Vec<_> = steps.iter().map(cells).collect();
    let widths: [Option<usize>; COLUMNS.len()] = std::array::from_fn(|column| {
        let width = widest(rows.iter().map(|row| &row[column]));
        (width > 0).then_some(width.max(COLUMNS[column].len()))
    });
    let header = COLUMNS.map(String::from);
    let rule = widths.map(|width| "-".repeat(width.unwrap_or(0)));
    for row in [&header, &rule].into_iter().chain(&rows) {
        let padded: Vec<_> = row
            .iter()
            .zip(widths)
            .filter_map(|(cell, width)| Some(pad_str(cell, width?, Alignment::Left, None)))
            .collect();
        writeln!(out, "| {} |", padded.join(" | "));
    }
}

fn cells(step: &Contract) -> TableRow {
    let axes: Vec<_> = step
        .axes
        .iter()
        .map(|(axis, misses)| format!("{axis} ({})", misses.join(", ")))
        .collect();
    let waiver = step
        .waiver
        .as_ref()
        .map(|why| format!(" (unreviewed: {why})"))
        .unwrap_or_default();
    [
        step.name.clone(),
        word(step.kind) + if step.approve { ", on approval" } else { "" },
        step.keywords.join(", "),
        step.inputs.join(", "),
        step.never.join(", "),
        step.outputs.join(", "),
        axes.join(", "),
        format!("{}{waiver}", step.pass),
        step.exports.join(", "),
        step.returns_to.clone().unwrap_or_default(),
    ]
    .map(|cell| plain(&cell).replace('|', "\\|"))
}
