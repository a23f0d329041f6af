//! Which nodes can be reached.

use futures_util::future::join_all;
use serde::Serialize;

use crate::{
    config::NodeKind,
    execute,
    model::Time,
    node::Node,
    session::{Result, Session, is_daemon_running, node_trouble},
};

#[derive(Debug, Serialize)]
pub struct NodeList {
    pub reachable: usize,
    pub of: usize,
    pub nodes: Vec<NodePresence>,
}

#[derive(Debug, Serialize)]
pub struct NodePresence {
    pub name: String,
    pub kind: NodeKind,
    pub tags: Vec<String>,
    pub slots: usize,
    pub busy: usize,
    pub reachable: bool,
    /// When a remote node was last looked at.
    pub checked: Option<Time>,
    /// What it lacks, or why it can't be reached.
    pub trouble: Option<String>,
    /// Why it takes no new job for now, though it is well: a rest, its hours or a budget.
    pub resting: Option<String>,
}

/// Every node as the daemon sees it, since its keys and PATH are the ones that count. With no daemon, it looks itself.
pub async fn nodes(session: &mut Session) -> Result<NodeList> {
    if !is_daemon_running(session.paths()) {
        let remote = session
            .config()
            .declared_nodes()
            .filter(|node| node.kind.is_remote());
        let paths = session.paths();
        let looks = remote.map(|node| async move {
            (
                node.name.clone(),
                Node::new(node, paths).contact(node).await,
            )
        });
        let found = join_all(looks).await;
        session.write(|tx| {
            found
                .iter()
                .try_for_each(|(node, found)| execute::record_contact(tx, node, found))
        })?;
    }
    node_list(session)
}

/// Every node as it was last seen.
pub fn node_list(session: &mut Session) -> Result<NodeList> {
    session.observe_and_read(roster_in)
}

/// As [`node_list`], in the snapshot that the session has already.
pub fn roster_in(session: &Session) -> Result<NodeList> {
    let (plan, troubles, jobs) = (
        session.planned(),
        node_trouble(session),
        &session.snapshot().jobs,
    );
    let nodes = session
        .config()
        .nodes()
        .zip(&plan.unavailable_nodes)
        .map(|(node, bar)| NodePresence {
            name: node.name.clone(),
            kind: node.kind,
            tags: node.tags.clone(),
            slots: node.slots.get(),
            busy: jobs
                .values()
                .flat_map(|job| job.live_runs())
                .filter(|run| run.node == node.name)
                .count(),
            reachable: match node.kind {
                NodeKind::Local | NodeKind::Pull => true,
                NodeKind::Nats if node.worker.is_none() => false,
                NodeKind::Ssh | NodeKind::Nats => session
                    .contacts()
                    .of(node)
                    .is_some_and(|contact| contact.is_reachable()),
            },
            checked: session.contacts().of(node).map(|contact| contact.at),
            trouble: troubles.get(&node.name).cloned(),
            resting: bar.clone().filter(|_| !troubles.contains_key(&node.name)),
        });
    let nodes: Vec<_> = nodes.collect();
    Ok(NodeList {
        reachable: nodes.iter().filter(|node| node.reachable).count(),
        of: nodes.len(),
        nodes,
    })
}
