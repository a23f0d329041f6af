//! One pass of the loop: store completions, observe, plan, ask the judges, and commit the effects.

use futures_util::future::BoxFuture;

use super::{Driver, background::Completion, goal::Goal, probes::ProbeSchedule};
use crate::{
    config::NodeKind,
    execute,
    gate::Watermark,
    inquiry::{self, Answer, JudgeDemand},
    model::{NodeIx, RecordNumber, RunId, TaskKey, Time},
    node::RunSpec,
    plan::{Effect, Plan},
    session::{Observed, Result, Session, Tx, is_daemon_running, remember_doubts, require_tasks},
};

/// [`Goal::Gate`] asks this many questions in a pass, however many calls the judges take at once.
const QUESTIONS_PER_PASS: usize = 64;

/// What a caller adds to a pass's transaction. An error from any of them rolls the pass back.
pub trait Hooks {
    /// Stores what the snapshot of this pass should already show.
    fn before_observing(&mut self, _: &Tx) -> Result<()> {
        Ok(())
    }

    /// Sees the plan while its rows still match the snapshot. Returns when the passing of time will
    /// next matter to the caller.
    fn before_effects(&mut self, _: &Observed, _: &Plan) -> Result<Option<Time>> {
        Ok(None)
    }

    /// Sees the runs that the pass is about to commit to.
    fn after_effects(&mut self, _: &Observed, _: &[RunSpec]) -> Result<()> {
        Ok(())
    }
}

pub struct NoHooks;

impl Hooks for NoHooks {}

/// What a pass has committed.
#[derive(Default)]
pub struct PassResult {
    /// The plan, whose reservations have passed to the driver. [`Goal::Gate`] makes no plan, so
    /// there it is empty.
    pub plan: Plan,
    /// The runs that the caller must now start.
    pub runs_to_start: Vec<RunSpec>,
    /// The runs whose ends the pass has stored.
    pub ended_runs: Vec<RunId>,
    pub questions_asked: usize,
    /// A claim has committed no effect, since the running daemon has yet to record a change.
    pub is_left_to_daemon: bool,
}

impl PassResult {
    /// Whether the plan closes, ends or stops something, which the gate must see before any claim.
    pub fn changes_evidence(&self) -> bool {
        self.plan.changes_evidence()
    }
}

/// Questions for the judges. None is sent until the pass has been committed.
type Questions = Vec<BoxFuture<'static, Answer>>;

impl Driver {
    /// Makes one pass, in one transaction. If that fails, the completions wait for the next pass.
    pub fn pass(&mut self, session: &mut Session, hooks: &mut dyn Hooks) -> Result<PassResult> {
        if !self.goal.is_daemon() {
            session.await_sources()?;
        }
        let inquiries_before = self.background.inquiries.clone();
        let result = session.write(|tx| {
            self.background.store_completions(tx)?;
            hooks.before_observing(tx)?;
            self.plan_and_commit(&mut tx.observe()?, hooks)
        });
        if result.is_err() {
            // The pass's questions will never be sent, so they must not count as in flight.
            self.background.inquiries = inquiries_before;
        }
        let (mut pass, questions) = result?;

        pass.ended_runs = self.background.clear_completions();
        pass.questions_asked = questions.len();
        for question in questions {
            self.background.spawn(question, Completion::Answer);
        }
        self.planner_state.reservations = std::mem::take(&mut pass.plan.reservations);
        if self.is_catch_up_requested {
            self.is_catch_up_requested = false;
            self.background.probes = ProbeSchedule::starting_at(session.now());
        }
        Ok(pass)
    }

    fn plan_and_commit(
        &mut self,
        tx: &mut Observed,
        hooks: &mut dyn Hooks,
    ) -> Result<(PassResult, Questions)> {
        let next_lease_end = self.prepare(tx)?;
        self.background.inquiries.follow_privacy(tx.snapshot());
        if let Goal::Gate { tasks } = &self.goal {
            let demand = demand_for_gating(tasks);
            let questions = inquiry::ask_judges(tx, &demand, &mut self.background.inquiries)?;
            return Ok((PassResult::default(), questions));
        }

        let mut plan = self.plan(tx);
        if self.must_leave_to_daemon(tx, &plan) {
            remember_doubts(tx, &plan)?;
            let pass = PassResult {
                plan,
                is_left_to_daemon: true,
                ..PassResult::default()
            };
            return Ok((pass, Vec::new()));
        }
        let questions = self.ask_judges(tx, &mut plan)?;
        remember_doubts(tx, &plan)?;
        if self.goal.is_dry_run() {
            plan.effects
                .retain(|effect| matches!(effect, Effect::Probe(_)));
        }

        let callers_timer = hooks.before_effects(tx, &plan)?;
        let runs_to_start = execute::commit(tx, &plan.effects)?;
        hooks.after_effects(tx, &runs_to_start)?;

        let timers = [plan.wake_at, next_lease_end, callers_timer];
        plan.wake_at = timers.into_iter().flatten().min();
        let pass = PassResult {
            plan,
            runs_to_start,
            ..PassResult::default()
        };
        Ok((pass, questions))
    }

