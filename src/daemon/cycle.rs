//! One pass of the daemon: decide in a transaction, then act on what was committed.

use chrono::TimeDelta;

use super::{Arrival, Daemon, Lull, Wakers, introduce};
use crate::{
    clock,
    gate::Mark,
    model::Time,
    node::Order,
    pass::{Interest, Result, Writing, execute},
    plan::{Effect, Plan},
};

impl Daemon<'_> {
    pub(super) fn pass(&mut self, wakers: &mut Wakers) -> Result<Lull> {
        self.reload(wakers)?;
        let is_scheduled = self.next_scheduled.is_some_and(|time| time <= clock::now());
        self.prune_if_due(is_scheduled)?;
        let (plan, orders) = self.decide(is_scheduled)?;
        let writing = if self.purpose.dry_run { Ok(Writing::Finished) } else { self.session.write_edits() };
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
        Ok(if self.follow_the_clock() { Lull::until(self.session.now) } else { lull })
    }

    /// Observes, judges, plans and commits what is to be done, all in one transaction.
    fn decide(&mut self, is_scheduled: bool) -> Result<(Plan, Vec<Order>)> {
        let Self { session, arrived, carried, catch_up, purpose, news, stall, info, listener, runs, .. } = self;
        let mut asked = self.asked.clone();
        let (plan, orders, questions) = session.transact(|session| {
            for arrival in arrived.iter() {
                arrival.record(session)?;
                if let Arrival::Answer(finished) = arrival {
                    asked.release(finished);
                }
            }
            runs.record(session)?;
            session.observe()?;
            let next_lease_end = if purpose.dry_run { None } else { session.end_leases()? };
            if is_scheduled {
                *catch_up = Some(Mark { at: session.now, through: session.snapshot.log.last() });
            }
            carried.judging = asked.is_judging();
            let mut plan = session.plan(carried);
            let interest = Interest {
                urgent: plan.offers.iter().map(|(&task, offer)| (task, offer.mark)).collect(),
                only_urgent: purpose.only.is_some(),
                catch_up: *catch_up,
                questions: session.jury.concurrency(),
            };
            // A probe's answer is a record, so the judges wait for the first ones.
            let has_all_readings =
                session.config.probes().all(|probe| session.snapshot.readings.contains_key(&probe.name));
            let questions = if has_all_readings { session.ask_judges(&interest, &mut asked)? } else { Vec::new() };
            if asked.is_judging() && !carried.judging {
                carried.judging = true;
                plan = session.plan(carried);
            }
            news.tell(session, &plan, *purpose, *listener)?;
            if !purpose.once && !purpose.dry_run {
                plan.wake_at = plan.wake_at.into_iter().chain(stall.watch(session, &plan)?).min();
            }
            if !purpose.dry_run {
                plan.wake_at = plan.wake_at.into_iter().chain(session.raise_alerts(&plan, info.started, false)?).min();
            }
            if purpose.dry_run {
                plan.effects.retain(|effect| matches!(effect, Effect::Probe(_)));
            } else if (session.now - info.last_pass).abs() >= TimeDelta::seconds(30) {
                introduce(session, info)?;
            }
            plan.wake_at = plan.wake_at.into_iter().chain(next_lease_end).min();
            runs.permit(session, &plan)?;
            let orders = execute::commit(session, &plan.effects)?;
            Ok((plan, orders, questions))
        })?;
        self.asked = asked;
        self.runs.answer();
        for arrival in self.arrived.drain(..) {
            self.exchanges.is_under_way &= !matches!(arrival, Arrival::Exchanged(_));
            if let Arrival::Surveyed(surveyed) = &arrival {
                self.merges.answered(surveyed);
            }
            if let Arrival::RunEnded(run, _) = arrival {
                self.runs.forget(run);
            }
        }
        for question in questions {
            self.awaited.spawn(async { Arrival::Answer(question.await) });
        }
        if is_scheduled {
            let next = self.session.config.gate.schedule.next_after(&clock::local(self.session.now));
            (self.began, self.next_scheduled) = (self.session.now, next.map(|time| time.to_utc()));
        }
        Ok((plan, orders))
    }

    /// Runs the probes that are due or that the plan asks for, and says when the next is due.
    fn ask_probes(&mut self, plan: &Plan) -> Option<Time> {
        let (session, mut next) = (&*self.session, Vec::new());
        for probe in session.config.probes() {
            let reading = session.snapshot.readings.get(&probe.name).filter(|reading| reading.asked >= self.began);
            let due = reading.map(|reading| reading.asked + probe.every);
            let is_due = due.is_none_or(|due| due <= session.now && !self.purpose.once);
            if !is_due && !plan.effects.contains(&Effect::Probe(probe.name.clone())) {
                next.extend(due.filter(|_| !self.purpose.once));
            } else if let Some(answer) = session.ask_probe(&probe.name, &mut self.asked) {
                self.awaited.spawn(async { Arrival::Answer(answer.await) });
            }
        }
        next.into_iter().min()
    }
}
