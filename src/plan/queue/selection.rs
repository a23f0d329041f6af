//! Decides which work `autopilot merge` merges.

use chrono::NaiveDate;

use super::{
    exclusion::Exclusion,
    finished::FinishedWork,
    request::{checks_of, requests_for},
};
use crate::{
    gate::Assessment,
    model::{ProjectCheck, Snapshot, StackRequest, TaskIx, TaskKey},
    plan::{Policy, clearance::is_cleared},
};

#[derive(Debug, Default, PartialEq)]
pub struct Selection {
    /// One for each repository, with the checks that its stack must pass.
    pub stacks: Vec<(StackRequest, Vec<ProjectCheck>)>,
    /// The finished work that was asked for and can't be merged.
    pub excluded: Vec<(TaskKey, Exclusion)>,
    /// The tasks in the stacks on which the gate has given no verdict, with its reason.
    pub unchecked: Vec<(TaskKey, String)>,
}

/// Selects the `named` tasks with all that they depend on, or with `None` all the finished work.
/// Only by its name is work merged whose merge a person has undone, or whose task has been
/// reworded.
pub fn select_for_merge(
    snapshot: &Snapshot,
    policy: &Policy,
    assess: &dyn Fn(TaskIx) -> Assessment,
    named: Option<&[TaskKey]>,
    today: NaiveDate,
) -> Selection {
    let finished = FinishedWork::find(snapshot, assess, named.unwrap_or_default(), today);
    let is_queued = |task: TaskKey| {
        let entry = snapshot.board.get(task);
        entry.is_some_and(|entry| snapshot.queued_work(entry).is_some())
    };
    let mut tasks = match named {
        Some(named) => finished.with_prerequisites(snapshot, named.iter().copied()),
        None => finished.wanted(snapshot),
    };
    let mut selection = Selection::default();
    for task in finished.tasks() {
        let is_asked_for = named.map_or_else(|| is_queued(task), |named| named.contains(&task));
        if is_asked_for && let Some(exclusion) = finished.exclusion(task) {
            selection.excluded.push((task, exclusion.clone()));
        }
    }
    tasks.retain(|&task| finished.exclusion(task).is_none());
    for &task in tasks.iter().filter(|&&task| is_queued(task)) {
        let assessment = snapshot.board.index_of(task).map(assess);
        if let Some(assessment) = assessment.filter(|assessment| !is_cleared(assessment)) {
            let reason = assessment.finding.reason.into_owned();
            selection.unchecked.push((task, reason));
        }
    }
    for request in requests_for(snapshot, policy, &tasks).into_values() {
        let checks = checks_of(policy, &request).into_iter().cloned().collect();
        selection.stacks.push((request, checks));
    }
    selection
}
