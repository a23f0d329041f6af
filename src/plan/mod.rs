//! The planner: from a snapshot and the time to one action and one reason for every open task.
//!
//! It is a pure function. It never learns whether its plan will be carried out, so a dry run shows
//! the real thing.

mod approvals;
mod capacity;
mod choices;
mod clearance;
mod closing;
mod dependencies;
mod forecast;
mod hours;
mod id_clashes;
mod jobs;
mod launch;
mod locality;
mod money;
mod needs;
mod placement;
mod policy;
mod queue;
mod reopened;
mod standstill;
mod sync;
#[cfg(test)]
mod tests;
mod transition;
mod triage;
mod undone;
mod untrusted;

use std::borrow::Cow;

use chrono::{DateTime, FixedOffset};
use foldhash::{HashMap, HashSet};

use crate::{
    gate::{Assessment, Gate},
    model::{
        Action, Blame, Digest, Finding, JobOutcome, MergeQueue, NodeIx, ProjectCheck, QueueId,
        Rework, RunId, Snapshot, TaskIx, TaskKey, Time, Waiters,
    },
};

pub use crate::model::{ProjectMatcher, project_of};
pub use choices::{CHOICES_AFTER_CLOSE, choices_for_proposal};
pub use clearance::Reservation;
pub use forecast::{Forecast, Room};
pub use hours::Window;
pub use needs::{Need, RedMainNeed, advice_after_cancelled, advice_on_dropped, red_main_needs};
pub use policy::{Limits, MergePolicy, Metering, NodePolicy, Policy, Worktrees};
pub use queue::{
    CheckRequest, Exclusion, FinishedWork, QueuePlan, QueueUpdate, RedProject, Selection,
    describe_misfit, red_projects, select_for_merge,
};
pub use standstill::Standstill;
pub use transition::{
    JobChange, KeepError, KeepOutcome, Lifecycle, Rejection, RunStart, Transition, UserVerdict,
    unexported_outcome,
};
pub use untrusted::assess;

/// What the planner must know of this moment, besides the snapshot.
pub struct PlanContext<'a> {
    /// With the user's offset, which decides the day.
    pub now: DateTime<FixedOffset>,
    /// The reservations of the previous plan.
    pub reservations: &'a HashMap<TaskKey, Reservation>,
    /// By node name: why it can't take work now.
    pub node_trouble: &'a HashMap<String, String>,
    /// The judges are at work on questions that may end in more closes.
    pub judging: bool,
    /// The tasks whose work is in a checkout that has changed since it was last asked about merges.
    pub awaiting_merge_check: &'a HashSet<TaskKey>,
    /// Stacks are being built, so finished work is built on only once one shows that it fits.
    pub builds_stacks: bool,
    /// Act on this task alone.
    pub only: Option<TaskKey>,
    /// Start one run on this pull node, and none on any other node.
    pub claimant: Option<NodeIx>,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// One for each task that is not closed, or whose approved work is held up, in file order.
    pub rows: Vec<Row>,
    pub effects: Vec<Effect>,
    /// The tasks that have a slot kept for them, and wait only for the gate.
    pub reservations: HashMap<TaskKey, Reservation>,
    /// The finished work that the main branch lacks.
    pub finished: FinishedWork,
    pub queues: Vec<QueuePlan>,
    /// Something waits for a sync round with the list's upstream.
    pub wants_sync: bool,
    /// Something waits for a checkout's answer about merges.
    pub awaits_merge_check: bool,
    /// The tasks that have passed the gate, and must be claimed upstream before they start.
    pub ownership: Vec<TaskKey>,
    /// The queued runs that would pass the gate if they were launched now.
    pub still_cleared: Vec<RunId>,
    /// When the passing of time will next change this plan.
    pub wake_at: Option<Time>,
    /// When the first job that is waiting out a backoff may go on.
    pub retry_at: Option<Time>,
    /// For each node: why it would take no new job now.
    pub unavailable_nodes: Vec<Option<String>>,
    /// The rows that want a slot, in the order in which they get one.
    pub queue: Vec<usize>,
    /// The rows that only a pause keeps out of the queue, in the order that they would have there.
    pub paused: Vec<usize>,
    /// The rows that wait only for other tasks.
    pub awaiting_turn: Vec<usize>,
    /// Who waits for whom, among the unfinished tasks.
    pub waiters: Waiters,
    /// The first row that wants a slot, and is not kept from one by a pause, hours or a budget.
    pub first_waiting: Option<usize>,
}

