//! One pass of the daemon: decide in a transaction, then act on what was committed.

use super::{Arrival, Daemon, Lull, Wakers};
use crate::{
    clock, inquiry,
    model::Time,
    plan::{Effect, Plan},
    session::{Result, Writing, write_edits},
};

impl Daemon<'_> {
    pub(super) fn pass(&mut self, wakers: &mut Wakers) -> Result<Lull> {
        self.reload(wakers)?;
        let is_scheduled = self.next_scheduled.is_some_and(|time| time <= clock::now());
        self.prune_if_due(is_scheduled)?;
        let (plan, orders) = self.decide(is_scheduled)?;
        let writing = if self.purpose.dry_run { Ok(Writing::Finished) } else { write_edits(self.session) };
        // These are committed, so they start even if their markers could not be written.
        for order in orders {
            self.runs.start(self.session, &order, &mut self.awaited);
        }
        if !self.purpose.dry_run {
            self.merges.ask(self.session, &mut self.awaited);
            self.runs.tend(self.session, &mut self.awaited)?;
        }
        self.couriers.tend(self.session, self.purpose)?;
        self.pass_on_events();
        wakers.refresh(self.session)?;
        let next_due = self.ask_probes(&plan).into_iter().chain(self.tend_exchanges(&plan)?).min();
        let lull = self.lull(&plan, writing?, next_due);
        self.carried.offers = plan.offers;
        Ok(if self.follow_the_clock() { Lull::until(self.session.now()) } else { lull })
    }

    /// Runs the probes that are due or that the plan asks for, and says when the next is due.
    fn ask_probes(&mut self, plan: &Plan) -> Option<Time> {
        let (session, mut next) = (&*self.session, Vec::new());
        for probe in session.config().probes() {
            let reading = session.snapshot().readings.get(&probe.name).filter(|reading| reading.asked >= self.began);
            let due = reading.map(|reading| reading.asked + probe.every);
            let is_due = due.is_none_or(|due| due <= session.now() && !self.purpose.once);
            if !is_due && !plan.effects.contains(&Effect::Probe(probe.name.clone())) {
                next.extend(due.filter(|_| !self.purpose.once));
            } else if let Some(answer) = inquiry::ask_probe(session, &probe.name, &mut self.asked) {
                self.awaited.spawn(async { Arrival::Answer(answer.await) });
            }
        }
        next.into_iter().min()
    }
}
