//! The loop: wakes, makes a pass, and carries out its plan. It is the only module that starts or stops work.
//!
//! It chooses nothing. A wake-up carries no data, so restarts, timers, file events and commands all take one path.

mod couriers;
mod exchanges;
mod merges;
mod news;
mod reload;
mod runs;
#[cfg(test)]
mod simulation;
mod stall;
mod upkeep;
mod wake;

use std::time::{Duration, Instant};

use chrono::TimeDelta;
pub use news::Listener;
use tokio::task::JoinSet;

use self::{couriers::Couriers, exchanges::Exchanges, news::News, runs::Runs, wake::Wakers};
use crate::{
    clock,
    config::Source,
    gate::Mark,
    model::{Event, EventKind, Remains, RunId, TaskKey, Time, Usage},
    pass::{Asked, Carried, Exchanged, Finished, Interest, Result, Session, Writing, execute},
    plan::{Effect, Plan},
    service::notify,
    store::{DaemonInfo, setting},
};

/// A pass is made at least this often, which catches midnight, a wake from sleep and files that raise no events.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// How long `--once` stays for a job that is waiting out a backoff.
const LONGEST_BACKOFF_AWAITED: TimeDelta = TimeDelta::minutes(1);
/// How long `--once` stays to deliver notices, and how long a daemon that is told to end does.
const DELIVERY_AWAITED: Duration = Duration::from_secs(10);
const DELIVERY_AWAITED_ON_SIGNAL: Duration = Duration::from_secs(1);
/// How long `--once` stays for a task file that others keep writing to. The next run makes the edits.
const QUIET_AWAITED: Duration = Duration::from_secs(3);
const WAIT_AFTER_FAILED_PASS: Duration = Duration::from_secs(5);

/// What the loop is for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Purpose {
    /// End when nothing more can start and all runs have ended.
    pub once: bool,
    /// Only report.
    pub dry_run: bool,
    /// Start nothing but this task, and end when its job has.
    pub only: Option<TaskKey>,
}

/// Something that was awaited has come.
enum Arrival {
    Answer(Finished),
    Exchanged(Exchanged),
    RunEnded(RunId, Remains),
    Surveyed(crate::pass::Surveyed),
}

impl Arrival {
    fn record(&self, session: &mut Session) -> Result<()> {
        match self {
            Self::Answer(finished) => session.remember(finished),
            Self::Exchanged(exchanged) => session.remember_exchange(exchanged),
            Self::Surveyed(surveyed) => session.record_survey(surveyed),
            Self::RunEnded(run, remains) => execute::record_end(session, *run, remains),
        }
    }
}

struct Daemon<'a> {
    session: &'a mut Session,
    listener: &'a mut dyn Listener,
    purpose: Purpose,
    info: DaemonInfo,
    /// The config file as last read, or why it could not be.
    config_seen: std::result::Result<Source, String>,
    carried: Carried,
    asked: Asked,
    runs: Runs,
    news: News,
    exchanges: Exchanges,
    merges: merges::Merges,
    stall: stall::Stall,
    upkeep: upkeep::Upkeep,
    /// Since when edits that wait for a busy file have been all that a pass has had to do.
    only_writing_since: Option<Instant>,
    couriers: Couriers,
    awaited: JoinSet<Arrival>,
    /// Kept until a pass has committed them.
    arrived: Vec<Arrival>,
    catch_up: Option<Mark>,
    /// Probes are due when their answers are from before this.
    began: Time,
    next_scheduled: Option<Time>,
}

/// What a pass leaves to wait for.
struct Lull {
    until: Option<Time>,
    /// Nothing is left that `--once` would stay for.
    is_final: bool,
}

