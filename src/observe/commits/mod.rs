//! Follows the repositories whose commits are records, without letting a slow git hold up the loop or the write lock.

mod older_commits;
mod repository;
mod task_dates;
mod work_tree;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use self::{
    repository::{FollowedRepo, Question, RepoSource},
    task_dates::Undated,
    work_tree::GitActivity,
};
use super::{Result, upstream::some_of};
use crate::{
    clock,
    config::Config,
    git::{Landed, RepoSummary, Repository, Upstream},
    markdown::paged,
    model::{Diagnostic, Record, RecordKind, Time},
    store::{Store, Transaction, setting},
    workspace::{Contents, Layout},
};

pub use self::{older_commits::release_older_commits, work_tree::WorkTree};

/// How long a pass waits for git. It then goes on with what it knew, and holds every task until git has answered.
pub const GIT_TIMEOUT: Duration = Duration::from_millis(500);

fn sources(config: &Config, layout: &Layout) -> Vec<RepoSource> {
    let workspace = RepoSource {
        folder: layout.root.clone(),
        section: None,
        branch: config.git.branch.clone(),
    };
    let projects = config.projects().filter_map(|project| {
        // A project that is only on other nodes has no commits to read here.
        let folder = layout
            .root
            .join(crate::config::expand_home(&project.path))
            .canonicalize()
            .ok()?;
        Some(RepoSource {
            folder,
            section: Some(project.name.clone()),
            branch: project.branch.clone(),
        })
    });
    let projects = projects.filter(|project| project.folder != layout.root);
    [workspace]
        .into_iter()
        .chain(projects)
        .filter(|_| config.git.enabled)
        .collect()
}

/// The upstream of a project's main branch, or of the workspace's where the list is not tracked.
pub struct CommitUpstream {
    /// What the store keeps its fetches under.
    pub key: String,
    /// As people say it: `origin/main of shop`.
    pub name: String,
    pub repository: Repository,
    pub upstream: Upstream,
}

