//! One pass of the daemon: decide in a transaction, then act on what was committed.

use chrono::TimeDelta;
use futures_util::future::BoxFuture;

use super::{
    Completion, Daemon, LoopOptions, NextWake, Wakers, merge_checks::MergeChecks, write_heartbeat,
};
use crate::{
    clock, execute,
    gate::Watermark,
    inquiry::{self, Answer, InFlight, JudgeDemand},
    model::Time,
    node::RunSpec,
    plan::{Effect, Plan},
    session::{Observed, PlannerState, Result, Session, Tx, Writing, remember_doubts, write_edits},
};

impl Daemon<'_> {
    pub(super) fn pass(&mut self, wakers: &mut Wakers) -> Result<NextWake> {
        self.reload(wakers)?;
        let is_scheduled = self.next_scheduled.is_some_and(|time| time <= clock::now());
        self.prune_if_due(is_scheduled)?;
        let (plan, specs) = self.decide(is_scheduled)?;
        let writing = if self.options.dry_run {
            Ok(Writing::Finished)
        } else {
            write_edits(self.session)
        };
        // These are committed, so they start even if their markers could not be written.
        for spec in specs {
            self.runs.start(self.session, &spec, &mut self.awaited);
        }
        if !self.options.dry_run {
            self.merge_checks.ask(self.session, &mut self.awaited);
            self.runs.reconcile(self.session, &mut self.awaited)?;
        }
        self.notifiers.reconcile(self.session, self.options)?;
        self.pass_on_events();
        wakers.refresh(self.session)?;
        let next_due = self
            .ask_probes(&plan)
            .into_iter()
            .chain(self.reconcile_sync(&plan)?)
            .min();
        let next_wake = self.next_wake(&plan, writing?, next_due);
        self.planner_state.reservations = plan.reservations;
        Ok(if self.follow_the_clock() {
            NextWake::until(self.session.now())
        } else {
            next_wake
        })
    }

    /// Runs the probes that are due or that the plan asks for, and says when the next is due.
    fn ask_probes(&mut self, plan: &Plan) -> Option<Time> {
        let (session, mut next) = (&*self.session, Vec::new());
        for probe in session.config().probes() {
            let answer = session
                .snapshot()
                .probe_answers
                .get(&probe.name)
                .filter(|answer| answer.asked >= self.began);
            let due = answer.map(|answer| answer.asked + probe.every);
            let is_due = due.is_none_or(|due| due <= session.now() && !self.options.once);
            if !is_due && !plan.effects.contains(&Effect::Probe(probe.name.clone())) {
                next.extend(due.filter(|_| !self.options.once));
            } else if let Some(answer) =
                inquiry::ask_probe(session, &probe.name, &mut self.in_flight)
            {
                self.awaited
                    .spawn(async { Completion::Answer(answer.await) });
            }
        }
        next.into_iter().min()
    }
}

/// How often a busy daemon tells other processes that it is alive.
const INTRODUCTION_INTERVAL: TimeDelta = TimeDelta::seconds(30);

type Questions = Vec<BoxFuture<'static, Answer>>;

