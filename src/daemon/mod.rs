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

use self::{
    log_once::LogOnce, next_wake::NextWake, notifiers::Notifiers, runs::Runs,
    sync_scheduler::SyncScheduler, wake::Wakers,
};
use crate::{
    clock,
    config::ConfigText,
    execute,
    gate::Watermark,
    inquiry::{self, Answer, InFlight},
    model::{Event, EventKind, RunArtifacts, RunId, TaskKey, Time, Usage},
    service::notify,
    session::{
        PlannerState, Result, Session, Tx, prune, recover_files, require_programs, require_tasks,
    },
    store::{DaemonInfo, setting},
    sync::{self, SyncResult},
    worktree::MergeReport,
};

pub use log_once::Listener;

/// A pass is made at least this often, which catches midnight, a wake from sleep and files that raise no events.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// How long `--once` stays to deliver notices, and how long a daemon that is told to end does.
const DELIVERY_AWAITED: Duration = Duration::from_secs(10);
const DELIVERY_AWAITED_ON_SIGNAL: Duration = Duration::from_secs(1);
const LONGEST_YIELD: Duration = Duration::from_millis(20);
const WAIT_AFTER_FAILED_PASS: Duration = Duration::from_secs(5);

/// What the loop is for.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoopOptions {
    /// End when nothing more can start and all runs have ended.
    pub once: bool,
    /// Only report.
    pub dry_run: bool,
    /// Start nothing but this task, and end when its job has.
    pub only: Option<TaskKey>,
}

/// Something that was awaited has come.
enum Completion {
    Answer(Answer),
    SyncResult(SyncResult),
    RunEnded(RunId, RunArtifacts),
    MergeReport(MergeReport),
}

impl Completion {
    fn record(&self, tx: &mut Tx) -> Result<()> {
        match self {
            Self::Answer(answer) => inquiry::remember(tx, answer),
            Self::SyncResult(sync_result) => sync::remember_sync(tx, sync_result),
            Self::MergeReport(report) => execute::record_merge_report(tx, report),
            Self::RunEnded(run, artifacts) => execute::record_end(tx, *run, artifacts),
        }
    }
}

struct Daemon<'a> {
    session: &'a mut Session,
    listener: &'a mut dyn Listener,
    options: LoopOptions,
    info: DaemonInfo,
    /// The config file as last read, or why it could not be.
    config_seen: std::result::Result<ConfigText, String>,
    planner_state: PlannerState,
    in_flight: InFlight,
    runs: Runs,
    log_once: LogOnce,
    sync_scheduler: SyncScheduler,
    merge_checks: merge_checks::MergeChecks,
    stall: stall::Stall,
    maintenance: maintenance::Maintenance,
    /// Since when edits that wait for a busy file have been all that a pass has had to do.
    only_writing_since: Option<Instant>,
    notifiers: Notifiers,
    awaited: JoinSet<Completion>,
    /// Kept until a pass has committed them.
    arrived: Vec<Completion>,
    catch_up: Option<Watermark>,
    /// Probes are due when their answers are from before this.
    began: Time,
    next_scheduled: Option<Time>,
}

/// Runs the loop until its purpose is served or a signal ends it. The runs go on either way.
/// Returns what the judges used.
pub async fn run(
    session: &mut Session,
    options: LoopOptions,
    listener: &mut dyn Listener,
) -> Result<Usage> {
    let mut total = Usage::default();
    loop {
        let (used, moved_to) = run_in_place(session, options, listener).await?;
        total += used;
        let Some(root) = moved_to else {
            return Ok(total);
        };
        session.reopen_at(&root)?;
        listener.reconfigured(session)?;
    }
}

/// Also ends if the workspace is moved, and then says where to.
async fn run_in_place(
    session: &mut Session,
    options: LoopOptions,
    listener: &mut dyn Listener,
) -> Result<(Usage, Option<PathBuf>)> {
    let mut wakers = Wakers::new(session, options)?;
    let mut daemon = Daemon::start(session, options, listener)?;
    notify::ready();
    loop {
        if let Some(root) = wakers.check_lock(daemon.session)? {
            daemon.announce(&format!("the workspace is now at {}", root.display()))?;
            return Ok((daemon.in_flight.used, Some(root)));
        }
        let began = Instant::now();
        let next_wake = match daemon.pass(&mut wakers) {
            Ok(next_wake) => next_wake,
            Err(error) if options.once => return Err(error),
            Err(error) => daemon.survive(&error),
        };
        tracing::debug!(elapsed = ?began.elapsed(), "pass");
        notify::alive();
        if options.once && next_wake.is_final {
            daemon.deliver_last_notices().await?;
            return Ok((daemon.in_flight.used, None));
        }
        if next_wake.has_started_runs {
            daemon.yield_to_runs(began.elapsed()).await;
        }
        let sleep = next_wake.until.map_or(LONGEST_SLEEP, |until| {
            (until - clock::now()).to_std().unwrap_or_default()
        });
        let longest = notify::watchdog_interval()
            .map_or(LONGEST_SLEEP, |interval| LONGEST_SLEEP.min(interval));
        tokio::select! {
            biased;
            signalled = wakers.next(sleep.min(longest)) => if signalled { return daemon.stop().await.map(|()| (daemon.in_flight.used, None)) },
            Some(completion) = daemon.awaited.join_next() => daemon.arrived.extend(arrived(completion)),
            () = daemon.runs.signalled() => {}
        }
        daemon.collect_completions();
    }
}

