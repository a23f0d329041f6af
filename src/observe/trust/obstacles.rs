//! Holds a task when git undoes the edit that kept it from starting, as a stash does with a
//! deletion or a tick.
//!
//! An obstacle that git itself brought, as by a switch, may go the same way. So may one that a
//! commit takes away.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{
    Loss,
    tracer::Past,
    versions::{Pasts, RepoObservation, Version},
};
use crate::{
    git::{Author, Provenance},
    model::{
        Board, Digest, Entry, JobOutcomeKind, KnownObstacles, Obstacles, Presence, Snapshot,
        StateChange, Status, TaskIx, TaskKey, Time, branch_key,
        obstacles::{OUT_OF_PLAY, count},
    },
    observe::Result,
    store::{Transaction, setting},
};

#[derive(Default)]
pub(super) struct Review {
    pub losses: Vec<Loss>,
    /// The tasks that have fewer obstacles, while git has yet to say why.
    pub untraced: Vec<TaskKey>,
    /// Git has yet to explain a change, so the review must be made again.
    pub is_incomplete: bool,
}

/// The obstacles in one version of a file.
struct Counts {
    /// For each task in the file as it was observed.
    by_place: Vec<u8>,
    /// The revisions of this version's tasks that are in play.
    in_play: HashSet<Digest>,
}

struct Reviewer<'a> {
    pasts: &'a mut Pasts,
    observed: &'a RepoObservation<'a>,
    snapshot: &'a Snapshot,
    known: &'a KnownObstacles,
    by_file: HashMap<Arc<str>, Past<Counts>>,
}

/// Compares each task's obstacles with those last seen. Git is asked only about a file in which
/// some have changed.
pub(super) fn review(
    store: &Transaction,
    pasts: &mut Pasts,
    observed: &RepoObservation,
    snapshot: &Snapshot,
    branch_only: &BTreeSet<Digest>,
) -> Result<Review> {
    let board = &snapshot.board;
    let known = store.get(setting::OBSTACLES)?;
    let mut reviewer = Reviewer {
        pasts,
        observed,
        snapshot,
        known: &known,
        by_file: HashMap::default(),
    };
    let mut review = Review::default();
    let mut newest = known.newest;
    let mut tasks = Vec::with_capacity(known.tasks.len());

    let counts = observed
        .contents
        .task_files()
        .flat_map(|(file, is_archive)| {
            if is_archive {
                vec![OUT_OF_PLAY; file.tasks.len()]
            } else {
                count(&file.tasks, board)
            }
        });
    for ((index, entry), seen) in board.iter().zip(counts) {
        newest = newest.max(entry.key);
        let last = known
            .of(entry.key)
            .unwrap_or_else(|| reviewer.assumed_for_new_task(entry, seen));
        // Someone's branch holds such a task itself, and what it says goes away with it.
        let is_branch_only = || {
            !branch_only.is_empty() && branch_only.contains(&branch_key(entry.task.revision, false))
        };
        let mut obstacles = last;
        if seen != last.seen && !is_branch_only() {
            match reviewer.intended(index, last, seen) {
                Some(intended) => obstacles = Obstacles { seen, intended },
                None => {
                    review.is_incomplete = true;
                    if seen < last.intended {
                        review.untraced.push(entry.key);
                    }
                }
            }
        }
        if obstacles.has_lost() && seen < obstacles.intended {
            review.losses.push(loss(entry, obstacles));
        }
        tasks.push((entry.key, obstacles));
    }

    for (&key, &last) in known.tasks.iter() {
        if board.index_of(key).is_some() {
            continue;
        }
        // A departed task is remembered for as long as the store would know it again.
        let Some(seen_task) = store.seen_task(key)? else {
            continue;
        };
        let is_deleted_on_purpose = match last.seen {
            OUT_OF_PLAY => Some(false),
            _ => reviewer.is_deleted_on_purpose(&seen_task.file, seen_task.revision),
        };
        match is_deleted_on_purpose {
            Some(true) => {}
            Some(false) => {
                let seen = OUT_OF_PLAY;
                tasks.push((key, Obstacles { seen, ..last }));
            }
            None => {
                review.is_incomplete = true;
                tasks.push((key, last));
            }
        }
    }

    tasks.retain(|&(_, obstacles)| obstacles != Obstacles::OUT_OF_PLAY);
    let files = observed
        .contents
        .task_files()
        .map(|(list, _)| list.file.clone())
        .collect();
    let updated = KnownObstacles {
        newest,
        files,
        tasks: tasks.into_iter().collect(),
    };
    if updated != known {
        store.set(setting::OBSTACLES, &updated)?;
    }
    Ok(review)
}

