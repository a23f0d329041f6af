//! One pass of the daemon: plan in a transaction, then act on what was committed.

use super::{
    Daemon,
    heartbeat::Heartbeat,
    log_once::{Listener, LogOnce},
    next_wake::NextWake,
    options::LoopOptions,
    runs::Runs,
    stall::StallLog,
    wake::Wakers,
};
use crate::{
    clock,
    driver::{Hooks, PassResult},
    execute,
    model::Time,
    plan::Plan,
    session::{Observed, Result, Session, Tx, Writing, write_edits},
};

impl Daemon<'_> {
    pub(super) fn pass(&mut self, wakers: &mut Wakers) -> Result<NextWake> {
        self.reload_config(wakers)?;
        let is_catch_up_due = self.next_catch_up.is_some_and(|time| time <= clock::now());
        self.prune_if_due(is_catch_up_due)?;

        let pass = self.commit_pass(is_catch_up_due)?;

        // The runs are committed, so they start even if their markers could not be written. An
        // error from writing is therefore returned only at the end of the pass.
        let writing = self.write_edits();
        self.start_and_stop_runs(&pass)?;
        self.notifiers.reconcile(self.session, self.options)?;
        self.show_events();
        wakers.refresh(self.session)?;
        let next_work = self.driver.start_due_work(self.session, &pass.plan)?;

        let next_wake = self.next_wake(&pass.plan, writing?, next_work);
        if self.is_clock_set_back() {
            self.restart_timers();
            return Ok(NextWake::until(self.session.now()));
        }
        Ok(next_wake)
    }

    /// Has the driver make the pass's transaction, which includes the daemon's hooks.
    fn commit_pass(&mut self, is_catch_up_due: bool) -> Result<PassResult> {
        if is_catch_up_due {
            self.driver.request_catch_up();
        }
        let mut hooks = DaemonHooks {
            options: self.options,
            listener: self.listener,
            runs: &mut self.runs,
            log_once: &mut self.log_once,
            stall_log: &mut self.stall_log,
            heartbeat: &mut self.heartbeat,
        };
        let pass = self.driver.pass(self.session, &mut hooks)?;

        self.runs.answer_workers();
        for &run in &pass.ended_runs {
            self.runs.forget(run);
        }
        if is_catch_up_due {
            self.next_catch_up = next_on_schedule(self.session);
        }
        Ok(pass)
    }

    fn write_edits(&mut self) -> Result<Writing> {
        if self.options.dry_run {
            return Ok(Writing::Finished);
        }
        write_edits(self.session)
    }

    fn start_and_stop_runs(&mut self, pass: &PassResult) -> Result<()> {
        if self.options.dry_run {
            return Ok(());
        }
        let background = &mut self.driver.background;
        for spec in &pass.runs_to_start {
            self.runs.start(self.session, spec, background);
        }
        self.runs.reconcile(self.session, background)
    }
}

/// What the daemon adds to the driver's transaction: the nodes' signals, and its notices.
struct DaemonHooks<'a> {
    options: LoopOptions,
    listener: &'a mut dyn Listener,
    runs: &'a mut Runs,
    log_once: &'a mut LogOnce,
    stall_log: &'a mut StallLog,
    heartbeat: &'a mut Heartbeat,
}

impl Hooks for DaemonHooks<'_> {
    fn before_observing(&mut self, tx: &Tx) -> Result<()> {
        self.runs.store_signals(tx)
    }

    fn before_effects(&mut self, tx: &Observed, plan: &Plan) -> Result<Option<Time>> {
        if self.options.dry_run {
            if !self.options.once {
                self.log_once.log_new_diagnostics(tx)?;
                self.log_once.show_new_conclusions(tx, plan, self.listener);
            }
            return Ok(None);
        }

        // `--once` logs none of these, since it ends with a report of all that is left.
        let mut next_stall = None;
        if !self.options.once {
            self.log_once.log_new_diagnostics(tx)?;
            self.log_once.log_new_needs(tx, plan)?;
            next_stall = self.stall_log.log_if_due(tx, plan)?;
        }
        let next_alert = execute::raise_alerts(tx, plan, self.heartbeat.info.started, false)?;
        self.heartbeat.write_if_due(tx)?;
        self.runs.permit_queued_runs(tx, plan)?;
        Ok(next_stall.into_iter().chain(next_alert).min())
    }
}

fn next_on_schedule(session: &Session) -> Option<Time> {
    let schedule = &session.config().gate.schedule;
    let next = schedule.next_after(&clock::local(session.now()))?;
    Some(next.to_utc())
}
