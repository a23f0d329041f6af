//! The long-lived loop: it wakes, makes a pass, and starts and stops runs as the plan says.
//!
//! It chooses nothing. A wake-up carries no data, so restarts, timers, file events and commands all
//! take one path. The [`Driver`] makes each pass's transaction. The daemon adds the waking, the
//! runs and the notices.

mod heartbeat;
mod log_once;
mod maintenance;
mod next_wake;
mod notifiers;
mod options;
mod pass;
mod reload;
mod runs;
#[cfg(test)]
mod simulation;
mod stall;
mod wake;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use self::{
    heartbeat::Heartbeat,
    log_once::LogOnce,
    maintenance::Maintenance,
    next_wake::NextWake,
    notifiers::Notifiers,
    runs::Runs,
    stall::StallLog,
    wake::{WakeUp, Wakers},
};
pub use self::{log_once::Listener, options::LoopOptions};
use crate::{
    clock,
    config::ConfigText,
    driver::Driver,
    execute, inquiry,
    model::{Cooldown, Event, EventKind, Time, Usage, text::counted},
    ops,
    service::notify,
    session::{Error, Result, Session, prune, recover_files, require_programs, require_tasks},
};

/// A pass is made at least this often, which catches midnight, a wake from sleep and files that
/// raise no events.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// How long `--once` stays to send its notices.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a daemon that is told to end stays to send its notices.
const SEND_TIMEOUT_ON_SIGNAL: Duration = Duration::from_secs(1);
const LONGEST_YIELD: Duration = Duration::from_millis(20);
const WAIT_AFTER_FAILED_PASS: Duration = Duration::from_secs(5);

struct Daemon<'a> {
    session: &'a mut Session,
    listener: &'a mut dyn Listener,
    options: LoopOptions,
    driver: Driver,
    runs: Runs,
    notifiers: Notifiers,
    heartbeat: Heartbeat,
    log_once: LogOnce,
    stall_log: StallLog,
    maintenance: Maintenance,
    /// The config file as last read, or why it could not be.
    last_config: std::result::Result<ConfigText, String>,
    /// Since when the passes have had nothing to do but wait to edit a busy file.
    only_writing_since: Option<Instant>,
    /// When the gate's schedule next has every task checked.
    next_catch_up: Option<Time>,
}

/// Why the loop has ended.
enum LoopEnd {
    /// `--once` is done, or a signal has come.
    Stopped,
    /// The workspace is now in this folder.
    Moved(PathBuf),
}

