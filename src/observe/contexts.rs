//! Follows the context of each task: what its file says around it, and the project that the config
//! gives it.

use crate::{markdown::TaskFile, model::Digest, plan::ProjectMatcher};

#[derive(Clone, Copy)]
pub(super) struct Context {
    pub digest: Digest,
    /// What the digest would be if the file had no title, and if the config had no project for the
    /// task.
    incomplete: [Digest; 2],
}

impl Context {
    /// The context of each task of the file, in order.
    pub fn of_file(file: &TaskFile, projects: &[ProjectMatcher]) -> impl Iterator<Item = Self> {
        file.contexts()
            .into_iter()
            .enumerate()
            .map(move |(index, written)| {
                let lineage = std::iter::successors(Some(index), |&at| file.tasks[at].parent)
                    .map(|at| &*file.tasks[at]);
                let project = ProjectMatcher::of(projects, lineage).ok().flatten();
                let in_project = |digest: Digest| match project {
                    Some(project) => Digest::of([&digest.to_bytes()[..], project.name.as_bytes()]),
                    None => digest,
                };
                Self {
                    digest: in_project(written.digest),
                    incomplete: [in_project(written.untitled), written.digest],
                }
            })
    }

    /// Whether this only adds a title or a project where `earlier` had none, which moves no task.
    pub fn completes(&self, earlier: Digest) -> bool {
        earlier != self.digest && self.incomplete.contains(&earlier)
    }
}
