//! The loop: wakes, makes a pass, and carries out its plan. It is the only module that starts or stops work.
//!
//! It chooses nothing. A wake-up carries no data, so restarts, timers, file events and commands all take one path.

mod log_once;
mod maintenance;
mod merge_checks;
mod next_wake;
mod notifiers;
mod pass;
mod reload;
mod runs;
#[cfg(test)]
mod simulation;
mod stall;
mod sync_scheduler;
mod wake;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use tokio::task::{JoinError, JoinSet};

use self::{log_once::News, next_wake::Lull, notifiers::Couriers, runs::Runs, sync_scheduler::Exchanges, wake::Wakers};
use crate::{
    clock,
    config::Source,
    execute,
    gate::Mark,
    inquiry::{self, Asked, Finished},
    model::{Event, EventKind, Remains, RunId, TaskKey, Time, Usage},
    service::notify,
    session::{Carried, Result, Session, Tx, prune, recover_files, require_programs, require_tasks},
    store::{DaemonInfo, setting},
    sync::{self, Exchanged},
    worktree::Surveyed,
};

pub use log_once::Listener;

/// A pass is made at least this often, which catches midnight, a wake from sleep and files that raise no events.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// How long `--once` stays to deliver notices, and how long a daemon that is told to end does.
const DELIVERY_AWAITED: Duration = Duration::from_secs(10);
const DELIVERY_AWAITED_ON_SIGNAL: Duration = Duration::from_secs(1);
const LONGEST_GIVING_WAY: Duration = Duration::from_millis(20);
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
    Surveyed(Surveyed),
}

