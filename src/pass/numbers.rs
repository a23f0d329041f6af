//! Gives each record its number.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::{Result, records::Digested};
use crate::{
    model::{Digest, Log, Logged, RecordKind, Time},
    store::{Numbering, Store, setting},
};

/// A copy of the store's numbering of the records that are present.
pub(super) struct Numbers(HashMap<Digest, Numbering>);

impl Numbers {
    pub fn load(store: &Store) -> Result<Self> {
        Ok(Self(store.numberings()?))
    }

    /// Numbers the records that are new, and notes those that have gone. Also says whether there were any.
    pub fn assign(&mut self, store: &Store, records: &[Digested], now: Time, settle: TimeDelta) -> Result<(Log, bool)> {
        let present: HashSet<_> = records.iter().map(|&(digest, _)| digest).collect();
        let gone: Vec<_> = self.0.extract_if(|digest, _| !present.contains(digest)).collect();
        for &(digest, numbering) in &gone {
            store.save_numbering(digest, numbering, false)?;
        }
        if gone.iter().any(|(_, numbering)| numbering.typed.is_some()) {
            store.set(setting::LAST_REMOVAL, &Some(now))?;
        }

        let mut new: Vec<_> = records.iter().filter(|(digest, _)| !self.0.contains_key(digest)).collect();
        if !new.is_empty() {
            // By date, so that pages read as a story and do not depend on the order of the files.
            new.sort_by_key(|(_, record)| (record.kind == RecordKind::Probe, record.date.or(record.earliest)));
            let (vouched, mut number) = (store.vouched()?, store.get(setting::LAST_RECORD_NUMBER)?);
            let may_have_returned = number > 0;
            for &(digest, ref record) in new.iter().copied() {
                let std::collections::hash_map::Entry::Vacant(slot) = self.0.entry(digest) else { continue };
                let earlier = if may_have_returned { store.absent_numbering(digest)? } else { None };
                let numbering = earlier.unwrap_or_else(|| {
                    number += 1;
                    let typed = if vouched.contains(&digest) { now - settle } else { now };
                    Numbering { number, typed: record.kind.is_decision().then_some(typed) }
                });
                store.save_numbering(digest, *slot.insert(numbering), true)?;
            }
            store.set(setting::LAST_RECORD_NUMBER, &number)?;
        }

        let logged = records.iter().map(|(digest, record)| {
            let Numbering { number, typed } = self.0[digest];
            Logged { number, digest: *digest, typed, record: record.clone() }
        });
        Ok((Log::new(logged.collect(), store.get(setting::LAST_REMOVAL)?), !gone.is_empty() || !new.is_empty()))
    }
}
