//! Rebuilds a workspace with the code of one commit and the task lists of an earlier one.

use std::{
    fs,
    path::{Component, Path},
};

use super::{
    labels::{Labels, Lists, labels},
    privacy::PrivateToday,
};
use crate::{
    config::{Config, Paths},
    git::{self, Repository},
    ops::Refused,
    session::{Error, Result, Session},
    workspace::{Layout, Members},
};

/// Where no commit is named, this many versions of the lists are compared, spread over their history.
const VERSIONS_TRIED: usize = 24;

/// Two commits of the workspace's repository, and what happened to the tasks between them.
pub(super) struct Past {
    pub repository: Repository,
    pub from: String,
    pub to: String,
    /// The lists as they were at `from`.
    lists: Lists,
    pub labels: Labels,
}

impl Past {
    /// `to` is the main branch unless it is named. `from` is then the commit whose lists have the
    /// most tasks that were ticked by `to`.
    pub async fn read(real: &Session, from: Option<&str>, to: Option<&str>) -> Result<Self> {
        if !real.config().git.enabled {
            return Err(Refused::GitIsOff.into());
        }
        let workspace = real.observer().history().workspace();
        let (repository, summary) = workspace.ok_or(Refused::NoHistory)?;
        let main = summary.branches.main.as_ref().ok_or(Refused::NoHistory)?;
        let to = commit_named(repository, to.unwrap_or(&main.tip)).await?;
        let members = list_members(real.layout());
        let is_list = |path: &str| members.contains(&repository.top.join(path));
        let later = repository.texts_at(&to, is_list).await.map_err(failed)?;

        let named_from = match from {
            Some(name) => Some(commit_named(repository, name).await?),
            None => None,
        };
        let candidates = match &named_from {
            Some(from) => vec![from.clone()],
            None => versions(repository, &to, &later).await.map_err(failed)?,
        };
        let mut best: Option<Self> = None;
        for from in candidates {
            let lists = repository.texts_at(&from, is_list).await.map_err(failed)?;
            let past = Self {
                repository: repository.clone(),
                labels: labels(&lists, &later, &real.layout().syntax),
                from,
                to: to.clone(),
                lists,
            };
            if past.ticked() > best.as_ref().map_or(0, Self::ticked) {
                best = Some(past);
            }
        }
        if let Some(best) = best {
            return Ok(best);
        }
        let refusal = why_no_ticks(real, repository, named_from.as_deref(), &to).await;
        Err(refusal.map_err(failed)?.into())
    }

    fn ticked(&self) -> usize {
        self.labels.values().filter(|&&is_ticked| is_ticked).count()
    }

    /// Makes the workspace in `folder`, which must be empty. Returns its paths and its config.
    pub async fn rebuild(&self, real: &Session, folder: &Path) -> Result<(Paths, Config)> {
        let repository = &self.repository;
        let branch = real.config().git.branch.as_deref();
        let hidden = repository
            .hidden_since(&self.to, branch, &[])
            .await
            .map_err(failed)?;
        let replica = repository
            .replica(&self.to, &hidden, folder)
            .await
            .map_err(failed)?;
        let all = Members::of(real.layout());
        let lists = list_members(real.layout());
        let is_decision = |path: &str| {
            let path = repository.top.join(path);
            all.contains(&path) && !lists.contains(&path)
        };
        let decisions = repository.texts_at(&self.to, is_decision).await;
        let private = PrivateToday::of(real);
        let mut texts = private.mark_in_lists(&self.lists, &real.layout().syntax);
        for (path, text) in decisions.map_err(failed)? {
            let today = hidden
                .contains(&path)
                .then(|| fs::read_to_string(repository.top.join(&path)).unwrap_or_default());
            texts.insert(path, private.mark_in_decisions(&text, today.as_deref()));
        }
        for (path, text) in &texts {
            let mut parts = Path::new(path).components();
            if parts.all(|part| matches!(part, Component::Normal(name) if name != ".git")) {
                write(&replica.top.join(path), text)?;
            }
        }

        // A folder of this repository has its like in the replica. Any other is read as it is now.
        let moved = |path: &Path| {
            let is_ours =
                Repository::around(path, real.config().git.timeout)?.top == repository.top;
            let moved = replica
                .top
                .join(repository.name_of(path).filter(|_| is_ours)?);
            fs::create_dir_all(&moved).ok()?;
            moved.canonicalize().ok()
        };
        let mut config = Config::parse(real.config().source.clone())?;
        config.move_to_replica(&real.paths().root, moved);
        let root = moved(&real.paths().root).ok_or(Refused::NoHistory)?;
        Ok((real.paths().moved_to(&root), config))
    }
}

/// Finds why no task was ticked between two commits.
async fn why_no_ticks(
    real: &Session,
    repository: &Repository,
    from: Option<&str>,
    to: &str,
) -> git::Result<Refused> {
    if let Some(from) = from.filter(|&from| from != to)
        && repository.has_ancestor(from, to).await?
    {
        return Ok(Refused::CommitsOutOfOrder);
    }
    let lists = real.observer().lists().iter();
    let files: Vec<_> = lists
        .filter_map(|list| repository.name_of(&list.path))
        .collect();
    for file in files {
        let earlier = match from {
            Some(from) => Some(from.to_owned()),
            None => repository.last_before_rename(to, &file).await?,
        };
        if let Some(commit) = earlier
            && repository.stored(&commit, &file).await?.is_none()
        {
            let commit = format!("{commit:.8}");
            return Ok(Refused::ListNotInCommit { file, commit });
        }
    }
    Ok(Refused::NoHistory)
}

/// The task files and the archives, where ticks would give the labels away.
fn list_members(layout: &Layout) -> Members {
    Members::of(&Layout {
        decisions: Vec::new(),
        ..layout.clone()
    })
}

async fn commit_named(repository: &Repository, name: &str) -> Result<String> {
    let unknown = |_| Refused::UnknownCommit { name: name.into() }.into();
    repository.commit_named(name).await.map_err(unknown)
}

/// Some of the commits that changed these lists, newest first.
async fn versions(repository: &Repository, tip: &str, lists: &Lists) -> git::Result<Vec<String>> {
    let files: Vec<_> = lists.keys().cloned().collect();
    let commits = repository.versions_of(tip, &files).await?;
    let step = commits.len().div_ceil(VERSIONS_TRIED).max(1);
    Ok(commits.into_iter().step_by(step).collect())
}

fn failed(error: git::Error) -> Error {
    let cause = error.to_string();
    Refused::HistoryUnreadable { cause }.into()
}

fn write(path: &Path, text: &str) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
    }
    fs::write(path, text).map_err(Error::io(path))
}
