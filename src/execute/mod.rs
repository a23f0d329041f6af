//! Commits a plan's effects and the ends of runs. What they do to a task is decided in `plan`.
//!
//! It never starts or stops work itself. The intent to start is in the store before the daemon
//! starts anything.

mod alerts;
mod commit_check;
mod confinement;
mod decision_log;
mod error;
mod exports;
mod leases;
mod leftovers;
mod merge_checks;
mod node_status;
mod proposals;
mod protected_paths;
mod queue;
mod repository_paths;
mod run_end;
mod run_spec;
mod start;
mod step_inputs;
mod taskless_run;
mod transfers;
mod worker_command;

pub use self::{
    alerts::{raise_alerts, waiting_notices},
    commit_check::{check_commit, check_fresh_worktree},
    confinement::{confinement_mode, may_meet_agents_code},
    decision_log::write_decision,
    exports::{export_accepted, unwritten_exports, write_waiting_exports},
    leases::end_leases,
    leftovers::leftovers,
    merge_checks::{
        check_merges, confirm_merges, merge_queries, record_merge_report, remove_unused_branch,
        stamp_of, start_merge_check,
    },
    node_status::{describe_cooldown, end_cooldowns, record_contact, record_loss},
    proposals::propose,
    protected_paths::protected_paths,
    queue::{
        BuiltStack, FinishedCheck, FinishedUpdate, build_stack, forget_failures, queue_problems,
        record_check, record_stack, record_update, repository_of, start_check, start_update,
    },
    run_end::{EndedRun, agent_of, conclude, record_end},
    run_spec::{RunCommand, RunRequest, Workplace, branch_for, build_run_spec},
    taskless_run::run_without_task,
    transfers::{CopyReport, CopyRequest, copy_requests, record_copy_report, start_copy_requests},
    worker_command::worker_command,
};
use self::{exports::export_passed, start::start_run};
use crate::{
    model::{EventKind, JobOutcome, TaskIx, TaskKey},
    node::RunSpec,
    plan::{Effect, Transition, unexported_outcome},
    session::{Observed, Result, lifecycle, log_about, store_transition},
};

/// Stores each effect. Returns the runs to be started once the transaction has been committed.
pub fn commit(tx: &mut Observed, effects: &[Effect]) -> Result<Vec<RunSpec>> {
    let mut specs = Vec::new();
    let mut has_stopped_a_job = false;
    for effect in effects {
        match effect {
            Effect::Start(start) => specs.extend(start_run(tx, start)?),
            Effect::Stop { task, outcome } => {
                store_transition(tx, Transition::stop_job(*task, outcome.clone()))?;
                has_stopped_a_job = true;
            }
            Effect::Finish { task, outcome } => finish_job(tx, *task, outcome)?,
            Effect::Close { task, finding } => {
                store_transition(tx, lifecycle(tx).close(*task, finding.clone()))?;
            }
            Effect::HoldClose { task } => store_transition(tx, Transition::hold_close(*task))?,
            Effect::Keep { task } => store_transition(tx, lifecycle(tx).keep(&tx.gate(), *task))?,
            Effect::Accept { task } => accept_merged_work(tx, *task)?,
            Effect::AwaitMergeAgain { task } => {
                store_transition(tx, lifecycle(tx).await_merge_again(*task))?;
            }
            Effect::Rework { task, rework } => {
                store_transition(tx, lifecycle(tx).rework(*task, rework.clone()))?;
            }
            Effect::Blame { queue, blame } => queue::record_blame(tx, queue, blame)?,
            Effect::ExcuseCheck { run, base } => run_end::excuse_check(tx, *run, base)?,
            Effect::Probe(_) => {}
        }
    }
    if has_stopped_a_job {
        tx.reload_jobs()?;
    }
    Ok(specs)
}

/// A flow has not passed until its decisions are in the log, or on their way there.
fn finish_job(tx: &mut Observed, task: TaskKey, outcome: &JobOutcome) -> Result<()> {
    let mut outcome = outcome.clone();
    if outcome.kind.has_passed() {
        let exported = export_passed(tx, task);
        if let Err(error) = exported {
            outcome = unexported_outcome(error);
        }
    }
    let Some(job) = tx.snapshot().jobs.get(&task) else {
        return Ok(());
    };
    let last_revision = tx.store().last_revision(task)?;
    store_transition(tx, lifecycle(tx).finish_job(job, &outcome, last_revision))
}

/// Merged work is done, even if its decisions can't be written.
fn accept_merged_work(tx: &mut Observed, index: TaskIx) -> Result<()> {
    let exported = export_accepted(tx, index);
    if let Err(error) = exported {
        let advice = "`autopilot runs --json` has its words, and `autopilot decide` records them";
        let message = format!("a decision could not be exported: {error}; {advice}");
        log_about(tx, index, EventKind::Trouble, message)?;
    }
    store_transition(tx, lifecycle(tx).accept_merged_work(index))
}
