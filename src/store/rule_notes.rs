//! Stores what standing rule each record states, so that a judge is asked for it only once.

use foldhash::HashMap;

use super::{
    Result, Store, Transaction,
    columns::{Json, json},
};
use crate::model::{RecordNumber, RuleNote};

impl Store {
    /// Brings `rule_notes` up to date, given the `version` that the last call left, or 0 at first.
    pub fn refresh_rule_notes(
        &self,
        rule_notes: &mut HashMap<RecordNumber, RuleNote>,
        version: &mut i64,
    ) -> Result<()> {
        let sql = "SELECT version, record, note FROM rule_notes WHERE version > ? ORDER BY version";
        let rows = self.rows(sql, [*version], |row| {
            Ok((row.get(0)?, row.get(1)?, json(row, 2)?))
        })?;
        if *version == 0 {
            rule_notes.clear();
        }
        for (row_version, record, note) in rows {
            rule_notes.insert(record, note);
            *version = row_version;
        }
        Ok(())
    }
}

impl Transaction<'_> {
    pub fn save_rule_note(&self, record: RecordNumber, note: &RuleNote) -> Result<()> {
        let sql = "REPLACE INTO rule_notes (record, note) VALUES (?, ?)";
        self.execute(sql, (record, Json(note))).map(drop)
    }

    /// Deletes the notes on records that have been forgotten. Their numbers are never given again.
    pub(super) fn prune_rule_notes(&self) -> Result<()> {
        let sql = "DELETE FROM rule_notes WHERE record NOT IN (SELECT number FROM records)";
        self.execute(sql, []).map(drop)
    }
}
