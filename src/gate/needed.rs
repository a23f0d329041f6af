//! Finds the commits that the unfinished tasks still need as records.

use foldhash::HashSet;

use super::{Gate, is_watched, verdict};
use crate::model::{Digest, NumberedRecord, RecordKind, RecordNumber};

impl<'a> Gate<'a> {
    /// Returns the ids of the commits that speak for or against an unfinished task, or that such a
    /// task has yet to be checked against. Those that state a standing rule are needed for the
    /// tasks to come.
    pub fn needed_commits(&self) -> HashSet<&'a str> {
        let snapshot = self.snapshot;
        let mut cited: HashSet<Digest> = HashSet::default();
        let mut read_by_all = RecordNumber::MAX;
        for entry in snapshot.board.entries() {
            if snapshot.status(entry).is_closed() {
                continue;
            }
            if let Some(verdict_cache) = snapshot.verdict_caches.get(&entry.key) {
                cited.extend(verdict_cache.against.iter().chain(&verdict_cache.backing));
            }
            if self.policy.panel.is_none() {
                let finding = self.by_keywords(entry);
                cited.extend(finding.evidence.iter().map(|evidence| evidence.revision));
            } else if is_watched(snapshot, entry) {
                let read = verdict::verdict_cache(snapshot, self.policy, entry)
                    .map_or(0, |verdict_cache| verdict_cache.through);
                read_by_all = read_by_all.min(read);
            }
        }
        let is_needed = |numbered: &&NumberedRecord| {
            numbered.number > read_by_all
                || cited.contains(&numbered.digest)
                || self.may_state_rule(numbered)
        };
        let commits = snapshot
            .records
            .all()
            .iter()
            .filter(|numbered| numbered.record.kind == RecordKind::Commit);
        commits
            .filter(is_needed)
            .map(|numbered| numbered.record.id.as_str())
            .collect()
    }
}