/// Runs the loop until it is done or a signal ends it. The runs go on either way. Returns what the
/// judges used.
pub async fn run(
    session: &mut Session,
    options: LoopOptions,
    listener: &mut dyn Listener,
) -> Result<Usage> {
    let mut used = Usage::default();
    loop {
        // The block ends the daemon and frees its lock before the workspace is opened again.
        let end = {
            let mut wakers = Wakers::new(session, options)?;
            let mut daemon = Daemon::start(session, options, listener)?;
            notify::ready();
            let end = daemon.make_passes(&mut wakers).await?;
            used += daemon.driver.background.judge_usage();
            end
        };
        match end {
            LoopEnd::Stopped => return Ok(used),
            LoopEnd::Moved(root) => {
                session.reopen_at(&root)?;
                listener.reconfigured(session)?;
            }
        }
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
            session.write(|tx| {
                execute::end_cooldowns(tx, Cooldown::needs_repair)?;
                execute::forget_failures(tx)
            })?;
            require_programs(session)?;
        }
        inquiry::clear_judge_backoffs(session)?;
        prune(session)?;
        session.observe_and_write(|tx| require_tasks(tx))?;

        let mut daemon = Self {
            driver: Driver::new(session, options.goal()),
            runs: Runs::new(),
            notifiers: Notifiers::default(),
            heartbeat: Heartbeat::new(session),
            log_once: LogOnce::default(),
            stall_log: StallLog::default(),
            maintenance: Maintenance::new(session.clock_set_back()),
            last_config: Ok(session.config().source.clone()),
            only_writing_since: None,
            next_catch_up: Some(session.now()),
            session,
            listener,
            options,
        };
        if !options.dry_run {
            daemon.session.write(|tx| daemon.heartbeat.write(tx))?;
        }
        daemon.announce(&format!(
            "started, version {}",
            daemon.heartbeat.info.version
        ))?;
        Ok(daemon)
    }

    async fn make_passes(&mut self, wakers: &mut Wakers) -> Result<LoopEnd> {
        loop {
            if let Some(root) = wakers.check_lock(self.session)? {
                self.announce(&format!("the workspace is now at {}", root.display()))?;
                return Ok(LoopEnd::Moved(root));
            }
            if !self.options.dry_run {
                ops::start_requested_trials(self.session.paths());
            }
            let began = Instant::now();
            let next_wake = match self.pass(wakers) {
                Ok(next_wake) => next_wake,
                Err(error) if self.options.once => return Err(error),
                Err(error) => self.retry_later(&error),
            };
            tracing::debug!(elapsed = ?began.elapsed(), "pass");
            notify::alive();

            if self.options.once && next_wake.is_final {
                self.send_last_notices().await?;
                return Ok(LoopEnd::Stopped);
            }
            if next_wake.has_started_runs {
                self.yield_to_runs(began.elapsed()).await;
            }
            let wake_up = self.sleep(wakers, next_wake.until).await;
            if wake_up == WakeUp::Stop {
                self.stop().await?;
                return Ok(LoopEnd::Stopped);
            }
            self.driver.background.collect_ended();
        }
    }

    /// Sleeps until the given time at the latest, or until anything calls for another pass.
    async fn sleep(&mut self, wakers: &mut Wakers, until: Option<Time>) -> WakeUp {
        let mut timeout = LONGEST_SLEEP;
        if let Some(until) = until {
            timeout = timeout.min((until - clock::now()).to_std().unwrap_or_default());
        }
        if let Some(interval) = notify::watchdog_interval() {
            timeout = timeout.min(interval);
        }
        let background = &mut self.driver.background;
        tokio::select! {
            biased;
            wake_up = wakers.next(timeout) => wake_up,
            () = background.wait_for_one(), if !background.is_idle() => WakeUp::Pass,
            () = self.runs.wait_for_signal() => WakeUp::Pass,
        }
    }

    /// Leaves the processor to the runs that a pass has started, for as long as the pass took,
    /// unless all of them end sooner. Those that end meanwhile share the next pass.
    async fn yield_to_runs(&mut self, pass_duration: Duration) {
        let background = &mut self.driver.background;
        let all_ended = async {
            while !background.is_idle() {
                background.wait_for_one().await;
            }
        };
        let _ = tokio::time::timeout(pass_duration.min(LONGEST_YIELD), all_ended).await;
    }

    /// A full disk or a locked database is usually temporary, so the daemon stays and tries again.
    fn retry_later(&mut self, error: &Error) -> NextWake {
        self.log_once.log_failed_pass(error);
        NextWake::until(clock::now() + WAIT_AFTER_FAILED_PASS)
    }

    /// No later pass will come, so whatever is still wrong is sent now, however briefly it has
    /// been.
    async fn send_last_notices(&mut self) -> Result<()> {
        if self.options.dry_run || self.session.config().channels().next().is_none() {
            return Ok(());
        }
        self.session.observe_and_write(|tx| {
            let plan = tx.plan(self.driver.planner_state());
            execute::raise_alerts(tx, &plan, self.heartbeat.info.started, true)
        })?;
        self.notifiers.finish(SEND_TIMEOUT).await;
        Ok(())
    }

    async fn stop(&mut self) -> Result<()> {
        notify::stopping();
        self.notifiers.finish(SEND_TIMEOUT_ON_SIGNAL).await;
        self.driver.background.store_before_exit(self.session)?;
        let jobs = self.session.store().live_jobs()?;
        let running = jobs.values().flat_map(|job| job.live_runs()).count();
        self.announce(&format!(
            "stopped; {} left running",
            counted(running, "run")
        ))
    }

    /// Logs something about the daemon itself. `--once` and a dry run leave no such trace.
    fn announce(&mut self, message: &str) -> Result<()> {
        if !self.options.once && !self.options.dry_run {
            self.session
                .write(|tx| tx.log(Event::new(tx.now(), EventKind::Daemon, message)))?;
        }
        self.show_events();
        Ok(())
    }

    /// Gives the listener the events that have been committed since the last call.
    fn show_events(&mut self) {
        for event in self.session.take_events() {
            self.listener.event(&event);
        }
    }
}
