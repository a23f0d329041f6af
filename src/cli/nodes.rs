//! `nodes`, which shows each node and whether it can take work.

use console::{Alignment, StyledObject, pad_str, style};

use super::output::{Out, plain, span, widest, word};
use crate::{
    clock,
    ops::{NodeList, NodePresence},
};

pub fn render(list: &NodeList, out: &mut Out) {
    if list.nodes.is_empty() {
        writeln!(out, "There is no node; add a [[node]] to the config.");
        return;
    }
    writeln!(out, "Reachable: {} of {}", list.reachable, list.of);
    let width = widest(list.nodes.iter().map(|node| &node.name));
    for node in &list.nodes {
        let name = pad_str(&node.name, width, Alignment::Left, None);
        let kind = word(node.kind);
        let load = format!("{} of {} busy", node.busy, node.slots);
        write!(out, "  {name}  {kind:5}  {load}  {}", state(node));
        if !node.tags.is_empty() {
            write!(out, "  [{}]", plain(&node.tags.join(", ")));
        }
        writeln!(out);
    }
}

fn state(node: &NodePresence) -> StyledObject<String> {
    if let Some(trouble) = &node.trouble {
        style(plain(trouble)).red()
    } else if let Some(reason) = &node.resting {
        style(plain(reason)).yellow()
    } else if let Some(checked) = node.checked {
        let age = span(checked, clock::now());
        style(format!("ready (checked {age} ago)")).green()
    } else {
        style("ready".into()).green()
    }
}