    /// Does what the goal needs done before any planning. Returns when the next lease will end.
    fn prepare(&mut self, tx: &mut Observed) -> Result<Option<Time>> {
        let next_lease_end = match &self.goal {
            Goal::Dispatch { .. } => {
                execute::write_waiting_exports(tx)?;
                self.planner_state.awaiting_merge_check = self.background.merge_checks.prepare(tx);
                execute::end_leases(tx)?
            }
            Goal::DryRun { .. } => None,
            Goal::Gate { .. } => {
                require_tasks(tx)?;
                None
            }
            Goal::Claim { node } => {
                require_tasks(tx)?;
                self.planner_state.claimant = Some(index_of_pull_node(tx, node));
                execute::end_leases(tx)?
            }
        };
        if self.is_catch_up_requested {
            self.extend_catch_up(tx);
        }
        Ok(next_lease_end)
    }

    fn plan(&mut self, tx: &Observed) -> Plan {
        self.planner_state.judging = self.is_judging();
        tx.plan(&self.planner_state)
    }

    /// Whether closes should wait for more verdicts. A claim asks only about its own task, so it
    /// has no others to wait for.
    fn is_judging(&self) -> bool {
        self.goal.is_daemon() && self.background.inquiries.is_judging()
    }

    /// While a daemon runs, it alone commits what changes the evidence.
    fn must_leave_to_daemon(&self, session: &Session, plan: &Plan) -> bool {
        !self.goal.is_daemon() && plan.changes_evidence() && is_daemon_running(session.paths())
    }

    /// Asks about the tasks that the plan has reserved, and those that are due to catch up. If that
    /// sets the judges to work, the plan is made again, since closes wait for them.
    fn ask_judges(&mut self, tx: &mut Observed, plan: &mut Plan) -> Result<Questions> {
        let should_wait = if self.goal.is_daemon() {
            // A probe's answer is a record, so the judges wait for the first ones.
            has_unanswered_probe(tx)
        } else {
            // A claim that has its task needs no more answers.
            plan.effects
                .iter()
                .any(|effect| matches!(effect, Effect::Start { .. }))
        };
        if should_wait {
            return Ok(Vec::new());
        }

        let reserved = plan.reservations.iter();
        let demand = JudgeDemand {
            urgent: reserved
                .map(|(&task, reservation)| (task, reservation.watermark))
                .collect(),
            only_urgent: !self.goal.is_daemon() || self.goal.only().is_some(),
            catch_up: self.catch_up,
            reads_all_code: false,
            questions: tx.panel().concurrency(),
        };
        let questions = inquiry::ask_judges(tx, &demand, &mut self.background.inquiries)?;
        if self.is_judging() && !self.planner_state.judging {
            *plan = self.plan(tx);
        }
        Ok(questions)
    }
}

/// Wants these tasks, or all if none is named, checked against every record.
fn demand_for_gating(tasks: &[TaskKey]) -> JudgeDemand {
    let everything = Watermark {
        at: Time::MAX_UTC,
        through: RecordNumber::MAX,
    };
    JudgeDemand {
        urgent: tasks.iter().map(|&task| (task, everything)).collect(),
        only_urgent: !tasks.is_empty(),
        catch_up: Some(everything),
        reads_all_code: true,
        questions: QUESTIONS_PER_PASS,
    }
}

fn has_unanswered_probe(session: &Session) -> bool {
    let answers = &session.snapshot().probe_answers;
    session
        .config()
        .probes()
        .any(|probe| !answers.contains_key(&probe.name))
}

/// The index is found anew in each pass, since workers that announce themselves can shift it.
fn index_of_pull_node(session: &Session, name: &str) -> NodeIx {
    let index = session
        .config()
        .nodes()
        .position(|node| node.kind == NodeKind::Pull && node.name == name);
    NodeIx(index.expect("a claim names a pull node of its session's config"))
}