#[derive(Default)]
pub struct Commits {
    followed: Vec<FollowedRepo>,
    /// The records may have changed since the last observation.
    has_news: bool,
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
        self.follow(
            store,
            config,
            layout,
            contents,
            if self.observations == 0 {
                Duration::MAX
            } else {
                GIT_TIMEOUT
            },
        )
    }

    /// Ends an observation's reading of the refs.
    pub fn save(&mut self, store: &Transaction, config: &Config) -> Result<()> {
        // A move of `HEAD` is news only once, so it is kept for a reading that has the files which came with it.
        if self.activity().is_none() {
            self.followed
                .iter_mut()
                .try_for_each(|followed| followed.save(store, config.git.commits.into()))?;
        }
        self.observations = self.observations.saturating_add(1);
        Ok(())
    }

    /// Whether the records may have changed since the last call.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    /// Called when what the last observation saved may have been rolled back.
    pub fn forget_saving(&mut self) {
        self.followed
            .iter_mut()
            .for_each(FollowedRepo::forget_saving);
    }

    /// What git was doing to the list's repository as the files were read.
    pub fn activity(&self) -> Option<&GitActivity> {
        self.workspace()
            .and(self.work_tree.as_ref())?
            .activity
            .as_ref()
    }

    /// How long the rest of this observation may wait for git. The first must know all, however long that takes.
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
        Some(
            clock::now()
                + self
                    .followed
                    .iter()
                    .filter_map(FollowedRepo::cooldown_left)
                    .min()?,
        )
    }

    /// Whether a ref has changed since anyone read its repository.
    pub fn is_behind(&self, store: &Store, config: &Config, layout: &Layout) -> Result<bool> {
        for source in sources(config, layout) {
            let Some(repository) = Repository::around(&source.folder, config.git.timeout) else {
                continue;
            };
            let stamp = repository.stamp(source.branch.as_deref());
            if !self
                .followed
                .iter()
                .any(|it| it.source == source && it.known.stamp == stamp)
                && store
                    .get(setting::REPOSITORIES)?
                    .get(&source.key())
                    .is_none_or(|saved| saved.stamp != stamp)
            {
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
        let (mut last, had_news) = (
            std::mem::take(&mut self.followed),
            std::mem::replace(&mut self.has_news, true),
        );
        let mut has_changed = false;
        for source in sources(config, layout) {
            let Some(repository) = Repository::around(&source.folder, config.git.timeout) else {
                continue;
            };
            let Some(question) = question(&source, &repository, config, layout, contents) else {
                continue;
            };
            let mut followed = match last.iter().position(|it| it.source == source) {
                Some(at) => last.swap_remove(at),
                None => FollowedRepo::new(source, repository.clone()),
            };
            followed.repository = repository;
            has_changed |= followed.catch_up(store, &question, timeout)?;
            self.followed.push(followed);
        }
        self.has_news = had_news || has_changed || !last.is_empty();
        Ok(())
    }

    /// Oldest first.
    pub fn records(&self, store: &Store) -> Result<Vec<Record>> {
        let older = store.get(setting::OLDER_COMMITS)?;
        let mut records = Vec::new();
        for followed in &self.followed {
            let section: Arc<[String]> = followed.source.section.iter().cloned().collect();
            let newest = followed
                .known
                .summary
                .iter()
                .flat_map(|summary| &summary.landed);
            let mut commits: Vec<_> = newest
                .chain(older.get(&followed.source.key()).into_iter().flatten())
                .collect();
            // One that was pushed out comes back if newer ones are undone.
            let mut ids = foldhash::HashSet::default();
            commits.retain(|commit| ids.insert(&commit.short_id));
            records.extend(
                commits
                    .into_iter()
                    .rev()
                    .flat_map(|commit| paged(record(commit, section.clone()))),
            );
        }
        Ok(records)
    }

    /// The files whose change shows that git has done something.
    pub fn watched_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for followed in &self.followed {
            if let Some(summary) = &followed.known.summary {
                files.extend(followed.repository.signs_of_change(&summary.branches));
            }
        }
        files.extend(self.activity().and_then(GitActivity::lock_path));
        files
    }

    /// The main branch that was found for a folder, where the config names none.
    pub fn usual_branch_of(&self, folder: &Path) -> Option<&str> {
        let followed = self
            .followed
            .iter()
            .find(|it| it.source.folder == folder && it.source.branch.is_none())?;
        Some(
            &followed
                .known
                .summary
                .as_ref()?
                .branches
                .main
                .as_ref()?
                .name,
        )
    }

    /// The upstreams whose commits are records, besides the one that the list is shared through.
    pub fn commit_upstreams(&self) -> Vec<CommitUpstream> {
        let mut taken = Vec::new();
        let mut upstreams = Vec::new();
        for FollowedRepo {
            source,
            repository,
            known,
            ..
        } in &self.followed
        {
            let Some(summary) = &known.summary else {
                continue;
            };
            let Some(upstream) = summary
                .branches
                .main
                .as_ref()
                .and_then(|main| main.upstream.as_ref())
            else {
                continue;
            };
            // Several projects may be folders of one repository.
            let identity = (&repository.top, upstream.name());
            if summary.gaps.is_empty() && !taken.contains(&identity) {
                let name = format!(
                    "{} of {}",
                    upstream.name(),
                    source.section.as_deref().unwrap_or("the workspace")
                );
                upstreams.push(CommitUpstream {
                    key: source.key(),
                    name,
                    repository: repository.clone(),
                    upstream: upstream.clone(),
                });
            }
            taken.push(identity);
        }
        upstreams
    }

    fn own(&self) -> Option<&FollowedRepo> {
        self.followed
            .iter()
            .find(|followed| followed.source.section.is_none())
    }

    /// The repository that the list is kept in.
    pub fn workspace(&self) -> Option<(&Repository, &RepoSummary)> {
        self.own()
            .and_then(|own| Some((&own.repository, own.known.summary.as_ref()?)))
    }

    /// Whether the list's repository has another commit checked out than when it was last observed.
    pub fn has_moved(&self) -> bool {
        self.own().is_some_and(|own| own.has_moved)
    }

    /// Whether git has yet to say what the list's repository has checked out.
    pub fn is_reading_workspace(&self) -> bool {
        self.own().is_some_and(FollowedRepo::is_reading) || self.activity().is_some()
    }

    /// The operation that has the work tree between two states.
    pub fn under_way(&self) -> Option<Diagnostic> {
        let message = match self.workspace()?.0.under_way() {
            Some(operation) => {
                format!(
                    "a {operation} is under way, so nothing is started or written; finish or abort it"
                )
            }
            None => self.activity()?.describe(),
        };
        Some(about_git(message))
    }

    /// An old branch or commit brings back tasks that have ended, without the decisions that ended them.
    fn outdated_checkout(&self) -> Option<Diagnostic> {
        let (_, summary) = self
            .workspace()
            .filter(|(_, summary)| !summary.behind_main_on.is_empty())?;
        let (main, files) = (
            &summary.branches.main.as_ref()?.name,
            some_of(&summary.behind_main_on),
        );
        Some(about_git(format!(
            "{main} has changes to {files} that are not checked out; switch to it, merge it, or set `branch` under [git]"
        )))
    }

    /// A commit that has not been seen may have killed a task, and an old one may close a task whose date is not known.
    pub fn blockers(&self) -> impl Iterator<Item = Diagnostic> {
        let undated = || {
            about_git("the dates of new tasks are still being read, so nothing starts yet".into())
        };
        let unread = self
            .followed
            .iter()
            .filter_map(unread)
            .chain(self.undated.is_awaited().then(undated));
        self.under_way()
            .or_else(|| self.outdated_checkout())
            .into_iter()
            .chain(unread)
    }
}

