//! Stores jobs and their runs.

use std::collections::BTreeMap;

use rusqlite::Params;

use super::{
    Result, Store, Transaction,
    columns::{Json, Micros, json, optional_json, time},
};
use crate::model::{
    Entry, Job, JobId, JobOutcome, RecordNumber, Run, RunEnd, RunId, RunKind, RunParams, TaskKey,
    Time, UserReply, secrets::redact, text::excerpt,
};

/// The intent to start a run.
pub struct NewRun<'a> {
    pub job: JobId,
    pub step: &'a str,
    pub kind: RunKind,
    pub attempt: u32,
    pub node: &'a str,
    pub started: Time,
    pub params: RunParams,
}

impl Store {
    /// Oldest first.
    pub fn runs_of_last_job(&self, task: TaskKey) -> Result<Vec<Run>> {
        self.runs(
            "WHERE job = (SELECT max(id) FROM jobs WHERE task = ?) ORDER BY runs.id",
            [task],
        )
    }

    pub fn live_job_of(&self, task: TaskKey) -> Result<Option<JobId>> {
        let sql = "SELECT id FROM jobs WHERE task = ? AND ended IS NULL";
        self.row(sql, [task], |row| row.get(0))
    }

    pub fn live_jobs(&self) -> Result<BTreeMap<TaskKey, Job>> {
        let sql = "SELECT id, task, task_id, revision, flow, records_before, stop
            FROM jobs INDEXED BY one_live_job_for_a_task WHERE ended IS NULL";
        let jobs = self.rows(sql, [], |row| {
            Ok(Job {
                id: row.get(0)?,
                task: row.get(1)?,
                task_id: row.get(2)?,
                revision: row.get(3)?,
                flow: row.get(4)?,
                records_before: row.get(5)?,
                stop: optional_json(row, 6)?,
                runs: Vec::new(),
            })
        })?;
        let mut by_task = BTreeMap::new();
        for mut job in jobs {
            job.runs = self.runs_of(job.id)?;
            by_task.insert(job.task, job);
        }
        Ok(by_task)
    }

    /// Oldest first.
    pub fn runs_of(&self, job: JobId) -> Result<Vec<Run>> {
        self.runs("WHERE job = ? ORDER BY runs.id", [job])
    }

    pub fn run(&self, id: RunId) -> Result<Option<Run>> {
        Ok(self.runs("WHERE runs.id = ?", [id])?.pop())
    }

    /// The newest runs, of one task or of all, oldest first.
    pub fn recent_runs(&self, task: Option<TaskKey>, most: u32) -> Result<Vec<Run>> {
        let mut runs = match task {
            Some(task) => {
                self.runs("WHERE task = ? ORDER BY runs.id DESC LIMIT ?", (task, most))?
            }
            None => self.runs("ORDER BY runs.id DESC LIMIT ?", [most])?,
        };
        runs.reverse();
        Ok(runs)
    }

    /// The task that last ran under this id, whether or not it is still in a file.
    pub fn task_that_ran_as(&self, id: &str) -> Result<Option<TaskKey>> {
        let sql = "SELECT task FROM jobs WHERE task_id = ? COLLATE NOCASE ORDER BY id DESC LIMIT 1";
        self.row(sql, [id], |row| row.get(0))
    }

    fn runs(&self, clauses: &str, params: impl Params) -> Result<Vec<Run>> {
        let columns = "runs.id, job, task_id, title, step, kind, attempt, node, started, run_end,
            task, queued, terms, reply";
        self.rows(
            &format!("SELECT {columns} FROM runs JOIN jobs ON jobs.id = job {clauses}"),
            params,
            |row| {
                Ok(Run {
                    id: row.get(0)?,
                    job: row.get(1)?,
                    task_id: row.get(2)?,
                    title: row.get(3)?,
                    step: row.get(4)?,
                    kind: json(row, 5)?,
                    attempt: row.get(6)?,
                    node: row.get(7)?,
                    started: time(row, 8)?,
                    end: optional_json(row, 9)?,
                    task: row.get(10)?,
                    queued: row.get(11)?,
                    params: json(row, 12)?,
                    reply: optional_json(row, 13)?,
                })
            },
        )
    }
}

