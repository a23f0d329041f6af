//! Which commits the unfinished tasks still need as records.

use foldhash::HashSet;

use super::{Gate, is_watched, verdict};
use crate::model::{Digest, Logged, RecordKind, RecordNumber};

impl<'a> Gate<'a> {
    /// The ids of the commits that speak for or against an unfinished task, or that it has yet to be checked against.
    pub fn needed_commits(&self) -> HashSet<&'a str> {
        let snapshot = self.snapshot;
        let mut cited: HashSet<Digest> = HashSet::default();
        let mut read_by_all = RecordNumber::MAX;
        for entry in snapshot.board.entries().iter().filter(|entry| !snapshot.status(entry).is_closed()) {
            if let Some(memory) = snapshot.memories.get(&entry.key) {
                cited.extend(memory.against.iter().chain(&memory.backing));
            }
            if self.policy.panel.is_none() {
                cited.extend(self.by_keywords(entry).evidence.iter().map(|evidence| evidence.revision));
            } else if is_watched(snapshot, entry) {
                let read = verdict::memory(snapshot, self.policy, entry).map_or(0, |memory| memory.through);
                read_by_all = read_by_all.min(read);
            }
        }
        let is_needed = |logged: &&Logged| logged.number > read_by_all || cited.contains(&logged.digest);
        let commits = snapshot.log.records().iter().filter(|logged| logged.record.kind == RecordKind::Commit);
        commits.filter(is_needed).map(|logged| logged.record.id.as_str()).collect()
    }
}
