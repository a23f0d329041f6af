//! Commits a plan's effects, a person's commands and the ends of runs.
//!
//! It never starts or stops work itself. The intent to start is in the store before the daemon starts anything.

mod alerts;
mod branches;
mod decision_log;
mod error;
mod exports;
mod keep;
mod leases;
mod leftovers;
mod merge_checks;
mod node_status;
mod repository_paths;
mod run_end;
mod run_spec;
mod start;
mod step_inputs;
mod task_end;

pub use self::{
    alerts::raise_alerts,
    branches::{accept_work, send_back},
    decision_log::write_decision,
    exports::{export_accepted, unwritten_exports, write_waiting_exports},
    keep::{keep, overrule, remember_choice},
    leases::end_leases,
    leftovers::leftovers,
    merge_checks::{
        clear_away, confirm_merges, merge_queries, record_merge_report, stamp_of, start_merge_check,
    },
    node_status::{announcement, end_cooldowns, record_contact, record_loss},
    run_end::{EndedRun, agent_of, conclude, record_end},
    run_spec::{RunCommand, RunRequest, Workplace, branch_for, build_run_spec, worker_command},
    task_end::{close, hold_close},
};
use self::{branches::await_merge_again, exports::export_passed, start::start, task_end::finish};
use crate::{
    model::{EventKind, FailureCode, JobOutcome, JobOutcomeKind, TaskIx, TaskKey},
    node::RunSpec,
    plan::Effect,
    session::{Observed, Result, log_about},
};

/// Returns the runs to be started once the transaction has been committed.
pub fn commit(tx: &mut Observed, effects: &[Effect]) -> Result<Vec<RunSpec>> {
    let mut specs = Vec::new();
    for effect in effects {
        match effect {
            Effect::Start {
                task,
                node,
                next,
                allowance,
            } => specs.extend(start(tx, *task, *node, next, *allowance)?),
            Effect::Stop { task, outcome } => tx.store().stop_job(*task, outcome)?,
            Effect::Finish { task, outcome } => export_and_finish(tx, *task, outcome)?,
            Effect::Close { task, finding } => close(tx, *task, finding.clone())?,
            Effect::HoldClose { task } => hold_close(tx, *task)?,
            Effect::Keep { task } => _ = keep(tx, *task)?,
            Effect::Accept { task } => accept_merged(tx, *task)?,
            Effect::AwaitMergeAgain { task } => await_merge_again(tx, *task)?,
            Effect::Probe(_) => {}
        }
    }
    if effects
        .iter()
        .any(|effect| matches!(effect, Effect::Stop { .. }))
    {
        tx.reload_jobs()?;
    }
    Ok(specs)
}

/// A flow has not passed until its decisions are in the log, or on their way there.
fn export_and_finish(tx: &mut Observed, task: TaskKey, outcome: &JobOutcome) -> Result<()> {
    let has_passed = matches!(
        outcome.kind,
        JobOutcomeKind::Done | JobOutcomeKind::AlreadyDone
    );
    let unwritten = has_passed
        .then(|| export_passed(tx, task).err())
        .flatten()
        .map(|error| {
            JobOutcome::failed(
                FailureCode::MissingSource,
                format!("it passed, but a decision could not be exported: {error}"),
            )
        });
    finish(tx, task, unwritten.as_ref().unwrap_or(outcome))
}

/// Merged work is done, even if its decisions can't be written.
fn accept_merged(tx: &mut Observed, index: TaskIx) -> Result<()> {
    if let Err(error) = export_accepted(tx, index) {
        let advice = "`autopilot runs --json` has its words, and `autopilot decide` records them";
        log_about(
            tx,
            index,
            EventKind::Trouble,
            format!("a decision could not be exported: {error}; {advice}"),
        )?;
    }
    accept_work(tx, index, "its work has been merged")
}
