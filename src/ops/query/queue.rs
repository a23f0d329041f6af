//! What a daemon would start first, so that a long backlog brings no surprise.

use crate::{
    model::text::{counted, excerpt},
    plan::NodePolicy,
    session::{PlannerState, Result, Session},
};

const MOST_SHOWN: usize = 10;

/// Describes the first tasks in line and the nodes' limits. It asks no judge, so the gate may yet
/// stop some of those tasks.
pub fn describe_queue(session: &mut Session) -> Result<String> {
    session.observe_and_write(|tx| Ok(describe(tx)))
}

fn describe(session: &Session) -> String {
    let nodes = &session.policy().nodes;
    if nodes.is_empty() {
        return "Nothing will start, because no [[node]] is configured.".into();
    }
    let plan = session.plan(&PlannerState::default());
    let open = counted(plan.rows.len(), "open task");
    let queued = plan.queue.len();
    if queued == 0 {
        return format!("0 of {open} can start now; `autopilot scan` says why.");
    }
    let mut lines = vec![format!(
        "In line: {queued} of {open}. These start first, if the gate passes them:"
    )];
    for &row in plan.queue.iter().take(MOST_SHOWN) {
        let task = &session.snapshot().board[plan.rows[row].task].task;
        let heading = format!("{} {}", task.id, task.title);
        lines.push(format!("  {}", excerpt(&heading, 100)));
    }
    for (node, unavailable) in nodes.iter().zip(&plan.unavailable_nodes) {
        lines.push(describe_node(node, unavailable.as_deref()));
    }
    lines.push("`autopilot pause` keeps anything from starting.".into());
    lines.join("\n")
}

fn describe_node(node: &NodePolicy, unavailable: Option<&str>) -> String {
    let jobs = match node.limits.jobs {
        Some(jobs) => counted(jobs, "job"),
        None => "any number of jobs".into(),
    };
    let limits = format!("{} takes {jobs} a day, {} at a time", node.name, node.slots);
    match unavailable {
        Some(reason) => format!("{limits}; {}.", excerpt(reason, 200)),
        None => format!("{limits}."),
    }
}