/// Runs the loop until its purpose is served or a signal ends it. The runs go on either way.
/// Returns what the judges used.
pub async fn run(session: &mut Session, purpose: Purpose, listener: &mut dyn Listener) -> Result<Usage> {
    let mut wakers = Wakers::new(session, purpose)?;
    let mut daemon = Daemon::start(session, purpose, listener)?;
    notify::ready();
    loop {
        let began = Instant::now();
        let lull = match daemon.pass(&mut wakers) {
            Ok(lull) => lull,
            Err(error) if purpose.once => return Err(error),
            Err(error) => daemon.survive(&error),
        };
        tracing::debug!(elapsed = ?began.elapsed(), "pass");
        notify::alive();
        if purpose.once && lull.is_final {
            daemon.deliver_last_notices().await?;
            return Ok(daemon.asked.used);
        }
        let sleep = lull.until.map_or(LONGEST_SLEEP, |until| (until - clock::now()).to_std().unwrap_or_default());
        let longest = notify::watchdog_interval().map_or(LONGEST_SLEEP, |interval| LONGEST_SLEEP.min(interval));
        tokio::select! {
            biased;
            signalled = wakers.next(sleep.min(longest)) => if signalled { return daemon.stop().await.map(|()| daemon.asked.used) },
            Some(arrival) = daemon.awaited.join_next() => daemon.arrived.extend(arrival.ok()),
            () = daemon.runs.signalled() => {}
        }
        daemon.collect_arrivals();
    }
}

impl<'a> Daemon<'a> {
    fn start(session: &'a mut Session, purpose: Purpose, listener: &'a mut dyn Listener) -> Result<Self> {
        if !purpose.dry_run {
            session.recover_files()?;
            session.transact(|session| session.end_rests(crate::model::Rest::needs_repair))?;
            session.require_programs()?;
        }
        session.clear_setbacks()?;
        session.prune()?;
        session.look(|session| session.require_tasks())?;
        let (now, version) = (session.now, env!("CARGO_PKG_VERSION").to_owned());
        let config = session.config.source.name.to_string();
        let mut daemon = Self {
            info: DaemonInfo {
                pid: std::process::id(),
                version,
                started: now,
                config,
                config_problem: None,
                last_pass: now,
            },
            config_seen: Ok(session.config.source.clone()),
            carried: Carried { only: purpose.only, ..Carried::default() },
            asked: Asked::default(),
            runs: Runs::new(),
            news: News::default(),
            exchanges: Exchanges::default(),
            merges: Default::default(),
            stall: Default::default(),
            upkeep: upkeep::Upkeep::new(session.set_back),
            only_writing_since: None,
            couriers: Couriers::default(),
            awaited: JoinSet::new(),
            arrived: Vec::new(),
            catch_up: None,
            began: now,
            next_scheduled: Some(now),
            session,
            listener,
            purpose,
        };
        if !purpose.dry_run {
            daemon.session.transact(|session| introduce(session, &mut daemon.info))?;
        }
        daemon.announce(&format!("started, version {}", daemon.info.version))?;
        Ok(daemon)
    }

    /// No later pass will come, so what is still wrong is told now.
    async fn deliver_last_notices(&mut self) -> Result<()> {
        if !self.purpose.dry_run && self.session.config.channels().next().is_some() {
            self.session.look(|session| session.raise_alerts(&session.plan(&self.carried), self.info.started, true))?;
            self.couriers.finish(DELIVERY_AWAITED).await;
        }
        Ok(())
    }

    async fn stop(&mut self) -> Result<()> {
        notify::stopping();
        self.couriers.finish(DELIVERY_AWAITED_ON_SIGNAL).await;
        self.collect_arrivals();
        self.session.transact(|session| self.arrived.iter().try_for_each(|arrival| arrival.record(session)))?;
        let running = self.session.store.live_jobs()?.values().flat_map(|job| job.live_runs()).count();
        self.announce(&format!("stopped; {} left running", crate::model::text::counted(running, "run")))
    }

    fn announce(&mut self, message: &str) -> Result<()> {
        if !self.purpose.once && !self.purpose.dry_run {
            self.session.transact(|session| session.log(Event::new(session.now, EventKind::Daemon, message)))?;
        }
        self.pass_on_events();
        Ok(())
    }

