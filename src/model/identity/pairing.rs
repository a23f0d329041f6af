//! Pairs the tasks of a new reading with their earlier versions.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::{
    CurrentTask, SeenTask,
    titles::{MENDED, REWORDED, character_pairs, is_same_work, likeness, one_is_within_the_other},
};
use crate::model::{NoteKind, Status};

/// Comparing titles is quadratic. More changes than this at once are a new list, not edits.
const MOST_COMPARISONS: usize = 40_000;

/// For each task seen, the index of its earlier version. The surest signs are tried first.
pub fn identify(known: &[SeenTask], seen: &[CurrentTask]) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(known, seen);
    pairs.in_step();
    pairs.by(
        |old| Some((&*old.file, old.revision, old.place, old.copy)),
        |new| Some((&*new.task.file, new.task.revision, new.place, new.copy)),
    );
    pairs.by(
        |old| Some((&*old.file, old.revision, old.place, old.status as u8)),
        |new| {
            Some((
                &*new.task.file,
                new.task.revision,
                new.place,
                new.task.status as u8,
            ))
        },
    );
    pairs.by(
        |old| Some((&*old.file, old.revision, old.place)),
        |new| Some((&*new.task.file, new.task.revision, new.place)),
    );
    pairs.by(
        |old| Some((&*old.file, old.revision)),
        |new| Some((&*new.task.file, new.task.revision)),
    );
    pairs.by_title_if_renumbered();
    pairs.by(
        |old| Some((&*old.file, written(&old.id)?)),
        |new| Some((&*new.task.file, written(new.id())?)),
    );
    pairs.by(|old| Some(old.revision), |new| Some(new.task.revision));
    pairs.by(|old| old.open_revision, |new| Some(new.task.revision));
    // Moved to an archive, with a closing remark.
    pairs.by(
        |old| written(&old.id),
        |new| written(new.id()).filter(|_| new.task.status.is_closed()),
    );
    pairs.by_likeness();
    pairs.found
}

fn written(id: &str) -> Option<&str> {
    Some(id).filter(|id| !id.is_empty())
}

struct Pairs<'a> {
    known: &'a [SeenTask],
    seen: &'a [CurrentTask<'a>],
    /// Indexes of what is still unpaired, in order of preference.
    old: Vec<usize>,
    new: Vec<usize>,
    found: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn new(known: &'a [SeenTask], seen: &'a [CurrentTask<'a>]) -> Self {
        let (mut old, gone): (Vec<_>, Vec<_>) =
            (0..known.len()).partition(|&index| known[index].gone.is_none());
        old.extend(gone.iter().rev());
        let (found, taken) = (vec![None; seen.len()], vec![false; known.len()]);
        Self {
            known,
            seen,
            old,
            new: (0..seen.len()).collect(),
            found,
            taken,
        }
    }

    /// Pairs the tasks that are where they were, as far as they come in the same order. It saves hashing them.
    fn in_step(&mut self) {
        let pairs = self.old.iter().zip(&self.new);
        let count = pairs
            .take_while(|&(&old, &new)| self.seen[new].is_where(&self.known[old]))
            .count();
        for (old, new) in self.old.drain(..count).zip(self.new.drain(..count)) {
            (self.found[new], self.taken[old]) = (Some(old), true);
        }
    }

    /// Pairs what has equal signs, in order.
    fn by<Sign: Eq + Hash>(
        &mut self,
        of_old: impl Fn(&'a SeenTask) -> Option<Sign>,
        of_new: impl Fn(&'a CurrentTask<'a>) -> Option<Sign>,
    ) {
        if self.new.is_empty() || self.old.is_empty() {
            return;
        }
        let mut first = HashMap::with_capacity_and_hasher(self.old.len(), Default::default());
        let mut next = vec![None; self.old.len()];
        for (rank, &old) in self.old.iter().enumerate().rev() {
            next[rank] = of_old(&self.known[old])
                .and_then(|sign| first.insert(sign, Some(rank)))
                .flatten();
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

    /// When a task is inserted into a numbered list or taken out, the ids move on to other tasks. The titles stay.
    fn by_title_if_renumbered(&mut self) {
        let old_ids: HashSet<_> = self
            .old
            .iter()
            .filter_map(|&old| written(&self.known[old].id))
            .collect();
        let new_ids: HashSet<_> = self
            .new
            .iter()
            .filter_map(|&new| written(self.seen[new].id()))
            .collect();
        let of_old = |old: &'a SeenTask| {
            old.gone
                .is_none()
                .then_some((&*old.file, old.title.as_str()))
        };
        let of_new = |new: &'a CurrentTask<'a>| Some((&*new.task.file, new.title()));
        // A task that has kept its id comes first, since several may have one title.
        self.by(
            |old| Some((of_old(old)?, written(&old.id)?)),
            |new| Some((of_new(new)?, written(new.id())?)),
        );
        self.by(
            |old| of_old(old).filter(|_| new_ids.contains(old.id.as_str())),
            of_new,
        );
        self.by(of_old, |new| {
            of_new(new).filter(|_| old_ids.contains(new.id()))
        });
    }

    /// Pairs a task that has just appeared with one that has just left its file, where it reads like an edit of it.
    fn by_likeness(&mut self) {
        self.old.retain(|&old| {
            self.known[old].gone.is_none() || self.known[old].status == Status::InProgress
        });
        if self.old.is_empty() || self.old.len() * self.new.len() > MOST_COMPARISONS {
            return;
        }
        let old_pairs: Vec<_> = self
            .old
            .iter()
            .map(|&old| character_pairs(&self.known[old].title))
            .collect();
        let closed: HashSet<_> = self
            .known
            .iter()
            .filter(|old| old.status.is_closed())
            .map(|old| old.revision)
            .collect();
        let mut candidates = Vec::new();
        for &new in &self.new {
            let (seen, new_pairs) = (&self.seen[new], character_pairs(self.seen[new].title()));
            for (&old, old_pairs) in self.old.iter().zip(&old_pairs) {
                let known = &self.known[old];
                if known.file != seen.task.file {
                    continue;
                }
                let both_named = !known.id.is_empty() && !seen.id().is_empty();
                let both_started =
                    known.status == Status::InProgress && seen.task.status == Status::InProgress;
                let likeness = likeness(old_pairs, &new_pairs);
                let is_edit = likeness >= MENDED
                    || (known.place == seen.place
                        && likeness >= REWORDED
                        && is_same_work(&known.title, seen.title()))
                    || (known.place == seen.place
                        && likeness >= REWORDED
                        && one_is_within_the_other(&known.title, seen.title()))
                    || (known.title.len() >= 8 && seen.title().starts_with(&known.title));
                // A task in progress may be rewritten where it stands, or given another id, but not both.
                let is_in_its_place =
                    both_started && known.place == seen.place && known.gone.is_none();
                // The very words of a closed task are no rewriting, but that task, back from an old buffer.
                let is_rewritten = is_in_its_place && !closed.contains(&seen.task.revision);
                // One that waits for a person has a branch or a question. Its marker or our note shows that it is the same.
                let has_our_request = seen
                    .task
                    .our_note
                    .as_ref()
                    .is_some_and(|note| note.kind == NoteKind::NeedsYou);
                let still_waits = known.status == Status::Waiting
                    && (has_our_request
                        || (seen.task.status == Status::Waiting && known.place == seen.place))
                    && !closed.contains(&seen.task.revision);
                let is_the_same = if both_named {
                    is_edit && (is_in_its_place || still_waits)
                } else {
                    is_edit || is_rewritten || still_waits
                };
                if is_the_same && seen.continues(known) {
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
