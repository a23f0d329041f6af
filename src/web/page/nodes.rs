//! The nodes and the judges: what each is doing, or why it is not.

use axum::extract::State;
use indicatif::HumanCount;
use maud::{Markup, html};

use super::{
    NODES, Page, page,
    parts::{ago, dollars, empty, fact, mark, progress, prose, sentence, took},
};
use crate::{
    model::text::counted,
    ops::{self, NodeList, NodePresence, NodeView, Overview},
    web::Shared,
};

pub async fn show(State(site): Shared) -> Page {
    page(&site, NODES, |session, frame| {
        Ok(view(&frame.status, &ops::node_list_in(session)?))
    })
    .await
}

fn view(status: &Overview, node_list: &NodeList) -> Markup {
    let busy: usize = status.nodes.iter().map(|node| node.busy).sum();
    let slots: usize = status.nodes.iter().map(|node| node.slots).sum();
    html! {
        div.sheet {
            h1 { "Nodes" }
            p.muted {
                (node_list.reachable) " of " (counted(node_list.of, "node")) " reachable, "
                (busy) " of " (counted(slots, "slot")) " busy."
                @if let Some(daemon) = &status.daemon {
                    " The daemon last reported " (ago(daemon.last_pass)) "."
                }
            }
            @if status.nodes.is_empty() {
                (empty(
                    "No node is configured",
                    "Add a `[[node]]` to the config. Until then tasks are gated, and none starts.",
                ))
            }
            div.grid {
                @for (node, presence) in status.nodes.iter().zip(&node_list.nodes) {
                    (card(status, node, presence))
                }
            }
            h1 { "Judges" }
            (judges(status))
        }
    }
}

fn card(status: &Overview, node: &NodeView, presence: &NodePresence) -> Markup {
    let (tone, state) = match (presence.reachable, node.busy) {
        (false, _) => ("failed", "unreachable"),
        (true, 0) if presence.trouble.is_some() => ("failed", "can't work"),
        (true, 0) if presence.resting.is_some() => ("hold", "takes no new work"),
        (true, 0) => ("queued", "idle"),
        (true, _) => ("running", "working"),
    };
    html! {
        article.card.node data-item tabindex="-1" {
            h2 { (prose(&node.name)) span class={ "state " (tone) } { (state) } }
            dl.facts {
                (fact("Slots", format!("{} of {}", node.busy, node.slots)))
                @if !presence.tags.is_empty() { (fact("Tags", presence.tags.join(", "))) }
                @if let Some(checked) = presence.checked { (fact("Checked", ago(checked))) }
                @if let Some((today, most)) = node.today.zip(node.daily_jobs) {
                    (fact("Jobs today", format!("{} of {most}", today.jobs)))
                }
                @if let Some((today, most)) = node.today.zip(node.daily_usd) {
                    (fact("Spent today", format!("{} of {}", dollars(today.usd), dollars(most))))
                }
            }
            progress value=(node.busy) max=(node.slots) aria-hidden="true" {}
            @for run in status.running.iter().filter(|run| run.node == node.name) {
                a.entry href={ "/runs/" (run.id) } {
                    (mark(&run.state())) b { (prose(&run.title)) } time { (took(run.started, None)) }
                    @if let Some(reported) = &run.progress { (progress(reported)) }
                }
            }
            @if let Some(why) = presence.trouble.as_ref().or(node.idle_because.as_ref()) {
                p.muted { (sentence(why)) "." }
            }
        }
    }
}

fn judges(status: &Overview) -> Markup {
    let judges = &status.judges;
    let tokens = judges.today.tokens();
    html! {
        @if judges.names.is_empty() {
            (empty(
                "No judge is configured",
                "Only rules and keywords can stop a task. \
                 Add a `[[judge]]` to check each by meaning.",
            ))
        } @else {
            div.grid { article.card.node {
                h2 { (judges.names.join(", ")) }
                progress value=(tokens) max=(judges.daily_tokens) aria-hidden="true" {}
                dl.facts {
                    (fact("Calls today", judges.today.calls))
                    (fact(
                        "Tokens",
                        format!("{} of {}", HumanCount(tokens), HumanCount(judges.daily_tokens)),
                    ))
                    (fact("Cost", dollars(judges.today.cost_usd)))
                    @if let Some(limit) = judges.daily_usd { (fact("Budget", dollars(limit))) }
                }
            } }
        }
    }
}
