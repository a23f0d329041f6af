//! Starts a sync round with the upstream when one is due or the plan calls for it, one at a time.

use super::{Completion, Daemon};
use crate::{model::Time, plan::Plan, session::Result, sync};

#[derive(Default)]
pub(super) struct SyncScheduler {
    pub is_under_way: bool,
    /// When the last one that was due by the clock began.
    pub last_due: Option<Time>,
}

impl Daemon<'_> {
    /// Says when the next is due.
    pub(super) fn reconcile_sync(&mut self, plan: &Plan) -> Result<Option<Time>> {
        let Self {
            session,
            sync_scheduler,
            options,
            ..
        } = self;
        if sync_scheduler.is_under_way || session.snapshot().sync_state.is_none() {
            return Ok(None);
        }
        let next = sync_scheduler
            .last_due
            .map(|last| last + session.config().git.fetch_every);
        let is_due = next.is_none_or(|next| next <= session.now() && !options.once);
        let is_wanted = !options.dry_run && (plan.wants_sync || sync::is_out_of_step(session)?);
        if !is_due && !is_wanted {
            return Ok(next.filter(|_| !options.once));
        }
        if is_due {
            sync_scheduler.last_due = Some(session.now());
            if !options.dry_run && options.only.is_none() {
                session.write(|tx| {
                    sync::release_ownership(tx, |task| plan.reservations.contains_key(&task))
                })?;
            }
        }
        if let Some(sync_round) =
            sync::sync_round(session, (!options.dry_run).then_some(&plan.ownership))?
        {
            sync_scheduler.is_under_way = true;
            self.awaited
                .spawn(async { Completion::SyncResult(sync_round.make().await) });
        }
        Ok(None)
    }
}