impl Arrival {
    fn record(&self, tx: &mut Tx) -> Result<()> {
        match self {
            Self::Answer(finished) => inquiry::remember(tx, finished),
            Self::Exchanged(exchanged) => sync::remember_exchange(tx, exchanged),
            Self::Surveyed(surveyed) => execute::record_survey(tx, surveyed),
            Self::RunEnded(run, remains) => execute::record_end(tx, *run, remains),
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
    merges: merge_checks::Merges,
    stall: stall::Stall,
    upkeep: maintenance::Upkeep,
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

/// Runs the loop until its purpose is served or a signal ends it. The runs go on either way.
/// Returns what the judges used.
pub async fn run(session: &mut Session, purpose: Purpose, listener: &mut dyn Listener) -> Result<Usage> {
    let mut total = Usage::default();
    loop {
        let (used, moved_to) = run_in_place(session, purpose, listener).await?;
        total += used;
        let Some(root) = moved_to else { return Ok(total) };
        session.reopen_at(&root)?;
        listener.reconfigured(session)?;
    }
}

/// Also ends if the workspace is moved, and then says where to.
async fn run_in_place(
    session: &mut Session,
    purpose: Purpose,
    listener: &mut dyn Listener,
) -> Result<(Usage, Option<PathBuf>)> {
    let mut wakers = Wakers::new(session, purpose)?;
    let mut daemon = Daemon::start(session, purpose, listener)?;
    notify::ready();
    loop {
        if let Some(root) = wakers.check_lock(daemon.session)? {
            daemon.announce(&format!("the workspace is now at {}", root.display()))?;
            return Ok((daemon.asked.used, Some(root)));
        }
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
            return Ok((daemon.asked.used, None));
        }
        if lull.has_started_runs {
            daemon.give_way(began.elapsed()).await;
        }
        let sleep = lull.until.map_or(LONGEST_SLEEP, |until| (until - clock::now()).to_std().unwrap_or_default());
        let longest = notify::watchdog_interval().map_or(LONGEST_SLEEP, |interval| LONGEST_SLEEP.min(interval));
        tokio::select! {
            biased;
            signalled = wakers.next(sleep.min(longest)) => if signalled { return daemon.stop().await.map(|()| (daemon.asked.used, None)) },
            Some(arrival) = daemon.awaited.join_next() => daemon.arrived.extend(arrived(arrival)),
            () = daemon.runs.signalled() => {}
        }
        daemon.collect_arrivals();
    }
}

impl<'a> Daemon<'a> {
    fn start(session: &'a mut Session, purpose: Purpose, listener: &'a mut dyn Listener) -> Result<Self> {
        if !purpose.dry_run {
            recover_files(session)?;
            session.write(|tx| execute::end_rests(tx, crate::model::Rest::needs_repair))?;
            require_programs(session)?;
        }
        inquiry::clear_setbacks(session)?;
        prune(session)?;
        session.observe_and_write(|tx| require_tasks(tx))?;
        let (now, version) = (session.now(), env!("CARGO_PKG_VERSION").to_owned());
        let config = session.config().source.name.to_string();
        let mut daemon = Self {
            info: DaemonInfo {
                pid: std::process::id(),
                version,
                started: now,
                config,
                config_problem: None,
                last_pass: now,
            },
            config_seen: Ok(session.config().source.clone()),
            carried: Carried { only: purpose.only, ..Carried::default() },
            asked: Asked::default(),
            runs: Runs::new(),
            news: News::default(),
            exchanges: Exchanges::default(),
            merges: Default::default(),
            stall: Default::default(),
            upkeep: maintenance::Upkeep::new(session.set_back()),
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
            daemon.session.write(|tx| introduce(tx, &mut daemon.info))?;
        }
        daemon.announce(&format!("started, version {}", daemon.info.version))?;
        Ok(daemon)
    }

    /// No later pass will come, so what is still wrong is told now.
    async fn deliver_last_notices(&mut self) -> Result<()> {
        if !self.purpose.dry_run && self.session.config().channels().next().is_some() {
            self.session
                .observe_and_write(|tx| execute::raise_alerts(tx, &tx.plan(&self.carried), self.info.started, true))?;
            self.couriers.finish(DELIVERY_AWAITED).await;
        }
        Ok(())
    }

    async fn stop(&mut self) -> Result<()> {
        notify::stopping();
        self.couriers.finish(DELIVERY_AWAITED_ON_SIGNAL).await;
        self.collect_arrivals();
        self.session.write(|tx| {
            self.arrived.iter().try_for_each(|arrival| arrival.record(tx))?;
            // A tick that is first seen later than its run's end is taken for a person's.
            if !self.arrived.is_empty() {
                tx.observe()?;
            }
            Ok(())
        })?;
        let running = self.session.store().live_jobs()?.values().flat_map(|job| job.live_runs()).count();
        self.announce(&format!("stopped; {} left running", crate::model::text::counted(running, "run")))
    }

    fn announce(&mut self, message: &str) -> Result<()> {
        if !self.purpose.once && !self.purpose.dry_run {
            self.session.write(|tx| tx.log(Event::new(tx.now(), EventKind::Daemon, message)))?;
        }
        self.pass_on_events();
        Ok(())
    }

    fn pass_on_events(&mut self) {
        self.session.take_events().iter().for_each(|event| self.listener.event(event));
    }

    /// Leaves the processor to the runs that a pass has started, for as long as it took, unless all end sooner. Those
    /// that end meanwhile share the next pass.
    async fn give_way(&mut self, pass: Duration) {
        let all_arrive = async {
            while let Some(arrival) = self.awaited.join_next().await {
                self.arrived.extend(arrived(arrival));
            }
        };
        let _ = tokio::time::timeout(pass.min(LONGEST_GIVING_WAY), all_arrive).await;
    }

    fn collect_arrivals(&mut self) {
        self.arrived.extend(std::iter::from_fn(|| self.awaited.try_join_next()).filter_map(arrived));
    }

    /// A full disk or a locked database passes, so the daemon stays and tries again.
    fn survive(&mut self, error: &crate::session::Error) -> Lull {
        if self.news.is_new_failure(error.to_string()) {
            tracing::error!("{error}");
        }
        Lull::until(clock::now() + WAIT_AFTER_FAILED_PASS)
    }
}

/// Tells other processes that this daemon is alive, and which config it is using.
fn introduce(tx: &Tx, info: &mut DaemonInfo) -> Result<()> {
    info.last_pass = tx.now();
    tx.store().set(setting::DAEMON_CONFIG, &tx.config().source.text)?;
    Ok(tx.store().set(setting::DAEMON, &Some(info.clone()))?)
}

/// A panic in what was awaited ends the daemon, since its task would otherwise wait for ever. A restart adopts the runs.
fn arrived(result: std::result::Result<Arrival, JoinError>) -> Option<Arrival> {
    result.map_err(|error| error.try_into_panic().map(std::panic::resume_unwind)).ok()
}
