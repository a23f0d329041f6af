//! Stores what is kept for each task: its state, its verdict cache, an edit on its way, and the
//! user's own verdict.

use std::sync::Arc;

use chrono::NaiveDate;
use foldhash::HashMap;
use rusqlite::Params;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Result, Store, Transaction,
    columns::{Json, Micros, json},
};
use crate::model::{Edit, TaskKey, TaskState, Time, VerdictCache};

/// A verdict that the user gave with `keep` or `close`, with the task as it then was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub stale: bool,
    pub day: NaiveDate,
    pub id: String,
    pub title: String,
    pub notes: String,
    pub section: Vec<String>,
    pub opened: Option<NaiveDate>,
}

/// Leaves out the departed tasks, but for those that have a job or a branch to be dealt with.
const IS_IN_PLAY: &str = "(SELECT gone FROM tasks WHERE key = task) IS NULL
    OR task IN (SELECT task FROM jobs INDEXED BY one_live_job_for_a_task WHERE ended IS NULL)
    OR value ->> '$.delivery.removed' = 0 OR value ->> '$.delivery.landing' IS NOT NULL
    OR value ->> '$.delivery.copies' IS NOT NULL";

impl Store {
    /// Brings `task_states` up to date, given the `version` that the last call left. From 0, it
    /// gives those in play.
    pub fn refresh_task_states(
        &self,
        task_states: &mut HashMap<TaskKey, Arc<TaskState>>,
        version: &mut i64,
    ) -> Result<()> {
        self.refresh("standings", task_states, version)
    }

    /// As [`Self::refresh_task_states`].
    pub fn refresh_verdict_caches(
        &self,
        verdict_caches: &mut HashMap<TaskKey, VerdictCache>,
        version: &mut i64,
    ) -> Result<()> {
        self.refresh("memories", verdict_caches, version)
    }

    fn refresh<T: DeserializeOwned>(
        &self,
        table: &str,
        copy: &mut HashMap<TaskKey, T>,
        version: &mut i64,
    ) -> Result<()> {
        let newest = self.value(
            &format!("SELECT coalesce(max(version), 0) FROM {table}"),
            [],
        )?;
        if *version == newest {
            return Ok(());
        }
        if *version == 0 {
            let sql = format!("SELECT task, value FROM {table} WHERE {IS_IN_PLAY}");
            *copy = self.by_task(&sql, [])?;
        } else {
            let sql = format!("SELECT task, value FROM {table} WHERE version > ?");
            copy.extend(self.by_task(&sql, [*version])?);
        }
        *version = newest;
        Ok(())
    }

    /// The states of the tasks that are in the files, or were at `since`.
    pub fn task_states(&self, since: Time) -> Result<HashMap<TaskKey, TaskState>> {
        let sql = "SELECT task, value FROM standings
            WHERE coalesce((SELECT gone FROM tasks WHERE key = task), ?1) >= ?1";
        self.by_task(sql, [Micros(since)])
    }

    fn by_task<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<HashMap<TaskKey, T>> {
        Ok(self
            .rows(sql, params, |row| Ok((row.get(0)?, json(row, 1)?)))?
            .into_iter()
            .collect())
    }

    pub fn edits(&self) -> Result<HashMap<TaskKey, Edit>> {
        self.by_task("SELECT task, edit FROM edits", [])
    }

    pub fn choices(&self) -> Result<Vec<Choice>> {
        self.rows("SELECT choice FROM choices ORDER BY task", [], |row| {
            json(row, 0)
        })
    }
}

impl Transaction<'_> {
    /// Changes a task's state as it is in the store, which may be newer than any copy.
    pub fn update_task_state(
        &self,
        task: TaskKey,
        change: impl FnOnce(&mut TaskState),
    ) -> Result<()> {
        let sql = "SELECT value FROM standings WHERE task = ?";
        let mut state = self
            .row(sql, [task], |row| json(row, 0))?
            .unwrap_or_default();
        change(&mut state);
        let sql = "REPLACE INTO standings
            VALUES (?, (SELECT coalesce(max(version), 0) + 1 FROM standings), ?)";
        self.execute(sql, (task, Json(state))).map(drop)
    }

    pub fn save_verdict_cache(&self, task: TaskKey, verdict_cache: &VerdictCache) -> Result<()> {
        let sql = "REPLACE INTO memories
            VALUES (?, (SELECT coalesce(max(version), 0) + 1 FROM memories), ?)";
        self.execute(sql, (task, Json(verdict_cache))).map(drop)
    }

    /// A task has one edit on its way at most: the latest.
    pub fn save_edit(&self, task: TaskKey, edit: &Edit) -> Result<()> {
        self.execute("REPLACE INTO edits VALUES (?, ?)", (task, Json(edit)))
            .map(drop)
    }

    pub fn delete_edit(&self, task: TaskKey) -> Result<()> {
        self.execute("DELETE FROM edits WHERE task = ?", [task])
            .map(drop)
    }

    pub fn save_choice(&self, task: TaskKey, choice: &Choice) -> Result<()> {
        self.execute("REPLACE INTO choices VALUES (?, ?)", (task, Json(choice)))
            .map(drop)
    }
}
