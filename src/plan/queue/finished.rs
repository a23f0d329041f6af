//! Sorts the finished work that is not merged: what may be built on and merged, what may not, and
//! in which order it goes into its stack.

use chrono::NaiveDate;
use foldhash::{HashMap, HashSet};

use super::{
    exclusion::{Exclusion, RootCause},
    set_aside::{reworded, set_aside},
};
use crate::{
    gate::Assessment,
    model::{
        BuiltOn, Digest, Entry, LeftOutCause, QueueId, Snapshot, Status, TaskIx, TaskKey,
        WorkBranch,
    },
};

/// All the finished work that the main branch lacks.
#[derive(Clone, Debug, Default)]
pub struct FinishedWork {
    /// By the time of finishing, except that work comes after all that it builds on.
    order: Vec<TaskKey>,
    standings: HashMap<TaskKey, Standing>,
    /// The gate's reason for each task that it doubts.
    doubts: HashMap<TaskKey, String>,
}

#[derive(Clone, Debug)]
struct Standing {
    /// Why it must stay out of its stack, whatever a merge would give.
    exclusion: Option<Exclusion>,
    /// What its stack, as last built, says of it.
    place: Place,
}

#[derive(Clone, Debug, PartialEq)]
enum Place {
    InStack,
    LeftOut(Exclusion),
    /// No stack has been built with it since it finished, or since the main branch moved.
    Unknown,
}

/// What has become of the work that a branch was built on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    /// It is in the main branch, or a person has said that it need not be.
    Delivered,
    /// It is finished, and not merged.
    Unmerged,
    /// Its task is being done again.
    Unfinished,
    Dropped,
    /// Its own branch has been rebuilt since, to take dropped work out.
    Outdated,
}

/// A task's finished work, if that is neither merged nor dropped. Its task may be ticked.
pub(super) fn unmerged_work<'a>(snapshot: &'a Snapshot, entry: &Entry) -> Option<&'a WorkBranch> {
    let state = snapshot.task_state(entry.key);
    let work = state.work_branch().filter(|work| !work.merged)?;
    if snapshot.unmerged(entry).is_some() {
        return Some(work);
    }
    let is_ticked = snapshot.status(entry) == Status::Done && state.close_info().is_none();
    let is_there = work.has_branch() && !work.is_only_reapplied();
    let has_commits = work.holds_work() || work.only_hands_on();
    (is_ticked && is_there && has_commits).then_some(work)
}

pub(super) fn fate_of(snapshot: &Snapshot, earlier: &BuiltOn) -> Fate {
    let state = snapshot.task_state(earlier.task);
    let Some(work) = state.work_branch() else {
        return Fate::Delivered;
    };
    let entry = snapshot.board.get(earlier.task);
    let fate = match entry {
        _ if work.merged => Fate::Delivered,
        None if work.removed => Fate::Delivered,
        None => Fate::Dropped,
        Some(_) if state.close_info().is_some() => Fate::Dropped,
        Some(entry) if unmerged_work(snapshot, entry).is_some() => Fate::Unmerged,
        Some(entry) => match snapshot.status(entry) {
            Status::Cancelled => Fate::Dropped,
            Status::Done => Fate::Delivered,
            _ => Fate::Unfinished,
        },
    };
    let is_rebuilt = work.base.rebuilds != earlier.rebuilds;
    if is_rebuilt && matches!(fate, Fate::Delivered | Fate::Unmerged) {
        return Fate::Outdated;
    }
    fate
}

/// What [`FinishedWork::find`] works from.
struct Search<'a> {
    snapshot: &'a Snapshot,
    assess: &'a dyn Fn(TaskIx) -> Assessment,
    /// The tasks that a person has asked to merge by name, even if undone or reworded.
    released: &'a [TaskKey],
    today: NaiveDate,
    /// By task, the head that the stacks have seen and what they made of it.
    places: HashMap<TaskKey, (&'a str, Place)>,
    found: FinishedWork,
}