impl Reviewer<'_> {
    /// A task that seems new may have been deleted before its file was first read, or longer ago
    /// than is remembered. Only the reflog tells that from a task which a pull has brought.
    fn assumed_for_new_task(&self, entry: &Entry, seen: u8) -> Obstacles {
        if self.known.files.contains(&entry.task.file)
            && self.observed.work_tree.checkpoint.has_reflog()
        {
            Obstacles::OUT_OF_PLAY
        } else {
            Obstacles::as_intended(seen)
        }
    }

    /// How many obstacles a person means a task to have, now that it has `seen`. Absent while git
    /// has yet to say.
    fn intended(&mut self, index: TaskIx, last: Obstacles, seen: u8) -> Option<u8> {
        let entry = &self.snapshot.board[index];
        if self.has_marker_of_ours(entry) {
            return Some(seen);
        }
        let place = entry.place_in_file(index);
        let is_intended = if seen > last.seen.max(last.intended) {
            self.is_added_on_purpose(&entry.task.file, |counts| counts.by_place[place] >= seen)?
        } else if seen >= last.intended || last.has_lost() {
            // No later edit accepts what git has done.
            false
        } else if usize::from(seen) + self.just_finished_in_other_files(entry)
            >= usize::from(last.intended)
        {
            true
        } else {
            self.is_removed_on_purpose(entry, |counts| counts.by_place[place] < last.intended)?
        };
        Some(if is_intended { seen } else { last.intended })
    }

    /// The planner knows without a marker that such a task is running or has ended.
    fn has_marker_of_ours(&self, entry: &Entry) -> bool {
        let state = self.snapshot.task_state(entry.key);
        let is_finished = state
            .last_job()
            .is_some_and(|job| job.outcome.kind == JobOutcomeKind::Done);
        is_finished || state.close_info().is_some() || self.snapshot.jobs.contains_key(&entry.key)
    }

    /// How many of a task's prerequisites have just been finished where its own file's past says
    /// nothing of it.
    fn just_finished_in_other_files(&self, entry: &Entry) -> usize {
        let board = &self.snapshot.board;
        let was_in_play = |other: &Entry| {
            self.known
                .of(other.key)
                .is_some_and(|obstacles| obstacles.seen != OUT_OF_PLAY)
        };
        let elsewhere = board
            .prerequisites(entry)
            .map(|at| &board[at])
            .filter(|other| other.file_start != entry.file_start);
        elsewhere
            .filter(|other| other.task.status == Status::Done && was_in_play(other))
            .count()
    }

    fn is_deleted_on_purpose(&mut self, file: &Arc<str>, revision: Digest) -> Option<bool> {
        if self
            .observed
            .contents
            .task_files()
            .any(|(list, _)| list.file == *file)
        {
            return self.is_added_on_purpose(file, |counts| !counts.in_play.contains(&revision));
        }
        // The whole file is gone.
        match self.pasts.of(self.observed, file) {
            Past::Untouched => Some(true),
            Past::Traced(past) => {
                Some(past.author(|version| version.exists == past.current().exists) != Author::Git)
            }
            Past::Unknown => None,
        }
    }

    fn is_added_on_purpose(
        &mut self,
        file: &Arc<str>,
        has_it: impl Fn(&Counts) -> bool,
    ) -> Option<bool> {
        // An uncommitted obstacle counts even where the traces also fit git.
        self.ask(file, &has_it, |past| {
            !has_it(past.committed()) || past.author(&has_it) != Author::Git
        })
    }

    fn is_removed_on_purpose(
        &mut self,
        entry: &Entry,
        lacks_it: impl Fn(&Counts) -> bool,
    ) -> Option<bool> {
        // An old stash may hold a change that was waiting, but not one to a task that has never
        // been seen.
        let is_new = self.known.of(entry.key).is_none();
        self.ask(&entry.task.file, &lacks_it, |past| {
            !past.is_undoing(&lacks_it) || (is_new && past.author(&lacks_it) == Author::Stashed)
        })
    }

    /// Whether a change was made on purpose, which `answer` tells if git has had a part in the
    /// file.
    fn ask(
        &mut self,
        file: &Arc<str>,
        has_change: impl Fn(&Counts) -> bool,
        answer: impl Fn(&Provenance<Counts>) -> bool,
    ) -> Option<bool> {
        let past = self.by_file.entry(file.clone()).or_insert_with(|| {
            match self.pasts.of(self.observed, file) {
                Past::Untouched => Past::Untouched,
                Past::Traced(past) => Past::Traced(
                    past.map(|version| Counts::of(version, self.observed, file, self.snapshot)),
                ),
                Past::Unknown => Past::Unknown,
            }
        });
        match past {
            Past::Untouched => Some(true),
            Past::Traced(past) if has_change(past.current()) => Some(answer(past)),
            // The file has been written again since it was observed, or the change comes from
            // elsewhere.
            Past::Traced(_) => (!self.observed.work_tree.has_changed()).then_some(true),
            Past::Unknown => None,
        }
    }
}

