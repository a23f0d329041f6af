//! Ends the claimed runs that no report will end.

use super::run_end::record_end;
use crate::{
    config::NodeKind,
    model::{Exit, Run, Time},
    node::Folder,
    plan::Transition,
    session::{Observed, Result, Session, store_transition},
};

/// A live run that has been claimed on a pull node.
struct Lease {
    run: Run,
    folder: Folder,
    until: Time,
    /// Its job is being stopped.
    is_cancelled: bool,
}

/// Ends the leases that have run out or were cancelled, and says when the next will run out.
///
/// It observes again if it ended any.
pub fn end_leases(tx: &mut Observed) -> Result<Option<Time>> {
    let now = tx.now();
    let (over, held): (Vec<_>, Vec<_>) = leases(tx)
        .into_iter()
        .partition(|lease| lease.is_cancelled || lease.until <= now);
    for lease in &over {
        let exit = if lease.is_cancelled {
            Exit::Cancelled
        } else {
            store_transition(tx, Transition::lease_expired(&lease.run))?;
            Exit::Lost
        };
        record_end(tx, lease.run.id, &lease.folder.give_up(exit))?;
    }
    if !over.is_empty() {
        tx.observe()?;
    }
    Ok(held.iter().map(|lease| lease.until).min())
}

fn leases(session: &Session) -> Vec<Lease> {
    // A node that has left the config may have been a pull node.
    let may_be_pull_node = |name: &str| {
        let mut nodes = session.config().nodes();
        nodes.all(|node| node.name != name || node.kind == NodeKind::Pull)
    };
    let mut leases = Vec::new();
    for job in session.snapshot().jobs.values() {
        for run in job.live_runs().filter(|run| may_be_pull_node(&run.node)) {
            let folder = Folder::of(&session.paths().runs(), run.id);
            if let Some(until) = folder.lease() {
                leases.push(Lease {
                    run: run.clone(),
                    folder,
                    until,
                    is_cancelled: job.stop.is_some(),
                });
            }
        }
    }
    leases
}