impl FinishedWork {
    pub fn find(
        snapshot: &Snapshot,
        assess: &dyn Fn(TaskIx) -> Assessment,
        released: &[TaskKey],
        today: NaiveDate,
    ) -> Self {
        let mut unmerged: Vec<_> = snapshot
            .work_branches()
            .filter(|(_, work)| !work.merged && work.has_work())
            .map(|(task, work)| (work.finished, task))
            .collect();
        unmerged.sort_unstable();
        let mut search = Search {
            snapshot,
            assess,
            released,
            today,
            places: places_in_stacks(snapshot),
            found: Self::default(),
        };
        for (_, task) in unmerged {
            search.visit(task);
        }
        search.found
    }

    /// Every task that has finished work which is not merged, in the order of the stacks.
    pub fn tasks(&self) -> impl DoubleEndedIterator<Item = TaskKey> {
        self.order.iter().copied()
    }

    /// Why a task's work must stay out of its stack, whatever a merge would give.
    pub fn exclusion(&self, task: TaskKey) -> Option<&Exclusion> {
        self.standings.get(&task)?.exclusion.as_ref()
    }

    /// Why a task's work is not in its stack, if that is known.
    pub fn why_left_out(&self, task: TaskKey) -> Option<&Exclusion> {
        let standing = self.standings.get(&task)?;
        match &standing.place {
            Place::LeftOut(cause) if standing.exclusion.is_none() => Some(cause),
            _ => standing.exclusion.as_ref(),
        }
    }

    /// The exclusion of what builds on this task, whose work is not ready.
    pub(super) fn behind(&self, snapshot: &Snapshot, task: TaskKey) -> Exclusion {
        let cause = match self.why_left_out(task) {
            Some(Exclusion::Behind(_, root)) => return Exclusion::Behind(task, root.clone()),
            Some(Exclusion::Doubted) => self.doubts[&task].clone(),
            Some(exclusion) => exclusion.describe(snapshot),
            None if self.standings.contains_key(&task) => "it has yet to be queued".into(),
            None => why_unfinished(snapshot, task).into(),
        };
        Exclusion::Behind(task, RootCause { task, cause })
    }

    /// Whether a task has finished work, and nothing is known that would keep it from being merged.
    pub fn can_be_merged(&self, task: TaskKey) -> bool {
        self.standings.contains_key(&task) && self.why_left_out(task).is_none()
    }

    /// The tasks whose work other jobs may build on. With `awaits_stacks`, that needs a stack which
    /// shows it to fit.
    pub fn ready(&self, awaits_stacks: bool) -> HashSet<TaskKey> {
        let is_ready = |task: &TaskKey| {
            let standing = &self.standings[task];
            let fits = standing.place == Place::InStack
                || (standing.place == Place::Unknown && !awaits_stacks);
            standing.exclusion.is_none() && fits
        };
        self.tasks().filter(is_ready).collect()
    }

    /// These tasks and all the unmerged work that they build on, in the order of the stacks.
    pub fn with_prerequisites(
        &self,
        snapshot: &Snapshot,
        tasks: impl IntoIterator<Item = TaskKey>,
    ) -> Vec<TaskKey> {
        let mut wanted: HashSet<_> = tasks.into_iter().collect();
        let mut found = Vec::new();
        for task in self.tasks().rev() {
            if wanted.contains(&task) {
                let work = snapshot.task_state(task).work_branch();
                wanted.extend(work.iter().flat_map(|work| work.base.tasks()));
                found.push(task);
            }
        }
        found.reverse();
        found
    }

    /// The work that goes into the stacks: what waits for a merge or has been approved, with all
    /// that it builds on. Work that a person has only ticked by hand may not be wanted.
    pub fn wanted(&self, snapshot: &Snapshot) -> Vec<TaskKey> {
        let is_wanted = |&task: &TaskKey| {
            let entry = snapshot.board.get(task);
            let work = snapshot.task_state(task).work_branch();
            let is_waiting = entry.is_some_and(|entry| snapshot.unmerged(entry).is_some());
            let is_approved = work.is_some_and(|work| work.is_approved && !work.is_held);
            self.exclusion(task).is_none() && (is_waiting || is_approved)
        };
        self.with_prerequisites(snapshot, self.tasks().filter(is_wanted))
    }
}

fn why_unfinished(snapshot: &Snapshot, task: TaskKey) -> &'static str {
    match snapshot.board.get(task).map(|entry| snapshot.status(entry)) {
        Some(Status::Open | Status::InProgress) => "it is being done again",
        Some(Status::Waiting) => "it waits for you",
        _ => "its task is no longer open",
    }
}

