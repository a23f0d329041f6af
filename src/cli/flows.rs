//! `flows check` and `flows show`. The second prints Markdown, so that it can be kept with the project.

use console::{Alignment, measure_text_width, pad_str};

use super::{
    args::FlowsAction,
    output::{Out, plain, word},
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
        list.tally,
        counted(names.len(), "flow"),
        names.join(", ")
    );
}

fn render(list: &FlowList, out: &mut Out) {
    for flow in &list.flows {
        writeln!(out, "## {}\n\n{}\n", flow.name, plain(&terms(flow)));
        table(&flow.steps, out);
        writeln!(out, "\n```mermaid\n{}```\n", flow.mermaid);
    }
    writeln!(out, "{}", list.tally);
}

fn terms(flow: &FlowView) -> String {
    let terms = [
        flow.default.then(|| "The default.".to_owned()),
        (!flow.keywords.is_empty()).then(|| format!("Keywords: {}.", flow.keywords.join(", "))),
        Some(format!(
            "At most {}.",
            counted(flow.rounds as usize, "round")
        )),
        flow.approve
            .then(|| "A task needs approval to enter it.".to_owned()),
    ];
    terms.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Columns that no step fills are left out.
fn table(steps: &[Contract], out: &mut Out) {
    let rows: Vec<_> = steps.iter().map(cells).collect();
    let widest = |column: usize| {
        rows.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
            .filter(|&width| width > 0)
    };
    let widths: Vec<_> = (0..COLUMNS.len())
        .filter_map(|column| Some((column, widest(column)?.max(COLUMNS[column].len()))))
        .collect();
    let mut line = |cell: &dyn Fn(usize, usize) -> String| {
        let padded = |&(column, width)| {
            pad_str(&cell(column, width), width, Alignment::Left, None).into_owned()
        };
        writeln!(
            out,
            "| {} |",
            widths.iter().map(padded).collect::<Vec<_>>().join(" | ")
        );
    };
    line(&|column, _| COLUMNS[column].into());
    line(&|_, width| "-".repeat(width));
    rows.iter()
        .for_each(|row| line(&|column, _| row[column].clone()));
}

fn cells(step: &Contract) -> [String; COLUMNS.len()] {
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