impl Transaction<'_> {
    /// Fails if the task has a live job already.
    pub fn insert_job(
        &self,
        entry: &Entry,
        flow: &str,
        records_before: RecordNumber,
    ) -> Result<JobId> {
        let sql = "INSERT INTO jobs (task, task_id, title, revision, flow, records_before)
            VALUES (?, ?, ?, ?, ?, ?)";
        let task = &entry.task;
        self.execute(
            sql,
            (
                entry.key,
                &task.id,
                excerpt(&redact(&task.title), 200),
                task.revision,
                flow,
                records_before,
            ),
        )?;
        Ok(JobId(self.connection.last_insert_rowid()))
    }

    /// Fails if the step has a live run already.
    pub fn insert_run(&self, run: &NewRun) -> Result<RunId> {
        let sql = "INSERT INTO runs (job, step, kind, attempt, node, started, terms)
            VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.execute(
            sql,
            (
                run.job,
                run.step,
                Json(run.kind),
                run.attempt,
                run.node,
                Micros(run.started),
                Json(&run.params),
            ),
        )?;
        let id = RunId(self.connection.last_insert_rowid());
        self.index_run(id)?;
        Ok(id)
    }

    pub fn set_queued(&self, run: RunId, queued: bool) -> Result<()> {
        self.execute("UPDATE runs SET queued = ? WHERE id = ?", (queued, run))?;
        self.index_run(run)
    }

    /// Makes an ended run and its job live again. Fails if the task has another live job.
    pub fn revive_run(&self, run: &Run) -> Result<()> {
        self.execute(
            "UPDATE jobs SET stop = NULL, ended = NULL, ending = NULL WHERE id = ?",
            [run.job],
        )?;
        self.execute("UPDATE runs SET run_end = NULL WHERE id = ?", [run.id])?;
        self.index_run(run.id)
    }

    /// Records a run's end. The first one recorded stands.
    pub fn end_run(&self, run: RunId, end: &RunEnd) -> Result<()> {
        self.execute(
            "UPDATE runs SET run_end = ? WHERE id = ? AND run_end IS NULL",
            (Json(end), run),
        )?;
        self.index_run(run)
    }

    /// Replaces the end that was recorded.
    pub fn correct_run_end(&self, run: RunId, end: &RunEnd) -> Result<()> {
        self.execute("UPDATE runs SET run_end = ? WHERE id = ?", (Json(end), run))
            .map(drop)
    }

    /// Asks for a task's live job to end early.
    pub fn stop_job(&self, task: TaskKey, outcome: &JobOutcome) -> Result<()> {
        self.execute(
            "UPDATE jobs SET stop = ? WHERE task = ? AND ended IS NULL",
            (Json(outcome), task),
        )
        .map(drop)
    }

    pub fn end_job(&self, job: JobId, outcome: &JobOutcome, now: Time) -> Result<()> {
        self.execute(
            "UPDATE jobs SET ended = ?, ending = ? WHERE id = ?",
            (Micros(now), Json(outcome), job),
        )
        .map(drop)
    }

    /// Lets a job that has ended go on after its last run. Fails if its task has a live job.
    pub fn reopen_job(&self, last: &Run, reply: &UserReply, now: Time) -> Result<()> {
        // Waits count from the ends of its runs, which keep their dates if the clock is set back
        // while no job is live.
        for run in self.runs_of(last.job)? {
            if let Some(end) = run.end.filter(|end| end.at > now) {
                self.execute(
                    "UPDATE runs SET run_end = ? WHERE id = ?",
                    (Json(RunEnd { at: now, ..end }), run.id),
                )?;
            }
        }
        self.execute(
            "UPDATE runs SET reply = ? WHERE id = ?",
            (Json(reply), last.id),
        )?;
        self.execute(
            "UPDATE jobs SET ended = NULL, ending = NULL, stop = NULL WHERE id = ?",
            [last.job],
        )
        .map(drop)
    }
}
