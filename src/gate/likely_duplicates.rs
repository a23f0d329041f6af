//! Picks the other open tasks among which a new task may have a duplicate.
//!
//! A short list is shown whole. Showing all of a long one to every batch would make the cost of a
//! first scan grow with the square of its length.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::{
    is_watched,
    keywords::{Postings, take_in_turn},
    prompt::{self, TaskCells},
};
use crate::model::{Entry, Snapshot, TaskKey};

/// If all the other open tasks take no more tokens than this, they are all shown.
const SHORT_LIST_TOKENS: u64 = 3_000;
/// A sweep has as much room for likely duplicates as its own tasks' titles take, and this much more.
/// That is about one for each task of a full batch, and all of the candidates of a task alone.
const EXTRA_TOKENS: u64 = 1_200;
/// The most similar tasks that are sought for one task.
const MOST_ALIKE: usize = 20;
/// How many tasks are shown from just above a task, and from just below it. They tend to have its
/// subject, whatever their words.
const NEIGHBOURS: usize = 5;

/// The open tasks that may be shown as duplicates. They are listed and indexed when first needed.
pub(super) struct OpenTasks<'a> {
    snapshot: &'a Snapshot,
    entries: OnceCell<Vec<&'a Entry>>,
    titles: OnceCell<Postings>,
}

impl<'a> OpenTasks<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            entries: OnceCell::new(),
            titles: OnceCell::new(),
        }
    }

    fn entries(&self) -> &[&'a Entry] {
        self.entries.get_or_init(|| {
            // A task that addresses the judge is judged alone, and its duplicates are found then.
            let may_be_shown = |entry: &&Entry| {
                is_watched(self.snapshot, entry) && !prompt::addresses_the_judge(&entry.task.title)
            };
            let entries = self.snapshot.board.entries().iter();
            entries.filter(may_be_shown).collect()
        })
    }

    /// Returns the tasks outside a batch that may duplicate one in it, in the order of the files.
    pub fn likely_duplicates_of(&self, batch: &[&Entry]) -> Vec<&'a Entry> {
        let in_batch: HashSet<_> = batch.iter().map(|entry| entry.key).collect();
        let others = self.entries().iter().copied();
        let others = others.filter(|entry| !in_batch.contains(&entry.key));
        let own_tokens: u64 = batch.iter().map(|entry| self.tokens(entry)).sum();
        let room = own_tokens + EXTRA_TOKENS;
        if self.all_fit(others.clone(), room.max(SHORT_LIST_TOKENS)) {
            return others.collect();
        }
        let rankings: Vec<_> = batch
            .iter()
            .map(|entry| self.candidates(entry, &in_batch))
            .collect();
        let likely = take_in_turn(&rankings, room, |entry| (entry.key, self.tokens(entry)));
        others.filter(|entry| likely.contains(&entry.key)).collect()
    }

    fn all_fit(&self, entries: impl Iterator<Item = &'a Entry>, room: u64) -> bool {
        let mut used = 0;
        for entry in entries {
            used += self.tokens(entry);
            if used > room {
                return false;
            }
        }
        true
    }

    fn tokens(&self, entry: &Entry) -> u64 {
        TaskCells::brief(&self.snapshot.board, entry).tokens()
    }

    /// Returns the tasks whose titles are most like this one's, and then its neighbours.
    fn candidates(&self, entry: &Entry, in_batch: &HashSet<TaskKey>) -> Vec<&'a Entry> {
        let entries = self.entries();
        let titles = self
            .titles
            .get_or_init(|| Postings::new(entries.iter().map(|entry| entry.task.title.as_str())));
        let is_other = |other: &&Entry| !in_batch.contains(&other.key);
        let alike = titles
            .ranked(&entry.task.title)
            .map(|position| entries[position]);

        let board = &self.snapshot.board;
        let index = board.index_of(entry.key);
        let position = entries.partition_point(|other| board.index_of(other.key) < index);
        let end = entries.len().min(position + NEIGHBOURS + 1);
        let neighbours = entries[position.saturating_sub(NEIGHBOURS)..end]
            .iter()
            .copied();

        let alike = alike.filter(is_other).take(MOST_ALIKE);
        alike.chain(neighbours.filter(is_other)).collect()
    }
}
