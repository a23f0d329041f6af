//! `nodes`

use console::{Alignment, measure_text_width, pad_str, style};

use super::output::{Out, plain, span, word};
use crate::{clock, ops::NodeList};

pub fn render(node_list: &NodeList, out: &mut Out) {
    if node_list.nodes.is_empty() {
        return writeln!(out, "There is no node; add a [[node]] to the config.");
    }
    writeln!(
        out,
        "Reachable: {} of {}",
        node_list.reachable, node_list.of
    );
    let width = node_list
        .nodes
        .iter()
        .map(|node| measure_text_width(&node.name))
        .max()
        .unwrap_or(0);
    for node in &node_list.nodes {
        let state = match (&node.trouble, &node.resting, node.checked) {
            (Some(trouble), ..) => style(plain(trouble)).red(),
            (_, Some(reason), _) => style(plain(reason)).yellow(),
            (.., Some(checked)) => style(format!(
                "ready (checked {} ago)",
                span(checked, clock::now())
            ))
            .green(),
            (.., None) => style("ready".into()).green(),
        };
        let name = pad_str(&node.name, width, Alignment::Left, None);
        let tags = if node.tags.is_empty() {
            String::new()
        } else {
            format!("  [{}]", plain(&node.tags.join(", ")))
        };
        writeln!(
            out,
            "  {name}  {:5}  {} of {} busy  {state}{tags}",
            word(node.kind),
            node.busy,
            node.slots
        );
    }
}
