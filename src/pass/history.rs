//! Follows the repositories whose commits are records. Git is started only when a ref has changed.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Result, Session, sharing};
use crate::{
    clock,
    config::Config,
    git::{self, Landed, Ours, Query, Repository, Summary},
    model::{Diagnostic, Digest, Record, RecordKind},
    store::{Store, Summarised, setting},
    workspace::{Contents, Layout, Members},
};

/// A folder in a repository whose commits are records.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Source {
    pub folder: PathBuf,
    /// The heading that its records stand under. The workspace's own repository has none.
    pub section: Option<String>,
    /// Its main branch, if the config names it.
    pub branch: Option<String>,
}

fn sources(config: &Config, layout: &Layout) -> Vec<Source> {
    let workspace = Source { folder: layout.root.clone(), section: None, branch: config.git.branch.clone() };
    let projects = config.projects().filter_map(|project| {
        // A project that is only on other nodes has no commits to read here.
        let folder = layout.root.join(crate::config::expand_home(&project.path)).canonicalize().ok()?;
        Some(Source { folder, section: Some(project.name.clone()), branch: project.branch.clone() })
    });
    let projects = projects.filter(|project| project.folder != layout.root);
    [workspace].into_iter().chain(projects).filter(|_| config.git.enabled).collect()
}

#[derive(Default)]
pub(super) struct History {
    followed: Vec<Followed>,
    /// Why repositories could not be read. A commit that was not seen may have killed a task.
    failures: Vec<Diagnostic>,
}

struct Followed {
    source: Source,
    repository: Repository,
    known: Summarised,
    /// This pass is the first of any process to see its `HEAD`.
    has_moved: bool,
}

impl History {
    /// Says whether the records may have changed.
    pub fn observe(&mut self, store: &Store, config: &Config, layout: &Layout, contents: &Contents) -> Result<bool> {
        let (mut last, mut has_changed) = (std::mem::take(&mut self.followed), false);
        self.failures.clear();
        for source in sources(config, layout) {
            let Some(repository) = Repository::around(&source.folder, config.git.timeout) else { continue };
            let is_own = source.section.is_none();
            let lists = contents.lists.iter().filter(|_| is_own);
            let lists: Vec<_> = lists.filter_map(|list| repository.name_of(&list.path)).collect();
            let is_below_top = is_own && repository.top != layout.root;
            if is_below_top && lists.is_empty() {
                continue;
            }
            let logs = layout.decisions.iter().filter(|_| is_own);
            let logs = logs.filter_map(|entry| repository.name_of(&layout.root.join(entry)));
            let shared: Vec<_> = lists.iter().cloned().chain(logs.filter(|log| !log.is_empty())).collect();
            let (branch, most_commits) = (source.branch.as_deref(), config.git.commits.into());
            let entries = [&layout.tasks, &layout.archives, &layout.decisions, &shared].map(|it| it.join("\n"));
            let query = Digest::of(entries.into_iter().chain([branch.unwrap_or("").into(), format!("{most_commits}")]));
            let stamp = repository.stamp(branch);
            let is_current = |known: &Summarised| (known.query, known.stamp) == (query, stamp);
            if let Some(at) = last.iter().position(|it| it.source == source && is_current(&it.known)) {
                self.followed.push(Followed { has_moved: false, ..last.swap_remove(at) });
                continue;
            }

            has_changed = true;
            let (mut saved, name) = (store.get(setting::REPOSITORIES)?, source.folder.to_string_lossy().into_owned());
            let mut known = saved.get(&name).filter(|known| known.query == query).cloned().unwrap_or_default();
            let old_head = known.summary.as_ref().map(|summary| summary.branches.head.clone());
            if !is_current(&known) {
                let (members, dispatcher) = (Members::of(layout), sharing::dispatcher(store)?);
                let ours = Ours { dispatcher: &dispatcher, is_list: &|path| members.contains(path) };
                let required = if is_below_top { &lists[..] } else { &[] };
                let asked = Query { branch, most_commits, required, shared: &shared, ours };
                match git::wait(repository.summary(&asked, known.summary.as_ref())) {
                    Ok(summary) => {
                        known = Summarised { query, stamp, summary };
                        saved.insert(name, known.clone());
                        store.set(setting::REPOSITORIES, &saved)?;
                    }
                    Err(error) => self.failures.push(unreadable(&source, &error)),
                }
            }
            let has_moved = known.summary.as_ref().map(|summary| summary.branches.head.clone()) != old_head;
            self.followed.push(Followed { source, repository, known, has_moved });
        }
        Ok(has_changed || !last.is_empty())
    }

    /// Oldest first.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.followed.iter().flat_map(|followed| {
            let section: Arc<[String]> = followed.source.section.iter().cloned().collect();
            let landed = followed.known.summary.iter().flat_map(|summary| summary.landed.iter().rev());
            landed.map(move |landed| record(landed, section.clone()))
        })
    }

    /// The files that change when a project's branches move.
    pub fn signs_of_projects(&self) -> impl Iterator<Item = PathBuf> {
        let projects = self.followed.iter().filter(|followed| followed.source.section.is_some());
        projects.filter_map(|it| Some(it.repository.signs_of_change(&it.known.summary.as_ref()?.branches))).flatten()
    }

    /// The main branch that was found for a folder, where the config names none.
    pub fn usual_branch_of(&self, folder: &Path) -> Option<&str> {
        let followed = self.followed.iter().find(|it| it.source.folder == folder && it.source.branch.is_none())?;
        Some(&followed.known.summary.as_ref()?.branches.main.as_ref()?.name)
    }

    fn own(&self) -> Option<&Followed> {
        self.followed.iter().find(|followed| followed.source.section.is_none())
    }

    /// The repository that the list is kept in.
    pub fn workspace(&self) -> Option<(&Repository, &Summary)> {
        self.own().and_then(|own| Some((&own.repository, own.known.summary.as_ref()?)))
    }

    /// Whether the list's repository has another commit checked out than when it was last observed.
    pub fn has_moved(&self) -> bool {
        self.own().is_some_and(|own| own.has_moved)
    }

    /// The operation that has the work tree between two states.
    pub fn under_way(&self) -> Option<Diagnostic> {
        let operation = self.workspace()?.0.under_way()?;
        Some(about_git(format!("a {operation} is under way, so nothing is started or written; finish or abort it")))
    }

    pub fn blockers(&self) -> impl Iterator<Item = Diagnostic> {
        self.under_way().into_iter().chain(self.failures.iter().cloned())
    }
}

fn about_git(message: String) -> Diagnostic {
    Diagnostic::about(&"git".into(), message)
}

fn unreadable(source: &Source, error: &git::Error) -> Diagnostic {
    about_git(match &source.section {
        Some(name) => format!("the commits of {name} can't be read: {error}"),
        None => format!("the commits can't be read: {error}; `enabled = false` under [git] does without them"),
    })
}

fn record(landed: &Landed, section: Arc<[String]>) -> Record {
    Record {
        id: landed.short_id.clone(),
        kind: RecordKind::Commit,
        section,
        date: Some(clock::day(landed.at)),
        text: landed.text.clone(),
        private: landed.text.contains("#private"),
        ..Record::default()
    }
}

impl Session {
    /// Fails while a merge or the like has the files between two states. It needs no snapshot.
    pub fn require_settled_work_tree(&mut self) -> Result<()> {
        let repository = Repository::around(&self.paths.root, self.config.git.timeout);
        if repository.is_some_and(|repository| repository.under_way().is_some()) {
            self.observe()?;
        }
        self.observer.history.under_way().map_or(Ok(()), |problem| Err(problem.into()))
    }
}
