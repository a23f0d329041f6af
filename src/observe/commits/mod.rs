//! Follows the repositories whose commits are records, without letting a slow git hold up the loop
//! or the write lock.

mod blockers;
mod older_commits;
mod repository;
mod source_code;
mod task_dates;
mod upstreams;
mod work_tree;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use self::{
    repository::{FollowedRepo, RepoFolder, RepoQuery, outdated_files},
    task_dates::Undated,
    work_tree::GitActivity,
};
use super::Result;
use crate::{
    clock,
    config::Config,
    git::{Landed, NamedFiles, RepoSummary, Repository},
    markdown::paged,
    model::{Record, RecordKind, Time},
    store::{Store, Summarised, Transaction, setting},
    workspace::{Contents, Layout},
};

pub use self::{
    older_commits::release_older_commits, source_code::SourceCode, upstreams::CommitUpstream,
    work_tree::WorkTree,
};

/// How long a pass waits for git. It then goes on with what it knew, and holds every task until git
/// has answered.
pub const GIT_TIMEOUT: Duration = Duration::from_millis(500);

/// The workspace's folder, then those of the projects that are on this machine.
fn folders_to_follow(config: &Config, layout: &Layout) -> Vec<RepoFolder> {
    if !config.git.enabled {
        return Vec::new();
    }
    let mut folders = vec![RepoFolder {
        path: layout.root.clone(),
        project: None,
        branch: config.git.branch.clone(),
    }];
    for project in config.projects() {
        let path = layout.root.join(crate::config::expand_home(&project.path));
        // A project that is only on other nodes has no commits to read here.
        let Ok(path) = path.canonicalize() else {
            continue;
        };
        if path != layout.root {
            folders.push(RepoFolder {
                path,
                project: Some(project.name.clone()),
                branch: project.branch.clone(),
            });
        }
    }
    folders
}

/// The repositories of the workspace and of its projects, as git last described them.
#[derive(Default)]
pub struct Commits {
    followed: Vec<FollowedRepo>,
    /// The records may have changed since the last observation.
    has_changed: bool,
    observations: u32,
    pub undated: Undated,
    pub work_tree: Option<WorkTree>,
}

impl Commits {
    /// As [`Self::follow`], with the time limit of an observation.
    pub fn catch_up(
        &mut self,
        store: &Store,
        config: &Config,
        layout: &Layout,
        contents: &Contents,
    ) -> Result<()> {
        let is_first = self.observations == 0;
        let timeout = if is_first { Duration::MAX } else { GIT_TIMEOUT };
        self.follow(store, config, layout, contents, timeout)
    }

    /// Ends an observation's reading of the refs, and stores what git said for other processes.
    pub fn save(&mut self, store: &Transaction, config: &Config) -> Result<()> {
        // Only the first save sees that `HEAD` has moved. While git is at work the files may not
        // match it yet, so the save is left to a later observation.
        if self.activity().is_none() {
            for followed in &mut self.followed {
                followed.save(store, config.git.commits.into())?;
            }
        }
        self.observations = self.observations.saturating_add(1);
        Ok(())
    }

    /// Whether the records may have changed since the last call.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// Called when what the last observation saved may have been rolled back.
    pub fn forget_saving(&mut self) {
        for followed in &mut self.followed {
            followed.forget_saving();
        }
    }

    /// What git was doing to the list's repository as the files were read.
    pub fn activity(&self) -> Option<&GitActivity> {
        self.workspace()?;
        self.work_tree.as_ref()?.activity.as_ref()
    }

    /// How long the rest of this observation may wait for git. The first observation waits for as
    /// long as git takes, since a command may make no other.
    pub fn time_left(&self) -> Duration {
        if self.observations > 1 {
            GIT_TIMEOUT
        } else {
            Duration::MAX
        }
    }

    /// Whether git is still reading, or is at work on the list's repository and may soon be done.
    pub fn is_waiting_for_git(&self) -> bool {
        if self.followed.iter().any(FollowedRepo::is_reading) {
            return true;
        }
        self.activity()
            .map_or(self.undated.is_awaited(), GitActivity::may_end_soon)
    }

    /// When a git that has failed may be asked again. Nothing else may come to cause a pass.
    pub fn retry_at(&self) -> Option<Time> {
        let cooldowns = self.followed.iter().filter_map(FollowedRepo::cooldown_left);
        Some(clock::now() + cooldowns.min()?)
    }

