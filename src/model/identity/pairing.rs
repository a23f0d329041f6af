//! Pairs the tasks of a new reading with their earlier versions.

use std::{collections::BTreeMap, hash::Hash};

use foldhash::{HashMap, HashSet};

use super::{
    CurrentTask, SeenTask,
    titles::{
        REWORDED, TYPO_FIXED, character_pairs, is_same_work, likeness, one_is_within_the_other,
    },
};
use crate::model::{Digest, NoteKind, Status};

/// Comparing titles takes quadratic time. A change that needs more comparisons than this is a new
/// list, not a set of edits.
const MOST_COMPARISONS: usize = 40_000;

/// Returns, for each task that is `seen` now, the index of its earlier version among those `known`.
/// The surest matches are tried first.
pub fn identify(known: &[SeenTask], seen: &[CurrentTask]) -> Vec<Option<usize>> {
    let mut pairs = Pairing::new(known, seen);
    pairs.pair_unmoved();
    // The same text in the same file, with less and less else in common.
    pairs.by_key(
        |old| Some((&*old.file, old.revision, old.place, old.copy)),
        |new| Some((&*new.task.file, new.task.revision, new.place, new.copy)),
    );
    pairs.by_key(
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
    pairs.by_key(
        |old| Some((&*old.file, old.revision, old.place)),
        |new| Some((&*new.task.file, new.task.revision, new.place)),
    );
    pairs.by_key(
        |old| Some((&*old.file, old.revision)),
        |new| Some((&*new.task.file, new.task.revision)),
    );
    // The same title or the same id in the same file.
    pairs.by_title_if_renumbered();
    pairs.by_key(
        |old| Some((&*old.file, written(&old.id)?)),
        |new| Some((&*new.task.file, written(new.id())?)),
    );
    // The same text in any file.
    pairs.by_key(|old| Some(old.revision), |new| Some(new.task.revision));
    pairs.by_former_revision();
    // A task that was moved to an archive may have gained a closing remark.
    pairs.by_key(
        |old| written(&old.id),
        |new| {
            if new.task.status.is_closed() {
                written(new.id())
            } else {
                None
            }
        },
    );
    pairs.by_likeness();
    pairs.found
}

/// Returns the id, unless it is the empty string that stands for none.
fn written(id: &str) -> Option<&str> {
    (!id.is_empty()).then_some(id)
}

/// The pairing so far. Each method pairs some of the tasks that are left.
struct Pairing<'a> {
    known: &'a [SeenTask],
    seen: &'a [CurrentTask<'a>],
    /// Indexes of what is still unpaired, in order of preference.
    old: Vec<usize>,
    new: Vec<usize>,
    /// For each task that is seen now, the known task that it is paired with.
    found: Vec<Option<usize>>,
    /// For each known task, whether it has been paired.
    taken: Vec<bool>,
}