impl<'a> Daemon<'a> {
    fn start(
        session: &'a mut Session,
        options: LoopOptions,
        listener: &'a mut dyn Listener,
    ) -> Result<Self> {
        if !options.dry_run {
            recover_files(session)?;
            session.write(|tx| execute::end_cooldowns(tx, crate::model::Cooldown::needs_repair))?;
            require_programs(session)?;
        }
        inquiry::clear_judge_backoffs(session)?;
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
            planner_state: PlannerState {
                only: options.only,
                ..PlannerState::default()
            },
            in_flight: InFlight::default(),
            runs: Runs::new(),
            log_once: LogOnce::default(),
            sync_scheduler: SyncScheduler::default(),
            merge_checks: Default::default(),
            stall: Default::default(),
            maintenance: maintenance::Maintenance::new(session.set_back()),
            only_writing_since: None,
            notifiers: Notifiers::default(),
            awaited: JoinSet::new(),
            arrived: Vec::new(),
            catch_up: None,
            began: now,
            next_scheduled: Some(now),
            session,
            listener,
            options,
        };
        if !options.dry_run {
            daemon
                .session
                .write(|tx| write_heartbeat(tx, &mut daemon.info))?;
        }
        daemon.announce(&format!("started, version {}", daemon.info.version))?;
        Ok(daemon)
    }

    /// No later pass will come, so what is still wrong is told now.
    async fn deliver_last_notices(&mut self) -> Result<()> {
        if !self.options.dry_run && self.session.config().channels().next().is_some() {
            self.session.observe_and_write(|tx| {
                execute::raise_alerts(tx, &tx.plan(&self.planner_state), self.info.started, true)
            })?;
            self.notifiers.finish(DELIVERY_AWAITED).await;
        }
        Ok(())
    }

    async fn stop(&mut self) -> Result<()> {
        notify::stopping();
        self.notifiers.finish(DELIVERY_AWAITED_ON_SIGNAL).await;
        self.collect_completions();
        self.session.write(|tx| {
            self.arrived
                .iter()
                .try_for_each(|completion| completion.record(tx))?;
            // A tick that is first seen later than its run's end is taken for a person's.
            if !self.arrived.is_empty() {
                tx.observe()?;
            }
            Ok(())
        })?;
        let running = self
            .session
            .store()
            .live_jobs()?
            .values()
            .flat_map(|job| job.live_runs())
            .count();
        self.announce(&format!(
            "stopped; {} left running",
            crate::model::text::counted(running, "run")
        ))
    }

    fn announce(&mut self, message: &str) -> Result<()> {
        if !self.options.once && !self.options.dry_run {
            self.session
                .write(|tx| tx.log(Event::new(tx.now(), EventKind::Daemon, message)))?;
        }
        self.pass_on_events();
        Ok(())
    }

    fn pass_on_events(&mut self) {
        self.session
            .take_events()
            .iter()
            .for_each(|event| self.listener.event(event));
    }

    /// Leaves the processor to the runs that a pass has started, for as long as it took, unless all end sooner. Those
    /// that end meanwhile share the next pass.
    async fn yield_to_runs(&mut self, pass: Duration) {
        let all_arrive = async {
            while let Some(completion) = self.awaited.join_next().await {
                self.arrived.extend(arrived(completion));
            }
        };
        let _ = tokio::time::timeout(pass.min(LONGEST_YIELD), all_arrive).await;
    }

    fn collect_completions(&mut self) {
        self.arrived
            .extend(std::iter::from_fn(|| self.awaited.try_join_next()).filter_map(arrived));
    }

    /// A full disk or a locked database passes, so the daemon stays and tries again.
    fn survive(&mut self, error: &crate::session::Error) -> NextWake {
        if self.log_once.is_new_failure(error.to_string()) {
            tracing::error!("{error}");
        }
        NextWake::until(clock::now() + WAIT_AFTER_FAILED_PASS)
    }
}

/// Tells other processes that this daemon is alive, and which config it is using.
fn write_heartbeat(tx: &Tx, info: &mut DaemonInfo) -> Result<()> {
    info.last_pass = tx.now();
    tx.store()
        .set(setting::DAEMON_CONFIG, &tx.config().source.text)?;
    Ok(tx.store().set(setting::DAEMON, &Some(info.clone()))?)
}

/// A panic in what was awaited ends the daemon, since its task would otherwise wait for ever. A restart adopts the runs.
fn arrived(result: std::result::Result<Completion, JoinError>) -> Option<Completion> {
    result
        .map_err(|error| error.try_into_panic().map(std::panic::resume_unwind))
        .ok()
}
