//! Gives each record its number and its name, and keeps them when the record is moved.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::{Result, found_record::FoundRecord};
use crate::{
    gate, markdown,
    model::{
        Digest, KnownRecord, NumberedRecord, RecordKind, RecordNumber, RecordPlace, Records,
        Relation, Time,
    },
    store::{Store, Transaction, setting},
};

/// A copy of what the store knows of the records that are present, by their locations.
pub(super) struct Numbers(HashMap<Digest, KnownRecord>);

/// A record that is not where any known one was.
struct NewRecord<'a> {
    found: &'a FoundRecord,
    place: RecordPlace,
}

impl Numbers {
    pub fn load(store: &Store) -> Result<Self> {
        let by_location = store.present_records()?.into_iter().map(|known| {
            let location = known.place.map_or(known.digest, |place| place.location);
            (location, known)
        });
        Ok(Self(by_location.collect()))
    }

    /// Numbers the records that are new, and notes those that have gone. Also says whether there
    /// were any.
    pub fn assign(
        &mut self,
        store: &Transaction,
        records: &[FoundRecord],
        now: Time,
        settle: TimeDelta,
    ) -> Result<(Records, bool)> {
        let (places, locations) = distinct_places(records);
        let gone: Vec<_> = self
            .0
            .extract_if(|location, _| !locations.contains_key(location))
            .collect();
        for (_, known) in &gone {
            store.save_record(known, false)?;
        }

        let new_records = records
            .iter()
            .zip(&places)
            .map(|(found, &place)| NewRecord { found, place });
        let new_records: Vec<_> = new_records
            .filter(|new| !self.0.contains_key(&new.place.location))
            .collect();
        let has_changed = !gone.is_empty() || !new_records.is_empty();
        let recognised = if new_records.is_empty() {
            HashSet::default()
        } else {
            self.number_new(store, new_records, now, settle)?
        };
        let has_person_removed_one = gone
            .iter()
            .any(|(_, known)| known.edited_at.is_some() && !recognised.contains(&known.number));
        if has_person_removed_one {
            store.set(setting::LAST_REMOVAL, &Some(now))?;
        }

        if store.get(setting::HAS_UNREAD_NOTES)? {
            self.backdate_notes(store, records)?;
        }

        let numbered = records.iter().zip(&places).map(|(found, place)| {
            let KnownRecord {
                number,
                first_number,
                digest,
                edited_at,
                ..
            } = self.0[&place.location];
            NumberedRecord {
                number,
                first_number,
                digest,
                edited_at,
                record: Arc::clone(&found.record),
            }
        });
        Ok((
            Records::new(numbered.collect(), store.get(setting::LAST_REMOVAL)?),
            has_changed,
        ))
    }

    /// Numbers the new records. It gives the numbers of the absent records that were recognised
    /// among them.
    fn number_new(
        &mut self,
        store: &Transaction,
        mut new_records: Vec<NewRecord>,
        now: Time,
        settle: TimeDelta,
    ) -> Result<HashSet<RecordNumber>> {
        // They are numbered by date, so that the judges read them in order, and the numbers do not
        // depend on the order of the files.
        new_records.sort_by_key(|new| {
            let record = &new.found.record;
            (
                record.kind.rules().is_current_state,
                record.date.or(record.earliest),
            )
        });
        let exempt_from_settling = store.exempt_from_settling()?;
        let mut last_number = store.get(setting::LAST_RECORD_NUMBER)?;
        let mut absent = AbsentRecords::load(store, &new_records, last_number)?;
        let mut names: HashSet<_> = self
            .0
            .values()
            .chain(absent.all())
            .map(|known| known.digest)
            .collect();
        let ages = self.ages_of_archived(&new_records);
        let mut recognised = HashSet::default();

        for NewRecord { found, place } in new_records {
            let known = match absent.take(found, place) {
                Some((Relation::Same, known)) => {
                    recognised.insert(known.number);
                    KnownRecord {
                        place: Some(place),
                        ..known
                    }
                }
                earlier => {
                    last_number += 1;
                    let moved = earlier.filter(|(relation, _)| *relation == Relation::Moved);
                    let mut first_number = moved.map(|(_, known)| known.first_number);
                    if first_number.is_none() && found.is_archived {
                        first_number = ages.get(&found.words).copied();
                    }
                    let edited_at = if exempt_from_settling.contains(&found.words) {
                        now - settle
                    } else {
                        now
                    };
                    KnownRecord {
                        number: last_number,
                        first_number: first_number.unwrap_or(last_number),
                        digest: name_for(found, place, last_number, &mut names),
                        edited_at: found.record.kind.is_human_written().then_some(edited_at),
                        words: found.words,
                        place: Some(place),
                    }
                }
            };
            store.save_record(&known, true)?;
            self.0.insert(place.location, known);
        }
        store.set(setting::LAST_RECORD_NUMBER, &last_number)?;
        Ok(recognised)
    }

