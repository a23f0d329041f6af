//! Finds the repository and the merge queue that a branch belongs to.

use foldhash::HashSet;

use super::Snapshot;
use crate::model::{Branch, MergeQueue, QueueId, RepositoryHere, TaskKey, WorkBranch};

impl Snapshot {
    /// The repository that has a node's branches for a project. If the node has left the config,
    /// that of any other node is the best guess.
    pub fn repository(&self, node: &str, project: Option<&str>) -> Option<&RepositoryHere> {
        let all = self.repositories.iter();
        let of_project = all.filter(|repository| repository.project.as_deref() == project);
        of_project.min_by_key(|repository| repository.node != node)
    }

    /// The top folder of the repository that a node's branches for a project go to, if it has one.
    pub fn own_repository(&self, node: &str, project: Option<&str>) -> Option<&str> {
        let repository = self.repository(node, project)?;
        (repository.node == node).then_some(&repository.top)
    }

    pub fn queue_id(&self, node: &str, project: Option<&str>, branch: &Branch) -> Option<QueueId> {
        let repository = self.repository(node, project)?;
        // A branch that has yet to be copied from its node can't be merged here.
        let is_elsewhere = repository.is_remote && !branch.is_here && !branch.commits.is_empty();
        (!is_elsewhere).then(|| QueueId {
            repository: repository.top.clone(),
            main: branch.main.clone(),
        })
    }

    pub fn queue_id_of(&self, work: &WorkBranch) -> Option<QueueId> {
        self.queue_id(&work.node, work.project.as_deref(), &work.branch)
    }

    /// What a person must do with the work of the task with this id, for the task to be ticked.
    pub fn request_for(&self, id: &str, work: &WorkBranch) -> String {
        let repository = self.own_repository(&work.node, work.project.as_deref());
        let is_here = work.branch.is_here || repository.is_some();
        let is_queued = is_here && self.queue_id_of(work).is_some();
        work.request(is_queued.then_some(id))
    }

    /// The unmerged work of other tasks that a task's branch holds in full, except what is in
    /// `seen`. It is added to that.
    pub fn work_inside(&self, task: TaskKey, seen: &mut HashSet<TaskKey>) -> Vec<TaskKey> {
        let work_of = |task| self.task_state(task).work_branch();
        let mut to_visit = Vec::from_iter(work_of(task));
        let mut found = Vec::new();
        while let Some(work) = to_visit.pop() {
            for earlier in &work.base.builds_on {
                let Some(other) = work_of(earlier.task) else {
                    continue;
                };
                let is_inside = other.finished == earlier.finished
                    && !other.merged
                    && !other.is_held
                    && self.queue_id_of(other) == self.queue_id_of(work);
                if is_inside && !seen.contains(&earlier.task) {
                    seen.insert(earlier.task);
                    found.push(earlier.task);
                    to_visit.push(other);
                }
            }
        }
        found
    }

    pub fn queue(&self, id: &QueueId) -> Option<&MergeQueue> {
        self.queues.iter().find(|queue| queue.id == *id)
    }

    /// The projects whose work goes into a queue's repository, once for each node.
    pub fn repositories_of(&self, id: &QueueId) -> impl Iterator<Item = &RepositoryHere> {
        let all = self.repositories.iter();
        all.filter(|repository| repository.top == id.repository)
    }
}
