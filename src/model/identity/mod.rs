//! Recognises tasks from one reading of the files to the next.

use std::{hash::Hash, sync::Arc};

use chrono::{NaiveDate, TimeDelta};
use foldhash::{HashMap, HashSet};

use super::{Digest, RecordNumber, Status, Task, TaskKey, Time};

/// How many characters of a title are kept for recognising it after an edit.
const TITLE_KEPT: usize = 200;
/// The share of character pairs that an edited title must have in common with the old one.
const LIKENESS: f64 = 0.6;
/// Comparing titles is quadratic. More changes than this at once are a new list, not edits.
const MOST_COMPARISONS: usize = 40_000;

/// A task as it was last seen.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub key: TaskKey,
    pub file: Arc<str>,
    /// Its written id, or nothing.
    pub id: String,
    pub title: String,
    pub revision: Digest,
    /// Names its section and parent, which tell apart tasks with the same words.
    pub place: Digest,
    pub status: Status,
    pub opened: Option<NaiveDate>,
    /// Since when its text has lain unchanged. Absent if it needs no time to settle.
    pub typed: Option<Time>,
    pub untouched_since: Time,
    /// While it is closed: the revision that it had when last open, if that was another.
    pub open_revision: Option<Digest>,
    pub was_closed: Option<Time>,
    /// Since when it has been in no file.
    pub gone: Option<Time>,
    /// The newest record that was there before it was.
    pub records_before: RecordNumber,
}

/// A task in the current reading.
pub struct Seen<'a> {
    pub task: &'a Task,
    pub place: Digest,
}

impl<'a> Seen<'a> {
    /// The tasks of one file.
    pub fn all(tasks: &'a [Arc<Task>]) -> impl Iterator<Item = Self> {
        let mut last: Option<(&Task, Digest)> = None;
        tasks.iter().map(move |task| {
            let place = match last {
                Some((neighbour, place)) if neighbour.parent == task.parent && neighbour.section == task.section => {
                    place
                }
                _ => Digest::of(task.section.iter().chain(task.parent.map(|parent| &tasks[parent].title))),
            };
            last = Some((task, place));
            Self { task, place }
        })
    }

    fn id(&self) -> &'a str {
        if self.task.id_is_written { &self.task.id } else { "" }
    }

    fn title(&self) -> &'a str {
        &self.task.title[..self.task.title.floor_char_boundary(TITLE_KEPT)]
    }

    /// The sighting of a task that is new.
    pub fn first(&self, key: TaskKey, records_before: RecordNumber, now: Time) -> Sighting {
        Sighting {
            key,
            file: self.task.file.clone(),
            id: self.id().to_owned(),
            title: self.title().to_owned(),
            revision: self.task.revision,
            place: self.place,
            status: self.task.status,
            opened: self.task.opened,
            typed: Some(now),
            untouched_since: now,
            open_revision: None,
            was_closed: None,
            gone: None,
            records_before,
        }
    }

    /// The sighting that replaces `old`, unless nothing has changed. A tick undone within `settle` was a slip.
    pub fn after(&self, old: &Sighting, now: Time, settle: TimeDelta) -> Option<Sighting> {
        let task = self.task;
        let same_text = old.revision == task.revision;
        let untouched = same_text && old.status == task.status;
        let opened = task.opened.or(old.opened);
        if untouched && old.gone.is_none() && old.file == task.file && old.place == self.place && old.opened == opened {
            return None;
        }
        let was_closed = match (old.status.is_closed(), task.status.is_closed()) {
            (_, true) => None,
            (true, false) => Some(old.untouched_since).filter(|&closed| now - closed >= settle),
            (false, false) => old.was_closed.filter(|_| same_text),
        };
        let last_open = if old.status.is_closed() { old.open_revision } else { Some(old.revision) };
        Some(Sighting {
            opened,
            typed: if same_text { old.typed } else { Some(now) },
            untouched_since: if untouched { old.untouched_since } else { now },
            open_revision: last_open.filter(|&revision| task.status.is_closed() && revision != task.revision),
            was_closed,
            ..self.first(old.key, old.records_before, now)
        })
    }

    /// Whether this can be the task that `old` was. A closed task's id on other words names new work.
    fn continues(&self, old: &Sighting) -> bool {
        let lost_its_closing_remark = old.title.len() > self.title().len() && old.title.starts_with(self.title());
        !old.status.is_closed()
            || self.task.status.is_closed()
            || self.task.our_note.is_some()
            || old.revision == self.task.revision
            || old.open_revision == Some(self.task.revision)
            || lost_its_closing_remark
    }
}

