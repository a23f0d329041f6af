//! What is kept for each task: its standing, the judges' memory of it, an edit on its way, and the user's own verdict.

use chrono::NaiveDate;
use foldhash::HashMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Result, Store,
    columns::{Json, json},
};
use crate::model::{Edit, Memory, Standing, TaskKey};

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

impl Store {
    /// Brings `standings` up to date, given the `version` that the last call left.
    pub fn refresh_standings(&self, standings: &mut HashMap<TaskKey, Standing>, version: &mut i64) -> Result<()> {
        self.refresh("SELECT task, version, value FROM standings WHERE version > ?", standings, version)
    }

    /// Brings `memories` up to date, given the `version` that the last call left.
    pub fn refresh_memories(&self, memories: &mut HashMap<TaskKey, Memory>, version: &mut i64) -> Result<()> {
        self.refresh("SELECT task, version, value FROM memories WHERE version > ?", memories, version)
    }

    fn refresh<T: DeserializeOwned>(&self, sql: &str, copy: &mut HashMap<TaskKey, T>, version: &mut i64) -> Result<()> {
        let copied = self.rows(sql, [*version], |row| {
            copy.insert(row.get(0)?, json(row, 2)?);
            *version = row.get::<_, i64>(1)?.max(*version);
            Ok(())
        });
        copied.map(drop)
    }

    /// Changes a task's standing as it is in the store, which may be newer than any copy.
    pub fn update_standing(&self, task: TaskKey, change: impl FnOnce(&mut Standing)) -> Result<()> {
        let mut standings = self.rows("SELECT value FROM standings WHERE task = ?", [task], |row| json(row, 0))?;
        let mut standing = standings.pop().unwrap_or_default();
        change(&mut standing);
        let sql = "REPLACE INTO standings VALUES (?, (SELECT coalesce(max(version), 0) + 1 FROM standings), ?)";
        self.execute(sql, (task, Json(standing))).map(drop)
    }

    pub fn save_memory(&self, task: TaskKey, memory: &Memory) -> Result<()> {
        let sql = "REPLACE INTO memories VALUES (?, (SELECT coalesce(max(version), 0) + 1 FROM memories), ?)";
        self.execute(sql, (task, Json(memory))).map(drop)
    }

    pub fn edits(&self) -> Result<HashMap<TaskKey, Edit>> {
        Ok(self.rows("SELECT task, edit FROM edits", [], |row| Ok((row.get(0)?, json(row, 1)?)))?.into_iter().collect())
    }

    /// A task has one edit on its way at most: the latest.
    pub fn save_edit(&self, task: TaskKey, edit: &Edit) -> Result<()> {
        self.execute("REPLACE INTO edits VALUES (?, ?)", (task, Json(edit))).map(drop)
    }

    pub fn delete_edit(&self, task: TaskKey) -> Result<()> {
        self.execute("DELETE FROM edits WHERE task = ?", [task]).map(drop)
    }

    pub fn save_choice(&self, task: TaskKey, choice: &Choice) -> Result<()> {
        self.execute("REPLACE INTO choices VALUES (?, ?)", (task, Json(choice))).map(drop)
    }

    pub fn choices(&self) -> Result<Vec<Choice>> {
        self.rows("SELECT choice FROM choices ORDER BY task", [], |row| json(row, 0))
    }
}
