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
    /// Why it takes no new job for now, though nothing is wrong with it: a cooldown, its hours or a
    /// budget.
    pub resting: Option<String>,
}

/// Lists the nodes as the daemon sees them, since its keys and PATH are the ones that count. When
/// no daemon is running, this contacts the remote nodes itself.
pub async fn nodes(session: &mut Session) -> Result<NodeList> {
    if !is_daemon_running(session.paths()) {
        let remote = session
            .config()
            .declared_nodes()
            .filter(|node| node.kind.is_remote());
        let paths = session.paths();
        let attempts = remote.map(|node| async move {
            let contact = Node::new(node, paths).contact(node).await;
            (node.name.clone(), contact)
        });
        let contacts = join_all(attempts).await;
        session.write(|tx| {
            for (node, contact) in &contacts {
                execute::record_contact(tx, node, contact)?;
            }
            Ok(())
        })?;
    }
    node_list(session)
}

/// Every node as it was last seen.
pub fn node_list(session: &mut Session) -> Result<NodeList> {
    session.observe_and_read(node_list_in)
}

/// As [`node_list`], in the snapshot that the session has already.
pub fn node_list_in(session: &Session) -> Result<NodeList> {
    let plan = session.plan_for_views();
    let troubles = node_trouble(session);
    let jobs = session.snapshot().jobs.values();
    let live_runs: Vec<_> = jobs.flat_map(|job| job.live_runs()).collect();
    let mut nodes = Vec::new();
    for (node, unavailable) in session.config().nodes().zip(&plan.unavailable_nodes) {
        let contact = session.contacts().of(node);
        let reachable = match node.kind {
            NodeKind::Local | NodeKind::Pull => true,
            NodeKind::Nats if node.worker.is_none() => false,
            NodeKind::Ssh | NodeKind::Nats => contact.is_some_and(|contact| contact.is_reachable()),
        };
        let trouble = troubles.get(&node.name).cloned();
        let resting = if trouble.is_none() {
            unavailable.clone()
        } else {
            None
        };
        nodes.push(NodePresence {
            name: node.name.clone(),
            kind: node.kind,
            tags: node.tags.clone(),
            slots: node.slots.get(),
            busy: live_runs.iter().filter(|run| run.node == node.name).count(),
            reachable,
            checked: contact.map(|contact| contact.at),
            trouble,
            resting,
        });
    }
    Ok(NodeList {
        reachable: nodes.iter().filter(|node| node.reachable).count(),
        of: nodes.len(),
        nodes,
    })
}
