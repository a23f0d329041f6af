//! Starts an exchange with the upstream when one is due or the plan calls for it, one at a time.

use super::{Arrival, Daemon};
use crate::{model::Time, plan::Plan, session::Result, sync};

#[derive(Default)]
pub(super) struct Exchanges {
    pub is_under_way: bool,
    /// When the last one that was due by the clock began.
    pub last_due: Option<Time>,
}

impl Daemon<'_> {
    /// Says when the next is due.
    pub(super) fn tend_exchanges(&mut self, plan: &Plan) -> Result<Option<Time>> {
        let Self { session, exchanges, purpose, .. } = self;
        if exchanges.is_under_way || session.snapshot().sharing.is_none() {
            return Ok(None);
        }
        let next = exchanges.last_due.map(|last| last + session.config().git.fetch_every);
        let is_due = next.is_none_or(|next| next <= session.now() && !purpose.once);
        let is_wanted = !purpose.dry_run && (plan.wants_exchange || sync::is_out_of_step(session)?);
        if !is_due && !is_wanted {
            return Ok(next.filter(|_| !purpose.once));
        }
        if is_due {
            exchanges.last_due = Some(session.now());
            if !purpose.dry_run && purpose.only.is_none() {
                session.write(|tx| sync::release_claims(tx, |task| plan.offers.contains_key(&task)))?;
            }
        }
        if let Some(exchange) = sync::exchange(session, (!purpose.dry_run).then_some(&plan.claims))? {
            exchanges.is_under_way = true;
            self.awaited.spawn(async { Arrival::Exchanged(exchange.make().await) });
        }
        Ok(None)
    }
}
