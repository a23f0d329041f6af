//! The transaction of a pass: takes in what has arrived, observes, judges, plans, and commits what is to be done.

use chrono::TimeDelta;
use futures_util::future::BoxFuture;

use super::{Arrival, Daemon, Purpose, introduce, merges::Merges};
use crate::{
    clock, execute,
    gate::Mark,
    inquiry::{self, Asked, Finished, Interest},
    model::Time,
    node::Order,
    plan::{Effect, Plan},
    session::{Carried, Observed, Result, Session, Tx, remember_doubts},
};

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