/// Absent if the workspace is only a folder in someone's repository, with no list in it.
fn question<'a>(
    source: &RepoSource,
    repository: &Repository,
    config: &Config,
    layout: &'a Layout,
    contents: &Contents,
) -> Option<Question<'a>> {
    let mut question = Question {
        layout,
        most_commits: config.git.commits.into(),
        required: vec![],
        shared: vec![],
    };
    if source.section.is_none() {
        let lists: Vec<_> = contents
            .lists
            .iter()
            .filter_map(|list| repository.name_of(&list.path))
            .collect();
        let logs = layout
            .decisions
            .iter()
            .filter_map(|entry| repository.name_of(&layout.root.join(entry)));
        question.shared = lists
            .iter()
            .cloned()
            .chain(logs.filter(|log| !log.is_empty()))
            .collect();
        if repository.top != layout.root {
            question.required = Some(lists).filter(|lists| !lists.is_empty())?;
        }
    }
    Some(question)
}

fn about_git(message: String) -> Diagnostic {
    Diagnostic::about(&"git".into(), message)
}

fn unread(followed: &FollowedRepo) -> Option<Diagnostic> {
    let commits = followed
        .source
        .section
        .as_ref()
        .map_or("the commits".into(), |name| {
            format!("the commits of {name}")
        });
    Some(about_git(
        match (followed.failure(), &followed.source.section) {
            (Some(cause), Some(_)) => format!("{commits} can't be read: {cause}"),
            (Some(cause), None) => {
                format!(
                    "{commits} can't be read: {cause}; `enabled = false` under [git] does without them"
                )
            }
            (None, _) if followed.is_reading() => {
                format!("{commits} are still being read, so nothing starts yet")
            }
            (None, _) => return None,
        },
    ))
}

fn record(landed: &Landed, section: Arc<[String]>) -> Record {
    Record {
        id: landed.short_id.clone(),
        kind: RecordKind::Commit,
        section,
        date: Some(clock::day(landed.at)),
        text: landed.text.clone(),
        private: landed.is_private,
        ..Record::default()
    }
}
