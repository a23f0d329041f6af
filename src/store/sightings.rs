//! What was last seen in the files: the tasks, and the numbers of the records.

use std::sync::Arc;

use chrono::NaiveDate;
use foldhash::{HashMap, HashSet};

use super::{
    Result, Store,
    columns::{Json, Micros, json, optional_time, time},
};
use crate::model::{Digest, RecordNumber, Time, identity::Sighting};

#[derive(Clone, Copy, Debug)]
pub struct Numbering {
    pub number: RecordNumber,
    /// When a person wrote it. Absent for other records.
    pub typed: Option<Time>,
    pub present: bool,
}

impl Store {
    /// In order of key.
    pub fn sightings(&self) -> Result<Vec<Sighting>> {
        let sql = "SELECT key, file, id, title, revision, place, status, opened, typed, untouched_since, open_revision,
            was_closed, gone, records_before, copies_before, copies_after FROM tasks ORDER BY key";
        let mut file: Arc<str> = "".into();
        self.rows(sql, [], |row| {
            let name = row.get_ref(1)?.as_str()?;
            if *file != *name {
                file = name.into();
            }
            Ok(Sighting {
                key: row.get(0)?,
                file: file.clone(),
                id: row.get(2)?,
                title: row.get(3)?,
                revision: row.get(4)?,
                place: row.get(5)?,
                status: json(row, 6)?,
                opened: row.get::<_, Option<_>>(7)?.and_then(NaiveDate::from_epoch_days),
                typed: optional_time(row, 8)?,
                untouched_since: time(row, 9)?,
                open_revision: row.get(10)?,
                was_closed: optional_time(row, 11)?,
                gone: optional_time(row, 12)?,
                records_before: row.get(13)?,
                copy: (row.get(14)?, row.get(15)?),
            })
        })
    }

    pub fn save_sightings<'a>(&self, sightings: impl Iterator<Item = &'a Sighting>) -> Result<()> {
        let sql = "REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let mut statement = self.checked(self.connection.prepare_cached(sql))?;
        for seen in sightings {
            let Sighting { key, file, id, title, revision, place, opened, open_revision, .. } = seen;
            let [typed, was_closed, gone] = [seen.typed, seen.was_closed, seen.gone].map(|time| time.map(Micros));
            let (status, since) = (Json(seen.status), Micros(seen.untouched_since));
            let columns = (
                key,
                file,
                id,
                title,
                revision,
                place,
                status,
                opened.map(|day| day.to_epoch_days()),
                typed,
                since,
                open_revision,
                was_closed,
                gone,
                seen.records_before,
                seen.copy.0,
                seen.copy.1,
            );
            self.checked(statement.execute(columns))?;
        }
        Ok(())
    }

    pub fn numberings(&self) -> Result<HashMap<Digest, Numbering>> {
        let rows = self.rows("SELECT digest, number, typed, present FROM records", [], |row| {
            Ok((row.get(0)?, Numbering { number: row.get(1)?, typed: optional_time(row, 2)?, present: row.get(3)? }))
        })?;
        Ok(rows.into_iter().collect())
    }

    pub fn save_numbering(&self, digest: Digest, numbering: Numbering) -> Result<()> {
        let Numbering { number, typed, present } = numbering;
        self.execute("REPLACE INTO records VALUES (?, ?, ?, ?)", (number, digest, typed.map(Micros), present)).map(drop)
    }

    pub fn delete_absent_numberings(&self) -> Result<()> {
        self.execute("DELETE FROM records WHERE NOT present", []).map(drop)
    }

    /// Says that a task revision or a record is about to be written whole.
    pub fn vouch_for(&self, digest: Digest, now: Time) -> Result<()> {
        self.execute("REPLACE INTO vouched VALUES (?, ?)", (digest, Micros(now))).map(drop)
    }

    pub fn vouched(&self) -> Result<HashSet<Digest>> {
        Ok(self.rows("SELECT digest FROM vouched", [], |row| row.get(0))?.into_iter().collect())
    }
}