/// What is happening to one task, and why.
#[derive(Clone, Debug)]
pub struct Row {
    pub task: TaskIx,
    pub assessment: Assessment,
    pub action: Action,
    pub reason: Cow<'static, str>,
    /// The approval that it waits for. [`Row::need`] says whether it needs a person for anything.
    pub pending_approval: Option<PendingApproval>,
    /// It is held because it had ended, and is open again.
    pub is_open_again: bool,
    /// The node that has a slot for it now.
    pub next_on: Option<NodeIx>,
}

/// What `approve` would allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PendingApproval {
    /// Starting a task that is risky, has a listed word or takes a guarded flow.
    Start,
    /// One run of a step, given by its index in the flow.
    Step { step: usize, subject: Digest },
    /// A close that was held, by `on_stale` or for being one of so many.
    Close,
    /// A close that rests on an exported decision.
    Export,
    /// Ticking a task whose work is on an unmerged branch.
    Work,
}

/// Something to be done. Whoever carries it out chooses nothing, since [`Lifecycle`] has the rule
/// for each effect.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A job may have several in one plan, each for another step.
    Start(Box<RunStart>),
    /// End a job early, once its runs have been stopped.
    Stop {
        task: TaskKey,
        outcome: JobOutcome,
    },
    /// End a job that has no live run.
    Finish {
        task: TaskKey,
        outcome: JobOutcome,
    },
    Close {
        task: TaskIx,
        finding: Finding,
    },
    /// The judge would close this task along with unusually many others. From now on only a person
    /// may.
    HoldClose {
        task: TaskKey,
    },
    /// The user has unticked a task that we closed or set aside.
    Keep {
        task: TaskIx,
    },
    /// The work that a task waited with has been merged.
    Accept {
        task: TaskIx,
    },
    /// The merge that ticked a task has been undone, or what its branch needs has changed.
    AwaitMergeAgain {
        task: TaskIx,
    },
    /// Finished work goes back to its worker, because it does not fit or its base was dropped.
    Rework {
        task: TaskIx,
        rework: Rework,
    },
    /// Finished work makes its stack fail the check, and is to be left out of it.
    Blame {
        queue: QueueId,
        blame: Blame,
    },
    /// This check fails in the same way on `base`, which lacks its job's work.
    ExcuseCheck {
        run: RunId,
        base: String,
    },
    /// Ask this probe again.
    Probe(String),
}

/// Plans one pass. Each call builds on the rows of those before it, so their order matters.
pub fn plan(snapshot: &Snapshot, gate: &Gate, policy: &Policy, context: &PlanContext) -> Plan {
    let assess = |index| assess(snapshot, gate, index, 0);
    let finished = FinishedWork::find(snapshot, &assess, &[], context.now.date_naive());
    // Where git can't build a stack, chains go on without one.
    let can_build = |queue: &MergeQueue| queue.build_problem.is_none();
    let awaits_stacks = context.builds_stacks && snapshot.queues.iter().all(can_build);
    let ready = finished.ready(awaits_stacks);
    let mut planner = Planner {
        snapshot,
        gate,
        policy,
        context,
        now: context.now.to_utc(),
        dependencies: dependencies::Dependencies::new(snapshot, gate.order(), ready),
        capacity: capacity::Capacity::new(snapshot, policy, context.now),
        red_projects: red_projects(snapshot, policy),
        bases_to_check: Vec::new(),
        restrained: HashMap::default(),
        candidates: Vec::new(),
        plan: Plan {
            finished,
            ..Plan::default()
        },
    };
    planner.triage();
    planner.reconcile_jobs_without_a_task();
    planner.reopen_undone_merges();
    planner.close();
    planner.plan_queues();
    planner.settle_finished_work();
    planner.explain_idle_nodes();
    planner.launch();
    Plan {
        waiters: planner.dependencies.waiters,
        ..planner.plan
    }
}

