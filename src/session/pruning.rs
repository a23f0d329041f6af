//! Keeps the state bounded, however long the workspace is in use.

use super::{Result, Session};
use crate::{gate::Keywords, observe::release_older_commits, store::setting};

/// Forgets what is too old to matter.
pub fn prune(session: &mut Session) -> Result<()> {
    release_unneeded_commits(session)?;
    let (oldest_kept, jobs) =
        session.write(|tx| Ok((tx.store().prune(tx.now())?, tx.store().live_jobs()?)))?;
    // A job's later steps read what its earlier ones left, however long it has waited.
    let in_use: Vec<_> = jobs
        .values()
        .flat_map(|job| &job.runs)
        .map(|run| run.id)
        .collect();
    crate::node::remove_folders(&session.paths.runs(), |run| {
        run < oldest_kept && !in_use.contains(&run)
    });
    // This sheds what is known of the tasks that have left since the last time.
    session.observer.forget();
    session.keywords = Keywords::default();
    Ok(())
}

/// Lets go of the older commits that no task needs any more.
fn release_unneeded_commits(session: &mut Session) -> Result<()> {
    if session.store.get(setting::OLDER_COMMITS)?.is_empty() {
        return Ok(());
    }
    session.observe_and_write(|tx| {
        // A task whose file can't be read just now may need any of them.
        if !tx.snapshot().blockers.is_empty() {
            return Ok(());
        }
        let needed = tx.gate().needed_commits();
        Ok(release_older_commits(tx.store(), |id| needed.contains(id))?)
    })
}