impl Daemon<'_> {
    /// Gives the plan, and the runs that it has committed to. If it fails, what has arrived waits for the next pass.
    pub(super) fn decide(&mut self, is_scheduled: bool) -> Result<(Plan, Vec<RunSpec>)> {
        let Self {
            session,
            arrived,
            planner_state,
            catch_up,
            options,
            log_once,
            stall,
            info,
            listener,
            runs,
            merge_checks,
            ..
        } = self;
        let mut in_flight = self.in_flight.clone();
        let (plan, specs, questions) = session.write(|tx| {
            take_in(tx, arrived, &mut in_flight, merge_checks)?;
            runs.record(tx)?;
            let tx = &mut tx.observe()?;
            if !options.dry_run {
                execute::write_waiting_exports(tx)?;
                planner_state.awaiting_merge_check = merge_checks.prepare(tx);
            }
            let next_lease_end = if options.dry_run {
                None
            } else {
                execute::end_leases(tx)?
            };
            if is_scheduled {
                *catch_up = Some(Watermark {
                    at: tx.now(),
                    through: tx.snapshot().records.last(),
                });
            }
            let (mut plan, questions) =
                plan_and_ask(tx, planner_state, &mut in_flight, *options, *catch_up)?;
            remember_doubts(tx, &plan)?;
            log_once.tell(tx, &plan, *options, *listener)?;
            if options.dry_run {
                plan.effects
                    .retain(|effect| matches!(effect, Effect::Probe(_)));
            } else {
                let next_stall = if options.once {
                    None
                } else {
                    stall.watch(tx, &plan)?
                };
                let next_alert = execute::raise_alerts(tx, &plan, info.started, false)?;
                plan.wake_at = [plan.wake_at, next_lease_end, next_stall, next_alert]
                    .into_iter()
                    .flatten()
                    .min();
                if (tx.now() - info.last_pass).abs() >= INTRODUCTION_INTERVAL {
                    write_heartbeat(tx, info)?;
                }
            }
            runs.permit(tx, &plan)?;
            let specs = execute::commit(tx, &plan.effects)?;
            Ok((plan, specs, questions))
        })?;
        self.in_flight = in_flight;
        self.runs.answer();
        self.clear_completions();
        for question in questions {
            self.awaited
                .spawn(async { Completion::Answer(question.await) });
        }
        if is_scheduled {
            (self.began, self.next_scheduled) =
                (self.session.now(), next_on_schedule(self.session));
        }
        Ok((plan, specs))
    }

    /// Called once they are in the store.
    fn clear_completions(&mut self) {
        for completion in self.arrived.drain(..) {
            match completion {
                Completion::Answer(_) | Completion::MergeReport(_) => {}
                Completion::SyncResult(_) => self.sync_scheduler.is_under_way = false,
                Completion::RunEnded(run, _) => self.runs.forget(run),
            }
        }
    }
}

fn take_in(
    tx: &mut Tx,
    arrived: &[Completion],
    in_flight: &mut InFlight,
    merge_checks: &mut MergeChecks,
) -> Result<()> {
    for completion in arrived {
        completion.record(tx)?;
        match completion {
            Completion::Answer(answer) => in_flight.release(answer),
            Completion::MergeReport(report) => merge_checks.answered(report),
            Completion::SyncResult(_) | Completion::RunEnded(..) => {}
        }
    }
    Ok(())
}

/// The plan says which tasks the judges are wanted for. If that sets them to work it is made again, since closes wait for them.
fn plan_and_ask(
    tx: &mut Observed,
    planner_state: &mut PlannerState,
    in_flight: &mut InFlight,
    options: LoopOptions,
    catch_up: Option<Watermark>,
) -> Result<(Plan, Questions)> {
    planner_state.judging = in_flight.is_judging();
    let mut plan = tx.plan(planner_state);
    // A probe's answer is a record, so the judges wait for the first ones.
    if tx
        .config()
        .probes()
        .any(|probe| !tx.snapshot().probe_answers.contains_key(&probe.name))
    {
        return Ok((plan, Vec::new()));
    }
    let demand = JudgeDemand {
        urgent: plan
            .reservations
            .iter()
            .map(|(&task, reservation)| (task, reservation.watermark))
            .collect(),
        only_urgent: options.only.is_some(),
        catch_up,
        questions: tx.panel().concurrency(),
    };
    let questions = inquiry::ask_judges(tx, &demand, in_flight)?;
    if in_flight.is_judging() && !planner_state.judging {
        planner_state.judging = true;
        plan = tx.plan(planner_state);
    }
    Ok((plan, questions))
}

fn next_on_schedule(session: &Session) -> Option<Time> {
    session
        .config()
        .gate
        .schedule
        .next_after(&clock::local(session.now()))
        .map(|time| time.to_utc())
}
