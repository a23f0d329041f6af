//! One pass of the daemon: decide in a transaction, then act on what was committed.

use chrono::TimeDelta;
use futures_util::future::BoxFuture;

use super::{Arrival, Daemon, Lull, Purpose, Wakers, introduce, merge_checks::Merges};
use crate::{
    clock, execute,
    gate::Mark,
    inquiry::{self, Asked, Finished, Interest},
    model::Time,
    node::Order,
    plan::{Effect, Plan},
    session::{Carried, Observed, Result, Session, Tx, Writing, remember_doubts, write_edits},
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

/// How often a busy daemon tells other processes that it is alive.
const INTRODUCTION_INTERVAL: TimeDelta = TimeDelta::seconds(30);

type Questions = Vec<BoxFuture<'static, Finished>>;

impl Daemon<'_> {
    /// Gives the plan, and the runs that it has committed to. If it fails, what has arrived waits for the next pass.
    pub(super) fn decide(&mut self, is_scheduled: bool) -> Result<(Plan, Vec<Order>)> {
        let Self { session, arrived, carried, catch_up, purpose, news, stall, info, listener, runs, merges, .. } = self;
        let mut asked = self.asked.clone();
        let (plan, orders, questions) = session.write(|tx| {
            take_in(tx, arrived, &mut asked, merges)?;
            runs.record(tx)?;
            let tx = &mut tx.observe()?;
            if !purpose.dry_run {
                execute::write_waiting_exports(tx)?;
                carried.unsurveyed = merges.prepare(tx);
            }
            let next_lease_end = if purpose.dry_run { None } else { execute::end_leases(tx)? };
            if is_scheduled {
                *catch_up = Some(Mark { at: tx.now(), through: tx.snapshot().log.last() });
            }
            let (mut plan, questions) = plan_and_ask(tx, carried, &mut asked, *purpose, *catch_up)?;
            remember_doubts(tx, &plan)?;
            news.tell(tx, &plan, *purpose, *listener)?;
            if purpose.dry_run {
                plan.effects.retain(|effect| matches!(effect, Effect::Probe(_)));
            } else {
                let next_stall = if purpose.once { None } else { stall.watch(tx, &plan)? };
                let next_alert = execute::raise_alerts(tx, &plan, info.started, false)?;
                plan.wake_at = [plan.wake_at, next_lease_end, next_stall, next_alert].into_iter().flatten().min();
                if (tx.now() - info.last_pass).abs() >= INTRODUCTION_INTERVAL {
                    introduce(tx, info)?;
                }
            }
            runs.permit(tx, &plan)?;
            let orders = execute::commit(tx, &plan.effects)?;
            Ok((plan, orders, questions))
        })?;
        self.asked = asked;
        self.runs.answer();
        self.clear_arrivals();
        for question in questions {
            self.awaited.spawn(async { Arrival::Answer(question.await) });
        }
        if is_scheduled {
            (self.began, self.next_scheduled) = (self.session.now(), next_on_schedule(self.session));
        }
        Ok((plan, orders))
    }

    /// Called once they are in the store.
    fn clear_arrivals(&mut self) {
        for arrival in self.arrived.drain(..) {
            match arrival {
                Arrival::Answer(_) | Arrival::Surveyed(_) => {}
                Arrival::Exchanged(_) => self.exchanges.is_under_way = false,
                Arrival::RunEnded(run, _) => self.runs.forget(run),
            }
        }
    }
}

fn take_in(tx: &mut Tx, arrived: &[Arrival], asked: &mut Asked, merges: &mut Merges) -> Result<()> {
    for arrival in arrived {
        arrival.record(tx)?;
        match arrival {
            Arrival::Answer(finished) => asked.release(finished),
            Arrival::Surveyed(surveyed) => merges.answered(surveyed),
            Arrival::Exchanged(_) | Arrival::RunEnded(..) => {}
        }
    }
    Ok(())
}

/// The plan says which tasks the judges are wanted for. If that sets them to work it is made again, since closes wait for them.
fn plan_and_ask(
    tx: &mut Observed,
    carried: &mut Carried,
    asked: &mut Asked,
    purpose: Purpose,
    catch_up: Option<Mark>,
) -> Result<(Plan, Questions)> {
    carried.judging = asked.is_judging();
    let mut plan = tx.plan(carried);
    // A probe's answer is a record, so the judges wait for the first ones.
    if tx.config().probes().any(|probe| !tx.snapshot().readings.contains_key(&probe.name)) {
        return Ok((plan, Vec::new()));
    }
    let interest = Interest {
        urgent: plan.offers.iter().map(|(&task, offer)| (task, offer.mark)).collect(),
        only_urgent: purpose.only.is_some(),
        catch_up,
        questions: tx.jury().concurrency(),
    };
    let questions = inquiry::ask_judges(tx, &interest, asked)?;
    if asked.is_judging() && !carried.judging {
        carried.judging = true;
        plan = tx.plan(carried);
    }
    Ok((plan, questions))
}

fn next_on_schedule(session: &Session) -> Option<Time> {
    session.config().gate.schedule.next_after(&clock::local(session.now())).map(|time| time.to_utc())
}
