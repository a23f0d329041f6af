//! Turns finished work into requests for stacks, one for each merge queue.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::{
    model::{
        ProjectCheck, QueueId, Snapshot, StackItem, StackRequest, TaskKey, WorkBranch,
        secrets::redact, text::excerpt,
    },
    plan::Policy,
};

const LONGEST_TITLE: usize = 100;

/// `tasks` must be in the order of the stacks, and include all the work that they build on.
pub(super) fn requests_for(
    snapshot: &Snapshot,
    policy: &Policy,
    tasks: &[TaskKey],
) -> BTreeMap<QueueId, StackRequest> {
    let mut requests = BTreeMap::new();
    let mut queued = BTreeMap::<QueueId, HashSet<TaskKey>>::new();
    for &task in tasks {
        let Some(work) = snapshot.task_state(task).work_branch() else {
            continue;
        };
        let Some(id) = snapshot.queue_id_of(work) else {
            continue;
        };
        let in_same_queue = queued.entry(id.clone()).or_default();
        let needs = work
            .base
            .tasks()
            .filter(|task| in_same_queue.contains(task));
        let item = StackItem {
            needs: needs.collect(),
            ..item_for(snapshot, policy, task, work)
        };
        in_same_queue.insert(task);
        let request = requests
            .entry(id)
            .or_insert_with_key(|id| empty_request(snapshot, policy, id));
        request.items.push(item);
    }
    requests
}

pub(super) fn empty_request(snapshot: &Snapshot, policy: &Policy, id: &QueueId) -> StackRequest {
    let mut request = StackRequest {
        queue: id.clone(),
        ..StackRequest::default()
    };
    for repository in snapshot.repositories_of(id) {
        let merging = policy.merging_of(repository.project.as_deref());
        request.stamp = repository.stamp;
        request.remote = request
            .remote
            .or(merging.and_then(|merging| merging.push.clone()));
    }
    if let Some(queue) = snapshot.queue(id) {
        request.blames = queue.blames.clone();
    }
    request
}

fn item_for(snapshot: &Snapshot, policy: &Policy, task: TaskKey, work: &WorkBranch) -> StackItem {
    let merging = policy.merging_of(work.project.as_deref());
    let mut item = StackItem {
        task,
        project: work.project.clone(),
        branch: work.branch.name.clone(),
        head: work.branch.head.clone(),
        base: work.branch.base(),
        is_built_on_others: !work.base.builds_on.is_empty(),
        passed_check: work.passed_check,
        is_auto: merging.is_some_and(|merging| merging.is_auto),
        ..StackItem::default()
    };
    if let Some(entry) = snapshot.board.get(task) {
        item.id = entry.task.id.clone();
        if !entry.task.attributes.private {
            item.title = excerpt(&redact(&entry.task.title), LONGEST_TITLE);
        }
    }
    item
}

/// The checks that a stack must pass, which are those of the projects that have work in it.
pub(super) fn checks_of<'a>(policy: &'a Policy, request: &StackRequest) -> Vec<&'a ProjectCheck> {
    let mut checks = Vec::new();
    for item in &request.items {
        if let Some(check) = policy.check_of(item.project.as_deref())
            && !checks.contains(&check)
        {
            checks.push(check);
        }
    }
    checks
}
