//! Stores the tasks as they were last seen in the files.

use std::sync::Arc;

use chrono::NaiveDate;
use foldhash::HashSet;
use rusqlite::{Params, params};

use super::{
    Result, Store, Transaction,
    columns::{Json, Micros, digest_bytes, digests, json, optional_time, time},
};
use crate::model::{Digest, Status, Task, TaskKey, Time, identity::SeenTask};

impl Store {
    /// The tasks that are in the files, in order of key.
    pub fn seen_tasks(&self) -> Result<Vec<SeenTask>> {
        self.seen_tasks_where("gone IS NULL ORDER BY key", [])
    }

    /// The departed tasks that any of these may be, in order of key.
    pub fn departed_like(&self, tasks: &[&Task]) -> Result<Vec<SeenTask>> {
        let any_departed = "SELECT EXISTS
            (SELECT 1 FROM tasks INDEXED BY departed_by_revision WHERE gone IS NOT NULL)";
        if tasks.is_empty() || !self.value::<bool>(any_departed, [])? {
            return Ok(Vec::new());
        }
        let mut departed =
            self.seen_tasks_where(r#"gone IS NOT NULL AND status = '"in_progress"'"#, [])?;
        let revisions: HashSet<_> = tasks.iter().map(|task| task.revision).collect();
        for revision in &revisions {
            departed
                .extend(self.seen_tasks_where("gone IS NOT NULL AND revision = ?", [revision])?);
        }
        departed.extend(self.departed_that_once_had(&revisions)?);
        let with_written_ids = tasks.iter().filter(|task| task.id_is_written);
        let ids: HashSet<_> = with_written_ids.map(|task| &task.id).collect();
        for id in ids {
            departed.extend(self.departed_with_id(id)?);
        }
        departed.sort_by_key(|seen_task| seen_task.key);
        departed.dedup_by_key(|seen_task| seen_task.key);
        Ok(departed)
    }

    /// Those of these ids that a departed task had, and was done when last seen.
    pub fn finished_and_departed(&self, ids: HashSet<String>) -> Result<HashSet<String>> {
        let mut finished = HashSet::default();
        for id in ids {
            if self
                .departed_with_id(&id)?
                .iter()
                .any(|seen_task| seen_task.status == Status::Done)
            {
                finished.insert(id);
            }
        }
        Ok(finished)
    }

    /// The departed tasks that had one of these revisions before their last.
    fn departed_that_once_had(&self, revisions: &HashSet<Digest>) -> Result<Vec<SeenTask>> {
        let sql = "SELECT key, former_revisions FROM tasks INDEXED BY departed_and_reworded
            WHERE gone IS NOT NULL AND former_revisions IS NOT NULL";
        let reworded = self.rows(sql, [], |row| Ok((row.get(0)?, digests(row, 1)?)))?;
        let mut departed = Vec::new();
        for (key, former) in reworded {
            if former.iter().any(|revision| revisions.contains(revision)) {
                departed.extend(self.seen_task(key)?);
            }
        }
        Ok(departed)
    }

    /// The departed tasks that had this id, in any letter case.
    fn departed_with_id(&self, id: &str) -> Result<Vec<SeenTask>> {
        self.seen_tasks_where(
            "gone IS NOT NULL AND id != '' AND id = ? COLLATE NOCASE",
            [id],
        )
    }

    /// A task's revision as it was last seen, even if it has left the files.
    pub fn last_revision(&self, task: TaskKey) -> Result<Option<Digest>> {
        let sql = "SELECT revision FROM tasks WHERE key = ?";
        self.row(sql, [task], |row| row.get(0))
    }

    /// A task as it was last seen, even if it has left the files.
    pub fn seen_task(&self, task: TaskKey) -> Result<Option<SeenTask>> {
        Ok(self.seen_tasks_where("key = ?", [task])?.pop())
    }

    pub fn has_seen_tasks_in(&self, file: &str) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM tasks WHERE file = ?)", [file])
    }

    fn seen_tasks_where(&self, condition: &str, params: impl Params) -> Result<Vec<SeenTask>> {
        let sql = format!(
            "SELECT key, file, id, title, revision, place, status, opened, typed, untouched_since,
            former_revisions, was_closed, gone, records_before, copies_before, copies_after,
            first_context FROM tasks WHERE {condition}"
        );
        let mut file: Arc<str> = "".into();
        self.rows(&sql, params, |row| {
            let name = row.get_ref(1)?.as_str()?;
            if *file != *name {
                file = name.into();
            }
            Ok(SeenTask {
                key: row.get(0)?,
                file: file.clone(),
                id: row.get(2)?,
                title: row.get(3)?,
                revision: row.get(4)?,
                place: row.get(5)?,
                status: json(row, 6)?,
                opened: row
                    .get::<_, Option<_>>(7)?
                    .and_then(NaiveDate::from_epoch_days),
                edited_at: optional_time(row, 8)?,
                untouched_since: time(row, 9)?,
                former_revisions: digests(row, 10)?,
                was_closed: optional_time(row, 11)?,
                gone: optional_time(row, 12)?,
                records_before: row.get(13)?,
                copy: (row.get(14)?, row.get(15)?),
                first_context: row.get(16)?,
            })
        })
    }

    pub fn exempt_from_settling(&self) -> Result<HashSet<Digest>> {
        Ok(self
            .rows("SELECT digest FROM vouched", [], |row| row.get(0))?
            .into_iter()
            .collect())
    }
}

impl Transaction<'_> {
    pub fn save_seen_tasks<'a>(
        &self,
        seen_tasks: impl Iterator<Item = &'a SeenTask>,
    ) -> Result<()> {
        let sql = "REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let mut statement = self.with_path(self.connection.prepare_cached(sql))?;
        for seen in seen_tasks {
            let SeenTask {
                key,
                file,
                id,
                title,
                revision,
                place,
                opened,
                former_revisions,
                ..
            } = seen;
            let [edited_at, was_closed, gone] =
                [seen.edited_at, seen.was_closed, seen.gone].map(|time| time.map(Micros));
            let status = Json(seen.status);
            let since = Micros(seen.untouched_since);
            let columns = params![
                key,
                file,
                id,
                title,
                revision,
                place,
                status,
                opened.map(|day| day.to_epoch_days()),
                edited_at,
                since,
                digest_bytes(former_revisions),
                was_closed,
                gone,
                seen.records_before,
                seen.copy.0,
                seen.copy.1,
                seen.first_context,
            ];
            self.with_path(statement.execute(columns))?;
        }
        Ok(())
    }

    /// Says that a task revision or a record is about to be written whole, so that it need not
    /// settle.
    pub fn skip_settling(&self, digest: Digest, now: Time) -> Result<()> {
        self.execute("REPLACE INTO vouched VALUES (?, ?)", (digest, Micros(now)))
            .map(drop)
    }
}