    /// Takes the notes to be older than every task and every keep, so that an upgrade closes
    /// nothing by itself.
    fn backdate_notes(&mut self, store: &Transaction, records: &[FoundRecord]) -> Result<()> {
        let notes = records
            .iter()
            .filter(|found| found.record.kind == RecordKind::Note);
        let words: HashSet<_> = notes.map(|found| found.words).collect();
        for known in self
            .0
            .values_mut()
            .filter(|known| words.contains(&known.words))
        {
            known.first_number = 0;
            store.save_record(known, true)?;
        }
        Ok(store.set(setting::HAS_UNREAD_NOTES, &false)?)
    }

    /// A task is often copied to the archive before it is deleted from the list. The copy is no
    /// newer than the task.
    fn ages_of_archived(&self, new_records: &[NewRecord]) -> HashMap<Digest, RecordNumber> {
        let archived = new_records.iter().filter(|new| new.found.is_archived);
        let words: HashSet<_> = archived.map(|new| new.found.words).collect();
        let mut ages = HashMap::<Digest, RecordNumber>::default();
        for known in self.0.values().filter(|known| words.contains(&known.words)) {
            let age = ages.entry(known.words).or_default();
            *age = known.first_number.max(*age);
        }
        ages
    }
}

/// Each record's place, with identical copies told apart, and how many records were found at each
/// location.
fn distinct_places(records: &[FoundRecord]) -> (Vec<RecordPlace>, HashMap<Digest, u32>) {
    let mut locations = HashMap::with_capacity_and_hasher(records.len(), Default::default());
    let mut places = Vec::with_capacity(records.len());
    for found in records {
        let copies = locations.entry(found.place.location).or_insert(0);
        *copies += 1;
        if *copies == 1 {
            places.push(found.place);
        } else {
            let place = found.place.for_copy(*copies);
            locations.entry(place.location).or_insert(1);
            places.push(place);
        }
    }
    (places, locations)
}

/// A new record is named by its location, so that it has its old name if it comes back. A record
/// that has moved away from there still has that name, though.
fn name_for(
    found: &FoundRecord,
    place: RecordPlace,
    number: RecordNumber,
    taken: &mut HashSet<Digest>,
) -> Digest {
    // The gate finds a probe's answer by its words, which say when it was given.
    if found.record.kind.rules().is_current_state {
        return found.words;
    }
    if taken.insert(place.location) {
        return place.location;
    }
    Digest::of([&place.location.to_bytes()[..], &number.to_be_bytes()])
}

/// The absent records that have the words of a new one.
#[derive(Default)]
struct AbsentRecords {
    /// Those that have come back to the very place that they left, by its location.
    returned: HashMap<Digest, KnownRecord>,
    /// The others by their words, the oldest last.
    others: HashMap<Digest, Vec<KnownRecord>>,
}

impl AbsentRecords {
    fn load(store: &Store, new_records: &[NewRecord], last_number: RecordNumber) -> Result<Self> {
        let mut absent = Self::default();
        if last_number == 0 {
            return Ok(absent);
        }
        let locations: HashSet<_> = new_records.iter().map(|new| new.place.location).collect();
        let all_words: HashSet<_> = new_records.iter().map(|new| new.found.words).collect();
        for words in all_words {
            for known in store.absent_records(words)?.into_iter().rev() {
                match known
                    .place
                    .filter(|place| locations.contains(&place.location))
                {
                    Some(place) => _ = absent.returned.insert(place.location, known),
                    None => absent.others.entry(words).or_default().push(known),
                }
            }
        }
        Ok(absent)
    }

    fn all(&self) -> impl Iterator<Item = &KnownRecord> {
        self.returned.values().chain(self.others.values().flatten())
    }

    /// The absent record that this one comes from, if there is one. Each is given once.
    fn take(&mut self, found: &FoundRecord, place: RecordPlace) -> Option<(Relation, KnownRecord)> {
        if let Some(known) = self.returned.remove(&place.location) {
            return Some((Relation::Same, known));
        }
        let known = self.others.get_mut(&found.words)?.pop()?;
        // Format 1 showed such a record to the judges only in part.
        if known.place.is_none() && gate::addresses_the_judge(&found.record.text) {
            return Some((Relation::Moved, known));
        }
        let is_under_a_status = found
            .record
            .section
            .last()
            .is_some_and(|heading| markdown::subject_of(heading).is_none());
        Some((
            known.relation_to(&found.record, place, found.is_archived || is_under_a_status),
            known,
        ))
    }
}
