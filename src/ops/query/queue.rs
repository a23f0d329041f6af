//! What a daemon would start first, so that a long backlog brings no surprise.

use std::fmt::Write;

use crate::{
    model::text::{counted, excerpt},
    session::{PlannerState, Result, Session},
};

const MOST_SHOWN: usize = 10;

/// It asks no judge, so the gate may yet stop some of them.
pub fn describe_queue(session: &mut Session) -> Result<String> {
    session.observe_and_write(|tx| {
        let plan = tx.plan(&PlannerState::default());
        if tx.policy().nodes.is_empty() {
            return Ok("Nothing will start, because no [[node]] is configured.".into());
        }
        if plan.queue.is_empty() {
            return Ok(format!(
                "0 of {} can start now; `autopilot scan` says why.",
                counted(plan.rows.len(), "open task")
            ));
        }
        let open = counted(plan.rows.len(), "open task");
        let mut text = format!(
            "In line: {} of {open}. These start first, if the gate passes them:",
            plan.queue.len()
        );
        for &row in plan.queue.iter().take(MOST_SHOWN) {
            let task = &tx.snapshot().board[plan.rows[row].task].task;
            let _ = write!(
                text,
                "\n  {}",
                excerpt(&format!("{} {}", task.id, task.title), 100)
            );
        }
        for (node, bar) in tx.policy().nodes.iter().zip(&plan.unavailable_nodes) {
            let cap = node
                .limits
                .jobs
                .map_or("any number of jobs".into(), |jobs| counted(jobs, "job"));
            let bar = bar
                .as_ref()
                .map(|bar| format!("; {}", excerpt(bar, 200)))
                .unwrap_or_default();
            let _ = write!(
                text,
                "\n{} takes {cap} a day, {} at a time{bar}.",
                node.name, node.slots
            );
        }
        Ok(text + "\n`autopilot pause` keeps anything from starting.")
    })
}
