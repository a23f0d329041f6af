//! Ends the claimed runs that no report will end.

use super::run_end::record_end;
use crate::{
    config::NodeKind,
    model::{Exit, Time},
    node::Folder,
    plan::Transition,
    session::{Observed, Result, store_transition},
};

/// Ends the leases that have run out or were cancelled, and says when the next will run out.
///
/// It observes again if it ended any.
pub fn end_leases(tx: &mut Observed) -> Result<Option<Time>> {
    // A node that has left the config may have been a pull node.
    let may_lend = |name: &str| {
        tx.config()
            .nodes()
            .all(|node| node.name != name || node.kind == NodeKind::Pull)
    };
    let runs = tx
        .snapshot()
        .jobs
        .values()
        .flat_map(|job| job.live_runs().map(|run| (run, job.stop.is_some())));
    let leases = runs
        .filter(|(run, _)| may_lend(&run.node))
        .filter_map(|(run, is_cancelled)| {
            let folder = Folder::of(&tx.paths().runs(), run.id);
            Some((folder.lease()?, is_cancelled, run.clone(), folder))
        });
    let (over, held): (Vec<_>, Vec<_>) =
        leases.partition(|&(until, is_cancelled, ..)| is_cancelled || until <= tx.now());
    for (_, is_cancelled, run, folder) in &over {
        if !is_cancelled {
            store_transition(tx, Transition::lease_expired(run))?;
        }
        record_end(
            tx,
            run.id,
            &folder.give_up(if *is_cancelled {
                Exit::Cancelled
            } else {
                Exit::Lost
            }),
        )?;
    }
    if !over.is_empty() {
        tx.observe()?;
    }
    Ok(held.iter().map(|&(until, ..)| until).min())
}
