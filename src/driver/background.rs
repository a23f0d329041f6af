//! Holds the work that is in flight between passes, and the results that no pass has stored yet.
//!
//! To add a kind of work, give [`Completion`] a variant for its result, and write a function that
//! starts it and that [`Background::start_due`] calls. The daemon then wakes for its results and
//! stores them, and `--once` and the commands wait for them.

use foldhash::HashMap;
use tokio::task::{AbortHandle, JoinError, JoinSet};

use super::{
    goal::Goal, merge_checks::MergeChecks, node_copies::NodeCopies, probes::ProbeSchedule,
    queues::QueueSchedule, sync_rounds::SyncRounds,
};
use crate::{
    execute::{self, BuiltStack, CopyReport, FinishedCheck, FinishedUpdate},
    inquiry::{self, Answer, InFlight},
    model::{RunArtifacts, RunId, TaskKey, Time, Usage},
    plan::{Plan, Reservation},
    session::{Result, Session, Tx},
    sync::{self, SyncResult},
    worktree::MergeReport,
};

/// The result of a piece of background work.
pub enum Completion {
    /// A judge or a probe has answered.
    Answer(Answer),
    SyncResult(SyncResult),
    MergeReport(MergeReport),
    CopyReport(CopyReport),
    StackBuilt(BuiltStack),
    TreeChecked(FinishedCheck),
    BranchUpdated(FinishedUpdate),
    RunEnded(RunId, RunArtifacts),
}

impl Completion {
    fn store(&self, tx: &mut Tx) -> Result<()> {
        match self {
            Self::Answer(answer) => inquiry::store_answer(tx, answer),
            Self::SyncResult(result) => sync::remember_sync(tx, result),
            Self::MergeReport(report) => execute::record_merge_report(tx, report),
            Self::CopyReport(report) => execute::record_copy_report(tx, report),
            Self::StackBuilt(built) => execute::record_stack(tx, built),
            Self::TreeChecked(check) => execute::record_check(tx, check),
            Self::BranchUpdated(update) => execute::record_update(tx, update),
            Self::RunEnded(run, artifacts) => execute::record_end(tx, *run, artifacts),
        }
    }
}

pub struct Background {
    tasks: JoinSet<Completion>,
    /// These are kept until a transaction that stores them has been committed.
    completions: Vec<Completion>,
    pub(super) inquiries: InFlight,
    pub(super) probes: ProbeSchedule,
    pub(super) merge_checks: MergeChecks,
    node_copies: NodeCopies,
    queues: QueueSchedule,
    sync_rounds: SyncRounds,
}

/// Starting work.
impl Background {
    pub(super) fn new(now: Time) -> Self {
        Self {
            tasks: JoinSet::new(),
            completions: Vec::new(),
            inquiries: InFlight::default(),
            probes: ProbeSchedule::starting_at(now),
            merge_checks: MergeChecks::default(),
            node_copies: NodeCopies::default(),
            queues: QueueSchedule::default(),
            sync_rounds: SyncRounds::default(),
        }
    }

    /// Runs `work` in the background. `completion` says what kind of result it has.
    pub fn spawn<T: 'static>(
        &mut self,
        work: impl Future<Output = T> + Send + 'static,
        completion: impl FnOnce(T) -> Completion + Send + 'static,
    ) -> AbortHandle {
        self.tasks.spawn(async { completion(work.await) })
    }

    /// Starts each kind of work that is due. Returns when more will be due.
    pub(super) fn start_due(
        &mut self,
        session: &mut Session,
        goal: &Goal,
        plan: &Plan,
        reservations: &HashMap<TaskKey, Reservation>,
    ) -> Result<Option<Time>> {
        self.start_merge_checks(session);
        if matches!(goal, Goal::Dispatch { .. }) {
            self.start_queue_work(session, plan)?;
        }
        let next_due = [
            self.start_probes(session, goal, plan),
            self.start_sync_round(session, goal, plan, reservations)?,
        ];
        Ok(next_due.into_iter().flatten().min())
    }

    fn start_merge_checks(&mut self, session: &Session) {
        for check in self.merge_checks.take_due(session) {
            self.spawn(check, Completion::MergeReport);
        }
        for round in self.node_copies.take_due(session) {
            self.spawn(round, Completion::CopyReport);
        }
    }

    fn start_queue_work(&mut self, session: &mut Session, plan: &Plan) -> Result<()> {
        // These effects outdate the plan, and another pass follows them at once.
        if plan.changes_evidence() {
            return Ok(());
        }
        for queue_plan in &plan.queues {
            let request = &queue_plan.request;
            let due = self.queues.take_due(queue_plan, session.now());
            if due.build {
                let build = execute::build_stack(session, request.clone());
                self.spawn(build, Completion::StackBuilt);
            }
            if let Some(update) = due.update {
                let update = execute::start_update(session, request, update);
                self.spawn(update, Completion::BranchUpdated);
            }
            if let Some(check) = due.check {
                let started = execute::start_check(session, &request.queue, check);
                let check = started.inspect_err(|_| self.queues.note_checked(&request.queue))?;
                self.spawn(check, Completion::TreeChecked);
            }
        }
        Ok(())
    }

    fn start_probes(&mut self, session: &Session, goal: &Goal, plan: &Plan) -> Option<Time> {
        let due = self.probes.due(session, goal, plan);
        for name in due.names {
            self.start_probe(session, name);
        }
        due.next_at
    }

    fn start_probe(&mut self, session: &Session, name: &str) {
        if let Some(answer) = inquiry::ask_probe(session, name, &mut self.inquiries) {
            self.spawn(answer, Completion::Answer);
        }
    }

    fn start_sync_round(
        &mut self,
        session: &mut Session,
        goal: &Goal,
        plan: &Plan,
        reservations: &HashMap<TaskKey, Reservation>,
    ) -> Result<Option<Time>> {
        // A command has few sync rounds, so it spends none on a plan that an answer may yet change.
        if !goal.is_daemon() && !self.inquiries.is_empty() {
            return Ok(None);
        }
        if let Some(round) = self
            .sync_rounds
            .take_due(session, goal, plan, reservations)?
        {
            self.spawn(round.make(), Completion::SyncResult);
        }
        Ok(self.sync_rounds.next_due(session, goal))
    }

    /// Runs every probe and stores the answers, for a command that has no earlier ones to go by.
    pub async fn run_all_probes(&mut self, session: &mut Session) -> Result<()> {
        if session.config().probes().next().is_none() {
            return Ok(());
        }
        // Only an observation can tell whether the probes' scripts are trusted.
        session.observe_and_write(|_| Ok(()))?;
        for probe in session.config().probes() {
            self.start_probe(session, &probe.name);
        }
        self.store_all(session).await
    }

    pub(super) fn restart_timers(&mut self, now: Time) {
        self.probes = ProbeSchedule::starting_at(now);
        self.sync_rounds.restart_timer();
    }
}

