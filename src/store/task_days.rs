//! Says when tasks were seen to be opened and finished, also for those that have left the files.

use chrono::NaiveDate;

use super::{
    Result, Store,
    columns::{Micros, optional_time},
};
use crate::model::{TaskKey, Time};

pub struct TaskDays {
    pub task: TaskKey,
    pub is_gone: bool,
    /// The day that its text or git gives.
    pub opened: Option<NaiveDate>,
    /// When it first appeared, unless it was finished by then or was in the very first reading.
    pub appeared: Option<Time>,
    /// When it was last ticked, if it still is.
    pub ticked: Option<Time>,
}

impl Store {
    /// The tasks that have appeared, changed their marker or left since that time.
    pub fn task_days(&self, since: Time) -> Result<Vec<TaskDays>> {
        let sql = r#"SELECT key, gone IS NOT NULL, opened, appeared,
                CASE WHEN status = '"done"' THEN ticked END
            FROM tasks LEFT JOIN (
                SELECT task,
                    min(at) FILTER (WHERE was IS NULL AND status NOT IN ('"done"', '"cancelled"'))
                        AS appeared,
                    max(at) FILTER (WHERE was IS NOT NULL AND status = '"done"') AS ticked
                FROM status_changes WHERE at >= ?1 GROUP BY task
            ) ON task = key
            WHERE task IS NOT NULL OR gone >= ?1"#;
        self.rows(sql, [Micros(since)], |row| {
            let opened: Option<_> = row.get(2)?;
            Ok(TaskDays {
                task: row.get(0)?,
                is_gone: row.get(1)?,
                opened: opened.and_then(NaiveDate::from_epoch_days),
                appeared: optional_time(row, 3)?,
                ticked: optional_time(row, 4)?,
            })
        })
    }
}
