//! The transaction of a pass: takes in what has arrived, observes, judges, plans, and commits what is to be done.

use chrono::TimeDelta;
use futures_util::future::BoxFuture;

use super::{Arrival, Daemon, Purpose, introduce, merges::Merges};
use crate::{
    clock,
    gate::Mark,
    model::Time,
    node::Order,
    pass::{Asked, Carried, Finished, Interest, Result, Session, execute},
    plan::{Effect, Plan},
};

/// How often a busy daemon tells other processes that it is alive.
const INTRODUCTION_INTERVAL: TimeDelta = TimeDelta::seconds(30);

type Questions = Vec<BoxFuture<'static, Finished>>;

impl Daemon<'_> {
    /// Gives the plan, and the runs that it has committed to. If it fails, what has arrived waits for the next pass.
    pub(super) fn decide(&mut self, is_scheduled: bool) -> Result<(Plan, Vec<Order>)> {
        let Self { session, arrived, carried, catch_up, purpose, news, stall, info, listener, runs, merges, .. } = self;
        let mut asked = self.asked.clone();
        let (plan, orders, questions) = session.transact(|session| {
            take_in(session, arrived, &mut asked, merges)?;
            runs.record(session)?;
            session.observe()?;
            if !purpose.dry_run {
                session.write_waiting_exports()?;
                carried.unsurveyed = merges.prepare(session);
            }
            let next_lease_end = if purpose.dry_run { None } else { session.end_leases()? };
            if is_scheduled {
                *catch_up = Some(Mark { at: session.now, through: session.snapshot.log.last() });
            }
            let (mut plan, questions) = plan_and_ask(session, carried, &mut asked, *purpose, *catch_up)?;
            session.remember_doubts(&plan)?;
            news.tell(session, &plan, *purpose, *listener)?;
            if purpose.dry_run {
                plan.effects.retain(|effect| matches!(effect, Effect::Probe(_)));
            } else {
                let next_stall = if purpose.once { None } else { stall.watch(session, &plan)? };
                let next_alert = session.raise_alerts(&plan, info.started, false)?;
                plan.wake_at = [plan.wake_at, next_lease_end, next_stall, next_alert].into_iter().flatten().min();
                if (session.now - info.last_pass).abs() >= INTRODUCTION_INTERVAL {
                    introduce(session, info)?;
                }
            }
            runs.permit(session, &plan)?;
            let orders = execute::commit(session, &plan.effects)?;
            Ok((plan, orders, questions))
        })?;
        self.asked = asked;
        self.runs.answer();
        self.clear_arrivals();
        for question in questions {
            self.awaited.spawn(async { Arrival::Answer(question.await) });
        }
        if is_scheduled {
            (self.began, self.next_scheduled) = (self.session.now, next_on_schedule(self.session));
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

fn take_in(session: &mut Session, arrived: &[Arrival], asked: &mut Asked, merges: &mut Merges) -> Result<()> {
    for arrival in arrived {
        arrival.record(session)?;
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
    session: &mut Session,
    carried: &mut Carried,
    asked: &mut Asked,
    purpose: Purpose,
    catch_up: Option<Mark>,
) -> Result<(Plan, Questions)> {
    carried.judging = asked.is_judging();
    let mut plan = session.plan(carried);
    // A probe's answer is a record, so the judges wait for the first ones.
    if session.config.probes().any(|probe| !session.snapshot.readings.contains_key(&probe.name)) {
        return Ok((plan, Vec::new()));
    }
    let interest = Interest {
        urgent: plan.offers.iter().map(|(&task, offer)| (task, offer.mark)).collect(),
        only_urgent: purpose.only.is_some(),
        catch_up,
        questions: session.jury.concurrency(),
    };
    let questions = session.ask_judges(&interest, asked)?;
    if asked.is_judging() && !carried.judging {
        carried.judging = true;
        plan = session.plan(carried);
    }
    Ok((plan, questions))
}

fn next_on_schedule(session: &Session) -> Option<Time> {
    session.config.gate.schedule.next_after(&clock::local(session.now)).map(|time| time.to_utc())
}
