//! Stores the alerts that have been seen, the notices that have yet to be delivered, and how tasks'
//! statuses have changed.

use foldhash::HashMap;

use super::{
    Result, Store, Transaction,
    columns::{Json, Micros, json, optional_json},
};
use crate::model::{ChannelState, Digest, Notice, SentState, Status, TaskKey, Time};

impl Store {
    pub fn sent_states(&self) -> Result<HashMap<Digest, SentState>> {
        Ok(self
            .rows("SELECT id, telling FROM episodes", [], |row| {
                Ok((row.get(0)?, json(row, 1)?))
            })?
            .into_iter()
            .collect())
    }

    /// A channel's oldest notices, with their numbers.
    pub fn outbox(&self, channel: &str, most: u32) -> Result<Vec<(i64, Notice)>> {
        let sql = "SELECT number, notice FROM outbox WHERE channel = ? ORDER BY number LIMIT ?";
        self.rows(sql, (channel, most), |row| Ok((row.get(0)?, json(row, 1)?)))
    }

    pub fn outbox_length(&self, channel: &str) -> Result<u32> {
        self.value("SELECT count(*) FROM outbox WHERE channel = ?", [channel])
    }

    pub fn channel_state(&self, channel: &str) -> Result<ChannelState> {
        let sql = "SELECT route FROM routes WHERE channel = ?";
        let state = self.row(sql, [channel], |row| json(row, 0))?;
        Ok(state.unwrap_or_default())
    }

    /// Each change of a task's marker from `since` on, oldest first: from what, unless the task was
    /// new, and to what.
    pub fn status_changes(&self, since: Time) -> Result<Vec<(TaskKey, Option<Status>, Status)>> {
        let sql = "SELECT task, was, status FROM status_changes WHERE at >= ? ORDER BY at, rowid";
        self.rows(sql, [Micros(since)], |row| {
            Ok((row.get(0)?, optional_json(row, 1)?, json(row, 2)?))
        })
    }

    /// How many runs began from `since` on, and what their agents said that they cost.
    pub fn runs_since(&self, since: Time) -> Result<(u32, f64)> {
        let sql =
            "SELECT count(*), total(run_end ->> '$.report.cost_usd') FROM runs WHERE started >= ?";
        Ok(self
            .rows(sql, [Micros(since)], |row| Ok((row.get(0)?, row.get(1)?)))?
            .pop()
            .unwrap_or_default())
    }
}

impl Transaction<'_> {
    pub fn save_sent_state(&self, alert: Digest, sent_state: Option<SentState>) -> Result<()> {
        match sent_state {
            Some(sent_state) => self.execute(
                "REPLACE INTO episodes VALUES (?, ?)",
                (alert, Json(sent_state)),
            ),
            None => self.execute("DELETE FROM episodes WHERE id = ?", [alert]),
        }
        .map(drop)
    }

    pub fn add_to_outbox(&self, channel: &str, notice: &Notice) -> Result<()> {
        self.execute(
            "INSERT INTO outbox (channel, notice) VALUES (?, ?)",
            (channel, Json(notice)),
        )
        .map(drop)
    }

    pub fn delete_from_outbox(&self, numbers: &[i64]) -> Result<()> {
        self.execute(
            "DELETE FROM outbox WHERE number IN (SELECT value FROM json_each(?))",
            [Json(numbers)],
        )
        .map(drop)
    }

    pub fn update_channel_state(
        &self,
        channel: &str,
        change: impl FnOnce(&mut ChannelState),
    ) -> Result<()> {
        let mut channel_state = self.channel_state(channel)?;
        change(&mut channel_state);
        self.execute(
            "REPLACE INTO routes VALUES (?, ?)",
            (channel, Json(channel_state)),
        )
        .map(drop)
    }
}
