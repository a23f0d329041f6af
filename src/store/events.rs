//! The event log: a ring whose numbers only rise, so that a follower loses its place to neither
//! rotation nor restart.

use super::{
    Result, Store, Transaction,
    columns::{Json, Micros, json, time},
};
use crate::model::{Event, TaskKey};

const EVENTS_KEPT: i64 = 50_000;

#[derive(Clone, Copy, Default)]
pub struct EventFilter {
    /// Only events numbered above this.
    pub after: i64,
    pub task: Option<TaskKey>,
    /// Only this many, the newest.
    pub last: Option<u32>,
}

impl Store {
    /// Events with their numbers, oldest first.
    pub fn events(&self, filter: EventFilter) -> Result<Vec<(i64, Event)>> {
        let sql = "SELECT id, at, kind, task, task_id, run, message FROM events
            WHERE id > ?1 AND (?2 IS NULL OR task = ?2) ORDER BY id DESC LIMIT coalesce(?3, -1)";
        let mut events = self.rows(sql, (filter.after, filter.task, filter.last), |row| {
            Ok((
                row.get(0)?,
                Event {
                    at: time(row, 1)?,
                    kind: json(row, 2)?,
                    task: row.get(3)?,
                    task_id: row.get(4)?,
                    run: row.get(5)?,
                    message: row.get(6)?,
                },
            ))
        })?;
        events.reverse();
        Ok(events)
    }
}

impl Transaction<'_> {
    pub fn insert_event(&self, event: &Event) -> Result<()> {
        let sql =
            "INSERT INTO events (at, kind, task, task_id, run, message) VALUES (?, ?, ?, ?, ?, ?)";
        self.execute(
            sql,
            (
                Micros(event.at),
                Json(event.kind),
                event.task,
                &event.task_id,
                event.run,
                &event.message,
            ),
        )?;
        let number = self.connection.last_insert_rowid();
        if number % 1_000 == 0 {
            self.execute("DELETE FROM events WHERE id <= ?", [number - EVENTS_KEPT])?;
        }
        Ok(())
    }
}