/// Waiting for results, and storing them.
impl Background {
    /// Waits for one piece of work to end. It returns at once if none is in flight.
    pub async fn wait_for_one(&mut self) {
        if let Some(result) = self.tasks.join_next().await {
            self.receive(result);
        }
    }

    /// Takes in the work that has already ended, without waiting for more.
    pub fn collect_ended(&mut self) {
        while let Some(result) = self.tasks.try_join_next() {
            self.receive(result);
        }
    }

    /// Marks the work as no longer in flight. This can't start it twice, since nothing is started
    /// until a pass has stored the completion.
    fn receive(&mut self, result: std::result::Result<Completion, JoinError>) {
        let completion = match result {
            Ok(completion) => completion,
            // Its task would wait for ever, so the process ends. The next daemon adopts the runs.
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_aborted) => return,
        };
        match &completion {
            Completion::Answer(answer) => self.inquiries.release(answer),
            Completion::SyncResult(_) => self.sync_rounds.note_ended(),
            Completion::MergeReport(report) => self.merge_checks.note_report(report),
            Completion::CopyReport(report) => self.node_copies.note_report(report),
            Completion::StackBuilt(built) => self.queues.note_built(&built.queue),
            Completion::TreeChecked(check) => self.queues.note_checked(&check.queue),
            Completion::BranchUpdated(update) => {
                self.queues
                    .note_updated(&update.queue, update.result.is_ok());
            }
            Completion::RunEnded(..) => {}
        }
        self.completions.push(completion);
    }

    /// Waits for one piece of work and commits its result at once, so that an interrupted command
    /// keeps the answers that it has paid for.
    pub async fn store_next(&mut self, session: &mut Session) -> Result<()> {
        self.wait_for_one().await;
        session.write(|tx| self.store_completions(tx))?;
        self.completions.clear();
        Ok(())
    }

    /// Waits for all the work in flight, and commits each result as it comes.
    pub async fn store_all(&mut self, session: &mut Session) -> Result<()> {
        while !self.is_idle() {
            self.store_next(session).await?;
        }
        Ok(())
    }

    /// Commits the results that have come, for a loop that will make no further pass.
    pub fn store_before_exit(&mut self, session: &mut Session) -> Result<()> {
        self.collect_ended();
        session.write(|tx| {
            self.store_completions(tx)?;
            // A worker may have ticked its own task. That tick must be observed along with the end
            // of its run, or the next daemon would take it for a person's.
            if self.has_completions() {
                tx.observe()?;
            }
            Ok(())
        })?;
        self.completions.clear();
        Ok(())
    }

    pub(super) fn store_completions(&self, tx: &mut Tx) -> Result<()> {
        for completion in &self.completions {
            completion.store(tx)?;
        }
        Ok(())
    }

    /// Drops the completions once they are committed. Returns the runs whose ends were among them.
    pub(super) fn clear_completions(&mut self) -> Vec<RunId> {
        let ended_run = |completion| match completion {
            Completion::RunEnded(run, _) => Some(run),
            _ => None,
        };
        self.completions.drain(..).filter_map(ended_run).collect()
    }
}

/// What callers ask about the work.
impl Background {
    /// Whether nothing at all is in flight.
    pub fn is_idle(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Whether a judge, a probe or the upstream has yet to answer.
    pub fn awaits_answers(&self) -> bool {
        !self.inquiries.is_empty() || self.sync_rounds.is_in_flight()
    }

    /// Whether a merge queue is at work, or waits for a merge check.
    pub fn is_merging(&self) -> bool {
        self.queues.is_busy() || self.merge_checks.is_in_flight()
    }

    /// Whether any result has come that is not yet stored.
    pub fn has_completions(&self) -> bool {
        !self.completions.is_empty()
    }

    /// Whether a command needed yet another sync round after it had used up all of its own.
    pub fn has_given_up_syncing(&self) -> bool {
        self.sync_rounds.has_given_up()
    }

    /// What the judges have used for the questions that they have answered.
    pub fn judge_usage(&self) -> Usage {
        self.inquiries.used
    }

    /// How many of those tokens went on reading the code.
    pub fn code_tokens(&self) -> u64 {
        self.inquiries.code_tokens
    }

    /// A rough count of the input tokens for the sweeps that were due at the last pass.
    pub fn tokens_due(&self) -> u64 {
        self.inquiries.tokens_due
    }
}
