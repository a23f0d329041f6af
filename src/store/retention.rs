//! Forgets what is too old to matter, so that the state stays bounded.

use chrono::TimeDelta;

use super::{Result, Transaction, columns::Micros, setting};
use crate::model::{RunId, Time};

/// Long enough for an old branch to be merged and bring a finished task back.
const TASKS_REMEMBERED_FOR: TimeDelta = TimeDelta::days(180);
const JOBS_KEPT_FOR: TimeDelta = TimeDelta::days(90);
const JOBS_KEPT: i64 = 100_000;
/// Asking a judge clears them all, so this bounds them where there is none.
const ABSENT_RECORDS_KEPT: i64 = 200_000;
/// Run folders hold output, which is far larger than a row.
const FOLDERS_KEPT: i64 = 2_000;

impl Transaction<'_> {
    /// Returns the oldest run whose folder is kept once its job has ended.
    pub fn prune(&self, now: Time) -> Result<RunId> {
        let long_gone = Micros(now - TASKS_REMEMBERED_FOR);
        for table in ["standings", "memories", "edits"] {
            // The newest version stays, so that no version is given twice.
            let newest = if table == "edits" {
                String::new()
            } else {
                format!("AND version < (SELECT max(version) FROM {table})")
            };
            let unknown = "task NOT IN (SELECT key FROM tasks WHERE gone IS NULL OR gone >= ?)";
            self.execute(
                &format!("DELETE FROM {table} WHERE {unknown} {newest}"),
                [&long_gone],
            )?;
        }
        self.execute("DELETE FROM tasks WHERE gone < ?", [&long_gone])?;
        self.execute("DELETE FROM proposals WHERE settled < ?", [&long_gone])?;
        self.execute("DELETE FROM read_messages WHERE at < ?", [&long_gone])?;
        let oldest_number = self.get(setting::LAST_RECORD_NUMBER)? - ABSENT_RECORDS_KEPT;
        self.execute(
            "DELETE FROM records WHERE NOT present AND number <= ?",
            [oldest_number],
        )?;
        self.prune_rule_notes()?;
        self.execute(
            "DELETE FROM status_changes WHERE at < ?",
            [Micros(now - JOBS_KEPT_FOR)],
        )?;
        // A channel that is broken or has left the config would otherwise keep its notices for
        // ever.
        self.execute(
            "DELETE FROM outbox WHERE unixepoch(notice ->> '$.at') < ?",
            [(now - JOBS_KEPT_FOR).timestamp()],
        )?;
        self.execute(
            "DELETE FROM vouched WHERE at < ?",
            [Micros(now - TimeDelta::days(1))],
        )?;
        let sql = "DELETE FROM jobs WHERE ended < ?
            OR (ended IS NOT NULL AND id <= (SELECT max(id) FROM jobs) - ?)";
        self.execute(sql, (Micros(now - JOBS_KEPT_FOR), JOBS_KEPT))?;
        let sql = "SELECT coalesce(max((SELECT min(id) FROM runs),
            (SELECT max(id) FROM runs) - ? + 1), 0)";
        self.value(sql, [FOLDERS_KEPT])
    }
}