/// What the stacks say of each task, as far as no branch has moved since they were built.
fn places_in_stacks(snapshot: &Snapshot) -> HashMap<TaskKey, (&str, Place)> {
    let mut places = HashMap::default();
    for queue in &snapshot.queues {
        let Some(stack) = &queue.stack else { continue };
        if !has_stamp(snapshot, &queue.id, stack.stamp) {
            continue;
        }
        for layer in &stack.layers {
            places.insert(layer.task, (layer.head.as_str(), Place::InStack));
        }
        for work in &stack.left_out {
            let cause = Exclusion::LeftOut(work.cause.clone());
            places.insert(work.task, (work.head.as_str(), Place::LeftOut(cause)));
        }
    }
    places
}

fn has_stamp(snapshot: &Snapshot, queue: &QueueId, stamp: Digest) -> bool {
    let mut repositories = snapshot.repositories_of(queue);
    repositories.any(|repository| repository.stamp == stamp)
}

impl Search<'_> {
    /// Finds a task's standing, after those of the work that it builds on.
    fn visit(&mut self, task: TaskKey) {
        let snapshot = self.snapshot;
        let Some(index) = snapshot.board.index_of(task) else {
            return;
        };
        let Some(work) = unmerged_work(snapshot, &snapshot.board[index]) else {
            return;
        };
        if self.found.standings.contains_key(&task) {
            return;
        }
        // This stands for as long as its prerequisites are visited, so that a circle ends.
        let cause = "it builds on itself".into();
        let mut standing = Standing {
            exclusion: Some(Exclusion::Behind(task, RootCause { task, cause })),
            place: Place::Unknown,
        };
        self.found.standings.insert(task, standing.clone());
        for earlier in work.base.tasks() {
            self.visit(earlier);
        }

        standing.exclusion = self
            .own_exclusion(index, work)
            .or_else(|| self.inherited_exclusion(work));
        if let Some((head, place)) = self.places.remove(&task)
            && head == work.branch.head
        {
            standing.place = match place {
                Place::LeftOut(Exclusion::LeftOut(LeftOutCause::Behind(earlier))) => {
                    Place::LeftOut(self.found.behind(snapshot, earlier))
                }
                place => place,
            };
        }
        self.found.standings.insert(task, standing);
        self.found.order.push(task);
    }

    fn own_exclusion(&mut self, index: TaskIx, work: &WorkBranch) -> Option<Exclusion> {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[index];
        let can_be_merged = work.is_mergeable() || work.only_hands_on();
        if !can_be_merged || snapshot.queue_id_of(work).is_none() {
            return Some(Exclusion::Unmergeable);
        }
        // Nothing is held against a tick by hand.
        snapshot.queued_work(entry)?;
        let Assessment {
            finding,
            was_doubted,
            ..
        } = (self.assess)(index);
        if finding.verdict.is_adverse() || was_doubted {
            self.found
                .doubts
                .insert(entry.key, finding.reason.into_owned());
            Some(Exclusion::Doubted)
        } else if let Some(exclusion) = set_aside(snapshot, entry, work, self.today) {
            Some(exclusion)
        } else if self.released.contains(&entry.key) {
            None
        } else if work.is_held {
            Some(Exclusion::Undone)
        } else {
            reworded(entry, work)
        }
    }

    /// Work that may yet come back is waited for, before anything is rebuilt without other work.
    fn inherited_exclusion(&self, work: &WorkBranch) -> Option<Exclusion> {
        let mut needs_rebuild = None;
        for earlier in &work.base.builds_on {
            let task = earlier.task;
            let is_excluded = self.found.exclusion(task).is_some();
            match fate_of(self.snapshot, earlier) {
                Fate::Unfinished => return Some(self.found.behind(self.snapshot, task)),
                Fate::Unmerged | Fate::Outdated if is_excluded => {
                    return Some(self.found.behind(self.snapshot, task));
                }
                Fate::Dropped => needs_rebuild = Some(Exclusion::OnDropped(task)),
                Fate::Outdated => _ = needs_rebuild.get_or_insert(Exclusion::OnOutdated(task)),
                Fate::Delivered | Fate::Unmerged => {}
            }
        }
        needs_rebuild
    }
}