impl Counts {
    fn of(
        version: &Version,
        observed: &RepoObservation,
        file: &Arc<str>,
        snapshot: &Snapshot,
    ) -> Self {
        let tasks = &version.list.tasks;
        let counts = count(tasks, &snapshot.board);
        let list = observed
            .contents
            .task_files()
            .find(|(list, _)| list.file == *file);
        let places = 0..list.map_or(0, |(list, _)| list.tasks.len());
        let by_place = places
            .map(|place| version.place_of(place).map_or(OUT_OF_PLAY, |at| counts[at]))
            .collect();
        let in_play = tasks
            .iter()
            .zip(&counts)
            .filter(|(_, count)| **count != OUT_OF_PLAY);
        Self {
            by_place,
            in_play: in_play.map(|(task, _)| task.revision).collect(),
        }
    }
}

fn loss(entry: &Entry, obstacles: Obstacles) -> Loss {
    let what = match obstacles.intended {
        OUT_OF_PLAY => "the edit that deleted it, closed it or set it aside",
        _ => "the edit that made it wait",
    };
    Loss {
        task: Some(entry.key),
        place: format!("{}:{} {}", entry.task.file, entry.task.line, entry.task.id),
        what: what.into(),
        subject: Digest::of([entry.key.0.to_string(), what.into()]),
        presence: Presence::Lost,
    }
}

/// Takes these tasks as they now stand.
pub(super) fn accept(
    store: &Transaction,
    board: &Board,
    tasks: &BTreeSet<TaskKey>,
    now: Time,
) -> Result<()> {
    let mut known = store.get(setting::OBSTACLES)?;
    for (&key, obstacles) in known
        .tasks
        .iter_mut()
        .filter(|(key, obstacles)| obstacles.has_lost() && tasks.contains(key))
    {
        obstacles.intended = obstacles.seen;
        // A task that is open again would otherwise need a `keep` as well.
        if board
            .get(key)
            .is_some_and(|entry| entry.was_closed.is_some())
        {
            store
                .update_task_state(key, |state| state.apply(StateChange::AllowOpen { at: now }))?;
        }
    }
    Ok(store.set(setting::OBSTACLES, &known)?)
}
