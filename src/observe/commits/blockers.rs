//! Says why the state of a repository keeps tasks from being started or closed.

use super::{Commits, repository::FollowedRepo};
use crate::{model::Diagnostic, observe::file_list::some_of};

impl Commits {
    /// A commit that has not been read may have killed a task, and an old commit may wrongly close
    /// a task whose date is not known yet, so each of these holds every task.
    pub fn blockers(&self) -> impl Iterator<Item = Diagnostic> {
        let mut blockers = Vec::new();
        blockers.extend(self.under_way().or_else(|| self.outdated_checkout()));
        blockers.extend(self.followed.iter().filter_map(unread_commits));
        if self.undated.is_awaited() {
            let message = "the dates of new tasks are still being read, so nothing starts yet";
            blockers.push(about_git(message.into()));
        }
        blockers.into_iter()
    }

    /// Names the operation that has the work tree between two states, if there is one.
    pub fn under_way(&self) -> Option<Diagnostic> {
        let (repository, _) = self.workspace()?;
        let message = match repository.under_way() {
            Some(operation) => format!(
                "a {operation} is under way, so nothing is started or written; finish or abort it"
            ),
            None => self.activity()?.describe(),
        };
        Some(about_git(message))
    }

    /// Checking out an old branch or commit brings back tasks that have ended, without the
    /// decisions that ended them.
    fn outdated_checkout(&self) -> Option<Diagnostic> {
        let (_, summary) = self.workspace()?;
        if summary.behind_main_on.is_empty() {
            return None;
        }
        let main = &summary.branches.main.as_ref()?.name;
        let files = some_of(&summary.behind_main_on);
        Some(about_git(format!(
            "{main} has changes to {files} that are not checked out; \
             switch to it, merge it, or set `branch` under [git]"
        )))
    }
}

fn unread_commits(followed: &FollowedRepo) -> Option<Diagnostic> {
    let (commits, advice) = match &followed.folder.project {
        Some(name) => (format!("the commits of {name}"), ""),
        None => (
            "the commits".into(),
            "; `enabled = false` under [git] does without them",
        ),
    };
    let message = if let Some(cause) = followed.failure() {
        format!("{commits} can't be read: {cause}{advice}")
    } else if followed.is_reading() {
        format!("{commits} are still being read, so nothing starts yet")
    } else {
        return None;
    };
    Some(about_git(message))
}

fn about_git(message: String) -> Diagnostic {
    Diagnostic::about(&"git".into(), message)
}