impl<'a> Pairing<'a> {
    fn new(known: &'a [SeenTask], seen: &'a [CurrentTask<'a>]) -> Self {
        let (mut old, gone): (Vec<_>, Vec<_>) =
            (0..known.len()).partition(|&index| known[index].gone.is_none());
        old.extend(gone.iter().rev());
        let found = vec![None; seen.len()];
        let taken = vec![false; known.len()];
        Self {
            known,
            seen,
            old,
            new: (0..seen.len()).collect(),
            found,
            taken,
        }
    }

    /// Pairs the leading tasks that are exactly where they were. That is usually nearly all of
    /// them, and saves hashing them.
    fn pair_unmoved(&mut self) {
        let pairs = self.old.iter().zip(&self.new);
        let count = pairs
            .take_while(|&(&old, &new)| self.seen[new].is_where(&self.known[old]))
            .count();
        for (old, new) in self.old.drain(..count).zip(self.new.drain(..count)) {
            self.found[new] = Some(old);
            self.taken[old] = true;
        }
    }

    /// Pairs the tasks that have equal keys, in order.
    fn by_key<Key: Eq + Hash>(
        &mut self,
        of_old: impl Fn(&'a SeenTask) -> Option<Key>,
        of_new: impl Fn(&'a CurrentTask<'a>) -> Option<Key>,
    ) {
        if self.new.is_empty() || self.old.is_empty() {
            return;
        }
        // The old tasks with one key form a linked list, by their rank in `self.old`. `first` holds
        // the head of each list, and `next` the links.
        let mut first = HashMap::with_capacity_and_hasher(self.old.len(), Default::default());
        let mut next = vec![None; self.old.len()];
        for (rank, &old) in self.old.iter().enumerate().rev() {
            if let Some(key) = of_old(&self.known[old]) {
                next[rank] = first.insert(key, Some(rank)).flatten();
            }
        }
        for &new in &self.new {
            if let Some(head) = of_new(&self.seen[new]).and_then(|key| first.get_mut(&key))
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

    /// Pairs a line with the task that once had its very words, as an editor's old buffer does.
    fn by_former_revision(&mut self) {
        if self.new.is_empty() {
            return;
        }
        let closed_lines = self.closed_without_id();
        let mut by_revision = HashMap::<_, Vec<_>>::default();
        for &old in self.old.iter().chain(closed_lines.keys()) {
            for &revision in &self.known[old].former_revisions {
                by_revision.entry(revision).or_default().push(old);
            }
        }
        let mut claimed = HashSet::default();
        for &new in &self.new {
            let task = self.seen[new].task;
            // A closed task in another file has been archived, and no id ties the open line to it.
            // So the open line takes over its past, which keeps the work from being done again.
            let is_available = |old: &usize| {
                let may_take_over = |&line: &usize| {
                    !task.status.is_closed() && self.seen[line].task.file != task.file
                };
                !claimed.contains(old) && closed_lines.get(old).is_none_or(may_take_over)
            };
            let candidates = by_revision.get(&task.revision).into_iter().flatten();
            let Some(old) = candidates.copied().find(is_available) else {
                continue;
            };
            if let Some(&line) = closed_lines.get(&old) {
                self.found[line] = None;
            }
            claimed.insert(old);
            self.found[new] = Some(old);
            self.taken[old] = true;
        }
        self.new.retain(|&new| self.found[new].is_none());
        self.old.retain(|&old| !self.taken[old]);
    }

    /// The reworded tasks with no id that are paired with a closed line, each with that line.
    fn closed_without_id(&self) -> BTreeMap<usize, usize> {
        let lines = self.found.iter().enumerate();
        lines
            .filter_map(|(line, &old)| Some((old?, line)))
            .filter(|&(old, line)| {
                let known = &self.known[old];
                !known.former_revisions.is_empty()
                    && known.id.is_empty()
                    && self.seen[line].task.status.is_closed()
            })
            .collect()
    }

    /// Pairs by title the tasks whose ids have passed to other tasks, as they do when a task is
    /// added to a numbered list or removed from it.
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
        self.by_key(
            |old| Some((of_old(old)?, written(&old.id)?)),
            |new| Some((of_new(new)?, written(new.id())?)),
        );
        self.by_key(
            |old| {
                if new_ids.contains(old.id.as_str()) {
                    of_old(old)
                } else {
                    None
                }
            },
            of_new,
        );
        self.by_key(of_old, |new| {
            if old_ids.contains(new.id()) {
                of_new(new)
            } else {
                None
            }
        });
    }

    /// Pairs a task that has just appeared with one that has just left its file, if it reads like
    /// an edit of that task.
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
            let seen = &self.seen[new];
            let new_pairs = character_pairs(seen.title());
            for (&old, old_pairs) in self.old.iter().zip(&old_pairs) {
                let known = &self.known[old];
                if known.file != seen.task.file {
                    continue;
                }
                let likeness = likeness(old_pairs, &new_pairs);
                if is_same_task(known, seen, likeness, &closed) && seen.continues(known) {
                    candidates.push((likeness, new, old));
                }
            }
        }
        candidates.sort_by(|(one, ..), (other, ..)| other.total_cmp(one));
        for (_, new, old) in candidates {
            if self.found[new].is_none() && !self.taken[old] {
                self.found[new] = Some(old);
                self.taken[old] = true;
            }
        }
    }
}

/// Whether `seen` is a new version of `known`, given the `likeness` of their titles and the
/// revisions of the `closed` tasks.
fn is_same_task(
    known: &SeenTask,
    seen: &CurrentTask,
    likeness: f64,
    closed: &HashSet<Digest>,
) -> bool {
    let has_same_place = known.place == seen.place;
    let is_reworded = has_same_place
        && likeness >= REWORDED
        && (is_same_work(&known.title, seen.title())
            || one_is_within_the_other(&known.title, seen.title()));
    let is_extended = known.title.len() >= 8 && seen.title().starts_with(&known.title);
    let is_edit = likeness >= TYPO_FIXED || is_reworded || is_extended;

    // The exact text of a closed task is not a rewrite of another. It is that closed task, restored
    // from an editor's old buffer.
    let is_restored = closed.contains(&seen.task.revision);
    let both_started = known.status == Status::InProgress && seen.task.status == Status::InProgress;
    let still_runs = both_started && has_same_place && known.gone.is_none();

    // A task that waits for a person has a branch or a question, which must not be lost. Its marker
    // or our note shows that it is the same task.
    let has_our_request = seen
        .task
        .our_note
        .as_ref()
        .is_some_and(|note| note.kind == NoteKind::NeedsYou);
    let still_waits = known.status == Status::Waiting
        && (has_our_request || (seen.task.status == Status::Waiting && has_same_place))
        && !is_restored;

    // A task that runs or waits may be rewritten, or be given another id, but not both at once.
    let both_have_ids = !known.id.is_empty() && !seen.id().is_empty();
    if both_have_ids {
        is_edit && (still_runs || still_waits)
    } else {
        is_edit || (still_runs && !is_restored) || still_waits
    }
}
