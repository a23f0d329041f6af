//! The loop that the daemon, `scan`, `check` and `claim` share.
//!
//! A caller creates a [`Driver`] with its [`Goal`], and repeats three things:
//!
//! 1. [`Driver::pass`] stores what has completed, observes, plans, asks the judges and commits the
//!    plan's effects, all in one transaction.
//! 2. [`Driver::start_due_work`] starts the probes, merge checks and sync rounds that are due.
//! 3. The caller waits for the [`Background`] work, in whatever way suits it.

mod background;
mod goal;
mod merge_checks;
mod node_copies;
mod pass;
mod probes;
mod queues;
mod sync_rounds;

use foldhash::HashMap;

pub use self::{
    background::{Background, Completion},
    goal::Goal,
    pass::{Hooks, NoHooks, PassResult},
    sync_rounds::sync_until_current,
};
use crate::{
    gate::Watermark,
    model::{TaskKey, Time},
    plan::{Plan, Reservation},
    session::{PlannerState, Result, Session},
};

/// What the loop keeps from one pass to the next.
pub struct Driver {
    goal: Goal,
    pub background: Background,
    planner_state: PlannerState,
    /// The judges bring every task up to this mark, even those that are not about to start.
    catch_up: Option<Watermark>,
    /// The next pass moves `catch_up` to the present.
    is_catch_up_requested: bool,
}

impl Driver {
    pub fn new(session: &Session, goal: Goal) -> Self {
        Self {
            background: Background::new(session.now()),
            planner_state: PlannerState {
                builds_stacks: matches!(goal, Goal::Dispatch { .. }),
                only: goal.only(),
                ..PlannerState::default()
            },
            catch_up: None,
            is_catch_up_requested: false,
            goal,
        }
    }

    pub fn planner_state(&self) -> &PlannerState {
        &self.planner_state
    }

    /// The tasks for which the last pass kept a slot, until they have passed the gate.
    pub fn reservations(&self) -> &HashMap<TaskKey, Reservation> {
        &self.planner_state.reservations
    }

    /// Starts the background work that is due, or that the last pass's `plan` asks for. Returns
    /// when more will be due.
    pub fn start_due_work(&mut self, session: &mut Session, plan: &Plan) -> Result<Option<Time>> {
        let reservations = &self.planner_state.reservations;
        self.background
            .start_due(session, &self.goal, plan, reservations)
    }

    /// Has the next pass check every task against all the records, and run every probe again.
    pub fn request_catch_up(&mut self) {
        self.is_catch_up_requested = true;
    }

    pub fn has_begun_catching_up(&self) -> bool {
        self.catch_up.is_some()
    }

    /// Whether records have appeared since the last catch-up began.
    pub fn is_catch_up_outdated(&self, session: &Session) -> bool {
        let last_record = session.snapshot().records.last();
        self.catch_up
            .is_some_and(|watermark| watermark.through < last_record)
    }

    /// Extends the catch-up to the records that were last observed. It runs no probe again.
    pub fn extend_catch_up(&mut self, session: &Session) {
        self.catch_up = Some(Watermark {
            at: session.now(),
            through: session.snapshot().records.last(),
        });
    }

    /// Forgets every time that was noted before the clock was set back.
    pub fn restart_timers(&mut self, now: Time) {
        self.planner_state.reservations.clear();
        self.background.restart_timers(now);
    }
}
