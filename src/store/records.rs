//! Stores the records as they were last seen, with their numbers.

use chrono::NaiveDate;
use rusqlite::Params;

use super::{
    Result, Store, Transaction,
    columns::{Micros, optional_time},
};
use crate::model::{Digest, KnownRecord, RecordPlace};

impl Store {
    pub fn present_records(&self) -> Result<Vec<KnownRecord>> {
        self.records_where("present", [])
    }

    /// The records with these words that have disappeared and are still kept, oldest first.
    pub fn absent_records(&self, words: Digest) -> Result<Vec<KnownRecord>> {
        self.records_where("NOT present AND words = ? ORDER BY number", [words])
    }

    fn records_where(&self, condition: &str, params: impl Params) -> Result<Vec<KnownRecord>> {
        let sql = format!(
            "SELECT number, first_number, digest, typed, words, location, section, day
            FROM records WHERE {condition}"
        );
        self.rows(&sql, params, |row| {
            let location: Option<Digest> = row.get(5)?;
            let place = match location {
                Some(location) => {
                    let date = row
                        .get::<_, Option<_>>(7)?
                        .and_then(NaiveDate::from_epoch_days);
                    Some(RecordPlace {
                        location,
                        section: row.get(6)?,
                        date,
                    })
                }
                None => None,
            };
            Ok(KnownRecord {
                number: row.get(0)?,
                first_number: row.get(1)?,
                digest: row.get(2)?,
                edited_at: optional_time(row, 3)?,
                words: row.get(4)?,
                place,
            })
        })
    }
}

impl Transaction<'_> {
    pub fn save_record(&self, record: &KnownRecord, is_present: bool) -> Result<()> {
        let sql = "REPLACE INTO records (number, first_number, digest, typed, words, location,
            section, day, present)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let columns = (
            record.number,
            record.first_number,
            record.digest,
            record.edited_at.map(Micros),
            record.words,
            record.place.map(|place| place.location),
            record.place.map(|place| place.section),
            record
                .place
                .and_then(|place| place.date)
                .map(|day| day.to_epoch_days()),
            is_present,
        );
        self.execute(sql, columns).map(drop)
    }

    pub fn delete_absent_records(&self) -> Result<()> {
        self.execute("DELETE FROM records WHERE NOT present", [])
            .map(drop)
    }
}