    fn pass_on_events(&mut self) {
        self.session.take_events().iter().for_each(|event| self.listener.event(event));
    }

    fn collect_arrivals(&mut self) {
        self.arrived.extend(std::iter::from_fn(|| self.awaited.try_join_next()).flatten());
    }

    /// A full disk or a locked database passes, so the daemon stays and tries again.
    fn survive(&mut self, error: &crate::pass::Error) -> Lull {
        if self.news.is_new_failure(error.to_string()) {
            tracing::error!("{error}");
        }
        Lull { until: Some(clock::now() + WAIT_AFTER_FAILED_PASS), is_final: false }
    }

    fn pass(&mut self, wakers: &mut Wakers) -> Result<Lull> {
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
        Ok(if self.follow_the_clock() { Lull { until: Some(self.session.now), is_final: false } } else { lull })
    }

    /// Observes, judges, plans and commits what is to be done, all in one transaction.
    fn decide(&mut self, is_scheduled: bool) -> Result<(Plan, Vec<crate::node::Order>)> {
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

    fn lull(&mut self, plan: &Plan, writing: Writing, next_due: Option<Time>) -> Lull {
        let (snapshot, now) = (&self.session.snapshot, self.session.now);
        let has_acted = plan.effects.iter().any(|effect| !matches!(effect, Effect::Probe(_)));
        let again = match writing {
            _ if has_acted => Some(now),
            Writing::Again(wait) => Some(clock::now() + wait),
            Writing::Finished => None,
        };
        let is_only_writing = !has_acted && writing != Writing::Finished;
        self.only_writing_since = is_only_writing.then(|| self.only_writing_since.unwrap_or_else(Instant::now));
        let has_more_to_do = again.is_some() && self.only_writing_since.is_none_or(|it| it.elapsed() < QUIET_AWAITED);
        let is_running = match self.purpose.only {
            Some(task) => snapshot.jobs.get(&task).is_some_and(|job| job.live_runs().next().is_some()),
            None => !self.awaited.is_empty(),
        };
        let is_running = is_running
            || self.session.config.nodes().any(|node| self.session.is_making_contact(node) && !self.purpose.dry_run);
        let will_retry =
            plan.retry_at.is_some_and(|time| time - now <= LONGEST_BACKOFF_AWAITED) && !self.purpose.dry_run;
        let is_idle =
            !has_more_to_do && !is_running && !will_retry && self.asked.is_empty() && !self.exchanges.is_under_way;
        // `--once` leaves every task up to date with what its own jobs did, so that the next run has nothing to ask.
        let is_behind = self.purpose.once && self.catch_up.is_some_and(|mark| mark.through < snapshot.log.last());
        if is_idle && is_behind {
            self.catch_up = Some(Mark { at: now, through: snapshot.log.last() });
            return Lull { until: Some(now), is_final: false };
        }
        let judges_return =
            snapshot.setbacks.all.iter().chain(snapshot.setbacks.tasks.values()).map(|setback| setback.until);
        let records_settle = snapshot.log.last_edited().map(|edited| edited + self.session.policy.gate.settle);
        let timers = judges_return.chain(records_settle).filter(|&time| time > now);
        let until = timers.chain([again, plan.wake_at, next_due, self.next_scheduled].into_iter().flatten()).min();
        Lull { until, is_final: is_idle }
    }
}

/// Tells other processes that this daemon is alive, and which config it is using.
fn introduce(session: &Session, info: &mut DaemonInfo) -> Result<()> {
    info.last_pass = session.now;
    session.store.set(setting::DAEMON_PATH, &std::env::var("PATH").ok())?;
    session.store.set(setting::DAEMON_CONFIG, &session.config.source.text)?;
    Ok(session.store.set(setting::DAEMON, &Some(info.clone()))?)
}