struct Planner<'a> {
    snapshot: &'a Snapshot,
    gate: &'a Gate<'a>,
    policy: &'a Policy,
    context: &'a PlanContext<'a>,
    now: Time,
    dependencies: dependencies::Dependencies<'a>,
    capacity: capacity::Capacity,
    red_projects: Vec<RedProject<'a>>,
    /// The bases of the jobs whose check has failed, each with its queue and that check.
    bases_to_check: Vec<(QueueId, &'a ProjectCheck, String)>,
    /// The tasks that something other than a dependency keeps from starting.
    restrained: HashMap<TaskIx, Action>,
    /// The runs that want a slot.
    candidates: Vec<placement::Candidate<'a>>,
    plan: Plan,
}

/// An action with its reason.
struct RowAction(Action, Cow<'static, str>);

fn hold(reason: impl Into<Cow<'static, str>>) -> RowAction {
    RowAction(Action::Hold, reason.into())
}

fn wait(reason: impl Into<Cow<'static, str>>) -> RowAction {
    RowAction(Action::Wait, reason.into())
}

impl Plan {
    /// Whether it closes, ends or stops something, so that what follows it needs a new plan.
    pub fn changes_evidence(&self) -> bool {
        let is_neutral = |effect: &Effect| matches!(effect, Effect::Probe(_) | Effect::Start(_));
        !self.effects.iter().all(is_neutral)
    }

    /// The first row that wants a slot, while nothing at all is running.
    pub fn stalled(&self, snapshot: &Snapshot) -> Option<&Row> {
        let is_running = snapshot.jobs.values().any(|job| job.is_running());
        if is_running {
            return None;
        }
        Some(&self.rows[self.first_waiting?])
    }
}

impl Row {
    /// Whether the gate doubts a task that is waiting with a branch, a question or a failure.
    pub fn may_be_dead(&self, snapshot: &Snapshot) -> bool {
        self.assessment.finding.verdict.is_adverse()
            && snapshot.awaits_reply(&snapshot.board[self.task])
    }

    /// Whether its work is done, and waits only for a person to take it.
    pub fn is_finished(&self) -> bool {
        self.pending_approval == Some(PendingApproval::Work)
            && self.action == Action::Hold
            && !self.assessment.finding.verdict.is_adverse()
    }

    fn set_action(&mut self, RowAction(action, reason): RowAction) {
        self.action = action;
        self.reason = reason;
    }
}

impl<'a> Planner<'a> {
    fn lifecycle(&self) -> Lifecycle<'a> {
        Lifecycle {
            snapshot: self.snapshot,
            policy: self.policy,
            now: self.context.now,
        }
    }

    /// Has the plan made again at `time`, or sooner.
    fn wake_at(&mut self, time: Time) {
        self.plan.wake_at = Some(self.plan.wake_at.map_or(time, |sooner| sooner.min(time)));
    }

    /// When text that was last changed at `edited_at` will have settled, if it may still be half
    /// written now.
    fn settles_at(&self, edited_at: Option<Time>) -> Option<Time> {
        let settles_at = edited_at? + self.policy.gate.settle;
        (settles_at > self.now).then_some(settles_at)
    }

    /// The index of a task's row, once triage has made it.
    fn row_of(&self, task: TaskKey) -> Option<usize> {
        let index = self.snapshot.board.index_of(task)?;
        let rows = &self.plan.rows;
        rows.binary_search_by_key(&index, |row| row.task).ok()
    }

    fn may_act_on(&self, task: TaskKey) -> bool {
        self.context.only.is_none_or(|only| only == task)
    }

    /// A time as the user's clock shows it, with the date unless that is today.
    fn clock_time(&self, time: Time) -> String {
        let local = time.with_timezone(self.context.now.offset());
        let is_today = local.date_naive() == self.context.now.date_naive();
        let format = if is_today {
            "%H:%M:%S"
        } else {
            "%Y-%m-%d %H:%M"
        };
        local.format(format).to_string()
    }
}