    /// Whether a ref, or a file that a commit names, has changed since anyone read its repository.
    pub fn is_behind(&self, store: &Store, config: &Config, layout: &Layout) -> Result<bool> {
        for folder in folders_to_follow(config, layout) {
            let Some(repository) = Repository::around(&folder.path, config.git.timeout) else {
                continue;
            };
            let stamp = repository.stamp(folder.branch.as_deref());
            let is_current = |known: &Summarised| {
                known.stamp == stamp && outdated_files(known, &repository).is_empty()
            };
            let mut followed = self.followed.iter();
            if followed.any(|followed| followed.folder == folder && is_current(&followed.known)) {
                continue;
            }
            let saved = store.get(setting::REPOSITORIES)?;
            if !saved.get(&folder.key()).is_some_and(is_current) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads what is new, and writes nothing, so it needs no transaction.
    pub fn follow(
        &mut self,
        store: &Store,
        config: &Config,
        layout: &Layout,
        contents: &Contents,
        timeout: Duration,
    ) -> Result<()> {
        let mut earlier = std::mem::take(&mut self.followed);
        // The flag stays set if this fails halfway, with only some repositories followed.
        let mut has_changed = std::mem::replace(&mut self.has_changed, true);
        for folder in folders_to_follow(config, layout) {
            let Some(repository) = Repository::around(&folder.path, config.git.timeout) else {
                continue;
            };
            let Some(query) = query_for(&folder, &repository, config, layout, contents) else {
                continue;
            };
            let mut followed = match earlier.iter().position(|known| known.folder == folder) {
                Some(index) => earlier.swap_remove(index),
                None => FollowedRepo::new(folder, repository.clone()),
            };
            followed.repository = repository;
            has_changed |= followed.catch_up(store, &query, timeout)?;
            self.followed.push(followed);
        }
        let has_dropped_some = !earlier.is_empty();
        self.has_changed = has_changed || has_dropped_some;
        Ok(())
    }

    /// Each repository's commits as records, oldest first.
    pub fn records(&self, store: &Store) -> Result<Vec<Record>> {
        let older_by_folder = store.get(setting::OLDER_COMMITS)?;
        let mut records = Vec::new();
        for followed in &self.followed {
            let Some(summary) = &followed.known.summary else {
                continue;
            };
            let older = older_by_folder
                .get(&followed.folder.key())
                .into_iter()
                .flatten()
                .filter(|commit| !summary.removed.contains(&commit.short_id));
            let mut commits: Vec<_> = summary.landed.iter().chain(older).collect();
            // An older commit is among the newest again if the commits after it are undone.
            let mut ids = foldhash::HashSet::default();
            commits.retain(|commit| ids.insert(&commit.short_id));

            let section: Arc<[String]> = followed.folder.project.iter().cloned().collect();
            for commit in commits.into_iter().rev() {
                records.extend(paged(record(commit, &summary.named_files, section.clone())));
            }
        }
        Ok(records)
    }

    /// The files whose change shows that git has done something.
    pub fn watched_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for followed in &self.followed {
            if let Some(summary) = &followed.known.summary {
                files.extend(followed.repository.watched_files(&summary.branches));
            }
        }
        files.extend(self.activity().and_then(GitActivity::lock_path));
        files
    }

    /// The main branch that was found for a folder, where the config names none.
    pub fn usual_branch_of(&self, path: &Path) -> Option<&str> {
        let is_wanted = |followed: &&FollowedRepo| {
            followed.folder.path == path && followed.folder.branch.is_none()
        };
        let followed = self.followed.iter().find(is_wanted)?;
        let main = followed.known.summary.as_ref()?.branches.main.as_ref()?;
        Some(&main.name)
    }

    fn workspace_repo(&self) -> Option<&FollowedRepo> {
        self.followed
            .iter()
            .find(|followed| followed.folder.project.is_none())
    }

    /// The repository that the list is kept in.
    pub fn workspace(&self) -> Option<(&Repository, &RepoSummary)> {
        self.workspace_repo()
            .and_then(|followed| Some((&followed.repository, followed.known.summary.as_ref()?)))
    }

    /// Whether the list's repository has another commit checked out than when it was last observed.
    pub fn has_moved(&self) -> bool {
        self.workspace_repo()
            .is_some_and(|followed| followed.has_moved)
    }

    /// Whether git has yet to say what the list's repository has checked out.
    pub fn is_reading_workspace(&self) -> bool {
        self.workspace_repo().is_some_and(FollowedRepo::is_reading) || self.activity().is_some()
    }
}

/// What to ask git about a folder. Absent if the workspace is only a folder in someone's
/// repository, with no list in it.
fn query_for<'a>(
    folder: &RepoFolder,
    repository: &Repository,
    config: &Config,
    layout: &'a Layout,
    contents: &Contents,
) -> Option<RepoQuery<'a>> {
    let mut query = RepoQuery {
        layout,
        most_commits: config.git.commits.into(),
        required: Vec::new(),
        shared: Vec::new(),
        config_name: config.source.name.clone(),
    };
    if folder.project.is_some() {
        return Some(query);
    }
    let lists = list_names(repository, contents);
    let logs = layout
        .decisions
        .iter()
        .filter_map(|entry| repository.name_of(&layout.root.join(entry)))
        .filter(|log| !log.is_empty());
    query.shared = lists.iter().cloned().chain(logs).collect();
    if repository.top != layout.root {
        if lists.is_empty() {
            return None;
        }
        query.required = lists;
    }
    Some(query)
}

/// The names that git has for the task files in this repository.
fn list_names(repository: &Repository, contents: &Contents) -> Vec<String> {
    let lists = contents.lists.iter();
    lists
        .filter_map(|list| repository.name_of(&list.path))
        .collect()
}

fn record(landed: &Landed, named_files: &NamedFiles, section: Arc<[String]>) -> Record {
    Record {
        id: landed.short_id.clone(),
        kind: RecordKind::Commit,
        section,
        date: Some(clock::day(landed.at)),
        text: landed.text.clone(),
        changed_files: named_files.describe(&landed.files, landed.file_count),
        private: landed.is_private,
        ..Record::default()
    }
}
