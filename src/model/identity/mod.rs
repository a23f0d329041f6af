//! Recognises tasks from one reading of the files to the next.

use std::{hash::Hash, sync::Arc};

use chrono::{NaiveDate, TimeDelta};
use foldhash::{HashMap, HashSet};

use super::{Digest, RecordNumber, Status, Task, TaskKey, Time};

/// How many characters of a title are kept for recognising it after an edit.
const TITLE_KEPT: usize = 200;
/// The share of character pairs that a title keeps when a typo is mended, and when words are added or taken out.
const MENDED: f64 = 0.85;
const REWORDED: f64 = 0.5;
/// The share that it keeps when a small word is replaced. That is enough where the task is known by other signs.
const RESTATED: f64 = 0.7;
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
    pub copy: CopyNumber,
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

/// Among identical tasks in one place: how many stand before this one, and how many after. Only order tells them apart.
pub type CopyNumber = (u32, u32);

/// A task in the current reading.
pub struct Seen<'a> {
    pub task: &'a Task,
    place: Digest,
    copy: CopyNumber,
}

impl<'a> Seen<'a> {
    /// The tasks of one file.
    pub fn all(tasks: &'a [Arc<Task>]) -> impl Iterator<Item = Self> {
        let mut last: Option<(&Task, Digest)> = None;
        let mut copies = HashMap::with_capacity_and_hasher(tasks.len(), Default::default());
        let numbered = tasks.iter().map(|task| {
            let place = match last {
                Some((neighbour, place)) if neighbour.parent == task.parent && neighbour.section == task.section => {
                    place
                }
                _ => Digest::of(task.section.iter().chain(task.parent.map(|parent| &tasks[parent].title))),
            };
            last = Some((task, place));
            let before = *copies.entry((task.revision, place)).and_modify(|count| *count += 1).or_insert(0);
            Self { task, place, copy: (before, 0) }
        });
        let mut all: Vec<_> = numbered.collect();
        if copies.len() < all.len() {
            all.iter_mut().for_each(|seen| seen.copy.1 = copies[&(seen.task.revision, seen.place)] - seen.copy.0);
        }
        all.into_iter()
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
            copy: self.copy,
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

    /// Whether it has the words and the place of a task that never left, which is the surest sign.
    pub fn is_where(&self, old: &Sighting) -> bool {
        (old.revision, old.place, old.copy) == (self.task.revision, self.place, self.copy)
            && old.gone.is_none()
            && old.file == self.task.file
    }

    /// The sighting that replaces `old`, unless nothing has changed. A tick undone within `settle` was a slip.
    pub fn after(&self, old: &Sighting, now: Time, settle: TimeDelta) -> Option<Sighting> {
        let task = self.task;
        let same_text = old.revision == task.revision;
        let untouched = same_text && old.status == task.status;
        let opened = task.opened.or(old.opened);
        if untouched && self.is_where(old) && old.opened == opened {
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
        // It may have lost a closing remark, or come from an old buffer with its punctuation or priority changed.
        let has_no_new_words = || {
            let mut old_words = words(&old.title);
            words(self.title()).all(|word| old_words.any(|old| old.eq_ignore_ascii_case(word)))
        };
        !old.status.is_closed()
            || self.task.status.is_closed()
            || self.task.our_note.is_some()
            || old.revision == self.task.revision
            || old.open_revision == Some(self.task.revision)
            || has_no_new_words()
    }
}

/// For each task seen, the index of its earlier sighting. The surest signs are tried first.
pub fn identify(known: &[Sighting], seen: &[Seen]) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(known, seen);
    pairs.in_step();
    pairs.by(
        |old| Some((&*old.file, old.revision, old.place, old.copy)),
        |new| Some((&*new.task.file, new.task.revision, new.place, new.copy)),
    );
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

    /// Pairs the tasks that are where they were, as far as they come in the same order. It saves hashing them.
    fn in_step(&mut self) {
        let pairs = self.old.iter().zip(&self.new);
        let count = pairs.take_while(|&(&old, &new)| self.seen[new].is_where(&self.known[old])).count();
        for (old, new) in self.old.drain(..count).zip(self.new.drain(..count)) {
            (self.found[new], self.taken[old]) = (Some(old), true);
        }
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
        let closed: HashSet<_> =
            self.known.iter().filter(|old| old.status.is_closed()).map(|old| old.revision).collect();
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
                let likeness = likeness(old_pairs, &new_pairs);
                let is_edit = likeness >= MENDED
                    || (known.place == seen.place
                        && likeness >= REWORDED
                        && one_is_within_the_other(&known.title, seen.title()))
                    || (known.title.len() >= 8 && seen.title().starts_with(&known.title));
                // A task in progress may be rewritten where it stands, or given another id, but not both.
                let is_in_its_place = both_started && known.place == seen.place && known.gone.is_none();
                // The very words of a closed task are no rewriting, but that task, back from an old buffer.
                let is_rewritten = is_in_its_place && !closed.contains(&seen.task.revision);
                let is_the_same = if both_named { is_edit && is_in_its_place } else { is_edit || is_rewritten };
                if is_the_same {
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

/// Whether a title still names the work that `old` did. One that is being typed again does, as far as it has come.
pub fn names_same_work(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|title| words(title).collect::<Vec<_>>().join(" ").to_lowercase());
    let likeness = likeness(&character_pairs(&old), &character_pairs(&new));
    likeness >= RESTATED
        || (likeness >= REWORDED && one_is_within_the_other(&old, &new))
        || old.starts_with(&new)
        || new.starts_with(&old)
}

/// A title's words, without punctuation, priority and optional words.
fn words(title: &str) -> impl Iterator<Item = &str> {
    let is_setting =
        |word: &&str| word.trim_end_matches(':').contains(':') || matches!(word.as_bytes(), [b'p' | b'P', b'0'..=b'3']);
    let words = title.split_whitespace().filter(move |word| !is_setting(word));
    words.flat_map(|word| word.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty())
}

/// Whether only adding, or only taking out, turns one into the other. A word that is replaced makes another task.
fn one_is_within_the_other(a: &str, b: &str) -> bool {
    let (short, mut long) = if a.len() < b.len() { (a, b.chars()) } else { (b, a.chars()) };
    short.chars().all(|wanted| long.any(|c| c == wanted))
}

fn likeness(a: &HashSet<(char, char)>, b: &HashSet<(char, char)>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}

fn character_pairs(title: &str) -> HashSet<(char, char)> {
    title.chars().zip(title.chars().skip(1)).collect()
}

#[cfg(test)]
mod tests;