/// For each task seen, the index of its earlier sighting. The surest signs are tried first.
pub fn identify(known: &[Sighting], seen: &[Seen]) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(known, seen);
    pairs.by(
        |old| Some((&*old.file, old.revision, old.place, old.status as u8)),
        |new| Some((&*new.task.file, new.task.revision, new.place, new.task.status as u8)),
    );
    pairs.by(
        |old| Some((&*old.file, old.revision, old.place)),
        |new| Some((&*new.task.file, new.task.revision, new.place)),
    );
    pairs.by(|old| Some((&*old.file, old.revision)), |new| Some((&*new.task.file, new.task.revision)));
    pairs.by(|old| Some((&*old.file, written(&old.id)?)), |new| Some((&*new.task.file, written(new.id())?)));
    pairs.by(|old| Some(old.revision), |new| Some(new.task.revision));
    pairs.by(|old| old.open_revision, |new| Some(new.task.revision));
    // Moved to an archive, with a closing remark.
    pairs.by(|old| written(&old.id), |new| written(new.id()).filter(|_| new.task.status.is_closed()));
    pairs.by_likeness();
    pairs.found
}

fn written(id: &str) -> Option<&str> {
    Some(id).filter(|id| !id.is_empty())
}

struct Pairs<'a> {
    known: &'a [Sighting],
    seen: &'a [Seen<'a>],
    /// Indexes of what is still unpaired, in order of preference.
    old: Vec<usize>,
    new: Vec<usize>,
    found: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn new(known: &'a [Sighting], seen: &'a [Seen<'a>]) -> Self {
        let (mut old, gone): (Vec<_>, Vec<_>) = (0..known.len()).partition(|&index| known[index].gone.is_none());
        old.extend(gone.iter().rev());
        let (found, taken) = (vec![None; seen.len()], vec![false; known.len()]);
        Self { known, seen, old, new: (0..seen.len()).collect(), found, taken }
    }

    /// Pairs what has equal signs, in order.
    fn by<Sign: Eq + Hash>(
        &mut self,
        of_old: impl Fn(&'a Sighting) -> Option<Sign>,
        of_new: impl Fn(&'a Seen<'a>) -> Option<Sign>,
    ) {
        if self.new.is_empty() || self.old.is_empty() {
            return;
        }
        let mut first = HashMap::with_capacity_and_hasher(self.old.len(), Default::default());
        let mut next = vec![None; self.old.len()];
        for (rank, &old) in self.old.iter().enumerate().rev() {
            next[rank] = of_old(&self.known[old]).and_then(|sign| first.insert(sign, Some(rank))).flatten();
        }
        for &new in &self.new {
            if let Some(head) = of_new(&self.seen[new]).and_then(|sign| first.get_mut(&sign))
                && let Some(rank) = *head
                && self.seen[new].continues(&self.known[self.old[rank]])
            {
                *head = next[rank];
                self.found[new] = Some(self.old[rank]);
                self.taken[self.old[rank]] = true;
            }
        }
        self.new.retain(|&new| self.found[new].is_none());
        self.old.retain(|&old| !self.taken[old]);
    }

    /// Pairs a task that has just appeared with one that has just left its file, where it reads like an edit of it.
    fn by_likeness(&mut self) {
        self.old.retain(|&old| self.known[old].gone.is_none() || self.known[old].status == Status::InProgress);
        if self.old.is_empty() || self.old.len() * self.new.len() > MOST_COMPARISONS {
            return;
        }
        let old_pairs: Vec<_> = self.old.iter().map(|&old| character_pairs(&self.known[old].title)).collect();
        let mut candidates = Vec::new();
        for &new in &self.new {
            let (seen, new_pairs) = (&self.seen[new], character_pairs(self.seen[new].title()));
            for (&old, old_pairs) in self.old.iter().zip(&old_pairs) {
                let known = &self.known[old];
                if known.file != seen.task.file || !seen.continues(known) {
                    continue;
                }
                let both_named = !known.id.is_empty() && !seen.id().is_empty();
                let both_started = known.status == Status::InProgress && seen.task.status == Status::InProgress;
                let shared = new_pairs.intersection(old_pairs).count();
                let likeness = 2.0 * shared as f64 / (new_pairs.len() + old_pairs.len()).max(1) as f64;
                let extended = known.title.len() >= 8 && seen.title().starts_with(&known.title);
                if (!both_named && (likeness >= LIKENESS || extended)) || (both_started && known.place == seen.place) {
                    candidates.push((likeness, new, old));
                }
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, new, old) in candidates {
            if self.found[new].is_none() && !self.taken[old] {
                (self.found[new], self.taken[old]) = (Some(old), true);
            }
        }
    }
}

fn character_pairs(title: &str) -> HashSet<(char, char)> {
    title.chars().zip(title.chars().skip(1)).collect()
}

#[cfg(test)]
mod tests;
