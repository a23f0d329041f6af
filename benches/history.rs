//! A made-up history of runs, written straight to the store.

use autopilot::{
    clock,
    model::{
        Entry, Failure, FailureCode, JobOutcome, JobOutcomeKind, RunEnd, RunKind, RunOutcome,
        RunReport, Task, TaskKey,
    },
    store::{self, NewRun, Store, Transaction},
};
use chrono::TimeDelta;

use crate::{lists::title, support::Workspace};

/// Stores one run for each minute up to now, of which one in ten failed.
pub fn store_runs(workspace: &Workspace, runs: usize, tasks: usize) {
    let mut store = Store::open(&workspace.state().unwrap()).unwrap();
    store.write(|tx| insert_runs(tx, runs, tasks)).unwrap();
}

fn insert_runs(store: &Transaction, runs: usize, tasks: usize) -> store::Result<()> {
    let now = clock::now();
    for number in 0..runs {
        let index = number % tasks;
        let at = now - TimeDelta::minutes((runs - number) as i64);
        let task = Task {
            id: format!("T-2603{:02}-{index:03}", 1 + index % 28),
            title: title(index),
            ..Task::default()
        };
        let entry = Entry {
            key: TaskKey(index as i64 + 1),
            task: task.into(),
            ..Entry::default()
        };
        let job = store.insert_job(&entry, "work", 0)?;
        let new = NewRun {
            job,
            step: "work",
            kind: RunKind::Work,
            attempt: 1,
            node: "here",
            started: at,
            params: Default::default(),
        };
        let outcome = match number % 10 {
            0 => RunOutcome::Failed(Failure {
                code: FailureCode::WorkerFailed,
                message: "the worker exited 1".into(),
            }),
            _ => RunOutcome::Done,
        };
        let report = RunReport {
            summary: title(number + runs),
            cost_usd: Some(0.25),
            ..RunReport::default()
        };
        let end = RunEnd {
            at,
            outcome,
            exit_code: Some(0),
            report,
            output_tail: String::new(),
        };
        store.end_run(store.insert_run(&new)?, &end)?;
        store.end_job(job, &JobOutcome::new(JobOutcomeKind::Done, ""), at)?;
    }
    Ok(())
}
